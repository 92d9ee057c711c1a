// Package launch starts an agent that talks to a proxy. Prepare and
// Overlay.Prepare decide everything and change nothing; Run carries the plan out.
package launch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// The variables that tell the agent what was prepared for it.
const (
	ProxyVar          = "PLEAT_PROXY_URL"
	SystemMDVar       = "SYSTEM_MD"
	ProfileVar        = "PLEAT_PROFILE"
	DefaultSandboxVar = "PLEAT_FS_SANDBOX"
)

// scratchPrefix starts the name of a run's own folder in the workspace.
const scratchPrefix = ".pleat-run"

// Config describes a launch. Relative paths start at this process's working
// directory, and a program without a slash is looked up in this process's PATH.
type Config struct {
	Command   []string // the agent and its arguments
	ProxyURL  string   // without /v1
	Workspace string   // the agent's working directory; empty means this one

	// RunID keeps apart the files of runs that share a workspace.
	RunID string

	// Environ is the environment to choose from, as os.Environ gives it.
	Environ []string
	// Env adds to the default allowlist: NAME, PREFIX* or NAME=VALUE.
	Env []string
	// Defaults are set where the agent would have no such variable.
	Defaults map[string]string

	SystemMD string // a system prompt file, if any
	Profile  string // a folder of the agent's settings, if any

	Sandbox    bool
	SandboxVar string   // is set to the workspace; empty means DefaultSandboxVar
	AllowRead  []string // what else the sandbox lets the agent read and execute
	AllowWrite []string // and what else it may change
}

// A Plan is all that a launch will do. Its paths are absolute, and all but
// Program are free of links.
type Plan struct {
	Program   string
	Args      []string          // from the program's name on
	Workspace string            // empty for an overlay, whose agent stays in this process's folder
	Env       map[string]string // the agent's whole environment, credentials included

	// Scratch is the folder that holds Files while the agent runs. It is empty
	// when there are none.
	Scratch string
	Files   []File // a folder comes before what it holds

	Sandbox *Sandbox // nil when the agent is not confined

	assigned map[string]string // the variables that the launcher chose, each with what may be shown of it
	inherits bool              // the rest of Env is all of the user's own
}

// A File is a file, folder or link to make in the plan's Scratch.
type File struct {
	Path   string
	Source string      // what it is a copy of, if anything
	Mode   fs.FileMode // type and permissions
	Data   []byte      // a file's content, or a link's target
}

// Prepare plans a launch. It reads the files that config names, and writes none.
func Prepare(config Config) (*Plan, error) {
	if len(config.Command) == 0 {
		return nil, errors.New("no agent to run: put its command after --")
	}
	if strings.ContainsAny(config.RunID, `/\`) {
		return nil, fmt.Errorf("run id %q has a slash: use letters and digits", config.RunID)
	}
	p := &Plan{Args: config.Command, assigned: map[string]string{}}
	var err error
	if p.Workspace, err = resolveFolder(cmp.Or(config.Workspace, ".")); err != nil {
		return nil, fmt.Errorf("--workspace: %w; name a folder that exists", err)
	}
	if p.Program, err = FindProgram(config.Command[0]); err != nil {
		return nil, err
	}
	if p.Env, err = forward(config.Environ, config.Env); err != nil {
		return nil, err
	}
	if err := p.pointAt(config.ProxyURL); err != nil {
		return nil, err
	}
	for name, value := range BaseURLs(p.Env[ProxyVar], p.Env[ProxyVar]+"/v1") {
		p.assign(name, value)
	}
	p.assign("PWD", p.Workspace)

	p.Scratch = filepath.Join(p.Workspace, strings.TrimSuffix(scratchPrefix+"-"+config.RunID, "-"))
	if config.SystemMD != "" {
		if err := p.addSystemMD(config.SystemMD); err != nil {
			return nil, fmt.Errorf("--system-md: %w", err)
		}
	}
	if config.Profile != "" {
		if err := p.addProfile(config.Profile, config.Sandbox); err != nil {
			return nil, fmt.Errorf("--profile: %w", err)
		}
	}
	switch {
	case config.Sandbox:
		if err := p.addSandbox(config); err != nil {
			return nil, err
		}
	case len(config.AllowRead)+len(config.AllowWrite) > 0:
		return nil, errors.New("--allow-read and --allow-write confine nothing by themselves: add --sandbox")
	case config.SandboxVar != "":
		return nil, errors.New("--sandbox-var confines nothing by itself: add --sandbox")
	}
	if len(p.Files) == 0 {
		p.Scratch = ""
	}
	for _, entry := range config.Env {
		name, _, sets := strings.Cut(entry, "=")
		if _, assigned := p.assigned[envName(name)]; sets && assigned {
			return nil, fmt.Errorf("--env %s: pleat sets that variable itself; leave it out, or start the agent through env", name)
		}
	}
	p.assignMissing(config.Defaults)
	return p, nil
}

// String lists the plan, a fact on each line. It leaves out the values of
// forwarded variables, since credentials are among them.
func (p *Plan) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "run %q %q\n", p.Program, p.Args[1:])
	if p.Workspace != "" {
		fmt.Fprintf(&b, "in %q\n", p.Workspace)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		if shown, ok := p.assigned[name]; ok {
			fmt.Fprintf(&b, "set %s=%q\n", name, shown)
		} else if !p.inherits {
			fmt.Fprintf(&b, "forward %s\n", name)
		}
	}
	if p.inherits {
		b.WriteString("forward the rest of the environment\n")
	}
	for _, file := range p.Files {
		if file.Source == "" {
			fmt.Fprintf(&b, "make %q\n", file.Path)
		} else {
			fmt.Fprintf(&b, "copy %q to %q\n", file.Source, file.Path)
		}
	}
	if p.Sandbox != nil {
		for _, path := range p.Sandbox.Write {
			fmt.Fprintf(&b, "allow write %q\n", path)
		}
		for _, path := range p.Sandbox.Read {
			fmt.Fprintf(&b, "allow read %q\n", path)
		}
	}
	return b.String()
}

// FindProgram returns an agent's absolute path. It keeps a link in the last
// element: a program may act on its own name.
func FindProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%w; install the agent or give its path", err)
	}
	folder, base := filepath.Split(path)
	folder, err = resolve(cmp.Or(folder, "."))
	return filepath.Join(folder, base), err
}

// resolve returns the absolute path, free of links, of what the system would
// open. filepath.Abs cannot come first: it takes "link/.." for ".".
func resolve(path string) (string, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil || filepath.IsAbs(path) {
		return path, err
	}
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	return filepath.Join(here, path), err
}

func resolveFolder(path string) (string, error) {
	path, err := resolve(path)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder", path)
	}
	return path, nil
}

// within reports whether path is folder or lies below it, going by names alone.
func within(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

func withinAny(folders []string, path string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return within(folder, path) })
}
