package fold

import (
	"bytes"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/record"
)

// maxRequestMessages bounds a request that was sent as several messages.
const maxRequestMessages = 4

// heard is what the planner needs of the user's part of a message.
type heard struct {
	kind record.SpeechKind
	// pinned is by the settings, and marked by the user's own line.
	pinned, marked bool
}

// hear reads a message once.
func (in *Input) hear(i int) heard {
	pair := [2]*message.Message{1: in.History.At(i)}
	if pair[1].Role != message.User {
		return heard{}
	}
	if i > 0 {
		pair[0] = in.History.At(i - 1)
	}
	h, ok := in.heard[pair]
	if !ok {
		speech := record.SpeechIn(pair[0], pair[1])
		h = heard{kind: speech.Kind, marked: speech.Marked()}
		h.pinned = slices.ContainsFunc(in.Settings.Pins, func(pin string) bool { return strings.Contains(speech.Typed, pin) })
		if in.heard == nil {
			in.heard = map[[2]*message.Message]heard{}
		}
		in.heard[pair] = h
	}
	return h
}

// speaks reports whether any of a message is the user's, and asks whether that is a new request.
func (in *Input) speaks(i int) bool { return in.hear(i).kind != record.Silence }
func (in *Input) asks(i int) bool   { return in.hear(i).kind == record.NewRequest }

// pinned looks only at what the user typed, so that tool output cannot pin itself.
func (in *Input) pinned(i int) bool {
	if len(in.Settings.Pins) == 0 && !bytes.Contains(in.History.At(i).Raw, []byte(record.PinMark)) {
		return false
	}
	return in.hear(i).pinned || in.hear(i).marked
}

// supersede returns what is left of a request once the user has spoken in
// message i. What only adds to a request replaces the last addition of its kind.
func (in *Input) supersede(requests []int, i int) []int {
	if !in.asks(i) {
		asked := in.withoutAdditions(requests)
		additions := slices.DeleteFunc(slices.Clone(requests[len(asked):]), func(earlier int) bool {
			return in.hear(earlier).kind == in.hear(i).kind || !in.speaks(earlier)
		})
		return slices.Concat(asked, additions)
	}
	start := len(requests)
	for next := i; start > 0 && requests[start-1] == next-1 && !in.History.At(next-1).Has(message.Result); next-- {
		start--
	}
	return requests[max(start, len(requests)-maxRequestMessages+1):]
}

// withoutAdditions returns a request up to its last message that asks.
func (in *Input) withoutAdditions(requests []int) []int {
	n := len(requests)
	for n > 0 && !in.asks(requests[n-1]) {
		n--
	}
	return requests[:n]
}
