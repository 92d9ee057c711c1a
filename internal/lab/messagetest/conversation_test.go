package messagetest

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/token"
)

func TestConversationsAreValidVariedAndRepeatable(t *testing.T) {
	const common = message.Text | message.Call | message.Result | message.Image
	const all = common | message.Thinking | message.Lasting | message.Compaction
	for f, want := range map[message.Format]message.Trait{message.Unknown: message.Text, dialect.Chat: common, dialect.Responses: all, dialect.Anthropic: all, dialect.Gemini: common} {
		var seen message.Trait
		for seed := range uint64(30) {
			o := Options{Tokens: 10, Compactions: true, Aborts: seed%2 == 0}
			messages := Conversation(rand.New(rand.NewPCG(seed, 0)), f, o)
			if !bytes.Equal(Lines(messages), Lines(Conversation(rand.New(rand.NewPCG(seed, 0)), f, o))) {
				t.Fatalf("%s, seed %d: two runs differ", f, seed)
			}
			for _, fault := range message.Faults(messages) {
				if !o.Aborts || fault.Kind != message.UnansweredCall {
					t.Errorf("%s, seed %d: %v", f, seed, fault)
				}
			}
			for _, m := range messages {
				if m.Format != f && m.Format != message.Unknown {
					t.Fatalf("%s, seed %d: %s is %s", f, seed, m.Raw, m.Format)
				}
				for trait := message.Text; trait <= message.Opaque; trait <<= 1 {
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
