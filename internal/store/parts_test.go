package store_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/memory"
	"github.com/pleat/pleat/internal/store/storetest"
)

// interleaved lets another writer in after each commit.
type interleaved struct {
	store.Store
	other func()
}

func (s interleaved) Commit(ctx context.Context, batch *store.Batch) error {
	defer s.other()
	return s.Store.Commit(ctx, batch)
}

func TestCommitInParts(t *testing.T) {
	var texts []string
	for i := range 7 {
		texts = append(texts, fmt.Sprint(i, strings.Repeat("x", 1<<20)))
	}
	batch := storetest.Extend(store.History{}, 0, texts...)
	batch.Epoch = 1

	f, turns := &storetest.Fixture{TB: t, Store: memory.New()}, 0
	f.OK(store.CommitInParts(t.Context(), interleaved{f.Store, func() { turns++; f.Whole() }}, batch))
	f.Equal(turns, 4)
	f.Equal(len(f.Conversations()), 1)

	f.Store = memory.New()
	forget := func() {
		idle := f.Say(store.History{}, 0, "idle")
		f.Forget(idle.Conversation())
	}
	f.Is(store.CommitInParts(t.Context(), interleaved{f.Store, forget}, batch), store.ErrConflict)
	f.Equal(len(f.Dump().Messages), 0)
}
