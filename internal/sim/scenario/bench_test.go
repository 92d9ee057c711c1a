package scenario

import (
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/pleat/pleat/internal/sim/runner"
)

// BenchmarkSteps plays one new seed of each in-process scenario per iteration, on one core, with every invariant.
func BenchmarkSteps(b *testing.B) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	defer debug.SetGCPercent(debug.SetGCPercent(runner.GCPercent))
	play := func(seed uint64) (steps int) {
		for _, s := range All {
			if s.Layer > 1 {
				continue
			}
			r, err := s.Play(b.Context(), seed, nil, false)
			if err != nil || r.Violation != nil {
				b.Fatal(s.ID, seed, err, r)
			}
			steps += r.Steps
		}
		return steps
	}
	play(0) // loads the tokenizer
	steps, seed := 0, uint64(0)
	for b.Loop() {
		seed++
		steps += play(seed)
	}
	b.ReportMetric(float64(steps)/b.Elapsed().Seconds(), "steps/s")
}
