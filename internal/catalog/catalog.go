// Package catalog finds and describes stored conversations for people.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// ErrAmbiguous means that a handle belongs to several conversations.
var ErrAmbiguous = errors.New("say which")

// ErrSpared means that a conversation could not be forgotten yet.
var ErrSpared = errors.New("it is in use, or another conversation's views need it")

// Spared returns the ErrSpared of a conversation.
func Spared(c store.Conversation) error {
	return fmt.Errorf("%s was not forgotten: %w. Forget them together once they are idle", Label(c), ErrSpared)
}

// missing is a store.ErrNotFound in words of its own.
type missing struct{ error }

func (missing) Is(target error) bool { return target == store.ErrNotFound }

// A Catalog is a tenant's conversations as they were when it was opened.
type Catalog struct {
	store store.Store
	// Conversations has each session once, as of its last request, and the latest used first.
	Conversations []store.Conversation
	// tips has the earlier requests too that the store lists apart, and next the tips that carry those on.
	tips []store.Conversation
	next map[ident.ID][]ident.ID
}

// Open lists a store's conversations.
func Open(ctx context.Context, s store.Store) (*Catalog, error) {
	c := &Catalog{store: s}
	var err error
	if c.tips, err = s.Conversations(ctx); err != nil {
		return c, err
	}
	c.next, err = successors(ctx, s, c.tips)
	c.Conversations = slices.DeleteFunc(slices.Clone(c.tips), c.carriedOn)
	return c, err
}

func (c *Catalog) carriedOn(v store.Conversation) bool {
	return v.Name == "" && len(c.next[v.History]) > 0
}

// whole returns the conversations, then those of their earlier requests that lead to no other.
func (c *Catalog) whole(conversations []store.Conversation) []store.Conversation {
	chosen := map[ident.ID]bool{}
	for _, v := range conversations {
		chosen[v.History] = chosen[v.History] || v.Name == ""
	}
	var goes func(id ident.ID) bool
	goes = func(id ident.ID) bool {
		if _, known := chosen[id]; !known {
			chosen[id] = false
			chosen[id] = len(c.next[id]) > 0 && !slices.ContainsFunc(c.next[id], func(next ident.ID) bool { return !goes(next) })
		}
		return chosen[id]
	}
	all := slices.Clone(conversations)
	for _, v := range c.tips {
		if c.carriedOn(v) && goes(v.History) {
			all = append(all, v)
		}
	}
	return all
}

// sessions returns the conversations that the tips are, or are earlier requests of.
func (c *Catalog) sessions(tips []store.Conversation) []store.Conversation {
	reached := map[ident.ID]bool{}
	var reach func(ids []ident.ID)
	reach = func(ids []ident.ID) {
		for _, id := range ids {
			if !reached[id] {
				reached[id] = true
				reach(c.next[id])
			}
		}
	}
	names := map[string]bool{}
	for _, v := range tips {
		if v.Name == "" {
			reach([]ident.ID{v.History})
		} else {
			names[v.Name] = true
		}
	}
	return where(c.Conversations, func(v store.Conversation) bool { return names[v.Name] || v.Name == "" && reached[v.History] })
}

// Idle returns all that has not been used after a time. Each carries that time,
// so that forgetting it takes all its idle bases too.
func Idle(ctx context.Context, s store.Store, since time.Time) ([]store.Conversation, error) {
	all, err := s.Conversations(ctx)
	idle := where(all, func(v store.Conversation) bool { return !v.Used.After(since) })
	for i := range idle {
		idle[i].Used = since
	}
	return idle, err
}

// Find returns the conversation that has a name, or the one that a history or
// a cut with that handle belongs to. One that belongs to several is an error.
func (c *Catalog) Find(ctx context.Context, nameOrHandle string) (store.Conversation, error) {
	if named := where(c.tips, func(v store.Conversation) bool { return v.Name != "" && v.Name == nameOrHandle }); len(named) > 0 {
		return named[0], nil
	}
	h, err := c.history(ctx, nameOrHandle)
	if err != nil {
		return store.Conversation{}, err
	}
	found := where(c.tips, func(v store.Conversation) bool { return v.History == h.ID })
	if len(found) == 0 {
		if found, err = c.descendants(ctx, &h); err != nil {
			return store.Conversation{}, err
		}
	}
	found = c.sessions(found)
	switch len(found) {
	case 0:
		return store.Conversation{}, fmt.Errorf("%s has only just been stored: try again", nameOrHandle)
	case 1:
		return found[0], nil
	}
	labels := make([]string, len(found))
	for i := range found {
		labels[i] = Label(found[i])
	}
	return store.Conversation{}, fmt.Errorf("%s is part of %d conversations; %w: %s", nameOrHandle, len(found), ErrAmbiguous, strings.Join(labels, " "))
}

// FindExactly is Find, except that a history's handle stands for the
// conversation as it was then, even if it has since grown.
func (c *Catalog) FindExactly(ctx context.Context, nameOrHandle string) (store.Conversation, error) {
	if id, err := ident.Parse(nameOrHandle); err == nil {
		if h, err := c.record(ctx, id); !errors.Is(err, store.ErrNotFound) {
			return h.Conversation(), err
		}
	}
	return c.Find(ctx, nameOrHandle)
}

// Label returns a conversation's name, quoted, or else its handle.
func Label(c store.Conversation) string {
	if c.Name != "" {
		return fmt.Sprintf("%q", c.Name)
	}
	return c.History.String()
}

func where(conversations []store.Conversation, match func(store.Conversation) bool) []store.Conversation {
	return slices.DeleteFunc(slices.Clone(conversations), func(v store.Conversation) bool { return !match(v) })
}

func (c *Catalog) record(ctx context.Context, history ident.ID) (store.History, error) {
	const pastTheEnd = 1<<31 - 1
	h, _, err := c.store.Transcript(ctx, history, pastTheEnd)
	return h, err
}

// history returns the history that has a handle, or that of the cut that has it.
func (c *Catalog) history(ctx context.Context, handle string) (store.History, error) {
	const advice = `"pleat list" shows the conversations of this store and tenant`
	id, err := ident.Parse(handle)
	if err != nil {
		if !strings.HasPrefix(handle, ident.Prefix) {
			err = fmt.Errorf("no conversation is named %.60q: %s", handle, advice)
		}
		return store.History{}, missing{err}
	}
	if cut, err := c.store.Cut(ctx, id); err == nil {
		id = cut.History
	} else if !errors.Is(err, store.ErrNotFound) {
		return store.History{}, err
	}
	h, err := c.record(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		err = missing{fmt.Errorf("no conversation has the handle %s: %s", id, advice)}
	}
	return h, err
}

func (c *Catalog) descendants(ctx context.Context, of *store.History) ([]store.Conversation, error) {
	var found []store.Conversation
	for _, v := range where(c.tips, func(v store.Conversation) bool { return v.Length >= of.Length }) {
		lineage, err := c.store.Lineage(ctx, v.History)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		if slices.ContainsFunc(lineage, func(h store.History) bool { return h.ID == of.ID }) {
			found = append(found, v)
		}
	}
	return found, nil
}
