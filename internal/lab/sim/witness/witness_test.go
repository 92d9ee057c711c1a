package witness

import (
	"slices"
	"testing"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/trace"
)

func call(trigger trace.Trigger, action trace.Action, verdict fake.Verdict) trace.Event {
	return &trace.ProviderResult{Trigger: trigger, Action: action, Verdict: verdict}
}

func TestScripts(t *testing.T) {
	const crash = trace.Trigger(trace.Crash)
	var (
		pyramid  = &trace.ScenarioStart{Subject: trace.Pyramid}
		growth   = call(trace.Growth, trace.Folded, fake.Accepted)
		refolded = call(trace.Growth, trace.Refolded, fake.Accepted)
		survived = call(crash, trace.Folded, fake.Accepted)
		failed   = call(trace.Growth, trace.Folded, fake.Faulted)
	)
	for _, c := range []struct {
		name    string
		history []trace.Event
		want    []Label
	}{
		{"the script", []trace.Event{pyramid, refolded, survived}, []Label{CutSurvivedCrash}},
		{"ordinary steps do not count", []trace.Event{pyramid, growth, refolded, growth, survived}, []Label{CutSurvivedCrash}},
		{"a completed script stays", []trace.Event{pyramid, refolded, survived, failed}, []Label{CutSurvivedCrash}},
		{"any allows everything", []trace.Event{pyramid, failed, call(trace.Resend, trace.Refolded, fake.Accepted)}, []Label{FailedCallResent}},
		{"an unfinished script", []trace.Event{pyramid, refolded}, nil},
		{"the whole script after a departure", []trace.Event{pyramid, failed, refolded, survived}, nil},
		{"another order", []trace.Event{pyramid, survived, refolded}, nil},
		{"another subject", []trace.Event{&trace.ScenarioStart{Subject: trace.Tiered}, refolded, survived}, nil},
		{"another input", []trace.Event{pyramid, refolded, call(trace.Resend, trace.Folded, fake.Accepted)}, nil},
		{"another action", []trace.Event{pyramid, refolded, call(crash, trace.Refolded, fake.Accepted)}, nil},
		{"another verdict", []trace.Event{pyramid, refolded, call(crash, trace.Folded, fake.Overflow)}, nil},
	} {
		if got := Reached(c.history); !slices.Equal(got, c.want) {
			t.Errorf("%s: reached %v, want %v", c.name, got, c.want)
		}
	}
}

func TestAdvanceIsPureAndLabelsStay(t *testing.T) {
	var start Monitor
	m := Advance(start, &trace.ViewPlanned{Refolded: true, Clipped: 1})
	m = Advance(m, &trace.ViewPlanned{})
	if got := m.Labels(); !slices.Equal(got, []Label{Clipped, Refolded}) || start.Labels() != nil {
		t.Errorf("reached %v, and the start has %v", got, start.Labels())
	}
}

func TestLabelsAreDistinct(t *testing.T) {
	if got, want := len(slices.Compact(All())), len(sightings)+len(scripts); got != want {
		t.Errorf("%d labels for %d sightings and scripts", got, want)
	}
}
