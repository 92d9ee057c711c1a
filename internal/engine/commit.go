package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/store"
)

// commitStep stores the step, unless it repeats the last one.
func (t *turn) commitStep(ctx context.Context, v *View) error {
	batch := t.batch()
	last := cmp.Or(t.step, &Step{})
	step := t.newStep(batch)
	step.Cut = v.Cut
	for _, clip := range clipsInOrder(v.Layout) {
		stored := t.layout.Clips[clip.Index]
		if step.Blobs = append(step.Blobs, clip.ID); stored == nil || stored.ID != clip.ID {
			data, err := pack(clip)
			if err != nil {
				return err
			}
			batch.Blobs = append(batch.Blobs, store.Blob{ID: clip.ID, Data: data})
		}
	}
	if !v.Cut.IsZero() && v.Cut != last.Cut {
		data, err := pack(v.Layout.Cut)
		if err != nil {
			return err
		}
		batch.Cuts = []store.Cut{{ID: v.Cut, History: v.History, Data: data}}
	}

	if v.Step = step.StepKey; last.repeatedBy(step, v.Layout.Stale) {
		v.Step = last.StepKey
	} else {
		data := StepData{
			Length: t.history.Len(), Budget: v.Budget, Tokens: v.Tokens, HistoryTokens: v.HistoryTokens, Counted: v.counted,
			Preamble: len(t.Preamble), Stale: v.Layout.Stale, Sent: v.Layout.Sent(t.history, t.preamble),
			Unfolded: t.unfolded(v), Shared: t.shared(v), Tiered: v.Tiered,
		}
		switch {
		case v.Refolded:
			data.Plan, data.Queued = v.Explain(), t.demands
		case t.shadow != nil:
			data.Shadow, data.Queued = t.shadow.String(), t.demands
		}
		var err error
		if step.Data, err = json.Marshal(&data); err != nil {
			return err
		}
		batch.Steps = []store.Step{step}
	}
	batch.Move = t.move
	return t.commit(ctx, batch)
}

// unfolded adds the new messages to the last step's count, and counts none that the view did not.
func (t *turn) unfolded(v *View) int {
	last := t.step
	if last == nil || last.Unfolded == 0 || t.edited >= 0 || last.preambleID() != t.preamble {
		return v.whole
	}
	tokens := last.Unfolded
	for i := last.Length; i < t.history.Len(); i++ {
		if m := t.history.At(i); i < v.Layout.TailStart() {
			tokens += m.Weight
		} else {
			tokens += m.Tokens()
		}
	}
	return tokens
}

// commitWaitPerMessage adds to Request.StoreWait for a history that is mostly new.
const commitWaitPerMessage = time.Millisecond

func (t *turn) commit(ctx context.Context, batch *store.Batch) error {
	if t.StoreWait == 0 {
		return t.store.Commit(ctx, batch)
	}
	wait := t.StoreWait + time.Duration(len(batch.Messages))*commitWaitPerMessage
	bounded, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	err := t.store.Commit(bounded, batch)
	if err != nil && bounded.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("%w: it took no write for %v, as when another process holds it", store.ErrUnavailable, wait)
	}
	return err
}

// shared sizes the start that a view has in common with that of the last step.
func (t *turn) shared(v *View) int {
	last := t.step
	if last == nil || last.preambleID() != t.preamble {
		return 0
	}
	if !v.Refolded && t.edited < 0 && slices.Equal(last.Stale, v.Layout.Stale) {
		return min(last.Tokens, v.Tokens)
	}
	before := *t.history
	length := last.Length
	if t.edited >= 0 {
		length = min(length, max(t.edited, t.layout.TailStart()+1))
	}
	before.Messages = before.Messages[:length-before.Offset]
	counted, _ := fold.SharedTokens(t.layout.Render(&before).Messages, v.Messages[len(t.lead):])
	for _, m := range slices.Concat(t.Preamble, t.lead) {
		counted += m.Tokens()
	}
	return v.Tokens * min(counted, v.counted) / max(v.counted, 1)
}

// newStep returns the next step at the history, and adds to batch what the store lacks of its preamble.
func (t *turn) newStep(batch *store.Batch) store.Step {
	for _, m := range t.Preamble {
		if t.step == nil || !slices.Contains(t.step.Blobs, m.ID) {
			batch.Blobs = append(batch.Blobs, store.Blob{ID: m.ID, Data: m.Raw})
		}
	}
	return store.Step{
		StepKey: store.StepKey{History: t.trail.tip(), Profile: t.profile, Generation: t.generation + 1},
		Model:   t.Model, Rehearsal: t.Mode == Rehearsal, Lead: idsOf(t.lead), Blobs: idsOf(t.Preamble), At: t.now,
	}
}

func (s *Step) repeatedBy(next store.Step, stale []fold.Span) bool {
	return s.History == next.History && s.Cut == next.Cut && s.Outcome.Refusal == store.NotRefused &&
		slices.Equal(s.Lead, next.Lead) && slices.Equal(s.Blobs, next.Blobs) && slices.Equal(s.Stale, stale)
}

// batch holds the new nodes, and what the store lacks of the history.
func (t *turn) batch() *store.Batch {
	h := t.history
	batch := &store.Batch{Epoch: t.epoch, Nodes: t.nodes}
	record := store.History{ID: t.trail.tip(), Length: h.Len(), Lead: idsOf(t.lead), Format: h.Format.String(), Used: t.now}
	add := func(m *message.Message, index int) {
		batch.Messages = append(batch.Messages, store.Message{ID: m.ID, Raw: m.Raw, Index: index})
	}
	if t.step == nil || !slices.Equal(t.step.Lead, record.Lead) {
		for i, m := range t.lead {
			add(m, i)
		}
	}
	if t.base != record.ID {
		record.Base, record.Appended = t.base, idsOf(h.Messages[t.baseLength-h.Offset:])
		batch.Messages = slices.Grow(batch.Messages, len(t.rewritten)+len(record.Appended))
		for _, i := range t.rewritten {
			record.Rewritten = append(record.Rewritten, store.Rewrite{Index: i, Message: h.At(i).ID})
			add(h.At(i), h.Lead+i)
		}
		for i := t.baseLength; i < h.Len(); i++ {
			add(h.At(i), h.Lead+i)
		}
	}
	batch.Histories = []store.History{record}
	return batch
}
