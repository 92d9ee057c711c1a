package main

import (
	"slices"
	"testing"

	"github.com/pleat/pleat/internal/lab/mutate"
	"github.com/pleat/pleat/internal/lab/sim/invariant"
	"github.com/pleat/pleat/internal/lab/sim/scenario"
)

func TestFaultsMatchTheSource(t *testing.T) {
	root, err := mutate.Root()
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range faults {
		if _, err := mutate.Switched(root, t.TempDir(), []mutate.Mutant{f.mutant}); err != nil {
			t.Errorf("%s: %v", f.name, err)
		}
	}
}

func TestEveryInvariantHasAFault(t *testing.T) {
	for _, i := range invariant.All {
		if !slices.ContainsFunc(faults, func(f fault) bool { return f.invariant == i.Name }) {
			t.Errorf("no fault breaks %s", i.Name)
		}
	}
	for _, f := range faults {
		if found := scenario.Find(f.scenario); len(found) != 1 || found[0].ID != f.scenario {
			t.Errorf("%s: there is no scenario %s", f.name, f.scenario)
		}
	}
}
