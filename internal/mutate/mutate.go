// Package mutate plants faults in the project's own source, to show that a check can fail.
// The tree is never changed: the go command reads the faulty file through an overlay.
package mutate

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A Mutant replaces one exact text in one file.
type Mutant struct {
	File string // relative to the module's root, with slashes
	Old  string // occurs exactly once, so that a mutant cannot outlive the code that it is about
	New  string
}

// Root returns the directory of the module in which the program is run.
func Root() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("go env GOMOD: %w", err)
	}
	file := strings.TrimSpace(string(out))
	if filepath.Base(file) != "go.mod" {
		return "", errors.New("no go.mod here or above: run this inside pleat's source tree")
	}
	return filepath.Dir(file), nil
}

// Apply returns the text of the file under root with the fault in it.
func (m Mutant) Apply(root string) ([]byte, error) {
	source, err := os.ReadFile(filepath.Join(root, m.File))
	if err != nil {
		return nil, err
	}
	// Git may have checked the file out with CRLF.
	text := strings.ReplaceAll(string(source), "\r\n", "\n")
	if n := strings.Count(text, m.Old); n != 1 {
		return nil, fmt.Errorf("%s has %q %d times, not once: bring the mutant up to date", m.File, m.Old, n)
	}
	if m.New == m.Old {
		return nil, fmt.Errorf("the mutant of %q in %s changes nothing", m.Old, m.File)
	}
	return []byte(strings.Replace(text, m.Old, m.New, 1)), nil
}

// Overlay writes the faulty file into dir, a temporary directory of the caller's, and returns the
// path to give to the -overlay flag of go build, run or test. root is absolute, as Root returns it.
func (m Mutant) Overlay(root, dir string) (string, error) {
	text, err := m.Apply(root)
	if err != nil {
		return "", err
	}
	// A directory of its own lets many mutants share dir.
	if dir, err = os.MkdirTemp(dir, "mutant"); err != nil {
		return "", err
	}
	faulty, overlay := filepath.Join(dir, filepath.Base(m.File)), filepath.Join(dir, "overlay.json")
	spec, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{filepath.Join(root, m.File): faulty}})
	if err != nil {
		return "", err
	}
	return overlay, errors.Join(os.WriteFile(faulty, text, 0o600), os.WriteFile(overlay, spec, 0o600))
}
