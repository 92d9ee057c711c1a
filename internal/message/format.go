package message

import (
	"cmp"

	"github.com/pleat/pleat/internal/jsontree"
)

// A Format is one API's way of writing a conversation. Its dialect makes it.
type Format struct{ spec *Spec }

// Unknown is the format of plain messages, which fit any API.
var Unknown Format

// A Spec defines a Format.
type Spec struct {
	// Name is stored, and never changes.
	Name      string
	Placement Placement
	// Blocks says that pleat's own texts are a block each, and not one string.
	Blocks bool
	// UserText and AssistantText are the types of text blocks, where those are not "text".
	UserText, AssistantText string
	// UntypedBlocksIn, unless empty, is the field that stands for "content". Its blocks have no type, and no string stands for one.
	UntypedBlocksIn string
}

// Placement says where an API lets a message stand. The zero value has the fewest rules.
type Placement struct {
	// SystemBeforeReply puts a later system message between a user message and a reply.
	SystemBeforeReply bool
	// LateResults lets other rounds come between a call and its result.
	LateResults bool
	// ItemReplies makes each part of a reply a message. Its reasoning needs the item after it.
	ItemReplies bool
	// WholeReplies makes each assistant message a reply of its own.
	WholeReplies bool
	// JoinsNeighbours reads neighbouring messages of one role as one.
	JoinsNeighbours bool
	// ServerPairs holds the provider's own calls to the same pairing as the client's.
	ServerPairs bool
	// TextResults keeps images out of results, so clients send them in a user message next.
	TextResults bool
	// OrderedResults pairs by position: one message answers all of a reply's calls, in their order.
	OrderedResults bool
}

// NewFormat returns a Format that equals no other.
func NewFormat(s Spec) Format { return Format{&s} }

var plain Spec

func (f Format) get() *Spec {
	if f.spec == nil {
		return &plain
	}
	return f.spec
}

func (f Format) String() string { return f.get().Name }

// Style names the format in whose form pleat writes. Plain text is written as Chat has it.
func (f Format) Style() string { return cmp.Or(f.String(), "chat") }

// Placement returns the format's rules.
func (f Format) Placement() Placement { return f.get().Placement }

// Blocks reports whether pleat writes its own texts as a block each.
func (f Format) Blocks() bool { return f.get().Blocks }

func (f Format) contentField() string { return cmp.Or(f.get().UntypedBlocksIn, "content") }

func (f Format) textType(role Role) string {
	switch s := f.get(); {
	case s.UserText == "":
		return "text"
	case role == Assistant:
		return s.AssistantText
	default:
		return s.UserText
	}
}

// OpenTextBlock appends a text block, all but its closing brace. The text is a JSON string.
func (f Format) OpenTextBlock(dst []byte, role Role, quoted []byte) []byte {
	if f.get().UntypedBlocksIn != "" {
		return append(append(dst, `{"text":`...), quoted...)
	}
	dst = jsontree.AppendString(append(dst, `{"type":`...), f.textType(role))
	return append(append(dst, `,"text":`...), quoted...)
}

// Detect returns the first format that a message proves.
func Detect(messages []*Message) Format {
	for _, m := range messages {
		if m.Format != Unknown {
			return m.Format
		}
	}
	return Unknown
}
