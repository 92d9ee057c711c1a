package recall

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/pleat/pleat/internal/wire"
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
	pieces []wire.Piece
}

// read takes a message that does not parse as plain text, so that one bad
// import cannot stop the index for good.
func read(raw []byte) reading {
	m, err := wire.Parse(raw)
	if err != nil {
		return reading{role: "unknown", pieces: []wire.Piece{{Text: string(raw)}}}
	}
	r := reading{role: m.Role.String(), pieces: m.Pieces()}
	if m.Role == wire.User && m.Has(wire.Result) && !m.Has(wire.Text) {
		r.role = wire.Tool.String()
	}
	r.typed = wire.Typed(nil, m) && !m.Has(wire.Result)
	return r
}

// searchable returns the text that a search looks at.
func (r reading) searchable() string {
	var lines []string
	for _, p := range r.pieces {
		switch {
		case p.Kind == wire.MediaPiece, p.Text == "" && p.Name == "", isEcho(p):
		case p.Kind == wire.CallPiece:
			lines = appendArguments(append(lines, p.Name), p)
		default:
			lines = append(lines, p.Text)
		}
	}
	return strings.Join(lines, "\n")
}

// isEcho reports whether p is an earlier search or its answer, which would
// match the same words better than the message that it found.
func isEcho(p wire.Piece) bool {
	return p.Kind == wire.CallPiece && strings.HasSuffix(p.Name, SearchTool) ||
		p.Kind == wire.ResultPiece && strings.HasPrefix(p.Text, HitsHeading)
}

// readable returns all that the model could read in the message, labelled.
func (r reading) readable() string {
	var lines []string
	for _, p := range r.pieces {
		switch p.Kind {
		case wire.TextPiece:
		case wire.CallPiece:
			lines = appendArguments(append(lines, "(call "+p.Name+")"), p)
			continue
		case wire.ResultPiece:
			if p.Failed {
				lines = append(lines, "(failed result)")
			} else {
				lines = append(lines, "(result)")
			}
		case wire.ThinkingPiece:
			lines = append(lines, "(thinking)")
		case wire.MediaPiece:
			p.Text = "(" + p.Text + ")"
		case wire.OtherPiece:
			lines = append(lines, "("+cmp.Or(p.Name, "other")+")")
		}
		if p.Text != "" {
			lines = append(lines, p.Text)
		}
	}
	return printable(strings.Join(lines, "\n"))
}

func appendArguments(lines []string, call wire.Piece) []string {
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
