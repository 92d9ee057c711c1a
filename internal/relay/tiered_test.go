package relay

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/store/memory"
)

func TestTheRetrySavesTieredFromItsFlaw(t *testing.T) {
	eachMode(t, func(t *testing.T, api fake.API, stream bool) {
		p, s := newProvider(fake.Config{}), memory.New()
		a := agenttest.NewAgent("a", api, baseURL, nil)
		a.Stream = stream
		saved := 0
		for range testSteps {
			// A new engine at each step shows that the last call's usage is in the store.
			a.Transport = New(newEngine(t, s, engine.Config{Strategy: engine.Tiered}), Config{Base: p, Budget: testWindow})
			a.Run(t, 1)
			if len(a.History) > 3 && strings.Contains(a.Header.Get(TierHeader), "estimate") {
				t.Fatalf("the last call's usage was not used: %s", a.Header.Get(TierHeader))
			}
			if slices.Contains(a.Header.Values(RecoveredHeader), string(FromOverflow)) {
				saved++
			}
		}
		if saved == 0 {
			t.Error("no request went out whole and overflowed")
		}
		flawless(t, p, saved)
	})
}

func TestTieredFailsOpenOnASmallWindow(t *testing.T) {
	p := newProvider(fake.Config{})
	e := newEngine(t, memory.New(), engine.Config{Strategy: engine.Tiered})
	a := agenttest.NewAgent("a", fake.Anthropic, baseURL, New(e, Config{Base: p}))
	for range testSteps {
		err := a.Step(t.Context())
		if action := a.Header.Get(ActionHeader); action != string(Unchanged) || a.Header.Get(RecoveredHeader) != "" {
			t.Fatalf("the request was not left alone: %v", a.Header)
		}
		if err != nil {
			if calls := p.Calls(); calls[len(calls)-1].Status != http.StatusBadRequest {
				t.Fatalf("want the provider's overflow; got %v", err)
			}
			return
		}
	}
	t.Error("the window never overflowed")
}
