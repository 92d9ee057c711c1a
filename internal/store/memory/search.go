package memory

import (
	"context"
	"slices"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// An index is a tenant's search index. Its zero value is empty.
type index struct {
	// segments list in Messages all that they cover.
	segments []store.Segment
	backlog  []ident.ID
}

// Catalog implements [store.Index].
func (s *Store) Catalog(_ context.Context, limit int) (store.Catalog, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var catalog store.Catalog
	for _, segment := range s.index.segments {
		catalog.Segments = append(catalog.Segments, segment.ID)
	}
	catalog.Backlog = append(catalog.Backlog, s.index.backlog[:min(limit, len(s.index.backlog))]...)
	return catalog, nil
}

// Pages implements [store.Index].
func (s *Store) Pages(_ context.Context, keys []store.PageKey) ([][]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	pages := make([][]byte, len(keys))
	for i, key := range keys {
		at := slices.IndexFunc(s.index.segments, func(g store.Segment) bool { return g.ID == key.Segment })
		if at < 0 || key.Page >= len(s.index.segments[at].Pages) {
			return nil, store.Missing("index segment", key.Segment)
		}
		pages[i] = s.index.segments[at].Pages[key.Page]
	}
	return pages, nil
}

// AddSegment implements [store.Index].
func (s *Store) AddSegment(_ context.Context, segment *store.Segment) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var next index
	var covered []ident.ID
	for _, old := range s.index.segments {
		if slices.Contains(segment.Replaces, old.ID) {
			covered = append(covered, old.Messages...)
		} else {
			next.segments = append(next.segments, old)
		}
	}
	taken := make(map[ident.ID]bool, len(segment.Messages))
	for _, id := range segment.Messages {
		taken[id] = true
	}
	next.backlog = slices.DeleteFunc(slices.Clone(s.index.backlog), func(id ident.ID) bool { return taken[id] })
	if len(s.index.segments)-len(next.segments) != len(segment.Replaces) ||
		len(s.index.backlog)-len(next.backlog) != len(segment.Messages) {
		return store.ErrIndexed
	}
	next.segments = append(next.segments,
		store.Segment{ID: segment.ID, Messages: append(covered, segment.Messages...), Pages: segment.Pages})
	s.index = next
	return nil
}

// unindex takes the messages that are no longer stored out of the index.
func (s *Store) unindex() {
	gone := func(id ident.ID) bool {
		_, stored := s.messages[id]
		return !stored
	}
	var next index
	for _, segment := range s.index.segments {
		if slices.ContainsFunc(segment.Messages, gone) {
			next.backlog = append(next.backlog, segment.Messages...)
		} else {
			next.segments = append(next.segments, segment)
		}
	}
	next.backlog = slices.DeleteFunc(append(next.backlog, s.index.backlog...), gone)
	s.index = next
}
