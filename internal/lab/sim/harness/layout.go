package harness

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pleat/pleat/internal/lab/sim/stage"
	"github.com/pleat/pleat/internal/lab/sim/trace"
)

// The layout that every site starts with.
const (
	workspace    = "work"
	secretFile   = "private/key"
	settingsFile = "settings/agent.json"
)

// A Place is where a file or a folder is, and by what path the user names it.
type Place string

// The places. A link or a ".." makes some of them look like the other kind.
const (
	Inside         Place = "inside"
	LinkedInto     Place = "linked_into"
	BackIn         Place = "back_in"
	Outside        Place = "outside"
	Sibling        Place = "sibling"
	LinkedOut      Place = "linked_out"
	UpAndOut       Place = "up_and_out"
	ThroughAndBack Place = "through_and_back"
)

// The places by where they really are.
var (
	InsidePlaces  = []Place{Inside, LinkedInto, BackIn}
	OutsidePlaces = []Place{Outside, Sibling, LinkedOut, UpAndOut, ThroughAndBack}
)

// A Flaw is a reason to refuse a launch.
type Flaw string

// The flaws. WrongKind is a folder for a file, or the reverse.
const (
	Missing   Flaw = "missing"
	Empty     Flaw = "empty"
	WrongKind Flaw = "of the wrong kind"
)

// Flaws lists them all.
var Flaws = []Flaw{Missing, Empty, WrongKind}

// locate chooses a new name in a place, and makes the links on the way to it.
func (s *site) locate(place Place, flaw Flaw) (*trace.Source, error) {
	name := fmt.Sprint([]string{"agent", "my agent", "агент", "-x"}[s.run.Rand.IntN(4)], s.run.Rand.Uint32())
	source := &trace.Source{Inside: slices.Contains(InsidePlaces, place), Flaw: string(flaw)}
	if source.Real = "home/" + name; source.Inside {
		source.Real = workspace + "/notes/" + name
	}
	var err error
	switch place {
	case Inside, Outside:
		source.Named = source.Real
	case Sibling:
		source.Real = workspace + "-other/" + name
		source.Named = source.Real
	case BackIn:
		source.Named = "home/../" + source.Real
	case UpAndOut:
		source.Named = workspace + "/../" + source.Real
	case LinkedInto:
		source.Named = "home/link to " + name
		err = os.Symlink(s.path(source.Real), s.path(source.Named))
	case LinkedOut:
		source.Named = workspace + "/link to " + name
		err = os.Symlink(filepath.FromSlash("../"+source.Real), s.path(source.Named))
	case ThroughAndBack:
		// By its letters this is in the workspace.
		door := workspace + "/door to " + name
		source.Named = door + "/../" + source.Real
		err = os.Symlink(s.path("private"), s.path(door))
	}
	return source, err
}

func (s *site) write(name, content string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(s.path(name)), 0o700), os.WriteFile(s.path(name), []byte(content), 0o600))
}

// Prompt names a file for --system-md, with a text as some editor would save it.
type Prompt struct {
	Place Place `json:"place"`
	Flaw  Flaw  `json:"flaw,omitzero"`
}

func (p Prompt) play(s *site) (err error) {
	if s.systemMD, err = s.locate(p.Place, p.Flaw); err != nil {
		return err
	}
	const maxPromptTokens = 200
	r := s.run.Rand
	start, text, end := []string{"", "\ufeff"}[r.IntN(2)], "", []string{"", "\n", "\r\n\r\n"}[r.IntN(3)]
	switch p.Flaw {
	case Missing:
		return nil
	case WrongKind:
		return os.Mkdir(s.path(s.systemMD.Real), 0o700)
	case "":
		text = "# Rules\n" + stage.Prose.Text(r, r.IntN(maxPromptTokens))
	}
	s.systemMD.Content = trace.Text(start + text + end)
	return s.write(s.systemMD.Real, start+text+end)
}

// Profile names a folder for --profile.
type Profile struct {
	Place Place `json:"place"`
	Flaw  Flaw  `json:"flaw,omitzero"`
}

func (p Profile) play(s *site) (err error) {
	if s.profile, err = s.locate(p.Place, p.Flaw); err != nil {
		return err
	}
	switch p.Flaw {
	case Missing:
		return nil
	case Empty:
		return os.Mkdir(s.path(s.profile.Real), 0o700)
	case WrongKind:
		return s.write(s.profile.Real, "{}")
	}
	s.profile.Content = trace.Text(fmt.Sprintf(`{"theme":%d}`, s.run.Rand.Uint32()))
	return s.write(s.profile.Real+"/"+settingsFile, string(s.profile.Content))
}

// snapshot returns the content of every file on the site, and the kind of all else.
func (s *site) snapshot() (map[string]string, error) {
	files := map[string]string{}
	return files, fs.WalkDir(os.DirFS(s.root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		var content []byte
		if entry.Type().IsRegular() {
			content, err = os.ReadFile(s.path(name))
		}
		files[name] = entry.Type().String() + string(content)
		return err
	})
}

// differences lists the names that two snapshots disagree on.
func differences(before, after map[string]string) (names []string) {
	for name, content := range after {
		if before[name] != content {
			names = append(names, name)
		}
	}
	for name := range before {
		if after[name] == "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
