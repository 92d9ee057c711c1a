package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/store"
)

const (
	// commitWaitPerMessage adds to Request.StoreWait for a history that is mostly new.
	commitWaitPerMessage = time.Millisecond
	// backlogMessages is the number of new messages from which they are stored while a refold is planned.
	backlogMessages = 2000
)

// A writer stores one attempt's records. Its first commit takes the history along.
type writer struct {
	store store.Store
	*attempt
	past *past
	// stored is set once the store has the history.
	stored bool
}

func newWriter(s store.Store, a *attempt, p *past) *writer {
	return &writer{store: s, attempt: a, past: p, stored: p.base.id == a.id()}
}

// commitStep stores a decision's step, unless it repeats the last one, and returns its key.
func (w *writer) commitStep(ctx context.Context, d decision) (store.StepKey, error) {
	v, last := d.view, cmp.Or(w.past.step, &Step{})
	batch := w.batch(d.work.nodes)
	batch.Move = w.move
	step := w.newStep(batch)
	if err := w.addLayout(batch, &step, v.Layout); err != nil {
		return store.StepKey{}, err
	}
	if w.past.lost != nil {
		batch.Replace = append(slices.Clone(step.Blobs), step.Cut)
	}
	if last.repeatedBy(step, v.Layout.Stale) {
		return last.StepKey, w.commit(ctx, batch)
	}
	var err error
	if step.Data, err = json.Marshal(w.stepData(d)); err != nil {
		return store.StepKey{}, err
	}
	batch.Steps = []store.Step{step}
	return step.StepKey, w.commit(ctx, batch)
}

// addLayout points a step to its cut, clips and asides, and adds the new ones to batch.
func (w *writer) addLayout(batch *store.Batch, step *store.Step, l fold.Layout) error {
	for _, clip := range clipsInOrder(l) {
		step.Blobs = append(step.Blobs, clip.ID)
		if stored := w.past.layout.Clips[clip.Index]; stored != nil && stored.ID == clip.ID {
			continue
		}
		data, err := pack(clip)
		if err != nil {
			return err
		}
		batch.Blobs = append(batch.Blobs, store.Blob{ID: clip.ID, Data: data})
	}
	if err := w.addAsides(batch, step, l); err != nil {
		return err
	}
	step.Cut = cutID(l)
	if l.Cut == nil || step.Cut == cutID(w.past.layout) {
		return nil
	}
	data, err := pack(l.Cut)
	batch.Cuts = []store.Cut{{ID: step.Cut, History: w.id(), Data: data}}
	return err
}

func (w *writer) stepData(d decision) *StepData {
	v := d.view
	data := &StepData{
		Length: w.history.Len(), Budget: v.Budget, Tokens: v.Tokens, HistoryTokens: v.HistoryTokens, Counted: v.counted,
		Preamble: len(w.Preamble), Stale: v.Layout.Stale, Sent: v.Layout.Sent(w.history, w.preamble),
		Unfolded: unfolded(w.attempt, w.past, v), Shared: shared(w.attempt, w.past, v), Tiered: v.Tiered,
		Project: strings.ToValidUTF8(w.Project, "\uFFFD"),
		Notes:   w.past.notes, Changed: w.past.changed,
	}
	data.Asides, data.Tools, data.UntriedTools = len(v.Layout.Asides), v.Layout.Tools != nil, v.UntriedTools
	if cut := v.Layout.Cut; cut != nil && w.past.changed {
		for _, i := range cut.Kept() {
			data.KeptIDs = append(data.KeptIDs, w.history.At(i).ID)
		}
		if slices.Equal(data.KeptIDs, cut.KeptIDs) {
			data.KeptIDs = nil
		}
	}
	data.InContext = w.past.inContext.after(d)
	switch {
	case v.Refolded:
		data.Plan, data.Queued = v.Explain(), d.work.demands
	case d.note != nil:
		data.Shadow, data.Queued = d.note.String(), []ident.ID{d.note.Node}
	case d.shadow != nil:
		data.Shadow, data.Queued = d.shadow.String(), d.work.demands
	}
	return data
}

// unfolded adds the new messages to the last step's count, and counts none that the view did not.
func unfolded(a *attempt, p *past, v *View) int {
	last := p.step
	if last == nil || last.Unfolded == 0 || p.edited >= 0 || last.preambleID() != a.preamble {
		return v.whole
	}
	tokens := last.Unfolded
	for i := p.replyAt; i < a.history.Len(); i++ {
		if m := a.history.At(i); i < v.Layout.TailStart() {
			tokens += m.Weight
		} else {
			tokens += m.Tokens()
		}
	}
	return tokens
}

