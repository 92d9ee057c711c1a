package relay

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/store/memory"
	"github.com/pleat/pleat/internal/tiered"
)

// keepRounds returns the task, and the rounds from the one that from chooses among them all.
func keepRounds(messages []*message.Message, from func(rounds int) int) []*message.Message {
	rounds := message.Rounds(messages)
	n := from(len(rounds))
	if n < 2 || n >= len(rounds) {
		return nil
	}
	return slices.Concat(messages[:1], messages[rounds[n]:])
}

// The provider checks every signature and its window, whatever a hook moves.
func TestHookedRequestsAreValidAndFit(t *testing.T) {
	hooks := map[string]func([]*message.Message) []*message.Message{
		"sliding": func(m []*message.Message) []*message.Message { return keepRounds(m, func(n int) int { return n - 3 }) },
		"newest":  func(m []*message.Message) []*message.Message { return keepRounds(m, func(n int) int { return n - 1 }) },
		"stepped": func(m []*message.Message) []*message.Message {
			return keepRounds(m, func(n int) int { return (n - 1) / 5 * 5 })
		},
		"fitful": func(m []*message.Message) []*message.Message { return keepRounds(m, func(n int) int { return n % 3 }) },
		"too big": func(m []*message.Message) []*message.Message {
			return keepRounds(m, func(n int) int { return min(n-1, 2) })
		},
		"edits": tiered.Decision{Tier: tiered.Light, Keep: 4}.Apply,
	}
	for name, hook := range hooks {
		for _, api := range fake.APIs {
			t.Run(name+"/"+string(api), func(t *testing.T) {
				t.Parallel()
				p := newProvider(fake.Config{})
				e := newEngine(t, memory.New(), engine.Config{Hooks: []engine.Hook{
					func(_ context.Context, r engine.HookRequest) ([]*message.Message, error) {
						return hook(r.Messages), nil
					},
				}})
				a := agenttest.NewAgent("a", api, baseURL, New(e, Config{Base: p, Budget: testWindow * 3 / 4}))
				for step := range testSteps {
					a.Run(t, 1)
					if name == "stepped" && step%5 != 0 && a.Header.Get(StrippedHeader) > "1" {
						t.Errorf("step %d dropped thinking that was still valid: %v", step, a.Header)
					}
				}
				flawless(t, p, 0)
			})
		}
	}
}

func TestAFailedHookStopsTheRequest(t *testing.T) {
	p := newProvider(fake.Config{})
	e := newEngine(t, memory.New(), engine.Config{Hooks: []engine.Hook{
		func(context.Context, engine.HookRequest) ([]*message.Message, error) {
			return nil, errors.New("no luck")
		},
	}})
	err := agenttest.NewAgent("a", fake.Chat, baseURL, New(e, Config{Base: p})).Step(t.Context())
	if err == nil || !strings.Contains(err.Error(), "hook 0 failed: no luck") || len(p.Calls()) > 0 {
		t.Errorf("got %v after %d calls", err, len(p.Calls()))
	}
}
