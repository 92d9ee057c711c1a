package message

import (
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/jsontree"
)

// edited returns the message that some edits make of m, whose shape is s.
func (m *Message) edited(s *Shape, e jsontree.Edits) *Message {
	return mustParse(m.grammar, e.Render(nil, s.Root))
}

// Replace returns the message with new text in the pieces at the given indexes,
// and valid for its API. All else keeps its bytes. Fixed pieces stay as they are.
//
// A call's arguments become an object that holds the text, unless they are
// free-form. Media and unknown blocks become text blocks, or go where none may stand.
// In what must keep its structure, such as a shell call, the largest part takes the
// text and other large ones are emptied.
// An empty text removes a block that continues another.
func (m *Message) Replace(texts map[int]string) *Message {
	s := m.shape()
	defer s.release()
	e := jsontree.Edits{}
	for i, text := range texts {
		switch {
		case i < 0 || i >= len(s.Parts) || s.Parts[i].Fixed:
		case text == "" && s.continues(i):
			e[&s.Parts[i].Holder[0]] = nil
		default:
			s.replace(m.grammar, e, &s.Parts[i], text)
		}
	}
	if len(e) == 0 {
		return m
	}
	return m.edited(s, e)
}

// omitted stands where nothing is left, since Anthropic refuses a blank block.
const omitted = "…"

func (s *Shape) replace(g Grammar, e jsontree.Edits, p *Part, text string) {
	if strings.TrimSpace(text) == "" {
		text = omitted
	}
	quoted, target := jsontree.AppendString(nil, text), &p.Body[0]
	switch p.Form {
	case InJSONString:
		e[target] = jsontree.AppendString(nil, string(clippedArguments(quoted)))
	case InObject:
		e[target] = clippedArguments(quoted)
	case InRecord:
		shrink(e, p.Body, quoted)
	case InAttachment:
		e[target] = nil
	case InBlock:
		block := s.Format.OpenTextBlock(nil, s.Role, quoted)
		for member := range p.Body.Children() {
			if member.Is(Mark) {
				block = append(append(jsontree.AppendString(append(block, ','), string(member[0].Name)), ':'), member[0].Raw...)
			}
		}
		e[target] = append(block, '}')
	default:
		e[target] = quoted
		g.Uncite(e, p.Holder)
	}
}

func clippedArguments(quoted []byte) []byte {
	return slices.Concat([]byte(`{"clipped":`), quoted, []byte("}"))
}

// maxLabelBytes is the most JSON that is taken for names and settings, not for text.
const maxLabelBytes = 256

// shrinkable reports whether v has some size, and a string that could hold a text.
func shrinkable(v jsontree.Value) bool { return len(v[0].Raw) > maxLabelBytes && hasString(v) }

func hasString(v jsontree.Value) bool {
	for leaf := range visible(v) {
		if leaf.Kind() == '"' {
			return true
		}
	}
	return false
}

// shrink puts a text in the largest part of v, which has a string, and empties
// the other large parts. Objects keep all their members, and values their types.
func shrink(e jsontree.Edits, v jsontree.Value, quoted []byte) {
	if v.Kind() == '"' {
		e[&v[0]] = quoted
		if v.Is(QuotedObject) {
			e[&v[0]] = jsontree.AppendString(nil, string(clippedArguments(quoted)))
		}
		return
	}
	var largest jsontree.Value
	for child := range v.Children() {
		if (largest == nil || len(child[0].Raw) > len(largest[0].Raw)) && hasString(child) {
			largest = child
		}
	}
	for child := range v.Children() {
		switch {
		case &child[0] == &largest[0]:
			shrink(e, child, quoted)
		case v.Kind() == '[':
			e[&child[0]] = nil
		case shrinkable(child):
			shrink(e, child, jsontree.AppendString(nil, omitted))
		}
	}
}

// nothing is remembered for a message that is all thinking.
var nothing = new(Message)

// WithoutThinking returns the message without its signed or encrypted thinking,
// and without the id by which a Responses item would demand that thinking. It
// returns m if nothing changes, and nil if nothing is left.
func (m *Message) WithoutThinking() *Message {
	if !m.Has(Thinking | BoundID) {
		return m
	}
	if m.stripped.Load() == nil {
		m.stripped.CompareAndSwap(nil, m.dropThinking())
	}
	if stripped := m.stripped.Load(); stripped != nothing {
		return stripped
	}
	return nil
}

func (m *Message) dropThinking() *Message {
	s := m.shape()
	defer s.release()
	e, left := jsontree.Edits{}, !m.Has(Thinking)
	for _, p := range s.Parts {
		switch {
		case !p.Bound:
			left = left || p.Kind != ThinkingPiece && (p.Kind != TextPiece || !p.Body.Empty())
		case &p.Holder[0] == &s.Root[0]:
			return nothing
		case p.Holder[0].Name != nil:
			e.Set(s.Root, string(p.Holder[0].Name), nil)
			fallthrough
		default:
			e[&p.Holder[0]] = nil
		}
	}
	if !left {
		return nothing
	}
	if m.Has(BoundID) {
		e.Set(s.Root, "id", nil)
	}
	return m.edited(s, e)
}

// Unmarked returns the message without cache marks: m itself if it has none.
func (m *Message) Unmarked() *Message {
	if !m.Has(CacheMark) {
		return m
	}
	s := m.shape()
	defer s.release()
	return m.edited(s, unmark(s.Root))
}

// In returns the message as a conversation in that format can hold it. One text
// block has the ID of a string, so the copy in a store may have another API's.
func (m *Message) In(f Format) *Message {
	if !m.InBlocks() || m.blocks != 1 || m.Format.textType(m.Role) == f.textType(m.Role) {
		return m
	}
	s := m.shape()
	defer s.release()
	text := soleText(s.Content)
	if text == nil {
		return m
	}
	return m.edited(s, jsontree.Edits{&s.Content[0]: text.Raw()})
}

// unmark returns the edits that remove the cache marks within v.
func unmark(v jsontree.Value) jsontree.Edits {
	e := jsontree.Edits{}
	for i := range v {
		if v[i].Flags&Mark != 0 {
			e[&v[i]] = nil
		}
	}
	return e
}

// UserWords returns m if it has no results. Otherwise it returns a user message
// of the blocks beside its results, or nil if there are none.
func (m *Message) UserWords() *Message {
	if !m.Has(Result) {
		return m
	}
	if !m.Has(BesideResults) {
		return nil
	}
	s := m.shape()
	defer s.release()
	e := jsontree.Edits{}
	for block := range s.Content.Children() {
		if block.Is(ResultBlock) {
			e[&block[0]] = nil
		}
	}
	return m.edited(s, e)
}
