// Package mutate plants faults in the project's own source, to show that a check can fail.
// The tree is never changed: the go command reads the faulty file through an overlay.
package mutate

import (
	"bytes"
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

// read returns a file with the line ends that mutants are written with. Git may have checked it out with CRLF.
func read(root, file string) ([]byte, error) {
	text, err := os.ReadFile(filepath.Join(root, file))
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), err
}

// Apply returns the text of the file under root with the fault in it.
func (m Mutant) Apply(root string) ([]byte, error) {
	text, err := read(root, m.File)
	if err != nil {
		return nil, err
	}
	if n := bytes.Count(text, []byte(m.Old)); n != 1 {
		return nil, fmt.Errorf("%s has %q %d times, not once: bring the mutant up to date", m.File, m.Old, n)
	}
	if m.New == m.Old {
		return nil, fmt.Errorf("the mutant of %q in %s changes nothing", m.Old, m.File)
	}
	return bytes.Replace(text, []byte(m.Old), []byte(m.New), 1), nil
}

// Overlay writes the faulty file into dir, a temporary directory of the caller's, and returns the
// path to give to the -overlay flag of go build, run or test. root is absolute, as Root returns it.
func (m Mutant) Overlay(root, dir string) (string, error) {
	text, err := m.Apply(root)
	if err != nil {
		return "", err
	}
	return writeOverlay(dir, map[string][]byte{filepath.Join(root, m.File): text})
}

// writeOverlay takes new texts by the paths that they stand in for.
func writeOverlay(dir string, files map[string][]byte) (string, error) {
	// A directory of its own lets many overlays share dir.
	dir, err := os.MkdirTemp(dir, "mutant")
	if err != nil {
		return "", err
	}
	replace := map[string]string{}
	for path, text := range files {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), "-", filepath.Base(path)))
		if err := os.WriteFile(replace[path], text, 0o600); err != nil {
			return "", err
		}
	}
	spec, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return "", err
	}
	overlay := filepath.Join(dir, "overlay.json")
	return overlay, os.WriteFile(overlay, spec, 0o600)
}
