package scenario

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/pleat/pleat/internal/lab/sim/runner"
)

// BenchmarkSteps plays one new seed of each in-process scenario per iteration, on one core, with every invariant.
func BenchmarkSteps(b *testing.B) {
	for layer := range 2 {
		b.Run(fmt.Sprint("layer", layer), func(b *testing.B) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
			defer debug.SetGCPercent(debug.SetGCPercent(runner.GCPercent))
			playLayer(b, layer, 0) // loads the tokenizer
			steps := 0
			for seed := uint64(1); b.Loop(); seed++ {
				steps += playLayer(b, layer, seed)
			}
			b.ReportMetric(float64(steps)/b.Elapsed().Seconds(), "steps/s")
		})
	}
}

func playLayer(b *testing.B, layer int, seed uint64) (steps int) {
	for _, s := range All {
		if s.Layer != layer {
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
