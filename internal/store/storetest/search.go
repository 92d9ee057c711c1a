package storetest

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// Catalog returns the state of the index, with all of a test's backlog.
func (f *Fixture) Catalog() store.Catalog {
	f.Helper()
	catalog, err := f.Store.Catalog(f.Context(), 1<<20)
	f.OK(err)
	return catalog
}

// segmentOf returns a segment whose pages name it.
func segmentOf(name string, messages []ident.ID, replaces ...ident.ID) *store.Segment {
	return &store.Segment{ID: ID(name), Messages: messages, Replaces: replaces, Pages: [][]byte{[]byte(name), []byte(name + Awkward)}}
}

func (f *Fixture) addSegment(name string, messages []ident.ID, replaces ...ident.ID) ident.ID {
	f.Helper()
	f.OK(f.Store.AddSegment(f.Context(), segmentOf(name, messages, replaces...)))
	return ID(name)
}

func (f *Fixture) lacksSegment(id ident.ID) {
	f.Helper()
	_, err := f.Store.Pages(f.Context(), []store.PageKey{{Segment: id}})
	f.Is(err, store.ErrNotFound)
}

func testIndex(f *Fixture) {
	f.Equal(f.Catalog(), store.Catalog{})
	m := f.Say(root, 1, "a", "b", "c", "d").Appended
	f.Equal(f.Catalog(), store.Catalog{Backlog: m})

	// A segment may pass over a message, and storing one again changes nothing.
	first := f.addSegment("first", ids(m[2], m[0]))
	e := f.Say(root, 2, "a", "e").Appended[1]
	f.Equal(f.Catalog(), store.Catalog{Segments: ids(first), Backlog: ids(m[1], m[3], e)})
	for limit := range 3 {
		catalog, err := f.Store.Catalog(f.Context(), limit)
		f.OK(err)
		f.Equal(catalog.Backlog, ids(m[1], m[3])[:limit])
	}

	second := f.addSegment("second", ids(m[1]))
	pages, err := f.Store.Pages(f.Context(), []store.PageKey{{Segment: second, Page: 1}, {Segment: first}, {Segment: first}})
	f.OK(err)
	f.Equal(pages, [][]byte{[]byte("second" + Awkward), []byte("first"), []byte("first")})
	_, err = f.Store.Pages(f.Context(), []store.PageKey{{Segment: first}, {Segment: first, Page: 2}})
	f.Is(err, store.ErrNotFound)

	for _, late := range []*store.Segment{
		segmentOf("covered", ids(m[3], m[0])),
		segmentOf("never stored", ids(m[3], ID("nothing"))),
		segmentOf("replaced", ids(e), first, ID("gone")),
	} {
		f.Is(f.Store.AddSegment(f.Context(), late), store.ErrConflict)
		f.Equal(f.Catalog(), store.Catalog{Segments: ids(first, second), Backlog: ids(m[3], e)})
	}

	merged := f.addSegment("merged", ids(m[3], e), first)
	f.Equal(f.Catalog(), store.Catalog{Segments: ids(second, merged)})
	f.lacksSegment(first)
}

func testIndexTenants(f *Fixture) {
	other := f.Tenant("other")
	ours := f.Say(root, 1, "a")
	theirs := other.Say(root, 1, "a", "b")
	ours = f.Say(ours, 2, "c")
	segment := f.addSegment("same", ids(ID("a"), ID("c")))
	f.Equal(other.Catalog(), store.Catalog{Backlog: theirs.Appended})
	other.lacksSegment(segment)

	other.addSegment("same", theirs.Appended)
	f.Forget(ours.Conversation())
	f.Equal(f.Catalog(), store.Catalog{})
	f.Equal(other.Catalog(), store.Catalog{Segments: ids(segment)})
}

func testIndexRestored(f *Fixture) {
	sample := Sample()
	f.OK(f.Store.Restore(f.Context(), 0, sample))
	f.Equal(len(f.Catalog().Backlog), len(sample.Messages))
}

func testIndexForget(f *Fixture) {
	kept := f.Say(root, 1, "a", "b", "c").Appended
	secret := f.Say(root, 1, "merged away", "in the backlog", "the last")
	apart := f.addSegment("apart", kept[:1])
	mixed := f.addSegment("mixed", kept[2:], f.addSegment("early", ids(kept[1], secret.Appended[0])))

	f.Forget(secret.Conversation())
	f.Equal(f.Catalog(), store.Catalog{Segments: ids(apart), Backlog: kept[1:]})
	f.lacksSegment(mixed)
	f.Is(f.Store.AddSegment(f.Context(), segmentOf("too late", ids(kept[1], secret.Appended[1]))), store.ErrConflict)

	f.addSegment("again", kept[1:])
	f.Say(root, 2, "merged away", "in the backlog", "the last")
	f.Equal(f.Catalog().Backlog, secret.Appended)
}

// testIndexRaces has each worker store messages and index all that it sees. Each must be covered once.
func testIndexRaces(f *Fixture) {
	const workers, turns = 4, 15
	var group errgroup.Group
	covered := make([][]ident.ID, workers)
	for worker := range workers {
		group.Go(func() error {
			for turn := range turns {
				name := fmt.Sprint(worker, "/", turn)
				if err := f.Store.Commit(f.Context(), Extend(root, turn, name)); err != nil {
					return err
				}
				catalog, err := f.Store.Catalog(f.Context(), workers*turns)
				if err == nil && len(catalog.Backlog) > 0 {
					if err = f.Store.AddSegment(f.Context(), segmentOf(name, catalog.Backlog)); err == nil {
						covered[worker] = append(covered[worker], catalog.Backlog...)
					}
				}
				if err != nil && !errors.Is(err, store.ErrConflict) {
					return err
				}
			}
			return nil
		})
	}
	f.OK(group.Wait())
	all := slices.Concat(append(covered, f.Catalog().Backlog)...)
	f.Equal(len(all), workers*turns)
	slices.SortFunc(all, ident.ID.Compare)
	f.Equal(len(slices.Compact(all)), workers*turns)
}
