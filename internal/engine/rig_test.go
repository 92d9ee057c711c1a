package engine

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/memory"
	"github.com/pleat/pleat/internal/token"
)

var formats = []message.Format{dialect.Chat, dialect.Responses, dialect.Anthropic, dialect.Gemini}

// A rig is an engine in virtual time: summaries are made only when its clock is moved.
type rig struct {
	*Engine
	t       *testing.T
	store   store.Store
	clock   *produce.Manual
	config  Config
	kill    func()
	request Request
	random  *rand.Rand
	// rebuilds counts the views that were made anew, which only a test that sets damaged expects.
	rebuilds int
	damaged  bool
}

// Write takes the engine's log.
func (r *rig) Write(entry []byte) (int, error) {
	if bytes.Contains(entry, []byte("made anew")) {
		r.rebuilds++
		if !r.damaged {
			r.t.Errorf("%s", entry)
		}
	}
	return len(entry), nil
}

func newRig(t *testing.T, format message.Format, budget int, config Config) *rig {
	r := &rig{
		t: t, store: memory.New(), clock: produce.NewManual(time.Unix(1e9, 0)), config: config, kill: func() {},
		request: Request{Format: format, Budget: budget}, random: rand.New(rand.NewPCG(1, 2)),
	}
	r.restart()
	return r
}

// restart replaces the engine as a crash would, and keeps only the store.
func (r *rig) restart() {
	r.kill()
	r.config.Now = r.clock.Now
	r.config.Logger = slog.New(slog.NewTextHandler(r, nil))
	r.config.Produce.Driver, r.kill = r.clock.Process()
	var err error
	if r.Engine, err = New(r.store, r.config); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) try(history []*message.Message) (*View, error) {
	request := r.request
	request.Messages = history
	return r.Fold(r.t.Context(), request)
}

func (r *rig) view(history []*message.Message) *View {
	r.t.Helper()
	v, err := r.try(history)
	if err != nil {
		r.t.Fatalf("view of %d messages: %v", len(history), err)
	}
	return v
}

func (r *rig) prose(tokens int) string { return messagetest.Prose(r.random, tokens) }

func (r *rig) user(text string) []*message.Message {
	return []*message.Message{messagetest.User(r.request.Format, text)}
}

// toolRound returns a call, with thinking if there is a signature, and a result.
func (r *rig) toolRound(signature, result string) []*message.Message {
	id := "call_" + ident.Sum("test", []byte(r.prose(8))).String()[len(ident.Prefix):][:8]
	reply := messagetest.Reply{Calls: []messagetest.Call{{ID: id, Name: "shell", Arguments: map[string]string{"command": "cat " + messagetest.Name(r.random)}}}}
	if signature != "" {
		reply.Thinking, reply.Signature = "Let me look.", signature
	}
	return append(reply.Messages(r.request.Format), messagetest.Results(r.request.Format, messagetest.Result{ID: id, Tool: "shell", Text: result})...)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// summarizerFunc is a scripted summarizer.
type summarizerFunc func(produce.Request) (string, error)

func (f summarizerFunc) Summarize(_ context.Context, r produce.Request) (string, error) { return f(r) }

const summaryMark = "Summary:"

// summaryOf returns a summary of exactly that many tokens.
func summaryOf(tokens int) string {
	return summaryMark + strings.Repeat(" done", tokens-token.Count(summaryMark))
}

var (
	healthy = summarizerFunc(func(r produce.Request) (string, error) {
		return summaryOf(max(min(r.MaxTokens*3/4, token.Count(r.Text)/2), 3)), nil
	})
	dead = summarizerFunc(func(produce.Request) (string, error) { return "", errors.New("down") })
)

func textOf(messages []*message.Message) string {
	var b strings.Builder
	for _, m := range messages {
		for _, p := range m.Pieces() {
			b.WriteString(p.Text)
			b.WriteByte('\n')
		}
	}
	return b.String()
}

func sameBytes(a, b []*message.Message) bool {
	return bytes.Equal(message.AppendArray(nil, a), message.AppendArray(nil, b))
}
