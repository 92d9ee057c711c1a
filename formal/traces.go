package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pleat/pleat/formal/internal/conform"
	"github.com/pleat/pleat/formal/internal/quint"
)

// runsOf lists the runs of a file that Quint takes for tests, without their "Test".
func runsOf(path string) (names []string, err error) {
	source, err := os.ReadFile(path)
	words := slices.Concat(tokenize(string(source))...)
	for i := 1; i < len(words); i++ {
		if name, isTest := strings.CutSuffix(words[i], "Test"); isTest && words[i-1] == "run" {
			names = append(names, name)
		}
	}
	return names, err
}

// tracesIn lists the files of a folder whose names have a prefix.
func tracesIn(dir, prefix string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}

func readTrace(path string) ([]conform.State, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	states, err := conform.ReadTrace(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return states, nil
}

// firstBroken returns the first step of a pinned history that breaks properties, or -1.
func firstBroken(states []conform.State) (step int, properties []string) {
	if step = slices.IndexFunc(states, func(s conform.State) bool { return len(s.Broken) > 0 }); step >= 0 {
		properties = states[step].Broken
	}
	return step, properties
}

// fingerprint hashes all but the monitor in a simulation's traces. It fails
// unless they are all there and whole: Quint ends a run that is stuck in silence.
func fingerprint(s quint.Simulation) (string, error) {
	paths, err := tracesIn(s.Dir, s.View)
	if err != nil {
		return "", err
	}
	if len(paths) != s.Traces {
		return "", fmt.Errorf("there are %d traces of %s, not %d", len(paths), s.View, s.Traces)
	}
	hash := sha256.New()
	for _, path := range paths {
		states, err := readTrace(path)
		if err != nil {
			return "", err
		}
		if len(states)-1 != s.Steps {
			return "", fmt.Errorf("%s has %d steps, not %d", path, len(states)-1, s.Steps)
		}
		for _, state := range states {
			fmt.Fprintln(hash, state.Last, string(state.World))
		}
	}
	return string(hash.Sum(nil)), nil
}

// reach fails unless every label is earned by some trace in a folder.
func reach(dir string, labels []string) error {
	paths, err := tracesIn(dir, "")
	if err != nil {
		return err
	}
	missing := slices.Clone(labels)
	for _, path := range paths {
		states, err := readTrace(path)
		if err != nil {
			return err
		}
		earned := states[len(states)-1].Monitor.Labels
		missing = slices.DeleteFunc(missing, func(label string) bool { return slices.Contains(earned, label) })
	}
	if len(missing) > 0 {
		return fmt.Errorf("no %s trace reached %q", filepath.Base(dir), missing)
	}
	return nil
}
