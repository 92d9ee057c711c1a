// Package message reads and writes the messages of OpenAI Chat Completions, OpenAI
// Responses and Anthropic Messages. A message keeps the bytes that arrived, and
// an edit changes only the bytes that it must.
package message

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pleat/pleat/internal/ident"
)

// Limits on input, all far above what a provider accepts or an agent writes.
const (
	MaxDocumentBytes = 1 << 30
	MaxMessageBytes  = 64 << 20
	MaxDepth         = 500     // levels of nesting within a message
	MaxValues        = 1 << 20 // JSON values within a message
)

// A Format is a provider's API.
type Format uint8

// The formats. Unknown is that of plain messages, which fit any API.
const (
	Unknown Format = iota
	Chat
	Responses
	Anthropic
)

var formatNames = [...]string{Unknown: "", Chat: "chat", Responses: "responses", Anthropic: "anthropic"}

func (f Format) String() string { return formatNames[f] }

// ParseFormat is the inverse of Format.String.
func ParseFormat(name string) (Format, error) {
	for f, known := range formatNames {
		if strings.EqualFold(name, known) {
			return Format(f), nil
		}
	}
	return Unknown, fmt.Errorf("unknown format %q: use chat, responses or anthropic", name)
}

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
	Text       Trait = 1 << iota // prose that is not empty, outside any result
	Call                         // a call that the client must answer
	Result                       // the answer to one
	Image                        // any media, inside a result too
	Thinking                     // signed or encrypted, and so bound to all before it
	CacheMark                    // a prompt cache breakpoint
	Lasting                      // folding it away would change tools or settings
	Compaction                   // the provider's own summary of all before it
	Opaque                       // a reference to an item that only the server has
	Passing                      // a system message that is in force only until the next user message
	Named                        // a Chat message that says which participant wrote it

	ownMedia     // media outside any result
	besides      // any block that is not a result
	lateResults  // a result behind some other block
	boundID      // an item id that ties it to the reasoning before it
	unfinished   // thinking with nothing after it
	preamble     // a request's field in the guise of a message
	unrecognized // an item with nothing familiar but a type
)

// A Message is a Chat message, an Anthropic message or a Responses item. It is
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

	traits                   Trait
	blocks                   int32
	contentStart, contentEnd int32 // within Raw
	links                    []link

	tokens   atomic.Int64 // 0 until counted
	stripped atomic.Pointer[Message]
}

// Parse reads one message of any format. The message keeps raw.
func Parse(raw []byte) (*Message, error) {
	if len(raw) > MaxMessageBytes {
		return nil, fmt.Errorf("a message of %d bytes is over the limit of %d MiB: shorten or split it", len(raw), MaxMessageBytes>>20)
	}
	return parse(raw, outside)
}

func parse(raw []byte, from source) (*Message, error) {
	s, err := readShape(raw, from)
	if err != nil {
		return nil, err
	}
	defer s.release()
	m := &Message{Raw: raw, ID: s.identify(), Role: s.role, Format: s.format, traits: s.traits, Weight: s.weight()}
	m.links = append(m.links, s.links...)
	if content := s.root.get("content"); content != nil {
		m.contentStart = content[0].start
		m.contentEnd = m.contentStart + int32(len(content[0].raw))
		m.blocks = int32(s.blocks)
	}
	return m, nil
}

// mustParse reads a message that this package wrote.
func mustParse(raw []byte) *Message {
	m, err := parse(raw, checked)
	if err != nil {
		panic("wire: wrote a message that it cannot read: " + err.Error())
	}
	return m
}

// shape reads the message again. The caller releases the result.
func (m *Message) shape() *shape {
	s, err := readShape(m.Raw, checked)
	if err != nil {
		panic("wire: a message's bytes changed after it was parsed: " + err.Error())
	}
	return s
}

// Has reports whether the message has any of the traits in t.
func (m *Message) Has(t Trait) bool { return m.traits&t != 0 }

// Blocks returns how many blocks the message adds to a Join.
func (m *Message) Blocks() int { return int(m.blocks) }

// Detect returns the first format that a message proves.
func Detect(messages []*Message) Format {
	for _, m := range messages {
		if m.Format != Unknown {
			return m.Format
		}
	}
	return Unknown
}

// AppendArray appends the messages as a JSON array.
func AppendArray(dst []byte, messages []*Message) []byte {
	dst = append(grow(dst, messages, 0), '[')
	for i, m := range messages {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, m.Raw...)
	}
	return append(dst, ']')
}

// grow makes room for the messages, a byte between them, two brackets and some more.
func grow(dst []byte, messages []*Message, more int) []byte {
	for _, m := range messages {
		more += len(m.Raw) + 1
	}
	return slices.Grow(dst, more+2)
}
