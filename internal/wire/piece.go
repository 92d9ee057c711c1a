package wire

import (
	"strconv"
	"strings"

	"github.com/pleat/pleat/internal/token"
)

// What a provider's framing adds, in tokens.
const (
	messageTokens = 3
	pieceTokens   = 2 // a call, a result or an unknown block
	valueTokens   = 2 // the punctuation around an argument
)

// A Kind says what a piece is.
type Kind uint8

// The kinds of piece.
const (
	TextPiece     Kind = iota
	CallPiece          // Text is the arguments
	ResultPiece        // one for each text of a result, or an empty one if it has none
	ThinkingPiece      // Text is the part of it that is visible
	MediaPiece         // Text describes it briefly
	OtherPiece         // a server's tool or something unknown; Text is what is readable in it
)

// A Piece is one thing in a message that the model reads.
type Piece struct {
	Kind Kind
	Text string
	// CallID pairs a call with its results, and with the media among them.
	CallID string
	// Name is a call's tool, or the name or type of an OtherPiece.
	Name string
	// Failed marks a result that is flagged as an error.
	Failed bool
	// Fixed marks a piece that Replace cannot change.
	Fixed bool

	unseen int  // tokens that Text does not show
	parsed bool // the arguments came as JSON, so the model never sees their escapes
}

// Pieces decodes the message.
func (m *Message) Pieces() []Piece {
	s := m.shape()
	defer s.release()
	pieces := make([]Piece, len(s.parts))
	for i := range s.parts {
		pieces[i] = s.parts[i].decode()
	}
	return pieces
}

// Tokens returns what the message costs in o200k tokens. It is counted once.
func (m *Message) Tokens() int {
	if known := m.tokens.Load(); known != 0 {
		return int(known)
	}
	s := m.shape()
	defer s.release()
	tokens := messageTokens + s.minor
	for i := range s.parts {
		tokens += s.parts[i].decode().Tokens()
	}
	m.tokens.Store(int64(tokens))
	return tokens
}

func (p *part) decode() Piece {
	piece := Piece{Kind: p.kind, CallID: p.callID.str(), Name: p.name.str(), Failed: p.failed, Fixed: p.fixed, unseen: p.unseen}
	switch {
	case p.kind == MediaPiece:
		piece.Text = p.label
	case p.body.kind() == '"':
		piece.Text = p.body.str()
	case p.kind == CallPiece, p.kind == ResultPiece, p.form == inObject, p.form == inDefinitions:
		piece.Text, piece.parsed = p.body.compact(), true
	default:
		piece.Text = p.body.readable(p.kind != ThinkingPiece)
	}
	return piece
}

// Tokens returns the piece's share of its message's count.
func (p Piece) Tokens() int {
	switch p.Kind {
	case TextPiece:
		return token.Count(p.Text)
	case ThinkingPiece:
		return max(token.Count(p.Text), p.unseen)
	case MediaPiece:
		return p.unseen
	case CallPiece:
		return pieceTokens + token.Count(p.Name) + p.argumentTokens()
	}
	return pieceTokens + token.Count(p.Text) + p.unseen
}

// argumentTokens prices arguments as the dearer of the two ways in which a model
// may be shown them: as they were written, or value by value.
func (p Piece) argumentTokens() int {
	t, err := scan([]byte(p.Text))
	if err != nil {
		return valueTokens + token.Count(p.Text)
	}
	defer t.release()
	tokens := valueTokens
	for i := range t.root {
		n := &t.root[i]
		tokens += valueTokens + token.Count(string(n.name))
		if first := n.raw[0]; first == '-' || '0' <= first && first <= '9' {
			tokens += len(n.text) // a template may reformat a number, or spell it out by digits
		} else {
			tokens += token.Count(string(n.text))
		}
	}
	if p.parsed {
		return tokens
	}
	return max(tokens, token.Count(p.Text))
}

