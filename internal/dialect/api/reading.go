package api

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// A Reading is a message being described. Its methods read what the APIs write alike.
type Reading struct {
	*message.Shape
	// Dialects are offered each block that is not plain text.
	Dialects []Dialect
}

// Plain reads a message that has a role, content and perhaps an author.
func (r Reading) Plain(m jsontree.Value) error {
	if err := r.Spoken(m); err != nil {
		return err
	}
	r.Refusal(m)
	r.Rest(m)
	return nil
}

// Spoken reads a message's role, content and author.
func (r Reading) Spoken(m jsontree.Value) error {
	switch role := m.Get("role"); string(role.Bytes()) {
	case "system", "developer":
		r.Role = message.System
	case "user":
		r.Role = message.User
	case "assistant":
		r.Role = message.Assistant
	default:
		return fmt.Errorf("unknown role %.40s: want system, developer, user, assistant or tool", role.Raw())
	}
	content := m.Get("content")
	if content != nil && content.Kind() != '"' && content.Kind() != '[' {
		return errors.New(`"content" must be a string or a list of blocks`)
	}
	r.Texts(content, message.Part{})
	if name := m.Get("name"); !name.Empty() {
		r.Minor += message.WeighStrings(name)
		r.Traits |= message.Named
	}
	return nil
}

// Refusal reads the text with which a model declined.
func (r Reading) Refusal(m jsontree.Value) {
	if refusal := m.Get("refusal"); len(refusal.Bytes()) > 0 {
		r.Add(message.Part{Body: refusal})
	}
}

// Texts reads a string or a list of blocks. Each of its texts is a part like
// like: prose, or the result of some call.
func (r Reading) Texts(v jsontree.Value, like message.Part) {
	own := like.Kind == message.TextPiece
	if v.Kind() != '[' {
		if v != nil {
			r.Text(v, nil, like)
		}
		if own && !v.Empty() {
			r.Blocks++
			r.Traits |= message.BesideResults
		}
		return
	}
	v[0].Flags |= message.BlockList
	for block := range v.Children() {
		r.block(block, like)
		if !own {
			continue
		}
		r.Blocks++
		if !block.Is(message.ResultBlock) {
			r.Traits |= message.BesideResults
		} else if r.Traits&message.BesideResults != 0 {
			r.Traits |= message.ResultsBehind
		}
	}
}

func (r Reading) block(b jsontree.Value, like message.Part) {
	r.Marks(b)
	blockType := b.Get("type").Str()
	if blockType == "text" {
		r.TextBlock(b, like)
		return
	}
	for _, d := range r.Dialects {
		if d.ReadBlock(r, b, blockType, like) {
			return
		}
	}
	r.NestedMarks(b)
	r.Other(b, message.InBlock, false).CallID = like.CallID
}

// TextBlock reads a block that a string could stand for.
func (r Reading) TextBlock(b jsontree.Value, like message.Part) {
	b[0].Flags |= message.TextBlock
	r.Text(b.First("text", "refusal"), b, like)
	r.Rest(b)
}

// Text reads one text, and the block that holds it, which may be nil.
func (r Reading) Text(text, block jsontree.Value, like message.Part) {
	like.Body, like.Holder = text, block
	if text.Kind() != '"' {
		like.Form = message.InUnknownField
		conceal(text)
	}
	r.Add(like)
}

// Result reads a call's answer. Even one without text is a piece.
func (r Reading) Result(content jsontree.Value, like message.Part) {
	first := len(r.Parts)
	r.Texts(content, like)
	for _, p := range r.Parts[first:] {
		if p.Kind == message.ResultPiece {
			return
		}
	}
	r.Add(like)
}

// Call reads the name and the arguments of a call.
func (r Reading) Call(v, id jsontree.Value) {
	p := message.Part{Kind: message.CallPiece, CallID: id, Name: v.First("name", "type")}
	arguments, input := v.Get("arguments"), v.Get("input")
	switch {
	case arguments.Kind() == '"':
		p.Body, p.Form = arguments, message.InJSONString
	case arguments != nil:
		p.Body, p.Form = arguments, message.InObject
	case input.Kind() == '"':
		p.Body, p.Form = input, message.InString
	case input != nil:
		p.Body, p.Form = input, message.InObject
	default:
		p.Body, p.Form = v.First("action", "actions", "operation", "code"), message.InRecord
		conceal(p.Body)
	}
	r.Add(p)
}

// BoundThinking reads signed or encrypted thinking, which can only go whole.
func (r Reading) BoundThinking(v jsontree.Value) {
	r.Add(message.Part{Kind: message.ThinkingPiece, Form: message.InRecord, Body: v, Holder: v, Unseen: conceal(v), Fixed: true, Bound: true})
	r.Traits |= message.Thinking
}

// Other reads something that is neither prose, a call nor a result, and returns its part.
func (r Reading) Other(v jsontree.Value, f message.Form, fixed bool) *message.Part {
	unseen := conceal(v)
	fixed = fixed || f == message.InRecord && unseen > 0
	r.Add(message.Part{Kind: message.OtherPiece, Form: f, Body: v, Name: v.First("name", "type"), Unseen: unseen, Fixed: fixed})
	return &r.Parts[len(r.Parts)-1]
}

// Verbatim reads JSON that the model reads as it is: a server tool's arguments, or definitions.
func (r Reading) Verbatim(p message.Part) {
	conceal(p.Body)
	p.Kind, p.Fixed = message.OtherPiece, p.Form == message.InDefinitions
	r.Add(p)
}

// Marks flags the cache marks on a message, a block or a tool.
func (r Reading) Marks(v jsontree.Value) {
	for member := range v.Children() {
		if name := member[0].Name; string(name) == "cache_control" || string(name) == "prompt_cache_breakpoint" {
			member[0].Flags |= message.Mark
			if member.Kind() != 'n' {
				r.Traits |= message.CacheMark
			}
		}
	}
}

// NestedMarks flags those on the blocks within a block that is not otherwise read.
func (r Reading) NestedMarks(b jsontree.Value) {
	for nested := range b.Get("content").Children() {
		r.Marks(nested)
	}
}

// minorFieldTokens is the most that an unknown field weighs without being a piece.
const minorFieldTokens = 100

// Rest reads what a known object has beside its known fields. The model may
// read an unknown field, so it is priced, and a large one can be clipped.
func (r Reading) Rest(v jsontree.Value) {
	r.Marks(v)
	if v.Kind() != '{' {
		return
	}
	for member := range v.Children() {
		if member.Is(message.Mark) || member.Empty() || isKnownField(member[0].Name) {
			continue
		}
		if weight := message.WeighStrings(member); weight <= minorFieldTokens {
			r.Minor += weight
		} else {
			r.Add(message.Part{Kind: message.OtherPiece, Form: message.InUnknownField, Body: member, Unseen: conceal(member)})
		}
	}
}

// HasBlock reports whether a message's content has a block whose type is one of its API's own.
func HasBlock(m jsontree.Value, own func(blockType []byte) bool) bool {
	for block := range m.Get("content").Children() {
		if own(block.Get("type").Bytes()) {
			return true
		}
	}
	return false
}

// Parts returns an object's parts, of which one may stand without its list.
func Parts(v jsontree.Value) []jsontree.Value {
	parts := v.Get("parts")
	if parts.Kind() == '{' {
		return []jsontree.Value{parts}
	}
	return slices.Collect(parts.Children())
}
