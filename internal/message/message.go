// Package message is what pleat knows of a message, a round and a stream's event,
// whatever their API. A message keeps the bytes that arrived, and an edit changes
// only the bytes that it must. What those bytes mean comes from a [Grammar].
package message

import (
	"bytes"
	"slices"
	"sync/atomic"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/jsontree"
)

// MaxMessageBytes is far above what a provider accepts or an agent writes.
const MaxMessageBytes = 64 << 20

// A Role says who wrote a message.
type Role uint8

// The roles.
const (
	System    Role = iota // developer messages and settings too
	User                  // an Anthropic message of tool results too
	Assistant             // Responses reasoning and calls too
	Tool
)

func (r Role) String() string { return [...]string{"system", "user", "assistant", "tool"}[r] }

// A Trait is something that a message holds. Traits combine with |.
type Trait uint32

// The traits.
const (
	Text          Trait = 1 << iota // prose that is not empty, outside any result
	Call                            // a call that the client must answer
	Result                          // the answer to one
	Image                           // any media, inside a result too
	Thinking                        // signed or encrypted, and so bound to all before it
	CacheMark                       // a prompt cache breakpoint
	Lasting                         // folding it away would change tools or settings
	Compaction                      // the provider's own summary of all before it
	Opaque                          // a reference to an item that only the server has
	Passing                         // a system message that is in force only until the next user message
	Named                           // a Chat message that says which participant wrote it
	OwnMedia                        // media outside any result
	BesideResults                   // any block that is not a result
	ResultsBehind                   // a result behind some other block
	BoundID                         // an item id that ties it to the reasoning before it
	Unfinished                      // thinking with nothing after it
	Preamble                        // a request's field in the guise of a message
	Unrecognized                    // an item with nothing familiar but a type
	LoadsTools                      // a deferred tool can be called only while this is in view
)

// A Message is one entry of a request's list, in any format. It is
// immutable and may be shared between goroutines.
type Message struct {
	// Raw is the bytes that arrived.
	Raw []byte
	// ID ignores JSON layout, key order, escapes, cache marks, and whether
	// content is a string or one text block.
	ID   ident.ID
	Role Role
	// Format is the one that the message's shape proves, or Unknown.
	Format Format
	// Weight is a rough count of tokens: at least 1, and the same for equal IDs.
	Weight int

	grammar                  Grammar
	traits                   Trait
	blocks                   int32
	contentStart, contentEnd int32 // within Raw
	links                    []link

	tokens   atomic.Int64 // 0 until counted
	stripped atomic.Pointer[Message]
}

// Parse reads one message. The message keeps raw.
func Parse(g Grammar, raw []byte) (*Message, error) {
	if len(raw) > MaxMessageBytes {
		return nil, jsontree.OverLimit("a message of %d bytes is over the limit of %d MiB: shorten or split it", len(raw), MaxMessageBytes>>20)
	}
	return parse(g, raw, jsontree.Outside)
}

func parse(g Grammar, raw []byte, from jsontree.Source) (*Message, error) {
	s, err := readShape(g, raw, from)
	if err != nil {
		return nil, err
	}
	defer s.release()
	m := &Message{Raw: raw, ID: s.identify(), Role: s.Role, Format: s.Format, traits: s.Traits, Weight: s.weight(), grammar: g}
	m.links = append(m.links, s.links...)
	if content := s.Content; content != nil {
		m.contentStart = content[0].Start
		m.contentEnd = m.contentStart + int32(len(content[0].Raw))
		m.blocks = int32(s.Blocks)
	}
	return m, nil
}

// mustParse reads a message that this package wrote.
func mustParse(g Grammar, raw []byte) *Message {
	m, err := parse(g, raw, jsontree.Checked)
	if err != nil {
		panic("message: wrote a message that it cannot read: " + err.Error())
	}
	return m
}

// shape reads the message again. The caller releases the result.
func (m *Message) shape() *Shape {
	s, err := readShape(m.grammar, m.Raw, jsontree.Checked)
	if err != nil {
		panic("message: a message's bytes changed after it was parsed: " + err.Error())
	}
	return s
}

// Has reports whether the message has any of the traits in t.
func (m *Message) Has(t Trait) bool { return m.traits&t != 0 }

// Blocks returns how many blocks the message adds to a Join.
func (m *Message) Blocks() int { return int(m.blocks) }

// Subject names what a lasting item describes in full, so that a later one with
// the same subject takes its place. It is empty for all that only add or change.
func (m *Message) Subject() string {
	if !m.Has(Lasting) {
		return ""
	}
	s := m.shape()
	defer s.release()
	return s.Subject
}

// AppendLine appends the message without line breaks, and without one at its end.
func (m *Message) AppendLine(dst []byte) []byte {
	if bytes.IndexByte(m.Raw, '\n') < 0 {
		return append(dst, m.Raw...)
	}
	for line := range bytes.Lines(m.Raw) { // no string holds a raw line break
		dst = append(dst, bytes.Trim(line, " \t\r\n")...)
	}
	return dst
}

// AppendArray appends the messages as a JSON array.
func AppendArray(dst []byte, messages []*Message) []byte {
	dst = append(Grow(dst, messages, 0), '[')
	for i, m := range messages {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, m.Raw...)
	}
	return append(dst, ']')
}

// Grow makes room for the messages, a byte between them, two brackets and some more.
func Grow(dst []byte, messages []*Message, more int) []byte {
	for _, m := range messages {
		more += len(m.Raw) + 1
	}
	return slices.Grow(dst, more+2)
}

// IsReply reports whether the model wrote a message.
func IsReply(m *Message) bool { return m.Role == Assistant }

// IsSystem reports whether a message is the system's or the developer's.
func IsSystem(m *Message) bool { return m.Role == System }

// Thinks reports whether a message holds thinking.
func Thinks(m *Message) bool { return m.Has(Thinking) }

// Tokens totals those of all the messages.
func Tokens(lists ...[]*Message) (tokens int) {
	for _, messages := range lists {
		for _, m := range messages {
			tokens += m.Tokens()
		}
	}
	return tokens
}
