// Package inspect shows what a model saw. One page reads the same records from
// either of two sources: a server over a store, or the file that it is in.
//
// Everywhere in this package a message's index counts the leading system
// messages, as views and searches do.
package inspect

import (
	"context"
	"errors"
	"time"

	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// pageConversations is how many conversations are described at once.
const pageConversations = 30

// A listing is a page of the conversations, the latest used first.
type listing struct {
	Total         int            `json:"total"`
	Conversations []conversation `json:"conversations"`
}

type conversation struct {
	// History is zero while a named conversation has only its system messages.
	History  ident.ID  `json:"history,omitzero"`
	Name     string    `json:"name,omitzero"`
	Opening  string    `json:"opening"`
	Messages int       `json:"messages"`
	Used     time.Time `json:"used"`
}

func list(ctx context.Context, s store.Store, from int) (*listing, error) {
	all, err := catalog.Open(ctx, s)
	if err != nil {
		return nil, err
	}
	l := &listing{Total: len(all.Conversations)}
	for _, c := range window(all.Conversations, from, pageConversations) {
		opening, err := all.Opening(ctx, c)
		if errors.Is(err, store.ErrNotFound) {
			continue // It has just been forgotten.
		} else if err != nil {
			return nil, err
		}
		l.Conversations = append(l.Conversations, conversation{c.History, c.Name, opening, len(c.Lead) + c.Length, c.Used})
	}
	return l, nil
}

// window returns at most n items, from an index that may be past the end.
func window[T any](items []T, from, n int) []T {
	items = items[min(from, len(items)):]
	return items[:min(n, len(items))]
}
