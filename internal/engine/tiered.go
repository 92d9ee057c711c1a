package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/tiered"
)

// A Strategy is how histories become views.
type Strategy string

// The strategies. The empty one means Pyramid.
const (
	Pyramid Strategy = "pyramid"
	Tiered  Strategy = "tiered"
)

func (s Strategy) validate() error {
	if s != "" && s != Pyramid && s != Tiered {
		return fmt.Errorf("there is no strategy %q; choose %s or %s", s, Pyramid, Tiered)
	}
	return nil
}

// tier is the tiered strategy's step. Its edits become clips, so that steps are
// stored, and thinking is judged, as they are for the pyramid.
func (t *turn) tier(g gauge) (*View, error) {
	in := t.input(g.stated)
	request := slices.Concat(t.Preamble, t.lead, t.history.Messages)
	// A client that keeps rewriting its messages must not make the memo grow for ever.
	if t.trail.memo == nil || len(t.trail.memo) > 2*len(request) {
		t.trail.memo = tiered.Memo{}
	}
	policy := tiered.Input{Messages: request, Effective: t.Budget, Memo: t.trail.memo}
	if t.Discovered {
		policy.Effective = tiered.Effective(cmp.Or(t.Window, g.window))
	}
	policy.Actual, policy.Refused = t.lastCall()
	decision, err := tiered.Decide(policy)
	if err != nil {
		return nil, err
	}
	layout, changed := in.Edit(decision.Edits(t.history.Messages, policy.Memo))
	v := t.view(in, g, layout, layout.Render(t.history))
	v.Budget, v.Refolded, v.Tiered = policy.Effective, changed, &decision
	return v, nil
}

// lastCall returns the input tokens of the conversation's last call, or its
// decision if it was refused as too long. Both are zero if nothing is known.
func (t *turn) lastCall() (actual int, refused *tiered.Decision) {
	last := t.step
	if last == nil || last.Tiered == nil || t.detouredSince(last) {
		return 0, nil
	}
	again := last.History == t.trail.tip()
	switch {
	case last.Outcome.Refusal == store.TooLong && again && t.now.Sub(last.At) < refusalLifetime:
		return 0, last.Tiered
	case last.Outcome.Input > 0:
		return last.Outcome.Input, nil
	case again && last.Tiered.Basis == tiered.ByActual:
		// The call never came about, so the one before it is still the last.
		return last.Tiered.Tokens, nil
	case again && last.Tiered.Basis == tiered.ByOverflow:
		// Nor did this retry. It starts over from the mildest emergency.
		return 0, &tiered.Decision{}
	case !again && t.Mode == Rehearsal:
		return last.Tokens, nil
	}
	return 0, nil
}

// detouredSince reports whether calls may have followed a step on histories that hooks made.
func (t *turn) detouredSince(step *Step) bool {
	if len(t.config.Hooks) == 0 {
		return false
	}
	replies := 0
	for i := max(step.Length, 1); i < t.history.Len(); i++ {
		if t.history.At(i).Role == message.Assistant && t.history.At(i-1).Role != message.Assistant {
			replies++
		}
	}
	return replies > 1
}
