package messagetest

import (
	"fmt"
	"slices"

	"github.com/pleat/pleat/internal/message"
)

// A Client makes the request of a step, counted from 0, out of a history that it leaves as it is.
type Client func(f message.Format, history []*message.Message, step int) []*message.Message

// NoteTag is in every note of the Clients.
const NoteTag = "<environment>"

func timeNote(step int) string { return fmt.Sprint(NoteTag, "It is now 10:", step, ".</environment>") }

// Noting holds the clients that end each request with a note that they do not keep.
var Noting = map[string]Client{
	"changing note": func(f message.Format, h []*message.Message, step int) []*message.Message {
		return append(slices.Clip(h), User(f, timeNote(step)))
	},
	"constant note": func(f message.Format, h []*message.Message, _ int) []*message.Message {
		return append(slices.Clip(h), User(f, timeNote(0)))
	},
	"system note": func(f message.Format, h []*message.Message, step int) []*message.Message {
		return append(slices.Clip(h), System(f, timeNote(step)))
	},
	"notes now and then": func(f message.Format, h []*message.Message, step int) []*message.Message {
		return append(slices.Clip(h), slices.Repeat([]*message.Message{User(f, timeNote(step))}, step%4)...)
	},
	"note in the last message": func(_ message.Format, h []*message.Message, step int) []*message.Message {
		last := h[len(h)-1]
		pieces := last.Pieces()
		noted := last.Replace(map[int]string{len(pieces) - 1: pieces[len(pieces)-1].Text + "\n\n" + timeNote(step)})
		return append(slices.Clone(h[:len(h)-1]), noted)
	},
}

// NoteOnTheRequest is a Client that keeps a changing note on the user's latest message, wherever that is.
func NoteOnTheRequest(_ message.Format, h []*message.Message, step int) []*message.Message {
	request := slices.Clone(h)
	for i, m := range slices.Backward(h) {
		if m.Role == message.User && !m.Has(message.Result) {
			request[i] = m.Replace(map[int]string{0: m.Pieces()[0].Text + "\n" + timeNote(step)})
			break
		}
	}
	return request
}

// Prefill is a Client that writes the start of each reply for the model.
func Prefill(f message.Format, h []*message.Message, _ int) []*message.Message {
	return append(slices.Clip(h), Assistant(f, NoteTag))
}

// Clearing holds the clients that clear or trim old results.
var Clearing = map[string]Client{
	"clears all but three": func(_ message.Format, h []*message.Message, _ int) []*message.Message {
		return shortenResults(h, len(h)-6, cleared)
	},
	"clears from the start": func(_ message.Format, h []*message.Message, _ int) []*message.Message {
		return shortenResults(h, len(h)/4, cleared)
	},
	"trims many at once": func(_ message.Format, h []*message.Message, _ int) []*message.Message {
		const every = 40
		return shortenResults(h, (len(h)-1)/every*every, trimmed)
	},
	"trims all but the last": func(_ message.Format, h []*message.Message, _ int) []*message.Message {
		return shortenResults(h, len(h)-1, trimmed)
	},
}

func cleared(string) string { return "[Old tool result content cleared]" }

func trimmed(text string) string {
	const end = 150
	if len(text) < 2*end {
		return text
	}
	return "Output too large.\n" + text[:end] + "\n... [truncated] ...\n" + text[len(text)-end:]
}

func shortenResults(history []*message.Message, before int, shorten func(string) string) []*message.Message {
	request := slices.Clone(history)
	for i, m := range history[:max(before, 0)] {
		if m.Has(message.Result) {
			request[i] = m.Replace(map[int]string{0: shorten(m.Pieces()[0].Text)})
		}
	}
	return request
}
