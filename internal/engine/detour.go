package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/store"
)

// A detour is a step on which hooks replaced the history. Both histories are
// stored. The compacted one takes the step, and the original a step that only
// points to it, under a profile from which no layout is ever taken.
type detour struct {
	original []*message.Message
	tokens   int
	// sent lists what went out for the original's latest parts, by length.
	sent map[int][]fold.Sent
}

// elsewhere stands for a view that is none of this history's.
var elsewhere = fold.Sent{Basis: ident.Sum("elsewhere"), LastThinking: -1}

// takeVia takes the step on what hooks made of the history, which is nil if they passed it through.
func (t *turn) takeVia(ctx context.Context, compacted []*message.Message) (*View, error) {
	if compacted == nil {
		return t.take(ctx)
	}
	trail := t.takeTrail(compacted, true)
	defer t.keepTrail(trail)
	d, err := t.divert(ctx, trail.tip())
	if err != nil {
		return nil, err
	}
	history := &fold.History{Format: t.history.Format, Lead: len(t.lead), Messages: compacted}
	v, err := (&turn{Engine: t.Engine, Request: t.Request, lead: t.lead, history: history, trail: trail, detour: d}).take(ctx)
	if err != nil {
		return nil, err
	}
	v.History, v.Compacted, v.Unchanged, v.HistoryTokens = t.trail.tip(), true, false, d.tokens
	return v, nil
}

// divert stores the original history, which t holds, and that compacted was sent in its stead.
func (t *turn) divert(ctx context.Context, compacted ident.ID) (*detour, error) {
	t.begin()
	t.profile = ident.Sum("detour", t.profile[:])
	if err := t.locate(ctx); err != nil {
		return nil, err
	}
	m, err := t.model(ctx, t.Model)
	if err != nil {
		return nil, err
	}
	tokens := m.gauge(t.Budget, nil, t.now).tokens(count(t.Preamble, t.lead, t.history.Messages))
	d := &detour{t.history.Messages, tokens, t.written}
	if t.Mode == Counting {
		return d, nil
	}
	batch := t.batch()
	if t.step == nil || t.step.History != t.trail.tip() || t.step.Compacted != compacted {
		step := t.newStep(batch)
		step.Data, err = json.Marshal(&StepData{
			Length: t.history.Len(), Budget: t.Budget, HistoryTokens: tokens, Preamble: len(t.Preamble), Compacted: compacted,
			Sent: fold.Sent{Basis: compacted, LastThinking: -1},
		})
		if err != nil {
			return nil, err
		}
		batch.Steps = []store.Step{step}
	}
	batch.Move = t.move
	return d, t.commit(ctx, batch)
}

// disown marks the new thinking that a hook has put behind other messages than
// it was written after. The steps of the compacted history cannot tell, since
// any reply may have been moved to where one of them ended.
func (t *turn) disown() {
	h, from := t.history.Messages, commonStart(t.detour.original, t.history.Messages)
	if t.step != nil {
		from = max(from, t.step.Length)
	}
	for i := from; i < len(h); i++ {
		if !h[i].Has(message.Thinking) {
			continue
		}
		start := i
		for start > 0 && h[start-1].Role == message.Assistant {
			start--
		}
		if len(t.written[start]) == 0 || !t.detour.drew(t.trail.at(start), h[start:i+1]) {
			t.written[i] = []fold.Sent{elsewhere}
		}
	}
}

// drew reports whether a reply of the original was written when nothing but that history was sent.
func (d *detour) drew(history ident.ID, reply []*message.Message) bool {
	for at, views := range d.sent {
		if commonStart(d.original[at:], reply) == len(reply) {
			return !slices.ContainsFunc(views, func(s fold.Sent) bool { return s.Basis != history })
		}
	}
	return false
}

// WithCompacted returns the conversations, and those that hooks made of them.
// They hold the same text, so they are to be forgotten together.
func WithCompacted(ctx context.Context, s store.Store, conversations []store.Conversation) ([]store.Conversation, error) {
	compacted := map[ident.ID]bool{}
	for _, c := range conversations {
		if err := findCompacted(ctx, s, c.History, compacted); err != nil {
			return nil, err
		}
	}
	for _, c := range conversations {
		delete(compacted, c.History)
	}
	if len(compacted) == 0 {
		return conversations, nil
	}
	all, err := s.Conversations(ctx)
	all = slices.DeleteFunc(all, func(c store.Conversation) bool { return c.Name != "" || !compacted[c.History] })
	return slices.Concat(conversations, all), err
}

func findCompacted(ctx context.Context, s store.Store, history ident.ID, compacted map[ident.ID]bool) error {
	lineage, err := s.Lineage(ctx, history)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	for histories := range slices.Chunk(lineage, maxLookUp) {
		var ids []ident.ID
		for _, h := range histories {
			ids = append(ids, h.ID)
		}
		found, err := s.Find(ctx, ids)
		if err != nil {
			return err
		}
		for _, record := range slices.Concat(slices.Collect(maps.Values(found.Steps))...) {
			// A damaged step must not keep its conversation from being forgotten.
			if step, err := DecodeStep(record); err == nil && !step.Compacted.IsZero() {
				compacted[step.Compacted] = true
			}
		}
	}
	return nil
}
