package recall

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/message"
)

// The names under which a model is offered recall.
const (
	SearchTool = "pleat_search"
	ExpandTool = "pleat_expand"
)

// HitsHeading opens the search tool's answer.
const HitsHeading = "Found in the record of this conversation, best first:"

// A reading is a message as text.
type reading struct {
	role   string
	typed  bool
	pieces []message.Piece
}

// read takes a message that does not parse as plain text, so that one bad
// import cannot stop the index for good.
func read(raw []byte) reading {
	m, err := dialect.Parse(raw)
	if err != nil {
		return reading{role: "unknown", pieces: []message.Piece{{Text: string(raw)}}}
	}
	r := reading{role: m.Role.String(), pieces: m.Pieces()}
	if m.Role == message.User && m.Has(message.Result) && !m.Has(message.Text) {
		r.role = message.Tool.String()
	}
	r.typed = message.Typed(nil, m) && !m.Has(message.Result)
	return r
}

// searchable returns the text that a search looks at.
func (r reading) searchable() string {
	var lines []string
	for _, p := range r.pieces {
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
	return p.Kind == message.CallPiece && strings.HasSuffix(p.Name, SearchTool) ||
		p.Kind == message.ResultPiece && strings.HasPrefix(p.Text, HitsHeading)
}

// readable returns all that the model could read in the message, labelled.
func (r reading) readable() string {
	var lines []string
	for _, p := range r.pieces {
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
	return printable(strings.Join(lines, "\n"))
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

// printable shows control characters as symbols, so that text cannot drive a terminal.
func printable(text string) string {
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
