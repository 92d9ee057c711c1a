package memory

import (
	"context"
	"slices"
	"time"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// Commit implements [store.Store].
func (s *Store) Commit(_ context.Context, batch *store.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	records := batch.Records()
	if err := s.check(batch.Epoch, records); err != nil {
		return err
	}
	keys := make(map[store.StepKey]bool)
	for _, step := range batch.Steps {
		if _, taken := s.findStep(step.StepKey); taken || keys[step.StepKey] {
			return store.ErrStepTaken
		}
		keys[step.StepKey] = true
	}
	if m := batch.Move; m != nil {
		if n := s.named[m.To.Name]; n.Version != m.To.Version-1 || n.History != m.From {
			return store.ErrMoved
		}
		s.named[m.To.Name] = m.To
	}
	s.add(records, batch.Replace)
	return nil
}

// Restore implements [store.Store].
func (s *Store) Restore(_ context.Context, epoch int64, records *store.Records) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.check(epoch, records); err != nil {
		return err
	}
	s.add(records, nil)
	for i := range records.Calls {
		s.addCall(records.Calls[i])
	}
	for _, n := range records.Nodes {
		if stored := s.nodes[n.ID]; stored.Summary == "" && n.Summary != "" {
			stored.publish(n.Summary)
		}
	}
	return nil
}

// check tests the conditions that Commit and Restore share.
func (s *Store) check(epoch int64, r *store.Records) error {
	if epoch != 0 && epoch != s.epoch {
		return store.ErrNewEpoch
	}
	return r.CheckHistories(func(id ident.ID) (int, bool) {
		if h := s.histories[id]; h != nil {
			return h.Length, true
		}
		return 0, false
	})
}

// add stores the records that are new, and those that replace damaged ones.
func (s *Store) add(r *store.Records, replace []ident.ID) {
	s.written = true
	for _, m := range r.Messages {
		stored, known := s.messages[m.ID]
		if known {
			m.Index = stored.Index
		} else {
			s.index.backlog = append(s.index.backlog, m.ID)
		}
		putText(s, s.messages, m.ID, m, m.Damaged, replace)
	}
	for _, b := range r.Blobs {
		putText(s, s.blobs, b.ID, b, b.Damaged, replace)
	}
	for _, h := range r.Histories {
		if putNew(s.histories, h.ID, &h) && !h.LastReply.IsZero() {
			s.lastReplies[h.LastReply] = append(s.lastReplies[h.LastReply], h.ID)
		}
		s.touch(h.ID, h.Used)
	}
	for _, n := range r.Nodes {
		n.Leased = false
		if putNew(s.nodes, n.ID, &node{Node: n}) && n.Level > 1 && len(n.Members) > 0 {
			s.merges[n.Members[0]] = append(s.merges[n.Members[0]], n.ID)
		}
		if stored := s.nodes[n.ID]; stored.Digest == "" {
			stored.Digest = n.Digest
		}
	}
	for _, c := range r.Cuts {
		putText(s, s.cuts, c.ID, c, c.Damaged, replace)
	}
	for _, step := range r.Steps {
		step.HasAsides = false
		if i, taken := s.findStep(step.StepKey); !taken {
			s.steps[step.History] = slices.Clip(slices.Insert(slices.Clone(s.steps[step.History]), i, step))
		}
		s.touch(step.History, step.At)
	}
	for _, n := range r.Named {
		putNew(s.named, n.Name, n)
	}
	for _, c := range r.Calibrations {
		putNew(s.calibrations, c.Model, c)
	}
}

func (s *Store) touch(history ident.ID, at time.Time) {
	if h := s.histories[history]; at.After(h.Used) {
		h.Used = at
	}
}

func (s *Store) findStep(key store.StepKey) (int, bool) {
	return slices.BinarySearchFunc(s.steps[key.History], store.Step{StepKey: key}, store.CompareSteps)
}

func putNew[K comparable, V any](records map[K]V, key K, record V) bool {
	_, stored := records[key]
	if !stored {
		records[key] = record
	}
	return !stored
}

// putText stores a record that is new, or that is sound and repairs the stored one.
func putText[V any](s *Store, records map[ident.ID]V, id ident.ID, record V, damaged bool, replace []ident.ID) {
	isNew := putNew(records, id, record)
	switch {
	case isNew && damaged:
		s.damaged[id] = true
	case !damaged && (s.damaged[id] || slices.Contains(replace, id)):
		records[id] = record
		delete(s.damaged, id)
	}
}
