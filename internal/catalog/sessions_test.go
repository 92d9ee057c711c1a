package catalog

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/memory"
	"github.com/pleat/pleat/internal/store/storetest"
)

// unindexed leaves an engine with what format 1 had: each history of a client that does not only append stands by itself.
type unindexed struct{ store.Store }

func (unindexed) ByLastReply(context.Context, []ident.ID, int) (map[ident.ID][]ident.ID, error) {
	return nil, nil
}

// A player sends a client's requests, each to an engine that has just started.
type player struct {
	*storetest.Fixture
	client   messagetest.Client
	random   *rand.Rand
	requests int
}

func (p *player) send(history []*message.Message) *engine.View {
	p.requests++
	e, err := engine.New(p.Store, engine.Config{Now: func() time.Time { return storetest.Time(p.requests) }})
	p.OK(err)
	defer e.Close()
	// A request that is sent again has another note of the same shape.
	v, err := e.Fold(p.Context(), engine.Request{Format: dialect.Chat, Budget: 2000, Messages: p.client(dialect.Chat, history, 4*p.requests+len(history)/2)})
	p.OK(err)
	return v
}

// work adds rounds whose results hold a secret. The replies are the same whatever that is.
func (p *player) work(history []*message.Message, rounds int, secret string) ([]*message.Message, *engine.View) {
	var v *engine.View
	for range rounds {
		id := fmt.Sprint("call_", len(history))
		reply := messagetest.Reply{Calls: []messagetest.Call{{ID: id, Name: "shell", Arguments: map[string]string{"command": "ls"}}}}
		result := messagetest.Result{ID: id, Text: secret + " " + messagetest.Prose(p.random, 150)}
		history = slices.Concat(history, reply.Messages(dialect.Chat), messagetest.Results(dialect.Chat, result))
		v = p.send(history)
	}
	return history, v
}

func (p *player) stored(secret string) (messages int) {
	p.OK(p.Store.Dump(p.Context(), func(r *store.Records) error {
		for _, m := range r.Messages {
			if bytes.Contains(m.Raw, []byte(secret)) {
				messages++
			}
		}
		return nil
	}))
	return messages
}

func (p *player) forget(v *engine.View) {
	c := open(p.Fixture)
	found, err := c.Find(p.Context(), v.History.String())
	p.OK(err)
	forgotten, left, err := c.Forget(p.Context(), []store.Conversation{found})
	p.OK(err)
	p.Equal([]int{forgotten.Conversations, len(left.Spared)}, []int{1, 0})
}

func TestASessionIsListedOnceAndForgottenWhole(t *testing.T) {
	clients := maps.Clone(messagetest.Noting)
	maps.Copy(clients, messagetest.Clearing)
	clients["prefill"] = messagetest.Prefill
	for name, client := range clients {
		for format, s := range map[string]store.Store{"format 1": unindexed{memory.New()}, "format 2": memory.New()} {
			t.Run(name+"/"+format, func(t *testing.T) {
				t.Parallel()
				p := &player{Fixture: &storetest.Fixture{TB: t, Store: s}, client: client, random: rand.New(rand.NewPCG(1, 2))}
				opening := []*message.Message{messagetest.User(dialect.Chat, "Find the shared_secret.")}
				p.send(opening)
				opening, _ = p.work(opening, 4, "shared_secret")
				ours, early := p.work(opening, 3, "our_secret")
				_, sibling := p.work(opening, 12, "their_secret")
				p.send(ours) // as after an error
				ours, _ = p.work(ours, 18, "our_secret")
				p.send(ours)

				p.Equal(len(open(p.Fixture).Conversations), 2)
				theirs := p.stored("their_secret")
				p.forget(early)
				p.Equal([]int{p.stored("our_secret"), p.stored("their_secret")}, []int{0, theirs})
				p.OK(open(p.Fixture).Write(t.Context(), open(p.Fixture).Conversations[0], io.Discard))
				p.Equal(len(open(p.Fixture).Conversations), 1)
				p.forget(sibling)
				p.Equal(p.stored(""), 0)
			})
		}
	}
}

func TestANoteOnTheFirstMessageMakesNoOtherSession(t *testing.T) {
	for _, s := range []store.Store{unindexed{memory.New()}, memory.New()} {
		p := &player{Fixture: &storetest.Fixture{TB: t, Store: s}, client: messagetest.NoteOnTheRequest, random: rand.New(rand.NewPCG(1, 2))}
		history, _ := p.work([]*message.Message{messagetest.User(dialect.Chat, "Start on the importer.")}, 12, "secret")
		history = append(history, messagetest.Assistant(dialect.Chat, "Done."), messagetest.User(dialect.Chat, "Go on."))
		p.send(history)
		_, last := p.work(history, 3, "secret")
		p.forget(last)
		p.Equal(p.stored(""), 0)
	}
}

func TestABranchIsNoNote(t *testing.T) {
	asIs := func(_ message.Format, h []*message.Message, _ int) []*message.Message { return h }
	p := &player{Fixture: &storetest.Fixture{TB: t, Store: memory.New()}, client: asIs, random: rand.New(rand.NewPCG(1, 2))}
	fork, _ := p.work([]*message.Message{messagetest.User(dialect.Chat, "Start.")}, 3, "shared")
	p.send(append(slices.Clip(fork), messagetest.User(dialect.Chat, "Wait, try the other way.")))
	p.work(fork, 3, "main")
	p.Equal(len(open(p.Fixture).Conversations), 2)
}
