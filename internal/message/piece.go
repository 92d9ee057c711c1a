package message

import (
	"bytes"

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
	// Name is a call's tool, or the name, type or field of an OtherPiece.
	Name string
	// Failed marks a result that is flagged as an error.
	Failed bool
	// Fixed marks a piece that Replace cannot change.
	Fixed bool
	// Continues marks a text block that follows another in the same content.
	Continues bool

	unseen int // tokens that Text does not show
}

// Pieces decodes the message.
func (m *Message) Pieces() []Piece {
	s := m.shape()
	defer s.release()
	pieces := make([]Piece, len(s.parts))
	for i := range s.parts {
		pieces[i] = s.parts[i].decode()
		pieces[i].Continues = s.continues(i)
	}
	return pieces
}

// continues reports whether a part is a text block whose neighbour before it is one too.
func (s *shape) continues(i int) bool {
	isTextBlock := func(p *part) bool { return !p.fixed && p.form == inString && p.holder != nil }
	if i == 0 || !isTextBlock(&s.parts[i-1]) || !isTextBlock(&s.parts[i]) {
		return false
	}
	before, block := &s.parts[i-1].holder[0], &s.parts[i].holder[0]
	between := s.root[0].raw[int(before.start-s.root[0].start)+len(before.raw) : block.start-s.root[0].start]
	return string(bytes.TrimSpace(between)) == ","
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
	if p.form == inUnknownField && p.kind == OtherPiece {
		piece.Name = string(p.body[0].name)
	}
	switch {
	case p.kind == MediaPiece:
		piece.Text = p.label
	case p.body.kind() == '"' && p.unseen == 0:
		piece.Text = p.body.str()
	case p.kind == CallPiece, p.kind == ResultPiece, p.form == inObject, p.form == inDefinitions:
		piece.Text = p.body.compact()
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
	for leaf := range v.visible() {
		weight += 1 + token.EstimateBytes(leaf[0].name) + token.EstimateBytes(leaf[0].text)
	}
	return weight
}
