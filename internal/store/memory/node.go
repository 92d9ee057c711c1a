package memory

import (
	"context"
	"time"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

type node struct {
	store.Node
	// fence is that of the latest lease, or 0 once it has been given up.
	fence store.Fence
}

func (n *node) heldBy(fence store.Fence) bool { return n != nil && fence != 0 && n.fence == fence }

// hold makes the node busy until a time, under a lease unless fence is 0.
func (n *node) hold(until time.Time, fence store.Fence) {
	n.Busy, n.fence, n.Leased = until, fence, fence != 0
}

func (n *node) publish(summary string) {
	n.Summary = summary
	n.hold(time.Time{}, 0)
}

// Nodes implements [store.Store].
func (s *Store) Nodes(_ context.Context, ids []ident.ID) ([]store.Node, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.storedNodes(ids), nil
}

// Merges implements [store.Store].
func (s *Store) Merges(_ context.Context, firsts []ident.ID) ([]store.Node, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var ids []ident.ID
	for _, first := range firsts {
		ids = append(ids, s.merges[first]...)
	}
	return s.storedNodes(ids), nil
}

func (s *Store) storedNodes(ids []ident.ID) []store.Node {
	var nodes []store.Node
	seen := make(map[ident.ID]bool)
	for _, id := range ids {
		if n := s.nodes[id]; n != nil && putNew(seen, id, true) {
			nodes = append(nodes, n.Node)
		}
	}
	return nodes
}

// Claim implements [store.Store].
func (s *Store) Claim(_ context.Context, id ident.ID, now, until time.Time) (store.Node, store.Fence, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := get(s.nodes, "node", id)
	if err != nil {
		return store.Node{}, 0, err
	}
	if n.Summary != "" || n.Busy.After(now) {
		return n.Node, 0, nil
	}
	s.fence++
	n.hold(until, s.fence)
	return n.Node, n.fence, nil
}

// Publish implements [store.Store].
func (s *Store) Publish(_ context.Context, id ident.ID, fence store.Fence, summary string, now time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := s.nodes[id]
	if !n.heldBy(fence) || !n.Busy.After(now) {
		return store.ErrFenced
	}
	n.publish(summary)
	return nil
}

// Release implements [store.Store].
func (s *Store) Release(_ context.Context, id ident.ID, fence store.Fence, retryAt time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := s.nodes[id]; n.heldBy(fence) {
		n.hold(retryAt, 0)
		if !retryAt.IsZero() {
			n.Failures++
		}
	}
	return nil
}
