package engine

import (
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/tiered"
)

func TestTieredFollowsTheLastCallOfItsOwnConversation(t *testing.T) {
	r := newRig(t, dialect.Anthropic, 100_000, Config{Strategy: Tiered})
	history := r.user("Go.")
	step := func(basis tiered.Basis, tier tiered.Tier) *View {
		t.Helper()
		v := r.view(history)
		if v.Tiered.Basis != basis || v.Tiered.Tier != tier {
			t.Fatalf("got %v; want %v by %v", v.Tiered, tier, basis)
		}
		return v
	}
	report := func(v *View, input int) {
		t.Helper()
		if err := r.Report(t.Context(), v, Usage{Input: input}); err != nil {
			t.Fatal(err)
		}
		history = append(history, r.toolRound("", r.prose(200))...)
	}
	for range 12 {
		report(step(tiered.ByEstimate, tiered.None), 0)
	}
	report(step(tiered.ByEstimate, tiered.None), 75_000)
	if other := r.view(r.user("Another task.")); other.Tiered.Basis != tiered.ByEstimate {
		t.Errorf("another conversation got %v", other.Tiered)
	}

	r.restart()
	heavy := step(tiered.ByActual, tiered.Heavy)
	if resent := step(tiered.ByActual, tiered.Heavy); resent.Step != heavy.Step || heavy.Clipped != 13-tiered.HeavyKeep || heavy.Explain() == "" {
		t.Errorf("%d clipped in step %v, and then step %v", heavy.Clipped, heavy.Step, resent.Step)
	}
	stored := must(DecodeStep(must(r.store.Find(t.Context(), []ident.ID{heavy.History})).Steps[heavy.History][0]))
	if sent := must(NewPlayback(r.store).Sent(t.Context(), stored)); !sameBytes(sent.Messages, heavy.Messages) || !sameBytes(sent.History.Messages, history) {
		t.Error("the store does not hold the whole history, and the payload that was sent for it")
	}

	report(heavy, 2000)
	whole := step(tiered.ByActual, tiered.None)
	if !whole.Unchanged || !whole.Refolded {
		t.Error("after low usage the history did not go out whole")
	}
	if err := r.Overflowed(t.Context(), whole, 0, 0); err != nil {
		t.Fatal(err)
	}
	step(tiered.ByOverflow, tiered.Emergency)
	step(tiered.ByOverflow, tiered.Emergency)
}

func TestTieredTakesItsWindowFromTheUpstreamOrAnOverflow(t *testing.T) {
	r := newRig(t, dialect.Chat, 111_000, Config{Strategy: Tiered})
	r.request.Discovered = true
	v := r.view(r.user("Go."))
	if !v.Tiered.FailOpen {
		t.Errorf("an unknown model got %v", v.Tiered)
	}
	if err := r.Overflowed(t.Context(), v, 0, 200_000); err != nil {
		t.Fatal(err)
	}
	for window, want := range map[int]int{0: 125_000, 100_000: 25_000, 75_000: 0} {
		if r.request.Window = window; r.view(r.user("Again.")).Budget != want {
			t.Errorf("a window of %d does not give %d", window, want)
		}
	}
}

func TestTieredDoesNotTakeAnOldCallForTheLastBehindAHook(t *testing.T) {
	config := hooked(func(m []*message.Message) []*message.Message {
		if len(m) == 3 {
			return lastRounds(1)(m)
		}
		return nil
	})
	config.Strategy = Tiered
	r := newRig(t, dialect.Chat, 1000, config)
	history := r.user("Go.")
	for step, want := range []tiered.Basis{tiered.ByEstimate, tiered.ByEstimate, tiered.ByEstimate, tiered.ByActual} {
		v := r.view(history)
		if err := r.Report(t.Context(), v, Usage{Input: 100}); err != nil || v.Tiered.Basis != want {
			t.Errorf("step %d: %v, %v", step, v.Tiered, err)
		}
		history = append(history, r.toolRound("", "Done.")...)
	}
}
