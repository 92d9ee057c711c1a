package loop

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/trace"
)

// A Habit is what an agent does to a reply as it keeps it.
type Habit string

// The habits.
const (
	Reserializes Habit = "reserializes"
	InventsIDs   Habit = "invents_ids"
	// DropsItemIDs shows on Responses only.
	DropsItemIDs Habit = "drops_item_ids"
	// DropsThinking is not for a provider that wants it back.
	DropsThinking Habit = "drops_thinking"
)

// Habits lists them all.
var Habits = []Habit{Reserializes, InventsIDs, DropsItemIDs, DropsThinking}

// kept returns a reply as the agent holds it.
func (w *world) kept(reply fake.Message) fake.Message {
	blocks := slices.Clone(reply.Blocks)
	if w.Habit == DropsThinking {
		blocks = slices.DeleteFunc(blocks, func(b fake.Block) bool { return b.Kind == fake.Thinking })
	}
	for i := range blocks {
		switch b := &blocks[i]; {
		case w.Habit == DropsItemIDs, w.Habit == DropsThinking:
			b.ItemID = ""
		case b.Kind != fake.ToolCall:
		case w.Habit == Reserializes:
			b.Text = strings.Replace(b.Text, `":`, `" : `, 1)
		case w.Habit == InventsIDs:
			b.ID = fmt.Sprint("own_", w.rand.Uint64())
		}
	}
	return fake.Message{Role: reply.Role, Blocks: blocks}
}

// held returns a reply that the agent keeps as the provider will read it.
func (w *world) held(reply fake.Message) (trace.Transcript, error) {
	if w.Habit == "" {
		return trace.Parts([]fake.Message{reply}), nil
	}
	var values [][]byte
	for _, value := range w.API.Encode(reply) {
		values = append(values, value)
	}
	return w.parts(values)
}
