package sim_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleat/pleat/sim"
)

// head counts the system prompt and the task.
const head = 2

// slide keeps the head and the newest three rounds, which is a sound way to stay small.
func slide(history []message) []message {
	replies := 0
	for i, m := range slices.Backward(history) {
		if m.Role == "assistant" {
			if replies++; replies == 3 {
				return slices.Delete(history, head, i)
			}
		}
	}
	return history
}

func compacting(compact func([]message) []message) sim.Agent {
	return func(ctx context.Context, w *sim.World) error { return chatLoop(ctx, w, w.Transport, compact) }
}

// later is slide, and then a fault once the history has a round.
func later(fault func([]message) []message) sim.Agent {
	return compacting(func(history []message) []message {
		if history = slide(history); len(history) > head {
			return fault(history)
		}
		return history
	})
}

func failure(t *testing.T, c sim.Config, agent sim.Agent) *sim.Failure {
	t.Helper()
	err := sim.Run(t.Context(), c, agent)
	f, ok := errors.AsType[*sim.Failure](err)
	if !ok {
		t.Fatalf("got %v, want a failure", err)
	}
	return f
}

// The manual shows this test.
func TestSoundAgentPasses(t *testing.T) {
	sim.Test(t, sim.Config{}, func(ctx context.Context, w *sim.World) error {
		return chatLoop(ctx, w, w.Transport, slide)
	})
}

func TestFaultyAgentsAreCaught(t *testing.T) {
	for _, c := range []struct {
		name, invariant string
		agent           sim.Agent
	}{
		{"drops the prompt", "system_prompt_non_empty", later(func(h []message) []message { return h[1:] })},
		{"rewrites the prompt", "system_prompt_stable", later(func(h []message) []message { h[0].Content += "!"; return h })},
		{"drops the task", "user_words_kept", later(func(h []message) []message { return slices.Delete(h, 1, head) })},
		{"orphans a result", "valid", later(func(h []message) []message { return slices.Delete(h, head, head+1) })},
		{"renames a call", "tool_call_ids_preserved", later(func(h []message) []message { h[head].Calls[0].ID = "mine"; return h })},
		{"forgets each round", "makes_progress", later(func(h []message) []message { return h[:head] })},
		{"does nothing", "makes_progress", func(context.Context, *sim.World) error { return nil }},
		{"panics", "no_panic", later(func(h []message) []message { return h[:cap(h)+1] })},
	} {
		if f := failure(t, sim.Config{}, c.agent); f.Invariant != c.invariant {
			t.Errorf("an agent that %s: got %v, want %s", c.name, f, c.invariant)
		}
	}
}

func impatient(ctx context.Context, w *sim.World) error {
	start := w.Now()
	err := chatLoop(ctx, w, w.Transport, slide)
	if w.Now().Sub(start) >= time.Second {
		return errors.New("had to retry")
	}
	return err
}

func TestFailureIsShrunkAndReplayed(t *testing.T) {
	sim.Test(t, sim.Config{NoFaults: true}, impatient)
	f := failure(t, sim.Config{}, impatient)
	replay := regexp.MustCompile(`DST_SEED=(\d+) DST_STEPS=(\d+) go test`).FindStringSubmatch(f.Error())
	if replay == nil || bytes.Count(f.Trace, []byte("step_started")) != 1 {
		t.Fatalf("want the one step that is a fault, and the command for it; got %v", f)
	}
	t.Setenv("DST_SEED", replay[1])
	t.Setenv("DST_STEPS", replay[2])
	if again := failure(t, sim.Config{}, impatient); !bytes.Equal(again.Trace, f.Trace) {
		t.Errorf("the replay differs:\n%s\n%s", f.Trace, again.Trace)
	}
}

func TestOwnInvariant(t *testing.T) {
	f := failure(t, sim.Config{Invariants: []sim.Invariant{{"brief", func(r sim.Request) error {
		if len(r.Texts) > 1 && r.System == "You run checks." && r.Tokens > 0 {
			return fmt.Errorf("request %d begins with %.3s", r.N, r.Texts[0])
		}
		return nil
	}}}}, compacting(slide))
	if f.Invariant != "brief" || f.Detail != "request 2 begins with Run" {
		t.Error(f)
	}
}

func TestSeeds(t *testing.T) {
	t.Setenv("DST_SEEDS", " 3 ")
	runs := 0
	sim.Test(t, sim.Config{Seeds: 9, Windows: 0.1}, func(ctx context.Context, w *sim.World) error {
		runs++
		return compacting(nil)(ctx, w)
	})
	if runs != 3 {
		t.Errorf("%d runs", runs)
	}
}

func TestWrongUseIsNoFailure(t *testing.T) {
	refused := func(c sim.Config, advice string) {
		t.Helper()
		if err := sim.Run(t.Context(), c, compacting(slide)); err == nil || errors.As(err, new(*sim.Failure)) || !strings.Contains(err.Error(), advice) {
			t.Errorf("got %v, want an error with %q", err, advice)
		}
	}
	refused(sim.Config{Window: 10}, "at least 1000")
	refused(sim.Config{Windows: -1}, "above 0")
	t.Setenv("DST_SEED", "seven")
	refused(sim.Config{}, "DST_SEED")
}
