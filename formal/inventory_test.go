package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/google/go-cmp/cmp"

	"github.com/pleat/pleat/formal/internal/conform"
)

const root = ".."

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func modelRuns(files ...string) (names []string) {
	for _, file := range files {
		names = append(names, must(runsOf(filepath.Join(root, modelDir, file)))...)
	}
	return names
}

func describeFaults(faults []fault) (lines []string) {
	for _, f := range faults {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s: %s, step %d %s", f.name, f.history, f.step, f.property)))
	}
	return lines
}

// Dropping a check makes every other check pass, so it has to show here. Update with -rewrite.
func TestInventory(t *testing.T) {
	witnesses := must(conform.ReadWitnesses(must(os.ReadFile(filepath.Join(root, keptDir, "witnesses.itf.json")))))
	lists := map[string][]string{
		"histories":    modelRuns(historyFiles...),
		"labels":       witnesses.CueLabels(),
		"scripts":      witnesses.ScriptLabels(),
		"model-faults": describeFaults(slices.Concat(kernelFaults, plannerFaults, asideFaults)),
		"code-faults":  describeFaults(codeFaults),
		"controls":     modelRuns(controlsFile),
	}
	datadriven.RunTest(t, "testdata/inventory", func(_ *testing.T, d *datadriven.TestData) string {
		defer delete(lists, d.Cmd)
		return strings.Join(lists[d.Cmd], "\n")
	})
	for name := range lists {
		t.Errorf("the inventory lacks the %s", name)
	}
}

func TestEveryPropertyHasAFault(t *testing.T) {
	listed := regexp.MustCompile(`\("(\w+)", \w+\(w\)\)`)
	for file, faults := range map[string][]fault{productionHistories: kernelFaults, foldingHistories: plannerFaults, recallingHistories: asideFaults} {
		var properties, broken []string
		for _, match := range listed.FindAllStringSubmatch(string(must(os.ReadFile(filepath.Join(root, modelDir, file)))), -1) {
			properties = append(properties, match[1])
		}
		for _, f := range faults {
			broken = append(broken, f.property)
		}
		if diff := cmp.Diff(properties, slices.Compact(broken)); diff != "" {
			t.Errorf("%s (-properties +faults):\n%s", file, diff)
		}
	}
}

func TestEveryControlHasAMutant(t *testing.T) {
	var targeted []string
	for _, c := range controls {
		targeted = append(targeted, c.name)
		if _, err := c.mutant.Apply(root); err != nil {
			t.Error(err)
		}
	}
	if diff := cmp.Diff(modelRuns(controlsFile), targeted); diff != "" {
		t.Errorf("(-controls +mutants):\n%s", diff)
	}
}

func TestFaultsAreUpToDate(t *testing.T) {
	histories := modelRuns(historyFiles...)
	for _, f := range slices.Concat(kernelFaults, plannerFaults, asideFaults, codeFaults) {
		if _, err := f.mutant.Apply(root); err != nil {
			t.Errorf("%s: %v", f.name, err)
		}
		if !slices.Contains(histories, f.history) {
			t.Errorf("%s: there is no history %q", f.name, f.history)
		}
	}
}

// The checks compare only the listed traces with the model, so any other would go stale.
func TestKeptTracesAreListed(t *testing.T) {
	var names []string
	for _, entry := range must(os.ReadDir(filepath.Join(root, keptDir, "traces"))) {
		names = append(names, strings.TrimSuffix(entry.Name(), ".itf.json"))
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(keptHistories)), names); diff != "" {
		t.Errorf("(-listed +kept):\n%s", diff)
	}
}
