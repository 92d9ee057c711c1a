// Package recall gets folded text back: it searches a store's messages, and
// expands a handle into what lies below it.
package recall

import (
	"context"
	"fmt"
	"iter"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

const (
	// readBatch is how many messages are held at once while many are read.
	readBatch = 64
	// cachedScopes is how many scopes' lists of messages are remembered.
	cachedScopes = 32
	// maxQueryBytes leaves room for a pasted stack trace.
	maxQueryBytes = 8 << 10
)

// A Recall searches and expands one tenant's records. It is safe for concurrent
// use, and what it remembers between calls holds no text.
type Recall struct {
	// Unhurried, set before any use, makes a search wait however long it takes, as in virtual time it must.
	Unhurried bool

	store  store.Store
	index  *index
	scopes *lru.Cache[ident.ID, *scope]
	// cold tells the Follower that the index is wanted now.
	cold chan struct{}
}

// New returns a Recall over s. It reads nothing until it is used.
func New(s store.Store) *Recall {
	scopes, _ := lru.New[ident.ID, *scope](cachedScopes) // Only a size below 1 fails.
	return &Recall{store: s, index: newIndex(forgiving{s}), scopes: scopes, cold: make(chan struct{}, 1)}
}

// A RequestError says what is wrong with a request, as opposed to the store.
type RequestError struct{ error }

func badRequest(format string, args ...any) error { return RequestError{fmt.Errorf(format, args...)} }

func checkQuery(query string) error {
	if len(query) > maxQueryBytes {
		return badRequest("the query has %d bytes: shorten it to %d or fewer", len(query), maxQueryBytes)
	}
	return nil
}

// readMessages yields the messages in order. It ends after an error.
func readMessages(ctx context.Context, s store.Store, ids []ident.ID) iter.Seq2[store.Message, error] {
	return func(yield func(store.Message, error) bool) {
		for batch := range slices.Chunk(ids, readBatch) {
			messages, err := s.Messages(ctx, batch)
			if err != nil {
				yield(store.Message{}, err)
				return
			}
			for _, m := range messages {
				if err := ctx.Err(); !yield(m, err) || err != nil {
					return
				}
			}
		}
	}
}
