// Package memory is a store that lives in the process. It is fast and
// deterministic, for tests and simulations.
package memory

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// A Store is one tenant's records. No call blocks, so none looks at its context.
type Store struct {
	tenants *sync.Map // of *Store, by name

	mu sync.Mutex
	// written is set once the tenant has stored anything.
	written bool
	epoch   int64
	fence   store.Fence

	messages     map[ident.ID]store.Message
	blobs        map[ident.ID]store.Blob
	histories    map[ident.ID]*store.History
	nodes        map[ident.ID]*node
	cuts         map[ident.ID]store.Cut
	named        map[string]store.Named
	calibrations map[string]store.Calibration
	// lastReplies lists the histories with each key, oldest first.
	lastReplies map[ident.ID][]ident.ID
	// steps are by history. Callers hold these slices, so they are replaced and never changed.
	steps map[ident.ID][]store.Step
	// calls are by history, and lastCall is the serial of the latest.
	calls    map[ident.ID][]call
	lastCall int
	// damaged holds what was restored as damaged. Nothing else here can be.
	damaged map[ident.ID]bool
	// merges lists the nodes above level 1 by their first member.
	merges map[ident.ID][]ident.ID
	index  index
}

var _ store.Store = (*Store)(nil)

// New returns an empty store.
func New() *Store { return tenant(new(sync.Map), "") }

func tenant(tenants *sync.Map, name string) *Store {
	s, ok := tenants.Load(name)
	if !ok {
		s, _ = tenants.LoadOrStore(name, &Store{
			tenants:      tenants,
			epoch:        1,
			messages:     map[ident.ID]store.Message{},
			blobs:        map[ident.ID]store.Blob{},
			lastReplies:  map[ident.ID][]ident.ID{},
			histories:    map[ident.ID]*store.History{},
			nodes:        map[ident.ID]*node{},
			cuts:         map[ident.ID]store.Cut{},
			named:        map[string]store.Named{},
			calibrations: map[string]store.Calibration{},
			steps:        map[ident.ID][]store.Step{},
			calls:        map[ident.ID][]call{},
			damaged:      map[ident.ID]bool{},
			merges:       map[ident.ID][]ident.ID{},
		})
	}
	return s.(*Store)
}

// Tenant implements [store.Store].
func (s *Store) Tenant(name string) store.Store { return tenant(s.tenants, name) }

// Tenants implements [store.Store].
func (s *Store) Tenants(context.Context) ([]string, error) {
	var names []string
	for name, value := range s.tenants.Range {
		t := value.(*Store)
		t.mu.Lock()
		if t.written {
			names = append(names, name.(string))
		}
		t.mu.Unlock()
	}
	slices.Sort(names)
	return names, nil
}

// Ping always succeeds.
func (s *Store) Ping(context.Context) error { return nil }

// Close keeps the records, so that a simulated process can restart on them.
func (s *Store) Close() error { return nil }

// Find implements [store.Store].
func (s *Store) Find(_ context.Context, histories []ident.ID) (store.Found, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := store.Found{Epoch: s.epoch, Steps: map[ident.ID][]store.Step{}, Damaged: slices.SortedFunc(maps.Keys(s.damaged), ident.ID.Compare)}
	for _, id := range histories {
		if s.histories[id] != nil {
			found.Steps[id] = s.steps[id]
		}
	}
	return found, nil
}

// Calibration implements [store.Store].
func (s *Store) Calibration(_ context.Context, model string) (store.Calibration, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return get(s.calibrations, "calibration of", model)
}

// Messages implements [store.Store].
func (s *Store) Messages(_ context.Context, ids []ident.ID) ([]store.Message, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return getIntact(s, s.messages, "message", ids)
}

// Blobs implements [store.Store].
func (s *Store) Blobs(_ context.Context, ids []ident.ID) ([]store.Blob, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return getIntact(s, s.blobs, "blob", ids)
}

// Cut implements [store.Store].
func (s *Store) Cut(_ context.Context, id ident.ID) (store.Cut, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.damaged[id] {
		return store.Cut{}, store.Damaged("cut", id)
	}
	return get(s.cuts, "cut", id)
}

// Named implements [store.Store].
func (s *Store) Named(_ context.Context, name string) (store.Named, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, ok := s.named[name]
	if !ok {
		return n, store.Missing("conversation", strconv.Quote(name))
	}
	return n, nil
}

// Transcript implements [store.Store].
func (s *Store) Transcript(_ context.Context, history ident.ID, from int) (store.History, []ident.ID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	tip, err := get(s.histories, "history", history)
	if err != nil {
		return store.History{}, nil, err
	}
	t := store.Transcriber{From: from}
	for h := tip; t.Add(h); {
		h = s.histories[h.Base]
	}
	return *tip, t.IDs, nil
}

// Lineage implements [store.Store].
func (s *Store) Lineage(ctx context.Context, history ident.ID) ([]store.History, error) {
	return s.LineageFrom(ctx, history, -1)
}

// LineageFrom implements [store.Store].
func (s *Store) LineageFrom(_ context.Context, history ident.ID, length int) ([]store.History, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h, err := get(s.histories, "history", history)
	var lineage []store.History
	for ; h != nil && (h.ID == history || h.Length > length); h = s.histories[h.Base] {
		lineage = append(lineage, *h)
	}
	slices.Reverse(lineage)
	return lineage, err
}

// ByLastReply implements [store.Store].
func (s *Store) ByLastReply(_ context.Context, keys []ident.ID, limit int) (map[ident.ID][]ident.ID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := map[ident.ID][]ident.ID{}
	for _, key := range keys {
		if all := s.lastReplies[key]; len(all) > 0 {
			found[key] = slices.Clone(all[max(len(all)-limit, 0):])
			slices.Reverse(found[key])
		}
	}
	return found, nil
}

// Conversations implements [store.Store].
func (s *Store) Conversations(context.Context) ([]store.Conversation, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var conversations []store.Conversation
	tips := maps.Clone(s.histories)
	for _, h := range s.histories {
		delete(tips, h.Base)
	}
	for _, n := range s.named {
		delete(tips, n.History)
		var tip store.History
		if h := s.histories[n.History]; h != nil {
			tip = *h
		}
		conversations = append(conversations, n.Conversation(tip.Length, tip.Used))
	}
	for _, h := range tips {
		conversations = append(conversations, h.Conversation())
	}
	store.SortConversations(conversations)
	return conversations, nil
}

func get[K comparable, V any](records map[K]V, kind string, key K) (V, error) {
	record, ok := records[key]
	if !ok {
		return record, store.Missing(kind, key)
	}
	return record, nil
}

func getIntact[V any](s *Store, records map[ident.ID]V, kind string, ids []ident.ID) ([]V, error) {
	all := make([]V, len(ids))
	for i, id := range ids {
		if s.damaged[id] {
			return nil, store.Damaged(kind, id)
		}
		var err error
		if all[i], err = get(records, kind, id); err != nil {
			return nil, err
		}
	}
	return all, nil
}