// shared sizes the start that a view has in common with that of the last step.
func shared(a *attempt, p *past, v *View) int {
	last := p.step
	if last == nil || p.lost != nil || p.edited == 0 || last.preambleID() != a.preamble {
		return 0
	}
	if !v.Refolded && p.edited < 0 && slices.Equal(last.Stale, v.Layout.Stale) {
		return min(last.Tokens, v.Tokens)
	}
	length := p.replyAt
	if p.edited >= 0 {
		length = max(min(length, p.edited), p.layout.TailStart()+1)
	}
	before := *a.history
	before.Messages = before.Messages[:length-before.Offset]
	counted, _ := fold.SharedTokens(p.layout.Render(&before).Messages, v.Messages[len(a.lead):])
	counted += message.Tokens(a.Preamble, a.lead)
	return v.Tokens * min(counted, v.counted) / max(v.counted, 1)
}

// storeBacklog begins to store a history that is mostly new, because that takes
// as long as digesting it. Call the function that it returns before using w again.
func (w *writer) storeBacklog(ctx context.Context) (wait func() error) {
	if w.Mode == Counting || w.stored || w.history.Len()-w.past.base.length < backlogMessages {
		return func() error { return nil }
	}
	batch := w.batch(nil)
	outcome := make(chan error, 1)
	go func() { outcome <- w.commit(ctx, batch) }()
	return func() error { return <-outcome }
}

// commit writes what batch returned, with whatever was added to it.
func (w *writer) commit(ctx context.Context, batch *store.Batch) error {
	bounded := ctx
	wait := w.StoreWait + time.Duration(len(batch.Messages))*commitWaitPerMessage
	if w.StoreWait != 0 {
		var cancel context.CancelFunc
		bounded, cancel = context.WithTimeout(ctx, wait)
		defer cancel()
	}
	var err error
	if w.StoreWait != 0 { // It is a served request, so there are others.
		err = store.CommitInParts(bounded, w.store, batch)
	} else {
		err = w.store.Commit(bounded, batch)
	}
	if err != nil && bounded.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("%w: it took no write for %v, as when another process holds it", store.ErrUnavailable, wait)
	}
	w.stored = w.stored || err == nil
	return err
}

// newStep returns the next step at the history, and adds to batch what the store lacks of its preamble.
func (w *writer) newStep(batch *store.Batch) store.Step {
	for _, m := range w.Preamble {
		if w.past.step == nil || !slices.Contains(w.past.step.Blobs, m.ID) {
			batch.Blobs = append(batch.Blobs, store.Blob{ID: m.ID, Data: m.Raw})
		}
	}
	return store.Step{
		StepKey: store.StepKey{History: w.id(), Profile: w.profile, Generation: w.past.generation + 1},
		Model:   w.Model, Rehearsal: w.Mode == Rehearsal, Lead: idsOf(w.lead), Blobs: idsOf(w.Preamble), At: w.now,
	}
}

func (s *Step) repeatedBy(next store.Step, stale []fold.Span) bool {
	return s.History == next.History && s.Cut == next.Cut && s.Outcome.Refusal == store.NotRefused &&
		slices.Equal(s.Lead, next.Lead) && slices.Equal(s.Blobs, next.Blobs) && slices.Equal(s.Stale, stale)
}

// batch holds new nodes, and what the store lacks of the history.
func (w *writer) batch(nodes []store.Node) *store.Batch {
	h, base := w.history, w.past.base
	batch := &store.Batch{Epoch: w.past.epoch, Nodes: nodes}
	record := store.History{ID: w.id(), Length: h.Len(), Lead: idsOf(w.lead), Format: h.Format.String(), Used: w.now, LastReply: w.cache.key}
	add := func(m *message.Message, index int) {
		batch.Messages = append(batch.Messages, store.Message{ID: m.ID, Raw: m.Raw, Index: index})
	}
	if last := w.past.step; last == nil || !slices.Equal(last.Lead, record.Lead) {
		for i, m := range w.lead {
			add(m, i)
		}
	}
	if !w.stored {
		record.Base = base.id
		record.Appended = idsOf(h.Messages[base.length-h.Offset:])
		batch.Messages = slices.Grow(batch.Messages, len(base.rewritten)+len(record.Appended))
		for _, i := range base.rewritten {
			record.Rewritten = append(record.Rewritten, store.Rewrite{Index: i, Message: h.At(i).ID})
			add(h.At(i), h.Lead+i)
		}
		for i := base.length; i < h.Len(); i++ {
			add(h.At(i), h.Lead+i)
		}
	}
	batch.Histories = []store.History{record}
	w.addRepairs(batch)
	return batch
}

// addRepairs adds what the request holds of the records that the store has found damaged.
func (w *writer) addRepairs(batch *store.Batch) {
	if len(w.past.damaged) == 0 {
		return
	}
	wanted := map[ident.ID]bool{}
	for _, id := range w.past.damaged {
		wanted[id] = true
	}
	for _, m := range w.Preamble {
		if wanted[m.ID] {
			batch.Blobs = append(batch.Blobs, store.Blob{ID: m.ID, Data: m.Raw})
		}
	}
	for i, m := range slices.Concat(w.lead, w.history.Messages) {
		if wanted[m.ID] {
			batch.Messages = append(batch.Messages, store.Message{ID: m.ID, Raw: m.Raw, Index: w.history.Offset + i})
		}
	}
}
