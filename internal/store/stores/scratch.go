package stores

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// A scratchIndex keeps in memory the segments that its store cannot take, so
// that one which is read-only or full can still be searched.
type scratchIndex struct {
	store.Store

	mu sync.Mutex
	// segments are in the order of adding. They were made from the stored ones in base, in that epoch.
	segments []*store.Segment
	base     []ident.ID
	epoch    int64
	// hidden holds the messages that they cover, and the segments that they replace.
	hidden map[ident.ID]bool
}

func withScratchIndex(s store.Store) store.Store {
	return &scratchIndex{Store: s, hidden: map[ident.ID]bool{}}
}

func (s *scratchIndex) Tenant(name string) store.Store {
	return withScratchIndex(s.Store.Tenant(name))
}

func (s *scratchIndex) Catalog(ctx context.Context, limit int) (store.Catalog, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, err := s.Find(ctx, nil)
	if err != nil {
		return store.Catalog{}, err
	}
	c, err := s.Store.Catalog(ctx, limit+len(s.hidden))
	if err != nil {
		return store.Catalog{}, err
	}
	if found.Epoch != s.epoch || !slices.Equal(c.Segments, s.base) {
		s.segments, s.hidden = nil, map[ident.ID]bool{}
		s.base, s.epoch = slices.Clone(c.Segments), found.Epoch
	}
	for _, segment := range s.segments {
		c.Segments = append(c.Segments, segment.ID)
	}
	isHidden := func(id ident.ID) bool { return s.hidden[id] }
	backlog := slices.DeleteFunc(c.Backlog, isHidden)
	return store.Catalog{Segments: slices.DeleteFunc(c.Segments, isHidden), Backlog: backlog[:min(limit, len(backlog))]}, nil
}

// Pages asks the store once for all the pages that are not in memory.
func (s *scratchIndex) Pages(ctx context.Context, keys []store.PageKey) ([][]byte, error) {
	pages := make([][]byte, len(keys))
	var missing []store.PageKey
	for i, key := range keys {
		if pages[i] = s.page(key); pages[i] == nil {
			missing = append(missing, key)
		}
	}
	stored, err := s.Store.Pages(ctx, missing)
	if err != nil {
		return nil, err
	}
	for i := range pages {
		if pages[i] == nil {
			pages[i], stored = stored[0], stored[1:]
		}
	}
	return pages, nil
}

func (s *scratchIndex) page(key store.PageKey) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, segment := range s.segments {
		if segment.ID == key.Segment && key.Page < len(segment.Pages) {
			return segment.Pages[key.Page]
		}
	}
	return nil
}

// AddSegment takes a segment that was made from the last Catalog.
func (s *scratchIndex) AddSegment(ctx context.Context, segment *store.Segment) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.segments) == 0 {
		if err := s.Store.AddSegment(ctx, segment); !cannotWrite(err) {
			return err
		}
	}
	for _, id := range slices.Concat(segment.Messages, segment.Replaces) {
		s.hidden[id] = true
	}
	s.segments = slices.DeleteFunc(s.segments, func(old *store.Segment) bool { return s.hidden[old.ID] })
	s.segments = append(s.segments, segment)
	return nil
}

func cannotWrite(err error) bool {
	return errors.Is(err, store.ErrReadOnly) || errors.Is(err, store.ErrFull)
}
