package engine

import (
	"context"
	"slices"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// A messageCounter counts only the messages that are read from a store.
type messageCounter struct {
	store.Store
	read int
}

func (c *messageCounter) Messages(ctx context.Context, ids []ident.ID) ([]store.Message, error) {
	c.read += len(ids)
	return c.Store.Messages(ctx, ids)
}

func TestAFirstViewReadsBackOnlyWhatWasNotKept(t *testing.T) {
	for name, c := range map[string]struct {
		between func(r *rig)
		read    int
	}{
		"just appended":       {func(*rig) {}, 0},
		"another was begun":   {func(r *rig) { must(r.Append(t.Context(), "other", r.user("Other"))) }, 2},
		"begun before a stop": {(*rig).restart, 2},
		"too large to keep":   {func(r *rig) { r.unviewed.maxBytes = r.unviewed.bytes }, 2},
	} {
		r := newRig(t, dialect.Chat, window, Config{})
		counter := &messageCounter{Store: r.store}
		r.store = counter
		r.restart()
		first, second := r.user("First"), r.user("Second")
		must(r.Append(t.Context(), "c", first))
		c.between(r)
		must(r.Append(t.Context(), "c", second))
		view := must(r.View(t.Context(), "c", r.request))
		if !sameBytes(view.Messages, slices.Concat(first, second)) || counter.read != c.read {
			t.Errorf("%s: %d messages were read for %q", name, counter.read, textOf(view.Messages))
		}
	}
}
