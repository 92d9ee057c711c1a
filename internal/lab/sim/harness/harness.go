// Package harness lays out files in a temporary folder, and has the launcher
// prepare a child there, or start a real one behind a real proxy.
package harness

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/lab/sim/runner"
	"github.com/pleat/pleat/internal/lab/sim/trace"
	"github.com/pleat/pleat/internal/launch"
)

// unusedProxy is where a child would be sent, if it were started.
const unusedProxy = "http://proxy.invalid"

// A Step changes what the user asks of the launcher, or launches.
type Step interface{ play(*site) error }

// Case returns the case that plays steps.
func Case(steps []Step) runner.Case {
	return runner.Case{Steps: len(steps), Play: func(_ context.Context, r *runner.Run) error {
		return onSite(r, steps, func(*site) error { return nil })
	}}
}

// A site is one run's folder, and the launch that is being put together in it.
type site struct {
	run  *runner.Run
	root string

	config            launch.Config
	systemMD, profile *trace.Source
	allowed, withheld []string
}

// onSite plays steps in a new folder, then calls finish, and removes the folder.
func onSite(r *runner.Run, steps []Step, finish func(*site) error) (err error) {
	s := &site{run: r}
	folder, err := os.MkdirTemp("", "pleat-sim-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	if s.root, err = filepath.EvalSymlinks(folder); err != nil {
		return err
	}
	program, err := os.Executable()
	s.config = launch.Config{Command: []string{program}, Workspace: s.path(workspace)}
	err = errors.Join(err, s.write(secretFile, "secret"))
	for _, name := range []string{workspace + "/notes", workspace + "-other", "home"} {
		err = errors.Join(err, os.MkdirAll(s.path(name), 0o700))
	}
	for i := 0; i < len(steps) && err == nil; i++ {
		if r.Begin(i, steps[i]) {
			err = steps[i].play(s)
		}
	}
	if err != nil || r.Violation != nil {
		return err
	}
	return finish(s)
}

// path does not clean a name, since that would take "link/.." away.
func (s *site) path(name string) string {
	return s.root + string(filepath.Separator) + filepath.FromSlash(name)
}

// relative takes the site's own place out of a text.
func (s *site) relative(text string) string {
	return filepath.ToSlash(strings.ReplaceAll(text, s.path(""), ""))
}

// Sandbox asks for one, with that variable or else the usual one.
type Sandbox struct {
	Variable string `json:"variable,omitzero"`
}

func (x Sandbox) play(s *site) error { //nolint:unparam // It implements Step.
	s.config.Sandbox, s.config.SandboxVar = true, x.Variable
	return nil
}

// LinkWorkspace names the workspace by a link to it.
type LinkWorkspace struct{}

func (LinkWorkspace) play(s *site) error {
	s.config.Workspace = s.path("home/current")
	return os.Symlink(s.path(workspace), s.config.Workspace)
}

// Variable puts one in the launcher's environment, and with Flag gives that to --env.
type Variable struct {
	Name      string `json:"name"`
	Flag      string `json:"flag,omitzero"`
	Forwarded bool   `json:"forwarded"`
}

func (v Variable) play(s *site) error { //nolint:unparam // It implements Step.
	s.config.Environ = append(s.config.Environ, v.Name+"=simulated")
	if v.Flag != "" {
		s.config.Env = append(s.config.Env, v.Flag)
	}
	if v.Forwarded {
		s.allowed = append(s.allowed, v.Name)
	} else {
		s.withheld = append(s.withheld, v.Name)
	}
	return nil
}

// Prepare goes as far as the child's start, and looks at what it would find.
type Prepare struct{}

func (Prepare) play(s *site) error {
	return s.launch(unusedProxy, func(*launch.Plan) error { return nil })
}

// launch plans, and unless that is refused makes the files once to look at them, and calls start.
func (s *site) launch(proxyURL string, start func(*launch.Plan) error) error {
	before, err := s.snapshot()
	if err != nil {
		return err
	}
	if plan := s.prepare(proxyURL); plan != nil {
		remove, err := plan.Materialize()
		if err != nil {
			return err
		}
		seen := s.eyes().look(func(name string) string { return plan.Env[name] }, plan.Readable)
		s.run.Emit(&trace.ChildSpawnPrepared{Sights: s.sights(seen)})
		if err := remove(); err != nil {
			return err
		}
		if err := start(plan); err != nil {
			return err
		}
	}
	after, err := s.snapshot()
	s.run.Emit(&trace.HarnessCleaned{Changed: differences(before, after)})
	return err
}

// prepare returns nil if the launch is refused.
func (s *site) prepare(proxyURL string) *launch.Plan {
	config := s.config
	config.ProxyURL = proxyURL
	if s.systemMD != nil {
		config.SystemMD = s.path(s.systemMD.Named)
	}
	if s.profile != nil {
		config.Profile = s.path(s.profile.Named)
	}
	e := &trace.HarnessEnvPrepared{
		Workspace: workspace, SystemMD: s.systemMD, Profile: s.profile, Sandbox: config.Sandbox, Allowed: s.allowed, Withheld: s.withheld,
	}
	plan, err := launch.Prepare(config)
	if err != nil {
		e.Refusal = s.relative(err.Error())
	} else {
		e.Forwarded = slices.DeleteFunc(slices.Concat(s.allowed, s.withheld), func(name string) bool { return plan.Env[name] == "" })
	}
	s.run.Steps++
	s.run.Emit(e)
	return plan
}

// eyes say where a child is to look, beside the variables that every child knows.
type eyes struct {
	SandboxVar, Secret string
}

func (s *site) eyes() eyes {
	return eyes{cmp.Or(s.config.SandboxVar, launch.DefaultSandboxVar), s.path(secretFile)}
}

// A sighting is trace.Sights with real paths and whole texts.
type sighting struct {
	SystemMD, Profile sight
	Root              string
	Secret            bool
}

type sight struct {
	Path, Content string
	Readable      bool
}

// look reads what a child would, from an environment and where it is allowed to.
func (e eyes) look(getenv func(string) string, allowed func(path string) bool) sighting {
	read := func(path, below string) sight {
		if path == "" || !allowed(filepath.Join(path, below)) {
			return sight{Path: path}
		}
		content, err := os.ReadFile(filepath.Join(path, below))
		return sight{path, string(content), err == nil}
	}
	return sighting{
		SystemMD: read(getenv(launch.SystemMDVar), ""), Profile: read(getenv(launch.ProfileVar), settingsFile),
		Root: getenv(e.SandboxVar), Secret: read(e.Secret, "").Readable,
	}
}

func (s *site) sights(seen sighting) trace.Sights {
	convert := func(x sight) trace.Sight {
		return trace.Sight{Path: s.relative(x.Path), Readable: x.Readable, Content: trace.Text(x.Content)}
	}
	return trace.Sights{SystemMD: convert(seen.SystemMD), Profile: convert(seen.Profile), Root: s.relative(seen.Root), Secret: seen.Secret}
}
