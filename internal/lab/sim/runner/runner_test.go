package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/lab/sim/invariant"
	"github.com/pleat/pleat/internal/lab/sim/trace"
	"github.com/pleat/pleat/internal/lab/sim/witness"
)

type toyStep struct{}

const toySteps = 60

// toy returns a scenario whose every step is do.
func toy(do func(r *Run, step int)) *Scenario {
	return &Scenario{ID: "toy.story", Layer: 1, Invariants: []invariant.Invariant{rewindAfterCrash}, Case: func(*rand.Rand) Case {
		return Case{Steps: toySteps, Play: func(_ context.Context, r *Run) error {
			for i := range toySteps {
				if r.Begin(i, toyStep{}) {
					r.Steps++
					do(r, i)
				}
			}
			return nil
		}}
	}}
}

var rewindAfterCrash = invariant.Invariant{Name: "no_rewind_after_crash", New: func() invariant.Rule {
	crashed := false
	return func(_ *invariant.State, e trace.Event) error {
		if e, ok := e.(*trace.WorldChanged); ok {
			if crashed = crashed || e.Change == trace.Crash; crashed && e.Change == trace.Rewind {
				return errors.New("rewound")
			}
		}
		return nil
	}
}}

// failing breaks its invariant from seed 3 on, with steps 11 and 40. Without step 10 but with step 12, it panics.
var failing = toy(func(r *Run, step int) {
	switch {
	case step == 11:
		r.Emit(&trace.WorldChanged{Change: trace.Crash})
	case step == 12 && !slices.Contains(r.Played, 10):
		panic("another failure")
	case step == 40 && r.Seed >= 3:
		r.Emit(&trace.WorldChanged{Change: trace.Rewind})
	}
})

