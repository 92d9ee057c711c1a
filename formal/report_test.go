package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pleat/pleat/formal/internal/quint"
)

// evenCost has live runs whose faster one takes as long as the faster frozen one.
func evenCost() viewCost {
	even := func(seconds float64, traces int) comparison {
		run := func(seconds float64) measurement {
			return measurement{quint.Result{Ending: quint.Completed, CPUSeconds: seconds}, traces, int64(traces) * 1000}
		}
		return comparison{Samples: 4, Live: []measurement{run(90), run(seconds)}, Frozen: []measurement{run(seconds), run(30)}}
	}
	return viewCost{View: "layers", Sampling: even(10, 0), SamplingWithoutProperties: even(8, 0), Generation: even(10, 4)}
}

func TestJudge(t *testing.T) {
	for name, c := range map[string]struct {
		edit        func(*viewCost)
		aim, parity bool
		want        string
	}{
		"even":                    {func(*viewCost) {}, true, true, "<nil>"},
		"sampling at the aim":     {func(v *viewCost) { v.Sampling.Live[1].CPUSeconds = 12.5 }, true, true, "<nil>"},
		"sampling at the bound":   {func(v *viewCost) { v.Sampling.Live[1].CPUSeconds = 25 }, false, true, "<nil>"},
		"sampling over the bound": {func(v *viewCost) { v.Sampling.Live[1].CPUSeconds = 25.001 }, false, true, "the model costs too much: layers sampling: 2.501"},
		"generation at the bound": {func(v *viewCost) { v.Generation.Live[1].CPUSeconds = 15 }, true, true, "<nil>"},
		"slow generation":         {func(v *viewCost) { v.Generation.Live[1].CPUSeconds = 16 }, true, false, "the model costs too much: layers generation: 1.6"},
		"large traces":            {func(v *viewCost) { v.Generation.Live[1].Bytes = 6001 }, true, false, "the model costs too much: layers generation: 1.501"},
		"a full heap":             {func(v *viewCost) { v.Generation.Live[0].Ending = quint.Aborted }, true, false, "the model costs too much: layers generation: aborted"},
		"a timeout":               {func(v *viewCost) { v.Sampling.Frozen[0].Ending = quint.TimedOut }, false, true, "the model costs too much: layers sampling: timed out"},
		"missing traces":          {func(v *viewCost) { v.Generation.Frozen[1].Traces = 3 }, true, false, "layers generation: a run completed without"},
		"a violation comes before cost": {func(v *viewCost) {
			v.Sampling.Live[1].CPUSeconds, v.Generation.Live[0].Ending = 40, quint.Violation
		}, false, false, "layers generation: violation"},
	} {
		r := newReport()
		r.Views = []viewCost{evenCost(), evenCost()}
		c.edit(&r.Views[0])
		if got := fmt.Sprint(r.judge()); !strings.HasPrefix(got, c.want) || r.SamplingAimMet != c.aim || r.GenerationParity != c.parity {
			t.Errorf("%s: got %q, aim %v, parity %v", name, got, r.SamplingAimMet, r.GenerationParity)
		}
		if got := r.Views[1].PropertiesRatio; got != 1.25 {
			t.Errorf("%s: the properties cost %v times", name, got)
		}
	}
}
