package memory

import (
	"context"
	"maps"
	"slices"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/sweep"
)

// Forget implements [store.Store].
func (s *Store) Forget(_ context.Context, conversations []store.Conversation) (store.Forgotten, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	garbage := sweep.Plan(s.records(), conversations)
	if len(garbage.Conversations) == 0 {
		return store.Forgotten{}, nil
	}
	s.epoch++
	for _, m := range garbage.Messages {
		delete(s.messages, m.ID)
		delete(s.damaged, m.ID)
	}
	s.unindex()
	for _, b := range garbage.Blobs {
		delete(s.blobs, b.ID)
		delete(s.damaged, b.ID)
	}
	for _, h := range garbage.Histories {
		delete(s.histories, h.ID)
		delete(s.steps, h.ID)
		delete(s.calls, h.ID)
		s.lastReplies[h.LastReply] = slices.DeleteFunc(s.lastReplies[h.LastReply], func(id ident.ID) bool { return id == h.ID })
		if len(s.lastReplies[h.LastReply]) == 0 {
			delete(s.lastReplies, h.LastReply)
		}
	}
	for _, n := range garbage.Nodes {
		delete(s.nodes, n.ID)
		first := n.Members[0]
		s.merges[first] = slices.DeleteFunc(s.merges[first], func(id ident.ID) bool { return id == n.ID })
		if len(s.merges[first]) == 0 {
			delete(s.merges, first)
		}
	}
	for _, c := range garbage.Cuts {
		delete(s.cuts, c.ID)
		delete(s.damaged, c.ID)
	}
	for _, n := range garbage.Named {
		delete(s.named, n.Name)
	}
	return garbage.Forgotten(), nil
}

// Dump implements [store.Store].
func (s *Store) Dump(_ context.Context, emit func(*store.Records) error) error {
	s.mu.Lock()
	records := s.records()
	s.mu.Unlock()
	return emit(records)
}

// records returns everything, in an order that depends on content alone, but for that of the calls.
func (s *Store) records() *store.Records {
	r := &store.Records{Messages: byID(s.messages), Blobs: byID(s.blobs), Cuts: byID(s.cuts)}
	listed := make(map[ident.ID]bool, len(s.histories))
	for _, h := range byID(s.histories) {
		start := len(r.Histories)
		for ; h != nil && putNew(listed, h.ID, true); h = s.histories[h.Base] {
			r.Histories = append(r.Histories, *h)
			r.Steps = append(r.Steps, s.steps[h.ID]...)
		}
		slices.Reverse(r.Histories[start:])
	}
	r.Calls = s.callsAt(slices.Collect(maps.Keys(s.calls)))
	for _, n := range byID(s.nodes) {
		r.Nodes = append(r.Nodes, n.Node)
	}
	for _, name := range slices.Sorted(maps.Keys(s.named)) {
		r.Named = append(r.Named, s.named[name])
	}
	for _, model := range slices.Sorted(maps.Keys(s.calibrations)) {
		r.Calibrations = append(r.Calibrations, s.calibrations[model])
	}
	return r
}

func byID[V any](records map[ident.ID]V) []V {
	values := make([]V, 0, len(records))
	for _, id := range slices.SortedFunc(maps.Keys(records), ident.ID.Compare) {
		values = append(values, records[id])
	}
	return values
}
