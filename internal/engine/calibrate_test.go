package engine

import (
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/lab/messagetest"
)

// A provider counts in its own way, and refuses what is over its window.
type provider struct {
	scale            float64
	overhead, window int
	statesNumbers    bool
	overflows, peak  int
}

// play runs a conversation against the provider, retrying as a proxy does.
func (p *provider) play(r *rig, steps int) {
	history := r.user(task)
	for step := 0; step < steps; {
		view := r.view(history)
		size := p.overhead + int(p.scale*float64(sizeOf(view.Messages)))
		switch {
		case size <= p.window:
			must(0, r.Report(r.t.Context(), view, Usage{Input: size}))
			history, step, p.peak = append(history, r.toolRound("", r.prose(150))...), step+1, max(p.peak, size)
			if step%25 == 0 {
				r.restart()
			}
			continue
		case p.statesNumbers:
			must(0, r.Overflowed(r.t.Context(), view, size, p.window))
		default:
			must(0, r.Overflowed(r.t.Context(), view, 0, 0))
		}
		if p.overflows++; p.overflows > steps {
			r.t.Fatal("the retries do not end")
		}
	}
}

func TestCalibration(t *testing.T) {
	const budget = 8000
	for name, c := range map[string]struct {
		provider
		maxOverflows int
	}{
		"counts more":              {provider{scale: 1.35, window: budget}, 0},
		"counts less":              {provider{scale: 0.7, window: budget}, 0},
		"adds a hidden prompt":     {provider{scale: 1, overhead: 1500, window: budget}, 0},
		"states a smaller window":  {provider{scale: 1.2, window: budget / 3, statesNumbers: true}, 1},
		"hides its smaller window": {provider{scale: 1.2, window: budget / 3}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			c.play(newRig(t, dialect.Chat, budget, Config{}), 150)
			if c.overflows > c.maxOverflows || c.peak < c.window*85/100 {
				t.Errorf("%d overflows, and at most %d of %d tokens used", c.overflows, c.peak, c.window)
			}
		})
	}
}

func TestOneUnderpricedRequestDoesNotShrinkOthers(t *testing.T) {
	r := newRig(t, dialect.Chat, 8000, Config{})
	large := r.user(r.prose(6000))
	must(0, r.Report(t.Context(), r.view(large), Usage{Input: sizeOf(large)}))
	must(0, r.Overflowed(t.Context(), r.view(r.user(r.prose(500))), 0, 0))
	if !r.view(append(large, messagetest.Assistant(dialect.Chat, "Yes."))).Unchanged {
		t.Error("a conversation of a size that the model accepts was folded")
	}
}

func TestOneWildCountWedgesNothing(t *testing.T) {
	r := newRig(t, dialect.Chat, 8000, Config{})
	history := r.user(task)
	must(0, r.Report(t.Context(), r.view(history), Usage{Input: 99_000_000}))
	if !r.view(append(history, r.toolRound("", r.prose(150))...)).Unchanged {
		t.Error("the next request was changed, though it fits")
	}
	if !r.view(r.user(r.prose(6000))).Unchanged {
		t.Error("another conversation was folded, though it fits")
	}
}

func TestCountingAndRehearsalLeaveNoCutForLiveRequests(t *testing.T) {
	r := newRig(t, dialect.Chat, window, Config{})
	history := r.user(task)
	for range 40 {
		history = append(history, r.toolRound("", r.prose(200))...)
	}
	r.request.Mode = Counting
	counted := r.view(history)
	if conversations := must(r.store.Conversations(t.Context())); len(conversations) > 0 {
		t.Errorf("counting stored %v", conversations)
	}
	r.request.Mode = Rehearsal
	r.view(history[:len(history)-4])
	r.request.Mode = Live
	if live := r.view(history); !live.Refolded || !sameBytes(live.Messages, counted.Messages) {
		t.Errorf("live: %v\ncounted: %v", live.Plan, counted.Plan)
	}
}

func TestUsageThatMeasuresNothingDoesNotRaiseTheBudget(t *testing.T) {
	const budget = 8000
	for _, always := range []int{1, 100, 1000} {
		r := newRig(t, dialect.Chat, budget, Config{})
		history := r.user(task)
		for range 80 {
			view := r.view(history)
			if size := sizeOf(view.Messages); size > budget {
				t.Fatalf("after reports of %d tokens, a view has %d", always, size)
			}
			must(0, r.Report(t.Context(), view, Usage{Input: always}))
			history = append(history, r.toolRound("", r.prose(150))...)
		}
	}
}
