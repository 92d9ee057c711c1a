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
	// Conversations has the latest used first.
	Conversations []store.Conversation
}

// Open lists a store's conversations.
func Open(ctx context.Context, s store.Store) (*Catalog, error) {
	conversations, err := s.Conversations(ctx)
	return &Catalog{s, conversations}, err
}

// Idle returns the conversations that have not been used after a time. They
// carry that time, so that forgetting them takes all their idle bases too.
func (c *Catalog) Idle(since time.Time) []store.Conversation {
	var idle []store.Conversation
	for _, conversation := range c.Conversations {
		if !conversation.Used.After(since) {
			conversation.Used = since
			idle = append(idle, conversation)
		}
	}
	return idle
}

// Find returns the conversation that has a name, or the one that a history or
// a cut with that handle belongs to. One that belongs to several is an error.
func (c *Catalog) Find(ctx context.Context, nameOrHandle string) (store.Conversation, error) {
	if named := c.where(func(v store.Conversation) bool { return v.Name != "" && v.Name == nameOrHandle }); len(named) > 0 {
		return named[0], nil
	}
	h, err := c.history(ctx, nameOrHandle)
	if err != nil {
		return store.Conversation{}, err
	}
	found := c.where(func(v store.Conversation) bool { return v.History == h.ID })
	if len(found) == 0 {
		if found, err = c.descendants(ctx, &h); err != nil {
			return store.Conversation{}, err
		}
	}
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

func (c *Catalog) where(match func(store.Conversation) bool) []store.Conversation {
	return slices.DeleteFunc(slices.Clone(c.Conversations), func(v store.Conversation) bool { return !match(v) })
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
		err = missing{fmt.Errorf("no conversation or cut has the handle %s: %s", id, advice)}
	}
	return h, err
}

func (c *Catalog) descendants(ctx context.Context, of *store.History) ([]store.Conversation, error) {
	var found []store.Conversation
	for _, v := range c.where(func(v store.Conversation) bool { return v.Length >= of.Length }) {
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
