package catalog

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// A Remainder is what is left of forgotten conversations.
type Remainder struct {
	// Messages counts their messages that other conversations hold too.
	Messages int
	// Holder is the conversation that holds the most of those.
	Holder store.Conversation
	// Spared lists those of them that were not forgotten at all.
	Spared []store.Conversation
}

// Forget forgets conversations, and tells what is left of them.
func (c *Catalog) Forget(ctx context.Context, conversations []store.Conversation) (store.Forgotten, Remainder, error) {
	all, err := engine.WithCompacted(ctx, c.store, c.whole(conversations))
	if err != nil {
		return store.Forgotten{}, Remainder{}, err
	}
	conversations = where(all, func(v store.Conversation) bool { return !c.carriedOn(v) })
	remains := map[ident.ID]bool{}
	for _, v := range conversations {
		body, err := c.body(ctx, v)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return store.Forgotten{}, Remainder{}, err
		}
		for _, id := range body {
			remains[id] = false
		}
	}
	var left Remainder
	forgotten, err := c.store.Forget(ctx, all)
	forgotten.Conversations = min(forgotten.Conversations, len(conversations))
	if err != nil {
		return forgotten, left, err
	}
	after, err := Open(ctx, c.store)
	if err != nil {
		return forgotten, left, err
	}
	*c = *after
	most := 0
	for _, v := range c.Conversations {
		if slices.ContainsFunc(conversations, func(asked store.Conversation) bool { return Label(asked) == Label(v) }) {
			left.Spared = append(left.Spared, v)
			continue
		}
		body, err := c.body(ctx, v)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return forgotten, left, err
		}
		held := 0
		for _, id := range body {
			if counted, ours := remains[id]; ours {
				held++
				if !counted {
					remains[id] = true
					left.Messages++
				}
			}
		}
		if held > most {
			most, left.Holder = held, v
		}
	}
	forgotten.Conversations = min(forgotten.Conversations, len(conversations)-len(left.Spared))
	return forgotten, left, nil
}

// ForgetOne forgets a conversation through the engine that serves it, or returns its [Spared] error.
func (c *Catalog) ForgetOne(ctx context.Context, e *engine.Engine, v store.Conversation) error {
	all := c.whole([]store.Conversation{v})
	forgotten, err := e.Forget(ctx, all)
	if err != nil {
		return err
	}
	spared := forgotten.Conversations == 0
	if len(all) > 1 {
		found, err := c.store.Find(ctx, []ident.ID{v.History})
		if err != nil {
			return err
		}
		_, spared = found.Steps[v.History]
	}
	if spared {
		return Spared(v)
	}
	return nil
}

// ForgetIdle forgets all that has not been used after a time.
func (c *Catalog) ForgetIdle(ctx context.Context, since time.Time) (store.Forgotten, error) {
	idle, err := Idle(ctx, c.store, since)
	if err != nil {
		return store.Forgotten{}, err
	}
	forgotten, err := c.store.Forget(ctx, idle)
	forgotten.Conversations = min(forgotten.Conversations, len(where(idle, func(v store.Conversation) bool { return !c.carriedOn(v) })))
	return forgotten, err
}
