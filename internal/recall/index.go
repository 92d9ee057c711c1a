package recall

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/recall/segment"
	"github.com/pleat/pleat/internal/store"
)

const (
	// A segment's load is its tokens, plus messageLoad for each message. Larger
	// segments mean fewer pages to read in a search, but more to index again
	// when one of their messages is forgotten.
	maxSegmentLoad = 2 << 20
	messageLoad    = 128
	// mergeRatio is how much larger than a new segment the one before it may be
	// and still be merged with it. Sizes then at least double, so segments stay few.
	mergeRatio = 2
	// maxAttempts bounds how often a search starts again because another
	// process merged or forgot what it was reading.
	maxAttempts = 16
)

// An index keeps a store's segments up to date with its messages.
type index struct {
	store   store.Store
	maxLoad int
	// turn keeps this process's searches from indexing the same backlog, and
	// from merging segments away under one another. It guards shelf.
	turn *semaphore.Weighted
	// shelf has a volume for each segment. Indexing opens only the last few.
	shelf []*volume
}

// A volume is what is remembered of a segment: only its ID, until it is opened.
type volume struct {
	id ident.ID
	segment.Roster
	// whole is its layout in a search without a scope.
	whole placement
}

func newIndex(s store.Store) *index {
	return &index{store: s, maxLoad: maxSegmentLoad, turn: semaphore.NewWeighted(1)}
}

func (v *volume) fill(roster segment.Roster) {
	v.Roster, v.whole = roster, placeAsStored(roster.Documents)
}

// open reads the rosters that the volumes lack.
func (x *index) open(ctx context.Context, volumes ...*volume) error {
	for _, v := range volumes {
		if v.Documents != nil {
			continue
		}
		pages, err := x.store.Pages(ctx, []store.PageKey{{Segment: v.id}})
		if err != nil {
			return err
		}
		roster, err := segment.ReadRoster(pages[0])
		if err != nil {
			return err
		}
		v.fill(roster)
	}
	return nil
}

func (v *volume) load() int { return v.whole.tokens + messageLoad*len(v.Documents) }

func (v *volume) pageKeys() []store.PageKey {
	keys := make([]store.PageKey, 1+v.TermPages)
	for page := range keys {
		keys[page] = store.PageKey{Segment: v.id, Page: page}
	}
	return keys
}

// A snapshot covers every message that was stored when it was taken.
type snapshot struct {
	volumes []*volume
	// newest has the pages of the last volume, if that was only just built:
	// another process may have indexed the same messages first.
	newest [][]byte
}

// retry runs attempt again when a record that it had listed has vanished.
func retry(attempt func() error) (err error) {
	for range maxAttempts {
		if err = attempt(); !errors.Is(err, store.ErrNotFound) {
			break
		}
	}
	return err
}

// visit indexes the backlog and calls use, during which no segment is merged by this process.
func (x *index) visit(ctx context.Context, use func(*snapshot) error) error {
	if err := x.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer x.turn.Release(1)
	limit := x.maxLoad / messageLoad
	for {
		catalog, err := x.store.Catalog(ctx, limit)
		if err != nil {
			return err
		}
		x.shelve(catalog.Segments)
		if len(catalog.Backlog) == 0 {
			return use(&snapshot{volumes: x.shelf})
		}
		newest, err := x.extend(ctx, catalog.Backlog)
		if err != nil {
			return err
		}
		if len(newest.Messages) == len(catalog.Backlog) && len(catalog.Backlog) < limit {
			return use(&snapshot{volumes: x.shelf, newest: newest.Pages})
		}
	}
}

// shelve makes the shelf hold these segments.
func (x *index) shelve(ids []ident.ID) {
	known := make(map[ident.ID]*volume, len(ids))
	for _, v := range x.shelf {
		known[v.id] = v
	}
	x.shelf = make([]*volume, len(ids))
	for i, id := range ids {
		x.shelf[i] = cmp.Or(known[id], &volume{id: id})
	}
}

