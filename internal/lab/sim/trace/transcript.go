package trace

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/lab/fake"
)

// maxShapeParts is how much of a transcript's end a trace spells out.
const maxShapeParts = 24

// A Part is one block of a conversation, as the fake provider read it.
type Part struct {
	*fake.Block
	Role fake.Role
}

// Same reports whether two parts have the same content, cache marks aside.
func (p Part) Same(q Part) bool { return p.Sum() == q.Sum() }

// ShortenedMark is in each result that the agent has cleared or trimmed.
const ShortenedMark = "[cleared]"

// Was reports whether p is q, or what the agent has left of that result.
func (p Part) Was(q Part) bool {
	return p.Same(q) || p.Kind == fake.ToolResult && q.Kind == fake.ToolResult && p.ID == q.ID && strings.Contains(p.Text, ShortenedMark)
}

func (p Part) String() string {
	return fmt.Sprintf("%s %s %.60q", p.Role, strings.TrimSpace(p.letter()+" "+p.ID), p.Text)
}

func (p Part) letter() string {
	switch p.Kind {
	case fake.Thinking:
		return "think"
	case fake.ToolCall:
		return "call"
	case fake.ToolResult:
		return "result"
	case fake.Image:
		return "image"
	}
	return "text"
}

// A Transcript is a conversation without its leading system messages, in a form
// that is the same for every API. A trace holds its size, hash and shape.
type Transcript []Part

// Flatten returns the transcript of messages that the fake provider has read.
func Flatten(messages []fake.Message) Transcript { return Parts(messages).WithoutLead() }

// WithoutLead drops the system messages at the start.
func (t Transcript) WithoutLead() Transcript {
	for len(t) > 0 && t[0].Role == fake.System {
		t = t[1:]
	}
	return t
}

// Parts is Flatten for the middle of a conversation, where a system message may come first.
func Parts(messages []fake.Message) Transcript {
	parts := 0
	for i := range messages {
		parts += len(messages[i].Blocks)
	}
	t := make(Transcript, 0, parts)
	for _, m := range messages {
		for i := range m.Blocks {
			t = append(t, Part{&m.Blocks[i], m.Role})
		}
	}
	return t
}

// Tokens is the size by the fake provider's tokenizer, before any scale.
func (t Transcript) Tokens() (tokens int) {
	for _, p := range t {
		tokens += p.Tokens
	}
	return tokens
}

// Equal reports whether both have the same content.
func (t Transcript) Equal(u Transcript) bool { return slices.EqualFunc(t, u, Part.Same) }

// Extends reports whether t is u with something, or nothing, added at its end.
func (t Transcript) Extends(u Transcript) bool { return len(t) >= len(u) && t[:len(u)].Equal(u) }

// Contains reports whether any part holds text.
func (t Transcript) Contains(text string) bool {
	return slices.ContainsFunc(t, func(p Part) bool { return p.Kind != fake.Image && strings.Contains(p.Text, text) })
}

// Chain extends the hash of a transcript by one part.
func Chain(sum uint64, p Part) uint64 { return (sum^sum>>29)*0x9e3779b97f4a7c15 + p.Sum() }

// MarshalJSON implements json.Marshaler.
func (t Transcript) MarshalJSON() ([]byte, error) {
	var sum uint64
	var shape []string
	for i, p := range t {
		if sum = Chain(sum, p); i >= len(t)-maxShapeParts {
			shape = append(shape, string(p.Role[0])+":"+p.letter())
		}
	}
	return fmt.Appendf(nil, `{"parts":%d,"tokens":%d,"hash":"%016x","ends":%q}`, len(t), t.Tokens(), sum, strings.Join(shape, " ")), nil
}

// A Text is one of which a trace holds only the length and a hash.
type Text string

// MarshalJSON implements json.Marshaler.
func (t Text) MarshalJSON() ([]byte, error) {
	sum := fnv.New64a()
	_, _ = sum.Write([]byte(t)) // a hash does not fail
	return fmt.Appendf(nil, `{"bytes":%d,"hash":"%016x"}`, len(t), sum.Sum64()), nil
}

// The marks by which a model would find its way in a view.
const (
	RecordOpen  = "<pleat-record>"
	RecordClose = "</pleat-record>"
	SummaryOpen = "<pleat-summary"
	DigestOpen  = "<pleat-digest"

	handlePrefix    = "pleat:"
	minHandleLength = 16
	nodeHandle      = `handle="`
	// wholeHistory comes before the handle of a cut, beside those of its nodes.
	wholeHistory        = "pleat_search with the handle "
	wholeHistoryUnasked = "themselves are kept as "
)

// A Handle stands for a node, or else for a clipped message or all that is folded.
type Handle struct {
	Text string
	Node bool
	// Part is the index of the part that holds it.
	Part int
}

// Handles lists those that stand for something left out. The handle for
// searching is not among them, nor any that recall has shown, since they would make a loss look covered.
func (t Transcript) Handles() (handles []Handle) {
	var recall recallFinder
	for i, p := range t {
		if recall.finds(p) {
			continue
		}
		_, text := p.Passages()
		for before, rest, found := strings.Cut(text, handlePrefix); found; before, rest, found = strings.Cut(rest, handlePrefix) {
			length := len(rest) - len(strings.TrimLeftFunc(rest, inHandle))
			if length >= minHandleLength && !strings.HasSuffix(before, wholeHistory) && !strings.HasSuffix(before, wholeHistoryUnasked) {
				handles = append(handles, Handle{handlePrefix + rest[:length], strings.HasSuffix(before, nodeHandle), i})
			}
		}
	}
	return handles
}

func inHandle(r rune) bool { return 'a' <= r && r <= 'z' || '0' <= r && r <= '9' }
