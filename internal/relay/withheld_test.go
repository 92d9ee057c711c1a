package relay

import (
	"context"
	"slices"
	"testing"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/recall"
)

// withholding returns an agent whose last call points to reasoning that went with pleat's call.
func withholding(t *testing.T) *recaller {
	r := newRecaller(t, fake.Responses, true, fake.Config{})
	if reply, _, _ := r.ask(says("", search, read)); len(reply.Blocks) != 1 || reply.Blocks[0].ItemID == "" {
		t.Fatalf("the agent got %+v", reply)
	}
	return r
}

func TestAHookMayMoveACallWhoseReasoningWasWithheld(t *testing.T) {
	r := withholding(t)
	newest := func(_ context.Context, h engine.HookRequest) ([]*message.Message, error) {
		return slices.Concat(h.Messages[:1], h.Messages[len(h.Messages)-2:]), nil
	}
	e := newEngine(t, r.store, engine.Config{Hooks: []engine.Hook{newest}})
	r.Transport = New(e, Config{Base: r.provider, Budget: recallBudget, Recall: recall.New(r.store)})
	r.ask()
	flawless(t, r.provider, 0)
}

func TestAnotherBudgetTakesACallWhoseReasoningWasWithheld(t *testing.T) {
	r := withholding(t)
	r.Transport = New(newEngine(t, r.store, engine.Config{}), Config{Base: r.provider, Budget: 2 * recallBudget, Recall: recall.New(r.store)})
	r.Run(t, 2)
	flawless(t, r.provider, 0)
}

func TestResumingACallWhoseReasoningWasWithheld(t *testing.T) {
	r := withholding(t)
	// The store is gone, and so is all other thinking.
	r.History = slices.Concat(r.History[:1], r.History[len(r.History)-2:])
	r.Transport = newTransport(t, Config{Base: r.provider, Budget: recallBudget})
	for _, want := range []string{string(FromStaleThinking), ""} {
		if r.Run(t, 1); r.Header.Get(RecoveredHeader) != want {
			t.Errorf("recovered from %q, not %q", r.Header.Get(RecoveredHeader), want)
		}
	}
}
