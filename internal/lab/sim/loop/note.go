package loop

import (
	"fmt"
	"slices"

	"github.com/pleat/pleat/internal/lab/fake"
)

// A Note is how an agent ends each request with something that it does not keep.
type Note string

// The notes. The first three are messages, which an Alternating provider may refuse.
const (
	ChangingNote Note = "changing"
	ConstantNote Note = "constant"
	// SystemNote is not for Anthropic.
	SystemNote Note = "system"
	// AttachedNote is added to the text of the last result or message.
	AttachedNote Note = "attached"
)

// withNote returns the history as the next request has it.
func (w *world) withNote(history []fake.Message) []fake.Message {
	if w.Note == "" {
		return history
	}
	w.appended++
	text := fmt.Sprint("<environment>This is request ", w.run.Steps, ".</environment>")
	role := fake.User
	switch w.Note {
	case ChangingNote:
	case ConstantNote:
		text = "Remember to answer with a diff."
	case SystemNote:
		role = fake.System
	case AttachedNote:
		history = slices.Clone(history)
		last := &history[len(history)-1]
		last.Blocks = slices.Clone(last.Blocks)
		last.Blocks[len(last.Blocks)-1].Text += "\n\n" + text
		return history
	}
	return append(slices.Clip(history), fake.Say(role, text))
}
