package record

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/message"
)

// A SpeechKind says what a message does to the user's request.
type SpeechKind uint8

// The kinds of speech. Those between Silence and NewRequest add to the request, and do not replace it.
const (
	Silence      SpeechKind = iota // nothing in it is the user's
	Prompting                      // "yes", "go on"
	Choice                         // "B", "the second one"
	Attachment                     // an image or a file, with no words
	Interjection                   // words beside a result, or perhaps not the user's
	NewRequest
)

// Speech is the user's part of a message.
type Speech struct {
	Kind SpeechKind
	// Typed is the text that is sure to be the user's.
	Typed string
}

// SpeechIn finds the user's part of a message. previous may be nil.
func SpeechIn(previous, m *message.Message) Speech {
	if m.Role != message.User || !m.Has(message.Text|message.Image) {
		return Speech{}
	}
	speech, _ := listen(previous, m, m.Pieces())
	return speech
}

// listen also returns the message's segments.
func listen(previous, m *message.Message, pieces []message.Piece) (speech Speech, segments []segment) {
	splitter := newSplitter(previous, m)
	for _, p := range pieces {
		segments = append(segments, splitter.split(p)...)
	}
	speech.Typed = textOf(segments, typed)
	hasMedia := m.Has(message.OwnMedia)
	besideResult := m.Has(message.Result) || splitter.toolImage
	switch {
	case speech.Typed != "" && besideResult:
		speech.Kind = Interjection
	case speech.Typed != "" && hasMedia:
		speech.Kind = NewRequest
	case speech.Typed != "":
		speech.Kind = kindOfWords(speech.Typed)
	case textOf(segments, unsure) != "":
		speech.Kind = Interjection
	case hasMedia && !splitter.toolImage && splitter.rest != toolOutput:
		speech.Kind = Attachment
	}
	return speech, segments
}

// choice matches a reply that only picks from a list, and captures the pick's label.
var choice = regexp.MustCompile(`(?i)^(?:(?:ok|okay|yes|let'?s|please|do|go|with|take|use|try|the|option|number|plan)[\s,]+|选|方案)*` +
	`[#(]?([a-h]|\d\d?|first|second|third|last|former|latter|both|neither|no|nope|[yn])(?:(?:,| and| &|\+) ?\w)*\)?(?:[\s,]+(?:one|option|please))*[.!。]?$`)

func kindOfWords(text string) SpeechKind {
	const bareBytes = 48
	if len(text) > bareBytes {
		return NewRequest
	}
	if choice.MatchString(text) {
		return Choice
	}
	var words [bareBytes]hash
	if r, _ := read(text, words[:0]); r.isChatter() && r.words-r.passing <= 1 {
		return Prompting
	}
	return NewRequest
}

// PinMark is the line with which a user pins a message.
const PinMark = "#pin"

// Marked reports whether the user typed PinMark on a line of its own, outside any block of code.
func (s Speech) Marked() bool {
	if !strings.Contains(s.Typed, PinMark) {
		return false
	}
	fenced := false
	for line := range strings.Lines(s.Typed) {
		line = strings.TrimSpace(line)
		fenced = fenced != strings.HasPrefix(line, "```")
		if line == PinMark && !fenced {
			return true
		}
	}
	return false
}

// Fleeting reports whether a system message is a harness's remark on the result
// before it, or a nudge. Carried past that result, it would seem to be about another.
// previous is nil if it is not at hand.
func Fleeting(previous, m *message.Message) bool {
	if previous != nil && previous.Role != message.System && !previous.Has(message.Result) || m.Has(message.Lasting) {
		return false
	}
	return !slices.ContainsFunc(m.Pieces(), func(p message.Piece) bool {
		return noticePhrase.of(p.Text) != fleeting || len(p.Text) > 4*phraseBytes
	})
}
