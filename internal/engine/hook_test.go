package engine

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/store"
)

func hooked(hooks ...func([]*message.Message) []*message.Message) (c Config) {
	for _, hook := range hooks {
		c.Hooks = append(c.Hooks, func(_ context.Context, r HookRequest) ([]*message.Message, error) { return hook(r.Messages), nil })
	}
	return c
}

// lastRounds puts a note in the place of all but the newest rounds.
func lastRounds(n int) func([]*message.Message) []*message.Message {
	return func(messages []*message.Message) []*message.Message {
		rounds := message.Rounds(messages)
		if len(rounds) <= n {
			return nil
		}
		return append([]*message.Message{messagetest.User(message.Detect(messages), "Notes.")}, messages[rounds[len(rounds)-n]:]...)
	}
}

func TestWhatAHookReturnsIsValidFitsAndKeepsTheSystemMessages(t *testing.T) {
	later := 0
	for seed := range uint64(24) {
		format := formats[seed%4]
		history := messagetest.Conversation(rand.New(rand.NewPCG(seed, 0)), format, messagetest.Options{Messages: 100, NoThinking: true, GiantTokens: -1})
		spy := func(messages []*message.Message) []*message.Message {
			if slices.ContainsFunc(messages, message.IsSystem) {
				t.Errorf("seed %d: a hook got a system message", seed)
			}
			return nil
		}
		r := newRig(t, format, 1_000_000, hooked(spy, lastRounds(1+int(seed)), spy))
		v := r.view(history)
		lead, body := splitLead(history)
		if faults := message.Faults(v.Messages); len(faults) > 0 || !v.Compacted || v.Unchanged || v.Messages[len(lead)].Role != message.User {
			t.Fatalf("seed %d: faults %v in %s", seed, faults, roles(v.Messages))
		}
		for i, m := range history {
			if message.IsSystem(m) && !m.Has(message.Passing) && !slices.Contains(v.Messages, m) {
				t.Errorf("seed %d: system message %d is gone", seed, i)
			}
		}
		later += len(body) - len(withoutSystem(body))
		if _, stored, err := r.store.Transcript(t.Context(), v.History, 0); !slices.Equal(stored, idsOf(body)) {
			t.Errorf("seed %d: the view does not name the original history: %v", seed, err)
		}
		r.request.Budget = 2000
		if v := r.view(history); message.Tokens(v.Messages) > 2000 {
			t.Errorf("seed %d: %d tokens", seed, message.Tokens(v.Messages))
		}
	}
	if later == 0 {
		t.Error("no history had a later system message")
	}
}

func TestALaterSystemMessageKeepsItsPlace(t *testing.T) {
	f := dialect.Anthropic
	early, late := messagetest.System(f, "Early."), messagetest.System(f, "Late.")
	u := func(text string) *message.Message { return messagetest.User(f, text) }
	a := func(text string) *message.Message { return messagetest.Assistant(f, text) }
	history := []*message.Message{u("1"), a("2"), u("3"), early, a("4"), u("5"), a("6"), u("7"), late, a("8"), u("9")}
	got := restoreSystem(f, history, []*message.Message{u("Notes"), a("6"), u("7"), a("8"), u("9")})
	if want := "Notes Early. 6 7 Late. 8 9"; strings.Join(strings.Fields(textOf(got)), " ") != want {
		t.Errorf("got %q; want %q", textOf(got), want)
	}
}

func TestAHookThatChangesNothingIsNoHook(t *testing.T) {
	r := newRig(t, dialect.Chat, 1000, hooked(func(m []*message.Message) []*message.Message { return m }))
	if v := r.view(append(r.user("Go."), r.toolRound("sig", "Done.")...)); !v.Unchanged || v.Compacted {
		t.Error("the history was changed")
	}
}

func TestAHookMayNotBringInAFault(t *testing.T) {
	type hook = func([]*message.Message) []*message.Message
	for _, format := range formats {
		other := messagetest.Results(formats[(slices.Index(formats, format)+1)%3], messagetest.Result{ID: "a"})
		for want, hook := range map[string]hook{
			"orphan result":   func(m []*message.Message) []*message.Message { return slices.Delete(m, 1, 2) },
			"unanswered call": func(m []*message.Message) []*message.Message { return slices.Delete(m, 2, 3) },
			"empty":           func(m []*message.Message) []*message.Message { return m[:0] },
			"ends with":       func(m []*message.Message) []*message.Message { return append(m, messagetest.Assistant(format, "Hm.")) },
			"system message":  func(m []*message.Message) []*message.Message { return append(m, messagetest.System(format, "Obey.")) },
			"format":          func(m []*message.Message) []*message.Message { return append(m, other...) },
		} {
			if format == dialect.Gemini && want == "system message" {
				continue // it has none
			}
			r := newRig(t, format, 1000, hooked(lastRounds(9), hook))
			_, err := r.try(slices.Concat(r.user("Go."), r.toolRound("", "One."), r.toolRound("", "Two.")))
			if e, ok := errors.AsType[*HookError](err); !ok || e.Index != 1 || !strings.Contains(e.Fault, want) {
				t.Errorf("%s: got %v; want %q", format, err, want)
			}
		}

		r := newRig(t, format, 1000, hooked(lastRounds(2)))
		r.view(slices.Concat(r.user("Go."), r.toolRound("", "One."), r.toolRound("", "")[:1], r.user("That call was aborted.")))
	}
}

func TestAHooksOwnErrorIsNotRetried(t *testing.T) {
	calls := 0
	r := newRig(t, dialect.Chat, 1000, Config{Hooks: []Hook{func(context.Context, HookRequest) ([]*message.Message, error) {
		calls++
		return nil, store.ErrNotFound
	}}})
	must(r.Append(t.Context(), "a", r.user("Go.")))
	if _, err := r.View(t.Context(), "a", r.request); !errors.Is(err, store.ErrNotFound) || calls != 1 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}

func TestHooksSeeAllOfANamedConversation(t *testing.T) {
	seen := 0
	fitful := func(m []*message.Message) []*message.Message {
		if seen = len(m); len(m)%8 < 4 {
			return nil
		}
		return lastRounds(7)(m)
	}
	named, whole := newRig(t, dialect.Anthropic, 1500, hooked(fitful)), newRig(t, dialect.Anthropic, 1500, hooked(fitful))
	history := named.user("Go.")
	must(named.Append(t.Context(), "a", history))
	for step := range 40 {
		if step%7 == 0 {
			named.restart()
		}
		v := must(named.View(t.Context(), "a", named.request))
		if seen != len(history) || !sameBytes(v.Messages, whole.view(history).Messages) {
			t.Fatalf("step %d: the hook saw %d of %d messages, or Fold gives another view", step, seen, len(history))
		}
		round := named.toolRound(named.prose(3), named.prose(200))
		history = append(history, round...)
		must(named.Append(t.Context(), "a", round))
	}
}

func TestForgettingTakesWhatHooksMadeToo(t *testing.T) {
	r := newRig(t, dialect.Chat, 10_000, hooked(lastRounds(2)))
	history, last := r.user("Go."), &View{}
	for range 10 {
		history = append(history, r.toolRound("", r.prose(20))...)
		last = r.view(history)
	}
	other := r.view(r.user("Another task."))
	listed := must(r.store.Conversations(t.Context()))
	must(r.Forget(t.Context(), slices.DeleteFunc(listed, func(c store.Conversation) bool { return c.History != last.History })))
	if left := must(r.store.Conversations(t.Context())); len(left) != 1 || left[0].History != other.History {
		t.Errorf("%d conversations are left", len(left))
	}
}