// weight estimates the message's tokens. Chunk boundaries depend on it, and it
// must not depend on anything that the ID ignores.
func (s *shape) weight() int {
	weight := messageTokens + s.minor
	for i := range s.parts {
		p := &s.parts[i]
		switch p.kind {
		case TextPiece:
			weight += weighStrings(p.body)
		case ThinkingPiece:
			weight += max(weighVisible(p.body), p.unseen)
		case MediaPiece:
			weight += p.unseen
		case CallPiece:
			weight += pieceTokens + 2*valueTokens + weighStrings(p.name) + weighStrings(p.body)
		case ResultPiece:
			weight += pieceTokens + weighStrings(p.body)
		case OtherPiece:
			weight += pieceTokens + weighVisible(p.body) + p.unseen
		}
	}
	return weight
}

// weighStrings estimates all the text in v, with the names of its members.
func weighStrings(v value) (weight int) {
	for i := range v {
		if weight += token.EstimateBytes(v[i].text); i > 0 {
			weight += 1 + token.EstimateBytes(v[i].name)
		}
	}
	return weight
}

// weighVisible estimates what is readable in v.
func weighVisible(v value) (weight int) {
	v.visible(func(leaf value) { weight += 1 + token.EstimateBytes(leaf[0].name) + token.EstimateBytes(leaf[0].text) })
	return weight
}

// walk visits v and what it holds, depth first, except under values that visit declines.
func (v value) walk(visit func(value) bool) {
	for i := 0; i < len(v); {
		inner := v[i : i+int(v[i].size)]
		if !inner[0].mark && visit(inner) {
			i++
		} else {
			i += len(inner)
		}
	}
}

// visible visits the strings, numbers and booleans in v that a person could read.
func (v value) visible(visit func(leaf value)) {
	v.walk(func(inner value) bool {
		name := inner[0].name
		if inner.isEncodedMedia() || string(name) == "internal_chat_message_metadata_passthrough" {
			return false
		}
		if len(inner) == 1 && !inner.empty() && !isBookkeeping(name) && !inner.isSealed() {
			visit(inner)
		}
		return true
	})
}

// readable returns what is visible in v, a line for each value. With labels,
// values that are not plain text are named; without, they are left out.
func (v value) readable(labels bool) string {
	var b strings.Builder
	v.visible(func(leaf value) {
		var label string
		switch name := string(leaf[0].name); name {
		case "", "text", "thinking", "summary", "content", "data":
		default:
			if !labels {
				return
			}
			label = name + ": "
		}
		if b.Len() > 0 {
			b.WriteByte('\n')
		}
		b.WriteString(label)
		b.Write(leaf[0].text)
	})
	return b.String()
}

// An Argument is one value passed to a tool.
type Argument struct {
	// Key is the path to the value, such as "edits[0].old".
	Key   string
	Value string
}

// maxKeyBytes keeps the keys of deeply nested arguments from outgrowing them.
const maxKeyBytes = 200

// Arguments returns a call's arguments, flattened in order and unescaped. Where
// they are not a JSON object, there is one, without a key.
func (p Piece) Arguments() []Argument {
	if p.Text == "" {
		return nil
	}
	t, err := scan([]byte(p.Text))
	if err == nil {
		defer t.release()
	}
	if err != nil || t.root.kind() != '{' {
		return []Argument{{Value: p.Text}}
	}
	return appendArguments(nil, "", t.root)
}

func appendArguments(arguments []Argument, path string, v value) []Argument {
	if len(path) > maxKeyBytes {
		path = "…"
	}
	index := 0
	for child := range v.children() {
		key := string(child[0].name)
		if v.kind() == '[' {
			key = path + "[" + strconv.Itoa(index) + "]"
		} else if path != "" {
			key = path + "." + key
		}
		index++
		switch {
		case len(child) > 1:
			arguments = appendArguments(arguments, key, child)
		case child.kind() == '"':
			arguments = append(arguments, Argument{key, child.str()})
		default:
			arguments = append(arguments, Argument{key, child.compact()})
		}
	}
	return arguments
}
