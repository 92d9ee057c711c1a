package line

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
)

const (
	// maxPlaceholderBytes is the most that a client writes in place of what it has cleared.
	maxPlaceholderBytes = 256
	// A text is taken from another if half of this many samples of it are.
	samples, sampleBytes = 8, 32
	// maxVaryingBytes is how much of a note may differ when its request is sent again.
	maxVaryingBytes = 256
	// markLetters is how much of its start tells a client's note from other messages.
	markLetters = 12
)

// cutSigns are how clients show where they have trimmed a text.
var cutSigns = []string{"...", "…", "truncat", "omitted"}

var (
	// cutCount is a client's word on how much it has trimmed.
	cutCount = regexp.MustCompile(`[\s.…]*\[[^\[\]\n]*\d[^\[\]\n]*(omitted|truncated)[^\[\]\n]*\]`)
	// openingTag is the first line of a preview, which a client puts in place of a result that it has moved to a file.
	openingTag = regexp.MustCompile(`^<[\w-]+>\n`)
)

// A remainder is how much of a message is left in another, most first.
type remainder int

const (
	whole remainder = iota
	// part is the message less some of its start or its end.
	part
	// remnant is the message trimmed, or a placeholder for it.
	remnant
	other
)

// A slot is a place for text in a message: one call, one result, its thinking, or the rest.
type slot struct {
	callID   string
	thinking bool
}

func textsOf(pieces []message.Piece) map[slot]string {
	parts := map[slot][]string{}
	for _, p := range pieces {
		at := slot{p.CallID, p.Kind == message.ThinkingPiece}
		parts[at] = append(parts[at], p.Text)
	}
	texts := make(map[slot]string, len(parts))
	for at, list := range parts {
		texts[at] = strings.TrimSpace(strings.Join(list, "\n"))
	}
	return texts
}

// withoutClearedMedia leaves out the media that a client has cleared, and the placeholders for it.
func withoutClearedMedia(was, is []message.Piece) (before, after []message.Piece) {
	isMedia := func(p message.Piece) bool { return p.Kind == message.MediaPiece }
	if !slices.ContainsFunc(was, isMedia) || slices.ContainsFunc(is, isMedia) {
		return was, is
	}
	isNewPlaceholder := func(p message.Piece) bool {
		return p.Kind == message.TextPiece && len(p.Text) <= maxPlaceholderBytes && bracketed(p.Text) &&
			!slices.ContainsFunc(was, func(old message.Piece) bool { return old.Text == p.Text })
	}
	return slices.DeleteFunc(slices.Clone(was), isMedia), slices.DeleteFunc(slices.Clone(is), isNewPlaceholder)
}

func leftOf(was, is *message.Message) remainder {
	if was.ID == is.ID {
		return whole
	}
	if was.Role != is.Role || was.Has(message.Result) != is.Has(message.Result) {
		return other
	}
	wasPieces, isPieces := withoutClearedMedia(was.Pieces(), is.Pieces())
	before, after := textsOf(wasPieces), textsOf(isPieces)
	for at := range after {
		if _, ok := before[at]; !ok {
			return other
		}
	}
	left := whole
	for at, text := range before {
		left = max(left, leftOfText(text, after[at], at.callID != ""))
	}
	switch {
	case left != whole:
		return left
	case is.Weight < was.Weight:
		return part
	case message.IsReply(is) && !is.Has(message.Image) && len(is.Raw) < len(was.Raw):
		return part // it has lost a signature
	}
	return other // they differ in what has no text, such as an image
}

func leftOfText(was, is string, ofTool bool) remainder {
	switch {
	case was == is:
		return whole
	case strings.Contains(was, is):
		return part
	case isPlaceholder(was, is, ofTool), isTrimmed(was, is):
		return remnant
	case ofTool && (isPreview(was, is) || isTrimmedAgain(was, is)):
		return remnant
	}
	return other
}

func bracketed(text string) bool { return text != "" && strings.ContainsRune("[<(", rune(text[0])) }

// isPreview goes by a new tag alone, since the preview may be in another encoding than the result.
func isPreview(was, is string) bool {
	tag := openingTag.FindString(is)
	return tag != "" && !strings.HasPrefix(was, tag) && len(is) <= len(was)
}

// isTrimmedAgain reports whether a client has trimmed off its own word on an earlier cut, and written another.
func isTrimmedAgain(was, is string) bool {
	rest := cutCount.ReplaceAllString(is, "")
	return rest != is && rest == cutCount.ReplaceAllString(was, "")
}

func isPlaceholder(was, is string, ofTool bool) bool {
	if len(is) > maxPlaceholderBytes {
		return false
	}
	// Clients clear even results that are shorter than the placeholder.
	if ofTool && bracketed(is) && !bracketed(was) {
		return true
	}
	return len(was) > 2*len(is) && (ofTool || len(was) > maxPlaceholderBytes)
}

// isTrimmed reports whether a text is mostly taken from another, and has not merely had a word changed.
func isTrimmed(was, is string) bool {
	signed := slices.ContainsFunc(cutSigns, func(sign string) bool { return strings.Count(is, sign) > strings.Count(was, sign) })
	if len(is) < sampleBytes || !signed && len(is) > len(was)-maxPlaceholderBytes {
		return false
	}
	taken := 0
	for n := range samples {
		at := (len(is) - sampleBytes) * n / (samples - 1)
		if strings.Contains(was, is[at:at+sampleBytes]) {
			taken++
		}
	}
	return taken >= samples/2
}

func textOf(m *message.Message) string {
	var text strings.Builder
	for _, p := range m.Pieces() {
		text.WriteString(p.CallID)
		text.WriteString(p.Text)
		text.WriteByte('\n')
	}
	return text.String()
}

// difference returns what is left of two texts without their common start and end, and that start's length.
func difference(x, y string) (restX, restY string, start int) {
	for start < min(len(x), len(y)) && x[start] == y[start] {
		start++
	}
	x, y = x[start:], y[start:]
	for x != "" && y != "" && x[len(x)-1] == y[len(y)-1] {
		x, y = x[:len(x)-1], y[:len(y)-1]
	}
	return x, y, start
}

// alike reports whether two messages differ only in one short stretch, as in a time or a count.
func alike(a, b *message.Message) bool {
	textA, textB := textOf(a), textOf(b)
	x, y, _ := difference(textA, textB)
	return a.Role == b.Role && max(len(x), len(y)) <= min(maxVaryingBytes, max(len(textA), len(textB))/2)
}

// renoted reports whether a message of the user's differs only in a note behind its words, which some
// clients keep there through a whole turn. A note is told by its tag, or by varying only in figures.
func renoted(was, is *message.Message) bool {
	if was.Role != message.User || !CanBeNote(was) || !CanBeNote(is) || !alike(was, is) {
		return false
	}
	text := textOf(is)
	x, y, start := difference(textOf(was), text)
	words, note, _ := strings.Cut(text[:start], "\n")
	tagged := strings.Contains(note, "<") && strings.HasSuffix(strings.TrimSpace(text), ">")
	return len(words) < start && (tagged || !strings.ContainsFunc(x+y, unicode.IsLetter))
}

// Mark is the same for the notes of one client, which begin alike.
func Mark(note *message.Message) ident.ID {
	var letters []rune
	for _, r := range textOf(note) {
		if len(letters) == markLetters || unicode.IsDigit(r) {
			break
		}
		letters = append(letters, r)
	}
	return ident.Sum("note", []byte(note.Role.String()), []byte(string(letters)))
}
