package record

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/pleat/pleat/internal/message"
)

// SnippetBytes is some two sentences, which is often the answer itself.
const SnippetBytes = 300

// unframedHits opens the answers to searches in conversations that an earlier release stored.
const unframedHits = "Found in the record of this conversation, best first:"

// Searchable returns the text of a message that a search looks at.
func Searchable(pieces []message.Piece) string {
	var lines []string
	for _, p := range pieces {
		switch {
		case p.Kind == message.MediaPiece, p.Text == "" && p.Name == "", isEcho(p):
		case p.Kind == message.CallPiece:
			lines = appendArguments(append(lines, p.Name), p)
		default:
			lines = append(lines, p.Text)
		}
	}
	return strings.Join(lines, "\n")
}

// isEcho reports whether p is an earlier search or its answer, which would
// match the same words better than the message that it found.
func isEcho(p message.Piece) bool {
	const wrappingBytes = 128 // that an MCP client may put before an answer
	return p.Kind == message.CallPiece && strings.HasSuffix(p.Name, SearchTool) ||
		p.Kind == message.ResultPiece && (strings.HasPrefix(p.Text, unframedHits) || strings.Contains(prefix(p.Text, wrappingBytes), recalledTag))
}

// Readable returns all that the model could read in a message, labelled.
func Readable(pieces []message.Piece) string {
	var lines []string
	for _, p := range pieces {
		switch p.Kind {
		case message.TextPiece:
		case message.CallPiece:
			lines = appendArguments(append(lines, "(call "+p.Name+")"), p)
			continue
		case message.ResultPiece:
			if p.Failed {
				lines = append(lines, "(failed result)")
			} else {
				lines = append(lines, "(result)")
			}
		case message.ThinkingPiece:
			lines = append(lines, "(thinking)")
		case message.MediaPiece:
			p.Text = "(" + p.Text + ")"
		case message.OtherPiece:
			lines = append(lines, "("+cmp.Or(p.Name, "other")+")")
		}
		if p.Text != "" {
			lines = append(lines, p.Text)
		}
	}
	return Printable(strings.Join(lines, "\n"))
}

func appendArguments(lines []string, call message.Piece) []string {
	for _, a := range call.Arguments() {
		if a.Key != "" {
			a.Value = a.Key + ": " + a.Value
		}
		lines = append(lines, a.Value)
	}
	return lines
}

// Printable shows control characters as symbols, so that text cannot drive a terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t' || !unicode.IsControl(r):
			return r
		case r < ' ':
			return '␀' + r
		}
		return unicode.ReplacementChar
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// Snippet returns the passage text[from:to] with what surrounds it, on one line.
func Snippet(text string, from, to int) string {
	margin := max(0, SnippetBytes-(to-from)) / 2
	start := RuneStart(text, max(0, min(from-margin, len(text)-SnippetBytes)))
	end := RuneStart(text, start+SnippetBytes)
	var before, after string
	if start > 0 {
		before = ellipsis
		start += 1 + strings.IndexAny(text[start:min(from, start+wordReachBytes)], " \n")
	}
	if end < len(text) {
		after = ellipsis
		tail := min(end, max(to, end-wordReachBytes))
		if space := strings.LastIndexAny(text[tail:end], " \n"); space >= 0 {
			end = tail + space
		}
	}
	return before + Printable(strings.Join(strings.Fields(text[start:end]), " ")) + after
}

// RuneStart moves an offset into text back to the start of its character.
func RuneStart(text string, offset int) int { return len(prefix(text, offset)) }
