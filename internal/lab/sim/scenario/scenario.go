// Package scenario is the catalog: what each scenario's seed may choose, and what it has to reach.
package scenario

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/lab/sim/runner"
	"github.com/pleat/pleat/internal/lab/sim/witness"
)

// All lists the scenarios by layer.
var All = slices.SortedStableFunc(
	slices.Values(slices.Concat(policyScenarios, compactionScenarios, pyramidScenarios, failureScenarios, recallScenarios, harnessScenarios)),
	func(a, b *runner.Scenario) int { return a.Layer - b.Layer },
)

// Find returns the scenario with that id, or else those of the family before its dot.
func Find(id string) []*runner.Scenario {
	return slices.DeleteFunc(slices.Clone(All), func(s *runner.Scenario) bool { return s.ID != id && !strings.HasPrefix(s.ID, id+".") })
}

type labels = []witness.Label

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func between(r *rand.Rand, least, most int) int { return least + r.IntN(most-least+1) }

func oneIn(r *rand.Rand, n int) bool { return r.IntN(n) == 0 }
