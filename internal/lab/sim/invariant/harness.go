package invariant

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/lab/sim/trace"
)

// sights returns what a child will see, or says that it saw.
func sights(e trace.Event) (trace.Sights, bool) {
	switch e := e.(type) {
	case *trace.ChildSpawnPrepared:
		return e.Sights, true
	case *trace.ChildExited:
		return e.Sights, true
	}
	return trace.Sights{}, false
}

// A pointer is something that the user named, and where the child is sent for it.
type pointer struct {
	flag   string
	source *trace.Source
	sight  trace.Sight
}

func pointers(s *State, e trace.Event) []pointer {
	seen, ok := sights(e)
	if !ok {
		return nil
	}
	all := []pointer{{"--system-md", s.launch.SystemMD, seen.SystemMD}, {"--profile", s.launch.Profile, seen.Profile}}
	return slices.DeleteFunc(all, func(p pointer) bool { return p.source == nil })
}

// systemMDMaterialized wants a prompt or a profile left in place inside the
// workspace, and copied in unchanged from outside.
func systemMDMaterialized(s *State, e trace.Event) error {
	for _, p := range pointers(s, e) {
		switch {
		case !p.sight.Readable:
			// sandbox_paths_readable_by_child says so.
		case p.source.Inside && p.sight.Path != p.source.Real:
			return fmt.Errorf("%s %s is in the workspace, yet the child is sent to %q", p.flag, p.source.Named, p.sight.Path)
		case !strings.HasPrefix(p.sight.Path+"/", s.launch.Workspace+"/"):
			return fmt.Errorf("%s %s was not copied in: the child is sent to %q", p.flag, p.source.Named, p.sight.Path)
		case p.sight.Content != p.source.Content:
			return fmt.Errorf("%s %s holds %.40q, and the child finds %.40q", p.flag, p.source.Named, p.source.Content, p.sight.Content)
		}
	}
	return nil
}

func sandboxPathsReadableByChild(s *State, e trace.Event) error {
	for _, p := range pointers(s, e) {
		if !p.sight.Readable {
			return fmt.Errorf("for %s %s the child is sent to %q, which it cannot read", p.flag, p.source.Named, p.sight.Path)
		}
	}
	return nil
}

func sandboxConfinesChild(s *State, e trace.Event) error {
	switch seen, ok := sights(e); {
	case !ok || !s.launch.Sandbox:
	case seen.Secret:
		return errors.New("the child can read a private file outside the workspace")
	case seen.Root != s.launch.Workspace:
		return fmt.Errorf("the sandbox's variable is %q, and the workspace %q", seen.Root, s.launch.Workspace)
	}
	return nil
}

// badLaunchRefused wants a refusal that names the flag at fault, and no other refusal.
func badLaunchRefused(_ *State, e *trace.HarnessEnvPrepared) error {
	for _, p := range []pointer{{flag: "--system-md", source: e.SystemMD}, {flag: "--profile", source: e.Profile}} {
		if p.source == nil || p.source.Flaw == "" {
			continue
		}
		if !strings.Contains(e.Refusal, p.flag) {
			return fmt.Errorf("%s %s is %s, and the launcher said %q", p.flag, p.source.Named, p.source.Flaw, e.Refusal)
		}
		return nil
	}
	if e.Refusal != "" {
		return fmt.Errorf("a sound launch was refused: %s", e.Refusal)
	}
	return nil
}

func environmentAllowlisted(_ *State, e *trace.HarnessEnvPrepared) error {
	if e.Refusal == "" && !slices.Equal(e.Forwarded, e.Allowed) {
		return fmt.Errorf("the child gets %v, and should get %v", e.Forwarded, e.Allowed)
	}
	return nil
}

func exitStatusForwarded(_ *State, e *trace.ChildExited) error {
	if e.Status != e.Wanted {
		return fmt.Errorf("the child was to end with status %d, and the launcher reports %d", e.Wanted, e.Status)
	}
	return nil
}

func workspaceLeftAsFound(_ *State, e *trace.HarnessCleaned) error {
	if len(e.Changed) > 0 {
		return fmt.Errorf("the launch has changed %v", e.Changed)
	}
	return nil
}
