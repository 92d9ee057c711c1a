package recall

import (
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/memory"
	"github.com/pleat/pleat/internal/store/postgres/pgtest"
	"github.com/pleat/pleat/internal/store/stores"
	"github.com/pleat/pleat/internal/store/storetest"
)

// A fixture is a Recall with its store.
type fixture struct {
	*storetest.Fixture
	*Recall
}

func newFixture(t testing.TB, s store.Store) fixture {
	return fixture{&storetest.Fixture{TB: t, Store: s}, New(s)}
}

func inMemory(t testing.TB) fixture { return newFixture(t, memory.New()) }

func openAt(t testing.TB, location string) store.Store {
	s, err := stores.Open(t.Context(), location)
	return storetest.Opened(t, s, err).Store
}

var storeKinds = map[string]func(testing.TB) store.Store{
	"memory":   func(testing.TB) store.Store { return memory.New() },
	"sqlite":   func(t testing.TB) store.Store { return openAt(t, filepath.Join(t.TempDir(), "pleat.db")) },
	"postgres": func(t testing.TB) store.Store { return openAt(t, pgtest.URL(t)) },
}

// onEachStore runs a test on each kind of store.
func onEachStore(t *testing.T, test func(fixture)) {
	for kind, open := range storeKinds {
		t.Run(kind, func(t *testing.T) { test(newFixture(t, open(t))) })
	}
}

// extend returns the batch that adds messages to base.
func extend(base store.History, messages ...*message.Message) *store.Batch {
	h := store.History{ID: base.ID, Base: base.ID, Length: base.Length, Used: storetest.Time(1)}
	var batch store.Batch
	for _, m := range messages {
		batch.Messages = append(batch.Messages, store.Message{ID: m.ID, Raw: m.Raw, Index: h.Length})
		h.ID, h.Length, h.Appended = h.ID.Chain(m.ID), h.Length+1, append(h.Appended, m.ID)
	}
	batch.Histories = []store.History{h}
	return &batch
}

func (f fixture) add(base store.History, messages ...*message.Message) store.History {
	f.Helper()
	batch := extend(base, messages...)
	f.Commit(batch)
	return batch.Histories[0]
}

// say adds the user's messages to base.
func (f fixture) say(base store.History, texts ...string) store.History {
	f.Helper()
	messages := make([]*message.Message, len(texts))
	for i, text := range texts {
		messages[i] = user(text)
	}
	return f.add(base, messages...)
}

func user(text string) *message.Message      { return messagetest.User(dialect.Chat, text) }
func assistant(text string) *message.Message { return messagetest.Assistant(dialect.Chat, text) }

// chatter returns messages of made-up prose.
func chatter(seed uint64, count, tokens int) []*message.Message {
	random := rand.New(rand.NewPCG(seed, 0))
	messages := make([]*message.Message, count)
	for i := range messages {
		messages[i] = messagetest.Assistant(dialect.Chat, messagetest.Prose(random, tokens))
		if i%2 == 0 {
			messages[i] = user(messagetest.Prose(random, tokens))
		}
	}
	return messages
}

// fold has the engine fold a history, and returns its cut's and its own ID.
func (f fixture) fold(budget int, messages []*message.Message) (cut, history ident.ID) {
	f.Helper()
	e, err := engine.New(f.Store, engine.Config{})
	f.OK(err)
	defer e.Close()
	view, err := e.Fold(f.Context(), engine.Request{Messages: messages, Budget: budget})
	f.OK(err)
	return view.Cut, view.History
}

func (f fixture) search(q Query) []Hit {
	f.Helper()
	hits, err := f.Search(f.Context(), q)
	f.OK(err)
	return hits
}

// found returns the indexes of the hits.
func (f fixture) found(q Query) (indexes []int) {
	f.Helper()
	for _, hit := range f.search(q) {
		indexes = append(indexes, hit.Index)
	}
	return indexes
}
