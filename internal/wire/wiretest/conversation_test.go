package wiretest

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/pleat/pleat/internal/token"
	"github.com/pleat/pleat/internal/wire"
)

func TestConversationsAreValidVariedAndRepeatable(t *testing.T) {
	const common = wire.Text | wire.Call | wire.Result | wire.Image
	const all = common | wire.Thinking | wire.Lasting | wire.Compaction
	for f, want := range map[wire.Format]wire.Trait{wire.Unknown: wire.Text, wire.Chat: common, wire.Responses: all, wire.Anthropic: all} {
		var seen wire.Trait
		for seed := range uint64(30) {
			o := Options{Tokens: 10, Compactions: true, Aborts: seed%2 == 0}
			messages := Conversation(rand.New(rand.NewPCG(seed, 0)), f, o)
			if !bytes.Equal(Lines(messages), Lines(Conversation(rand.New(rand.NewPCG(seed, 0)), f, o))) {
				t.Fatalf("%s, seed %d: two runs differ", f, seed)
			}
			for _, fault := range wire.Faults(messages) {
				if !o.Aborts || fault.Kind != wire.UnansweredCall {
					t.Errorf("%s, seed %d: %v", f, seed, fault)
				}
			}
			for _, m := range messages {
				if m.Format != f && m.Format != wire.Unknown {
					t.Fatalf("%s, seed %d: %s is %s", f, seed, m.Raw, m.Format)
				}
				for trait := wire.Text; trait <= wire.Opaque; trait <<= 1 {
					if m.Has(trait) {
						seen |= trait
					}
				}
			}
		}
		if seen != want {
			t.Errorf("%s: saw traits %b, want %b", f, seen, want)
		}
	}
}

func TestTextsAreAboutTheSizeAsked(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for _, text := range []string{Prose(r, 2000), CJK(r, 2000)} {
		if n := token.Count(text); n < 1600 || n > 2400 {
			t.Errorf("%.30q has %d tokens, want about 2000", text, n)
		}
	}
}
