package produce_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/memory"
)

const maxTokens = 20

// A world is a store of named nodes, and a record of what was done with them.
type world struct {
	t *testing.T
	*produce.Manual
	store *faultyStore

	mu       sync.Mutex
	requests []produce.Request
	events   []produce.Event
}

func newWorld(t *testing.T) *world {
	return &world{t: t, Manual: produce.NewManual(time.Unix(1e9, 0)), store: &faultyStore{Store: memory.New()}}
}

// faultyStore lets a test watch, and fail, the store's operations.
type faultyStore struct {
	store.Store
	before func(op string) error
}

func (s *faultyStore) fault(op string) error {
	if s.before == nil {
		return nil
	}
	return s.before(op)
}

func (s *faultyStore) Nodes(ctx context.Context, ids []ident.ID) ([]store.Node, error) {
	if err := s.fault("nodes"); err != nil {
		return nil, err
	}
	return s.Store.Nodes(ctx, ids)
}

func (s *faultyStore) Messages(ctx context.Context, ids []ident.ID) ([]store.Message, error) {
	if err := s.fault("messages"); err != nil {
		return nil, err
	}
	return s.Store.Messages(ctx, ids)
}

func (s *faultyStore) Claim(ctx context.Context, id ident.ID, now, until time.Time) (store.Node, store.Fence, error) {
	if err := s.fault("claim"); err != nil {
		return store.Node{}, 0, err
	}
	return s.Store.Claim(ctx, id, now, until)
}

func (s *faultyStore) Publish(ctx context.Context, id ident.ID, f store.Fence, summary string, now time.Time) error {
	if err := s.fault("publish"); err != nil {
		return err
	}
	return s.Store.Publish(ctx, id, f, summary, now)
}

// live returns a producer on goroutines and the clock.
func (w *world) live(c produce.Config) *produce.Producer {
	c.Observe = func(e produce.Event) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.events = append(w.events, e)
	}
	return produce.New(w.store, c)
}

// producer returns a producer in the world's virtual time.
func (w *world) producer(c produce.Config) *produce.Producer {
	c.Driver = w.Manual
	return w.live(c)
}

func (w *world) commit(b *store.Batch) {
	w.t.Helper()
	if err := w.store.Commit(w.t.Context(), b); err != nil {
		w.t.Fatal(err)
	}
}

// chunkOf stores a chunk of one message.
func (w *world) chunkOf(name, text string) ident.ID {
	w.t.Helper()
	m := message.UserText(dialect.Chat, text)
	id := ident.Sum("node", []byte(name))
	w.commit(&store.Batch{
		Messages: []store.Message{{ID: m.ID, Raw: m.Raw}},
		Nodes:    []store.Node{{ID: id, Level: 1, Members: []ident.ID{m.ID}, Digest: "digest of [" + name + "]"}},
	})
	return id
}

// chunk stores a chunk that is too long to be its own summary.
func (w *world) chunk(name string) ident.ID {
	return w.chunkOf(name, "["+name+"]"+strings.Repeat(" and more", maxTokens))
}

func (w *world) chunks(prefix string, n int) []ident.ID {
	ids := make([]ident.ID, n)
	for i := range ids {
		ids[i] = w.chunk(fmt.Sprint(prefix, i))
	}
	return ids
}

func (w *world) merge(members ...ident.ID) ident.ID {
	id := ident.Sum("merge", ident.Pack(members))
	w.commit(&store.Batch{Nodes: []store.Node{{ID: id, Level: w.node(members[0]).Level + 1, Members: members, Digest: "digest of the [merge]"}}})
	return id
}

// pyramid merges nodes six at a time until one is left.
func (w *world) pyramid(ids []ident.ID) ident.ID {
	for len(ids) > 1 {
		var above []ident.ID
		for members := range slices.Chunk(ids, 6) {
			above = append(above, w.merge(members...))
		}
		ids = above
	}
	return ids[0]
}

func (w *world) node(id ident.ID) store.Node {
	w.t.Helper()
	nodes, err := w.store.Store.Nodes(w.t.Context(), []ident.ID{id})
	if err != nil || len(nodes) != 1 {
		w.t.Fatalf("read a node: got %d, %v", len(nodes), err)
	}
	return nodes[0]
}

type script func(context.Context, produce.Request) (string, error)

func (s script) Summarize(ctx context.Context, r produce.Request) (string, error) { return s(ctx, r) }

// subject returns the first name in a request.
func subject(r produce.Request) string {
	_, rest, _ := strings.Cut(r.Text, "[")
	name, _, _ := strings.Cut(rest, "]")
	return name
}

func good(_ context.Context, r produce.Request) (string, error) {
	return "about [" + subject(r) + "]", nil
}

func failing(err error) script {
	return func(context.Context, produce.Request) (string, error) { return "", err }
}

func (w *world) slow(d time.Duration, s script) script {
	return func(ctx context.Context, r produce.Request) (string, error) {
		w.Spend(d)
		return s(ctx, r)
	}
}

// demand begins a call that demands nodes, and records its summarizer's requests.
func (w *world) demand(p *produce.Producer, s script, ids ...ident.ID) *produce.Call {
	c := p.Begin(script(func(ctx context.Context, r produce.Request) (string, error) {
		w.mu.Lock()
		w.requests = append(w.requests, r)
		w.mu.Unlock()
		return s(ctx, r)
	}))
	c.Demand(ids, maxTokens)
	return c
}

func (w *world) wait(c *produce.Call) {
	w.t.Helper()
	if err := c.Wait(w.t.Context()); err != nil {
		w.t.Fatal(err)
	}
}

// summary returns a node's summary as a call sees it.
func (w *world) summary(c *produce.Call, id ident.ID) string {
	w.t.Helper()
	nodes, err := c.Nodes(w.t.Context(), []ident.ID{id})
	if err != nil || len(nodes) != 1 {
		w.t.Fatalf("Nodes: got %d, %v", len(nodes), err)
	}
	return nodes[0].Summary
}

// order lists the requests so far, each as its subject and a + per level above 1.
func (w *world) order() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	var names []string
	for _, r := range w.requests {
		names = append(names, subject(r)+strings.Repeat("+", r.Level-1))
	}
	return strings.Join(names, " ")
}

// outcomes lists how a node's flights ended.
func (w *world) outcomes(id ident.ID) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	var outcomes []string
	for _, e := range w.events {
		if e.Node == id {
			outcomes = append(outcomes, string(e.Outcome))
		}
	}
	return strings.Join(outcomes, " ")
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

type httpError struct {
	permanent bool
	after     time.Duration
}

func (httpError) Error() string               { return "the provider said no" }
func (e httpError) Permanent() bool           { return e.permanent }
func (e httpError) RetryAfter() time.Duration { return e.after }
