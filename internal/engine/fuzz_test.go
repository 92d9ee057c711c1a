package engine

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
)

// FuzzFold edits a generated conversation at random, and holds each view of
// whatever can still be read to the budget and to its history's faults.
func FuzzFold(f *testing.F) {
	grafters := map[message.Format]*messagetest.Grafter{}
	for i, format := range formats {
		grafters[format] = messagetest.MessageGrafter(format)
		f.Add(uint8(i), uint8(i), messagetest.Script(rand.New(rand.NewPCG(uint64(i), 0)), 4))
	}
	f.Fuzz(func(t *testing.T, seed, room uint8, script []byte) {
		format := formats[int(seed)%len(formats)]
		stock := messagetest.Conversation(rand.New(rand.NewPCG(uint64(seed), 0)), format, messagetest.Options{Messages: 16, Tokens: 40, NoImages: true})
		d, err := dialect.ReadDocument([]byte(grafters[format].Edit(string(message.AppendArray(nil, stock)), script)))
		if err != nil || d.Format != format {
			return
		}
		c := newChecker(newRig(t, format, 500+4*int(room), Config{}))
		for at := 1; at <= len(d.Messages); at++ {
			history := d.Messages[:at]
			if at < len(d.Messages) && (d.Messages[at].Role != message.Assistant || history[at-1].Role == message.Assistant) {
				continue
			}
			v, err := c.try(history)
			if refusal, ok := errors.AsType[*fold.TooLargeError](err); ok && refusal.Needed > refusal.Budget {
				continue
			} else if err != nil {
				t.Fatalf("%v\n%s", err, messagetest.Lines(history))
			}
			view := must(dialect.ReadDocument(message.AppendArray(nil, v.Messages))).Messages
			broken, inherited := c.fits(view), message.Faults(history)
			if !slices.ContainsFunc(history, hasStrayField) {
				broken += c.lossless(history, view)
			}
			for _, fault := range message.Faults(view) {
				if !slices.Contains(inherited, fault) {
					broken += fault.String()
				}
			}
			if broken != "" {
				t.Fatalf("%s\nhistory:\n%s\nview:\n%s", broken, messagetest.Lines(history), messagetest.Lines(view))
			}
		}
	})
}

// hasStrayField reports whether m has text in a field that its role does not
// have. The checker sees no handle there, and a join leaves it to the cut's.
func hasStrayField(m *message.Message) bool {
	return slices.ContainsFunc(m.Pieces(), func(p message.Piece) bool {
		return p.Kind == message.OtherPiece && p.Name == "" || m.Role != message.Assistant && (p.Kind == message.ThinkingPiece || p.Kind == message.CallPiece)
	})
}
