package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// Walk visits each history of the entries once, with the first of them that has
// it, and an entry's later histories first. It stops when visit returns false.
func (c *Catalog) Walk(ctx context.Context, entries []*Entry, visit func(*Entry, *store.History) bool) error {
	earlier := map[ident.ID][]ident.ID{}
	for _, tip := range c.tips {
		for _, next := range c.next[tip.History] {
			earlier[next] = append(earlier[next], tip.History)
		}
	}
	seen := map[ident.ID]bool{{}: true}
	for _, e := range entries {
		for tips := []ident.ID{e.History}; len(tips) > 0; tips = tips[1:] {
			if seen[tips[0]] {
				continue
			}
			lineage, err := c.store.Lineage(ctx, tips[0])
			if unexpected(err) {
				return err
			}
			seen[tips[0]] = true
			for i := len(lineage) - 1; i >= 0 && (i == len(lineage)-1 || !seen[lineage[i].ID]); i-- {
				seen[lineage[i].ID] = true
				if !visit(e, &lineage[i]) {
					return nil
				}
			}
			tips = append(tips, earlier[tips[0]]...)
		}
	}
	return nil
}

// added returns the messages that a history has and its base may not.
func added(h *store.History) []ident.ID {
	ids := slices.Concat(h.Lead, h.Appended)
	for _, r := range h.Rewritten {
		ids = append(ids, r.Message)
	}
	return ids
}

// A Holder is a conversation that has a message, and when that was last new in a request.
type Holder struct {
	*Entry
	At time.Time
}

// Holders returns, for each of the messages that it finds, the first of the
// entries that has it. A side request comes after all others.
func (c *Catalog) Holders(ctx context.Context, entries []*Entry, messages []ident.ID) (map[ident.ID]Holder, error) {
	holders, wanted := map[ident.ID]Holder{}, map[ident.ID]bool{}
	for _, id := range messages {
		wanted[id] = true
	}
	var own, sides []*Entry
	for _, e := range entries {
		if e.Side {
			sides = append(sides, e)
		} else {
			own = append(own, e)
		}
	}
	err := c.Walk(ctx, append(own, sides...), func(e *Entry, h *store.History) bool {
		for _, id := range added(h) {
			if wanted[id] {
				holders[id] = Holder{e, h.Used}
				delete(wanted, id)
			}
		}
		return len(wanted) > 0
	})
	return holders, err
}

// Messages returns those that the entries gained from a time on, each conversation's in their order.
func (c *Catalog) Messages(ctx context.Context, entries []*Entry, since time.Time) ([]ident.ID, error) {
	var parts [][]ident.ID
	err := c.Walk(ctx, entries, func(_ *Entry, h *store.History) bool {
		if !h.Used.Before(since) {
			parts = append(parts, added(h))
		}
		return true
	})
	slices.Reverse(parts)
	seen := map[ident.ID]bool{}
	return slices.DeleteFunc(slices.Concat(parts...), func(id ident.ID) bool {
		repeated := seen[id]
		seen[id] = true
		return repeated
	}), err
}

// FindAny is FindExactly for any handle. That of a message, a node or a cut
// stands for the latest used of the conversations that have it.
func (c *Catalog) FindAny(ctx context.Context, nameOrHandle string) (store.Conversation, error) {
	found, notFound := c.FindExactly(ctx, nameOrHandle)
	id, err := ident.Parse(nameOrHandle)
	if err != nil || !errors.Is(notFound, store.ErrNotFound) && !errors.Is(notFound, ErrAmbiguous) {
		return found, notFound
	}
	entries, err := c.Entries(ctx)
	if err != nil {
		return found, err
	}
	var holder *Entry
	if errors.Is(notFound, ErrAmbiguous) {
		holder, err = c.holderOfCut(ctx, entries, nameOrHandle)
	} else {
		holder, err = c.holderOfMessages(ctx, entries, id)
	}
	switch {
	case err != nil:
		return found, err
	case holder == nil:
		return found, missing{fmt.Errorf(`no conversation has the handle %s, nor does any message or summary: "pleat list" shows the conversations of this store and tenant`, id)}
	}
	return holder.Conversation, nil
}

func (c *Catalog) holderOfCut(ctx context.Context, entries []*Entry, handle string) (holder *Entry, err error) {
	made, err := c.history(ctx, handle)
	if err != nil {
		return nil, err
	}
	err = c.Walk(ctx, entries, func(e *Entry, h *store.History) bool {
		if h.ID == made.ID {
			holder = e
		}
		return holder == nil
	})
	return holder, err
}

// holderOfMessages finds the first entry that has a message, or all those of a node.
func (c *Catalog) holderOfMessages(ctx context.Context, entries []*Entry, id ident.ID) (*Entry, error) {
	messages, err := c.leaves(ctx, id)
	if err != nil {
		return nil, err
	}
	holders, err := c.Holders(ctx, entries, messages)
	// Short messages recur everywhere, so the entry that is needed last is the one that has the rest.
	held := slices.Collect(maps.Values(holders))
	for _, e := range slices.Backward(entries) {
		if slices.ContainsFunc(held, func(h Holder) bool { return h.Entry == e }) {
			return e, err
		}
	}
	return nil, err
}

// leaves returns the messages under a node. Any other ID is its own leaf.
func (c *Catalog) leaves(ctx context.Context, id ident.ID) ([]ident.ID, error) {
	var leaves []ident.ID
	for level := []ident.ID{id}; len(level) > 0; {
		nodes, err := c.store.Nodes(ctx, level)
		if err != nil {
			return nil, err
		}
		level = nil
		for _, n := range nodes {
			if n.Level > 1 {
				level = append(level, n.Members...)
			} else {
				leaves = append(leaves, n.Members...)
			}
		}
	}
	if len(leaves) == 0 {
		return []ident.ID{id}, nil
	}
	return leaves, nil
}
