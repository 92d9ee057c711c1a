package engine

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/model"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/tiered"
)

// tiers is the tiered strategy. Its edits become clips, so that steps are
// stored, and thinking is judged, as they are for the pyramid.
type tiers struct{ hooked bool }

func (tiers) profile() string { return " tiered" }

func (t tiers) decide(_ context.Context, s *situation, _ effects) (decision, error) {
	in := s.input(s.sizing.Stated)
	request := slices.Concat(s.Preamble, s.lead, s.history.Messages)
	// A client that keeps rewriting its messages must not make the memo grow for ever.
	if s.cache.memo == nil || len(s.cache.memo) > 2*len(request) {
		s.cache.memo = tiered.Memo{}
	}
	policy := tiered.Input{Messages: request, Effective: s.Budget, Memo: s.cache.memo}
	if s.Discovered {
		policy.Effective = tiered.Effective(cmp.Or(s.Window, s.sizing.Window))
	}
	policy.Actual, policy.Refused = t.lastCall(s)
	tier, err := tiered.Decide(policy)
	if err != nil {
		return decision{}, err
	}
	layout, changed := in.Edit(tier.Edits(s.history.Messages, policy.Memo))
	v := s.view(in, layout, layout.Render(s.history))
	v.Budget, v.Refolded, v.Tiered = policy.Effective, changed, &tier
	v.Terms = Terms{Tier: tier.String(), Reserves: true}
	if tier.FailOpen {
		v.Terms.Warning = fmt.Sprintf("the model's window is unknown or within the tiered strategy's reserve of %d tokens, so it shortens nothing: set a budget", tiered.ReserveTokens)
		// It stays open unless an overflow tells it a window that it can work with.
		v.Terms.MinRoom = tiered.ReserveTokens + 1
		if s.Window > 0 {
			v.Terms.MinRoom = math.MaxInt
		}
	}
	return decision{view: v}, nil
}

// lastCall returns the input tokens of the conversation's last call, or its
// decision if it was refused as too long. Both are zero if nothing is known.
func (t tiers) lastCall(s *situation) (actual int, refused *tiered.Decision) {
	last := s.past.step
	// Other calls may have followed that step, on histories that hooks made.
	if last == nil || last.Tiered == nil || t.hooked && repliesFrom(s.history, s.past.replyAt) > 1 {
		return 0, nil
	}
	again := last.History == s.id()
	switch {
	case last.Outcome.Refusal == store.TooLong && again && s.now.Sub(last.At) < model.RefusalLifetime:
		return 0, last.Tiered
	case last.Outcome.Input > 0:
		return last.Outcome.Input, nil
	case again && last.Tiered.Basis == tiered.ByActual:
		// The call never came about, so the one before it is still the last.
		return last.Tiered.Tokens, nil
	case again && last.Tiered.Basis == tiered.ByOverflow:
		// Nor did this retry. It starts over from the mildest emergency.
		return 0, &tiered.Decision{}
	case !again && s.Mode == Rehearsal:
		return last.Tokens, nil
	}
	return 0, nil
}

// repliesFrom counts the replies that begin at an index or later.
func repliesFrom(h *fold.History, from int) (replies int) {
	for i := max(from, 1); i < h.Len(); i++ {
		if h.At(i).Role == message.Assistant && h.At(i-1).Role != message.Assistant {
			replies++
		}
	}
	return replies
}
