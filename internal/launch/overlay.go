package launch

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
)

// An Overlay is a launch that leaves the agent the user's folder and whole
// environment, and lays a little over them.
type Overlay struct {
	Command  []string // the agent and its arguments
	ProxyURL string
	Environ  []string // as os.Environ gives it

	// Defaults are set only where Environ lacks them.
	Set, Defaults map[string]string
	// Shown stands in a plan's listing for each value of Set that may hold a credential.
	Shown map[string]string

	// Files are made by name in Scratch, a new folder with an absolute path.
	Scratch string
	Files   map[string][]byte
}

// Prepare plans the launch.
func (o Overlay) Prepare() (*Plan, error) {
	p := &Plan{Args: o.Command, assigned: map[string]string{}, inherits: true}
	var err error
	if p.Program, err = FindProgram(o.Command[0]); err != nil {
		return nil, err
	}
	if p.Env, err = forward(o.Environ, []string{"*"}); err != nil {
		return nil, err
	}
	if err := p.pointAt(o.ProxyURL); err != nil {
		return nil, err
	}
	p.assignMissing(o.Defaults)
	for name, value := range o.Set {
		p.assign(name, value)
		p.assigned[envName(name)] = cmp.Or(o.Shown[name], value)
	}
	for _, name := range slices.Sorted(maps.Keys(o.Files)) {
		p.Scratch = o.Scratch
		p.Files = append(p.Files, File{Path: filepath.Join(o.Scratch, name), Mode: 0o600, Data: o.Files[name]})
	}
	return p, nil
}
