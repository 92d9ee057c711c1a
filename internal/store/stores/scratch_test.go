package stores

import (
	"context"
	"testing"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/memory"
	"github.com/pleat/pleat/internal/store/storetest"
)

type fullIndex struct{ store.Store }

func (fullIndex) AddSegment(context.Context, *store.Segment) error { return store.ErrFull }

func TestSegmentsThatCannotBeStored(t *testing.T) {
	ctx, id := t.Context(), storetest.ID
	f := &storetest.Fixture{TB: t, Store: memory.New()}
	s := withScratchIndex(fullIndex{f.Store})
	segment := func(message string, replaces ...ident.ID) *store.Segment {
		return &store.Segment{ID: id("over " + message), Messages: []ident.ID{id(message)}, Replaces: replaces, Pages: [][]byte{[]byte(message)}}
	}
	wantCatalog := func(backlog string, segments ...*store.Segment) {
		t.Helper()
		want := store.Catalog{Backlog: []ident.ID{id(backlog)}}
		var keys []store.PageKey
		var pages [][]byte
		for _, segment := range segments {
			want.Segments = append(want.Segments, segment.ID)
			keys = append(keys, store.PageKey{Segment: segment.ID})
			pages = append(pages, segment.Pages[0])
		}
		catalog, err := s.Catalog(ctx, 1)
		f.OK(err)
		f.Equal(catalog, want)
		got, err := s.Pages(ctx, keys)
		f.OK(err)
		f.Equal(got, pages)
	}

	f.Say(store.History{}, 0, "a", "b", "c", "d", "e")
	a, b := segment("a"), segment("b")
	f.OK(f.Store.AddSegment(ctx, a))
	wantCatalog("b", a)
	f.OK(s.AddSegment(ctx, b))
	wantCatalog("c", a, b)
	merged := segment("c", a.ID, b.ID)
	f.OK(s.AddSegment(ctx, merged))
	wantCatalog("d", merged)

	// They may hold what another process forgets.
	other := f.Say(store.History{}, 1, "other")
	f.Forget(other.Conversation())
	wantCatalog("b", a)
}