func run(t *testing.T, s *Scenario, o Options) *Report {
	t.Helper()
	o.Replay = func(id string, seed uint64, only Selection) string {
		return fmt.Sprint("replay ", id, " ", seed, " ", only)
	}
	report, err := s.Run(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestFirstFailingSeedIsShrunkAndReported(t *testing.T) {
	report := run(t, failing, Options{First: 1, Seeds: 100})
	want := `FAIL  toy.story: seed 3 breaks no_rewind_after_crash
  rewound
  It takes 2 of the case's 60 steps. The last 6 of 6 events:
    {"seq":1,"at_ms":0,"event":"scenario_start","scenario":"toy.story","seed":3,"layer":1,"subject":""}
    {"seq":2,"at_ms":0,"event":"step_started","index":11,"step":"toyStep","with":{}}
    {"seq":3,"at_ms":0,"event":"world_changed","change":"crash"}
    {"seq":4,"at_ms":0,"event":"step_started","index":40,"step":"toyStep","with":{}}
    {"seq":5,"at_ms":0,"event":"world_changed","change":"rewind"}
    {"seq":6,"at_ms":0,"event":"scenario_end","failed":"no_rewind_after_crash","detail":"rewound","witnesses":[]}
  Replay: replay toy.story 3 11,40
`
	if report.String() != want || report.Seeds != 3 {
		t.Errorf("after %d seeds:\n%v", report.Seeds, report)
	}
	if replayed := run(t, failing, Options{First: 3, Seeds: 1, Only: Selection{11, 40}}); replayed.String() != want {
		t.Errorf("the replay gives:\n%v", replayed)
	}
}

func TestReportsForMachines(t *testing.T) {
	output := func(format string) []byte {
		var out bytes.Buffer
		p := NewWriter(&out, format)
		if err := errors.Join(p.Print(run(t, failing, Options{First: 1, Seeds: 2})), p.Print(run(t, failing, Options{First: 3, Seeds: 1})), p.Finish()); err != nil {
			t.Fatal(err)
		}
		return out.Bytes()
	}
	var reports []Report
	for line := range bytes.Lines(output("json")) {
		reports = append(reports, Report{})
		if err := json.Unmarshal(line, &reports[len(reports)-1]); err != nil {
			t.Fatal(err)
		}
	}
	if len(reports) != 2 || reports[0].Failed() || reports[0].Steps != 2*toySteps || reports[1].Failure.Seed != 3 || len(reports[1].Failure.Trace) != 6 {
		t.Errorf("JSON: %+v", reports)
	}

	var suites struct {
		Failures []string `xml:"testsuite>testcase>failure"`
	}
	if err := xml.Unmarshal(output("junit"), &suites); err != nil || len(suites.Failures) != 1 || !strings.Contains(suites.Failures[0], "Replay:") {
		t.Errorf("JUnit: %+v (%v)", suites, err)
	}
	if text := output("text"); !bytes.Contains(text, []byte("1 of 2 scenarios passed")) {
		t.Errorf("text: %s", text)
	}
}

func TestMissingWitnessFails(t *testing.T) {
	s := toy(func(r *Run, _ int) {
		if r.Seed == 2 {
			r.Emit(&trace.WorldChanged{Change: trace.Rewrite})
		}
	})
	s.Witnesses, s.Rare = []witness.Label{witness.Rewritten}, []witness.Label{witness.Clipped}
	for _, c := range []struct {
		options Options
		missing []witness.Label
	}{
		{Options{First: 1, Seeds: 1}, s.Witnesses},
		{Options{First: 1, Seeds: ManySeeds - 1}, nil},
		{Options{First: 1, Seeds: ManySeeds}, s.Rare},
		{Options{First: 1, Seeds: 1, Only: Selection{0}}, nil},
	} {
		report := run(t, s, c.options)
		if !slices.Equal(report.Missing, c.missing) || report.Failed() != (c.missing != nil) ||
			report.Failed() && !strings.Contains(report.String(), fmt.Sprint("no seed reached ", c.missing)) {
			t.Errorf("%+v: got %v, want %v missing", c.options, report, c.missing)
		}
	}
}

func TestTracesComeInTheOrderOfTheirSeeds(t *testing.T) {
	s := toy(func(r *Run, _ int) {
		runtime.Gosched()
		r.Emit(&trace.LoopTotalsUpdated{Input: r.Rand.Int()})
	})
	var serial, parallel bytes.Buffer
	run(t, s, Options{Seeds: 20, Trace: &serial, Serial: true})
	run(t, s, Options{Seeds: 20, Trace: &parallel})
	if !bytes.Equal(serial.Bytes(), parallel.Bytes()) || bytes.Count(serial.Bytes(), []byte("scenario_end")) != 20 {
		t.Error("the traces differ, or some are missing")
	}
}

func TestStepDoesNotDependOnThoseLeftOut(t *testing.T) {
	var drawn []uint64
	s := toy(func(r *Run, _ int) { drawn = append(drawn, r.Rand.Uint64()) })
	run(t, s, Options{Seeds: 1})
	run(t, s, Options{Seeds: 1, Only: Selection{7}})
	if drawn[toySteps] != drawn[7] || drawn[7] == drawn[8] {
		t.Errorf("step 7 drew %d, then alone %d; step 8 drew %d", drawn[7], drawn[toySteps], drawn[8])
	}
}

func TestPanicIsAFindingAndGoexitIsNot(t *testing.T) {
	if f := run(t, failing, Options{Seeds: 1, Only: Selection{5, 12}}).Failure; f == nil || f.Invariant != NoPanic || f.Kept != 1 {
		t.Errorf("got %+v", f)
	}
	if _, err := toy(func(*Run, int) { runtime.Goexit() }).Run(t.Context(), Options{Seeds: 1}); !errors.Is(err, errExited) {
		t.Errorf("got %v", err)
	}
}

func TestSelectionText(t *testing.T) {
	for text, want := range map[string]Selection{"none": {}, "4": {4}, "0-3,7,9-10": {0, 1, 2, 3, 7, 9, 10}} {
		var got Selection
		if err := got.UnmarshalText([]byte(text)); err != nil || got == nil || !slices.Equal(got, want) || want.String() != text {
			t.Errorf("%q reads as %v (%v), and is written as %q", text, []int(got), err, want)
		}
	}
	for _, text := range []string{"", "x", "3-1", "2,2", "-1", "1,", "0-9999999999"} {
		if err := new(Selection).UnmarshalText([]byte(text)); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
