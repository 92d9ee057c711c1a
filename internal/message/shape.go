package message

import (
	"cmp"
	"sync"

	"github.com/pleat/pleat/internal/jsontree"
)

// A Grammar knows what the providers' JSON means. Package dialect has it.
type Grammar interface {
	// Read describes s.Root in s.
	Read(s *Shape) error
	// Uncite adds the edits that remove from a text block what refers to its text.
	Uncite(e jsontree.Edits, block jsontree.Value)
}

// A Shape is what a message's JSON means. Every question about a message and
// every edit starts from it, so that they all agree.
type Shape struct {
	*jsontree.Tree
	Role   Role
	Format Format
	Traits Trait
	// Content is the message's own, and Blocks counts the blocks in it.
	Content jsontree.Value
	Blocks  int
	// Parts has one for each piece.
	Parts []Part
	// Minor is the estimated tokens in unknown fields too small to be pieces.
	Minor int
	// Subject is what [Message.Subject] returns.
	Subject string

	links []link
}

// What a grammar says of single values.
const (
	// Mark is a cache mark, which is no part of a message's identity or text.
	Mark jsontree.Flags = 1 << iota
	// Unreadable is what no person could read: a label, encrypted text or encoded media.
	Unreadable
	// BlockList is a list of blocks where a string could stand.
	BlockList
	TextBlock
	ResultBlock
	// QuotedObject is a string that must hold a JSON object.
	QuotedObject
	// Sealed is a signature, or encrypted text.
	Sealed
)

// A Part is a piece that has not been decoded, and the place where it lies.
type Part struct {
	Kind Kind
	Form Form
	// Body is what the text is read from, and what a replacement changes.
	Body jsontree.Value
	// Holder is the block or field that goes when thinking is dropped, or whose
	// citations go when text is replaced.
	Holder       jsontree.Value
	CallID, Name jsontree.Value
	// PairKey, unless empty, pairs a call and its result in place of their CallID.
	PairKey string
	Label   string // describes media
	Image   *InlineImage
	Unseen  int // tokens that the text does not show
	Failed  bool
	Fixed   bool
	Bound   bool // thinking that is signed or encrypted
}

func (p *Part) pairKey() string { return cmp.Or(p.PairKey, p.CallID.Str()) }

// A Form says how a part's body holds its text.
type Form uint8

// The forms.
const (
	InString       Form = iota // a string, or nothing
	InJSONString               // a string that holds a JSON object
	InObject                   // an object that may have any members
	InRecord                   // JSON that must keep its structure
	InBlock                    // a block that a text block may stand in for
	InUnknownField             // any JSON
	InDefinitions              // tools or a schema, which the model reads as JSON
	InAttachment               // a block that no text may stand in for
)

var shapes = sync.Pool{New: func() any { return new(Shape) }}

func readShape(g Grammar, raw []byte, from jsontree.Source) (*Shape, error) {
	t, err := jsontree.Scan(raw, from)
	if err != nil {
		return nil, err
	}
	s := shapes.Get().(*Shape)
	s.Tree = t
	if err := g.Read(s); err != nil {
		s.release()
		return nil, err
	}
	return s, nil
}

func (s *Shape) release() {
	s.Release()
	clear(s.Parts)
	clear(s.links)
	*s = Shape{Parts: s.Parts[:0], links: s.links[:0]}
	shapes.Put(s)
}

// Add notes a piece.
func (s *Shape) Add(p Part) {
	if p.Body == nil || p.Form == InRecord && !shrinkable(p.Body) {
		p.Fixed = true
	}
	if p.Kind == TextPiece && !p.Body.Empty() {
		s.Traits |= Text
	}
	s.Parts = append(s.Parts, p)
}
