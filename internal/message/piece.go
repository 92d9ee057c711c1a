package message

import (
	"bytes"

	"github.com/pleat/pleat/internal/jsontree"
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
	pieces := make([]Piece, len(s.Parts))
	for i := range s.Parts {
		pieces[i] = s.Parts[i].decode()
		pieces[i].Continues = s.continues(i)
	}
	return pieces
}

// continues reports whether a part is a text block whose neighbour before it is one too.
func (s *Shape) continues(i int) bool {
	isTextBlock := func(p *Part) bool { return !p.Fixed && p.Form == InString && p.Holder != nil }
	if i == 0 || !isTextBlock(&s.Parts[i-1]) || !isTextBlock(&s.Parts[i]) {
		return false
	}
	before, block := &s.Parts[i-1].Holder[0], &s.Parts[i].Holder[0]
	between := s.Root[0].Raw[int(before.Start-s.Root[0].Start)+len(before.Raw) : block.Start-s.Root[0].Start]
	return string(bytes.TrimSpace(between)) == ","
}

// Tokens returns what the message costs in o200k tokens. It is counted once.
func (m *Message) Tokens() int {
	if known := m.tokens.Load(); known != 0 {
		return int(known)
	}
	s := m.shape()
	defer s.release()
	tokens := messageTokens + s.Minor
	for i := range s.Parts {
		tokens += s.Parts[i].decode().Tokens()
	}
	m.tokens.Store(int64(tokens))
	return tokens
}

func (p *Part) decode() Piece {
	piece := Piece{Kind: p.Kind, CallID: p.pairKey(), Name: p.Name.Str(), Failed: p.Failed, Fixed: p.Fixed, unseen: p.Unseen}
	if p.Form == InUnknownField && p.Kind == OtherPiece {
		piece.Name = string(p.Body[0].Name)
	}
	switch {
	case p.Kind == MediaPiece:
		piece.Text = p.Label
	case p.Body.Kind() == '"' && p.Unseen == 0:
		piece.Text = p.Body.Str()
	case p.Kind == CallPiece, p.Kind == ResultPiece, p.Form == InObject, p.Form == InDefinitions:
		piece.Text = compact(p.Body)
	default:
		piece.Text = readable(p.Body, p.Kind != ThinkingPiece)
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
func (s *Shape) weight() int {
	weight := messageTokens + s.Minor
	for i := range s.Parts {
		p := &s.Parts[i]
		switch p.Kind {
		case TextPiece:
			weight += WeighStrings(p.Body)
		case ThinkingPiece:
			weight += max(weighVisible(p.Body), p.Unseen)
		case MediaPiece:
			weight += p.Unseen
		case CallPiece:
			weight += pieceTokens + 2*valueTokens + WeighStrings(p.Name) + WeighStrings(p.Body)
		case ResultPiece:
			weight += pieceTokens + WeighStrings(p.Body)
		case OtherPiece:
			weight += pieceTokens + weighVisible(p.Body) + p.Unseen
		}
	}
	return weight
}

// WeighStrings estimates all the text in v, with the names of its members.
func WeighStrings(v jsontree.Value) (weight int) {
	for i := range v {
		weight += token.EstimateBytes(v[i].Text)
		if i > 0 {
			weight += 1 + token.EstimateBytes(v[i].Name)
		}
	}
	return weight
}

// weighVisible estimates what is readable in v.
func weighVisible(v jsontree.Value) (weight int) {
	for leaf := range visible(v) {
		weight += 1 + token.EstimateBytes(leaf[0].Name) + token.EstimateBytes(leaf[0].Text)
	}
	return weight
}
