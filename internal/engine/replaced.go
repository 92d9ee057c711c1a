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

// replaced describes a history in whose stead hooks had another sent. Both are
// stored. The compacted one takes the step, and the original a step that only
// points to it, under a profile from which no layout is ever taken.
type replaced struct {
	original []*message.Message
	tokens   int
	// sent lists what went out for the original's latest parts, by length.
	sent map[int][]fold.Sent
}

// elsewhere stands for a view that is none of this history's.
var elsewhere = fold.Sent{Basis: ident.Sum("elsewhere"), LastThinking: -1}

// stepOn takes the step on what hooks made of the history, which is nil if they passed it through.
func (e *Engine) stepOn(ctx context.Context, a *attempt, compacted []*message.Message) (*View, error) {
	if compacted == nil {
		return e.step(ctx, a)
	}
	cache := e.takeCache(compacted, true)
	defer e.keepCache(cache)
	r, err := e.replace(ctx, *a, cache.tip())
	if err != nil {
		return nil, err
	}
	instead := e.newAttempt(a.Request, a.lead, &fold.History{Format: a.history.Format, Lead: len(a.lead), Messages: compacted}, cache)
	instead.replaced = r
	v, err := e.step(ctx, instead)
	if err != nil {
		return nil, err
	}
	v.History, v.HistoryTokens = a.id(), r.tokens
	v.Compacted, v.Unchanged = true, false
	return v, nil
}

// replace stores an attempt's history, and that compacted was sent in its stead.
func (e *Engine) replace(ctx context.Context, a attempt, compacted ident.ID) (*replaced, error) {
	a.profile = ident.Sum("detour", a.profile[:])
	past, err := e.locate(ctx, &a)
	if err != nil {
		return nil, err
	}
	sizing, err := e.sizing(ctx, &a, nil)
	if err != nil {
		return nil, err
	}
	tokens := sizing.Tokens(message.Tokens(a.Preamble, a.lead, a.history.Messages))
	r := &replaced{a.history.Messages, tokens, past.written}
	if a.Mode == Counting {
		return r, nil
	}
	w := newWriter(e.store, &a, past)
	batch := w.batch(nil)
	batch.Move = a.move
	if last := past.step; last == nil || last.History != a.id() || last.Compacted != compacted {
		step := w.newStep(batch)
		step.Data, err = json.Marshal(&StepData{
			Length: a.history.Len(), Budget: a.Budget, HistoryTokens: tokens, Preamble: len(a.Preamble), Compacted: compacted,
			Sent: fold.Sent{Basis: compacted, LastThinking: -1},
		})
		if err != nil {
			return nil, err
		}
		batch.Steps = []store.Step{step}
	}
	return r, w.commit(ctx, batch)
}

// disown returns the views that were sent, with a mark on the new thinking, withheld or
// not, that a hook has put behind other messages than it was written after. The steps of the
// compacted history cannot tell, since any reply may have been moved to where one of them ended.
func (r *replaced) disown(a *attempt, p *past) map[int][]fold.Sent {
	h := a.history.Messages
	written := maps.Clone(p.written)
	for i := max(commonStart(r.original, h), p.replyAt); i < len(h); i++ {
		opens := h[i].Role == message.Assistant && (i == 0 || h[i-1].Role != message.Assistant)
		if withheld := opens && a.splicing(); !withheld && !h[i].Has(message.Thinking) {
			continue
		}
		start := i
		for start > 0 && h[start-1].Role == message.Assistant {
			start--
		}
		if len(written[start]) == 0 || !r.drew(a.cache.at(start), h[start:i+1]) {
			written[i] = []fold.Sent{elsewhere}
		}
	}
	return written
}

// drew reports whether a reply of the original was written when nothing but that history was sent.
func (r *replaced) drew(history ident.ID, reply []*message.Message) bool {
	for at, views := range r.sent {
		if commonStart(r.original[at:], reply) == len(reply) {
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