// extend makes one segment of the start of the backlog and the small segments
// before it. It shelves that segment, even if it was too late to store it.
func (x *index) extend(ctx context.Context, backlog []ident.ID) (*store.Segment, error) {
	var builder segment.Builder
	taken, load := 0, 0
	for m, err := range readMessages(ctx, x.store, backlog) {
		if err != nil {
			return nil, err
		}
		taken++
		load += messageLoad + int(builder.Add(document(m)).Length)
		if load >= x.maxLoad {
			break
		}
	}
	kept := len(x.shelf)
	for ; kept > 0; kept-- {
		if err := x.open(ctx, x.shelf[kept-1]); err != nil {
			return nil, err
		}
		before := x.shelf[kept-1].load()
		if before > mergeRatio*load || before+load > x.maxLoad {
			break
		}
		load += before
	}

	added := &store.Segment{Messages: backlog[:taken]}
	roster, pages := builder.Finish()
	if kept < len(x.shelf) {
		var err error
		if roster, pages, err = x.merge(ctx, x.shelf[kept:], pages); err != nil {
			return nil, err
		}
		for _, v := range x.shelf[kept:] {
			added.Replaces = append(added.Replaces, v.id)
		}
	}
	added.ID, added.Pages = ident.Sum("segment", pages...), pages
	if err := x.store.AddSegment(ctx, added); err != nil && !errors.Is(err, store.ErrConflict) {
		return nil, err
	}
	v := &volume{id: added.ID}
	v.fill(roster)
	x.shelf = append(slices.Clip(x.shelf[:kept]), v)
	return added, nil
}

// merge joins stored segments and a new one.
func (x *index) merge(ctx context.Context, stored []*volume, newest [][]byte) (segment.Roster, [][]byte, error) {
	var builder segment.Builder
	for _, v := range stored {
		pages, err := x.store.Pages(ctx, v.pageKeys())
		if err == nil {
			err = builder.Absorb(pages)
		}
		if err != nil {
			return segment.Roster{}, nil, err
		}
	}
	err := builder.Absorb(newest)
	roster, pages := builder.Finish()
	return roster, pages, err
}

// lookUp lays out a scope, or every message if it is nil, and finds the terms in it.
func (x *index) lookUp(ctx context.Context, s *scope, terms []string) (l *layout, postings [][]segment.Postings, err error) {
	err = x.visit(ctx, func(snap *snapshot) error {
		if err := x.open(ctx, snap.volumes...); err != nil {
			return err
		}
		if s != nil {
			l = s.layOut(snap.volumes)
		} else {
			l = layOutAll(snap.volumes)
		}
		postings, err = x.postings(ctx, snap, l.parts, terms)
		return err
	})
	return l, postings, err
}

// postings returns, by term and then by part, what the parts' volumes hold of the terms.
func (x *index) postings(ctx context.Context, snap *snapshot, parts []part, terms []string) ([][]segment.Postings, error) {
	hashes := make([]segment.Term, len(terms))
	pages := map[store.PageKey][]byte{}
	var unread []store.PageKey
	for t, term := range terms {
		hashes[t] = segment.Hash(term)
		for _, p := range parts {
			key := store.PageKey{Segment: p.id, Page: p.PageOf(hashes[t])}
			if snap.newest != nil && p.volume == snap.volumes[len(snap.volumes)-1] {
				pages[key] = snap.newest[key.Page]
			} else if _, listed := pages[key]; !listed {
				pages[key], unread = nil, append(unread, key)
			}
		}
	}
	read, err := x.store.Pages(ctx, unread)
	if err != nil {
		return nil, err
	}
	for i, key := range unread {
		pages[key] = read[i]
	}
	postings := make([][]segment.Postings, len(terms))
	for t, hash := range hashes {
		for _, p := range parts {
			postings[t] = append(postings[t], segment.Find(pages[store.PageKey{Segment: p.id, Page: p.PageOf(hash)}], hash))
		}
	}
	return postings, nil
}
