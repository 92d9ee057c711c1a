package engine

import (
	"slices"
	"sync"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
)

// unviewed holds the messages of the conversation that was begun last, until its
// first view, which would otherwise read back and parse all that was just stored.
type unviewed struct {
	maxBytes int

	mu       sync.Mutex
	history  ident.ID
	messages []*message.Message
	bytes    int
}

// add takes note of an append that led from one history to another.
func (u *unviewed) add(from, to ident.ID, messages []*message.Message) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if from.IsZero() {
		u.reset()
	}
	if from != u.history {
		return
	}
	u.history = to
	u.messages = append(u.messages, messages...)
	for _, m := range messages {
		u.bytes += len(m.Raw)
	}
	if u.bytes > u.maxBytes {
		u.reset()
	}
}

// take hands over the messages if they are just those named, and otherwise returns nil.
func (u *unviewed) take(ids []ident.ID) []*message.Message {
	u.mu.Lock()
	defer u.mu.Unlock()
	messages := u.messages
	if !slices.EqualFunc(messages, ids, func(m *message.Message, id ident.ID) bool { return m.ID == id }) {
		return nil
	}
	u.reset()
	return messages
}

func (u *unviewed) drop() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.reset()
}

func (u *unviewed) reset() {
	u.history = ident.ID{}
	u.messages = nil
	u.bytes = 0
}
