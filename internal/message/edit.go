package message

import (
	"bytes"
	"slices"
	"strings"
)

// edits maps values of a message to the JSON that replaces them. Nil removes one.
type edits map[*node][]byte

// apply returns the message that the edits make of v.
func (e edits) apply(v value) *Message { return mustParse(e.render(nil, v)) }

// render appends v as edited. What is not edited keeps its bytes and its layout.
func (e edits) render(dst []byte, v value) []byte {
	if replacement, ok := e[&v[0]]; ok {
		return append(dst, replacement...)
	}
	raw := v[0].raw
	if len(v) == 1 || len(e) == 0 {
		return append(dst, raw...)
	}
	dst = append(dst, raw[0])
	end, kept := 1, false
	for child := range v.children() {
		start := int(child[0].start - v[0].start)
		lead, hasComma := raw[end:start], end > 1 // a comma, a name, and the space around them
		end = start + len(child[0].raw)
		if replacement, ok := e[&child[0]]; ok && replacement == nil {
			continue
		}
		if hasComma && !kept {
			_, lead, _ = bytes.Cut(lead, []byte(","))
		}
		dst, kept = e.render(append(dst, lead...), child), true
	}
	return append(dst, raw[end:]...)
}

// set replaces the members of v that have this name.
func (e edits) set(v value, name string, replacement []byte) {
	for member := range v.children() {
		if string(member[0].name) == name {
			e[&member[0]] = replacement
		}
	}
}

// Replace returns the message with new text in the pieces at the given indexes,
// and valid for its API. All else keeps its bytes. Fixed pieces stay as they are.
//
// A call's arguments become an object that holds the text, unless they are
// free-form. Media and unknown blocks become text blocks. In what must keep its
// structure, such as a shell call, the largest part takes the text and other
// large ones are emptied. An empty text removes a block that continues another.
func (m *Message) Replace(texts map[int]string) *Message {
	s := m.shape()
	defer s.release()
	e := edits{}
	for i, text := range texts {
		switch {
		case i < 0 || i >= len(s.parts) || s.parts[i].fixed:
		case text == "" && s.continues(i):
			e[&s.parts[i].holder[0]] = nil
		default:
			s.replace(e, &s.parts[i], text)
		}
	}
	if len(e) == 0 {
		return m
	}
	return e.apply(s.root)
}

// omitted stands where nothing is left, since Anthropic refuses a blank block.
const omitted = "…"

func (s *shape) replace(e edits, p *part, text string) {
	if strings.TrimSpace(text) == "" {
		text = omitted
	}
	quoted, target := appendString(nil, text), &p.body[0]
	switch p.form {
	case inJSONString:
		e[target] = appendString(nil, string(clippedArguments(quoted)))
	case inObject:
		e[target] = clippedArguments(quoted)
	case inRecord:
		e.shrink(p.body, quoted)
	case inBlock:
		block := openTextBlock(nil, s.format, s.role, quoted)
		for member := range p.body.children() {
			if member[0].mark {
				block = append(append(appendString(append(block, ','), string(member[0].name)), ':'), member[0].raw...)
			}
		}
		e[target] = append(block, '}')
	default:
		e[target] = quoted
		e.set(p.holder, "citations", nil)
		e.set(p.holder, "annotations", []byte("[]"))
		e.set(p.holder, "logprobs", []byte("[]"))
	}
}

func clippedArguments(quoted []byte) []byte {
	return slices.Concat([]byte(`{"clipped":`), quoted, []byte("}"))
}

// maxLabelBytes is the most JSON that is taken for names and settings, not for text.
const maxLabelBytes = 256

// shrinkable reports whether v has some size, and a string that could hold a text.
func (v value) shrinkable() bool { return len(v[0].raw) > maxLabelBytes && v.hasString() }

func (v value) hasString() bool {
	for leaf := range v.visible() {
		if leaf.kind() == '"' {
			return true
		}
	}
	return false
}

// shrink puts a text in the largest part of v, which has a string, and empties
// the other large parts. Objects keep all their members, and values their types.
func (e edits) shrink(v value, quoted []byte) {
	if v.kind() == '"' {
		if e[&v[0]] = quoted; string(v[0].name) == "arguments" {
			e[&v[0]] = appendString(nil, string(clippedArguments(quoted)))
		}
		return
	}
	var largest value
	for child := range v.children() {
		if (largest == nil || len(child[0].raw) > len(largest[0].raw)) && child.hasString() {
			largest = child
		}
	}
	for child := range v.children() {
		switch {
		case &child[0] == &largest[0]:
			e.shrink(child, quoted)
		case v.kind() == '[':
			e[&child[0]] = nil
		case child.shrinkable():
			e.shrink(child, appendString(nil, omitted))
		}
	}
}

// openTextBlock appends a text block, all but its closing brace.
func openTextBlock(dst []byte, f Format, role Role, quoted []byte) []byte {
	blockType := "text"
	if f == Responses && role == Assistant {
		blockType = "output_text"
	} else if f == Responses {
		blockType = "input_text"
	}
	return append(append(append(append(dst, `{"type":"`...), blockType...), `","text":`...), quoted...)
}

// nothing is remembered for a message that is all thinking.
var nothing = new(Message)

// WithoutThinking returns the message without its signed or encrypted thinking,
// and without the id by which a Responses item would demand that thinking. It
// returns m if nothing changes, and nil if nothing is left.
func (m *Message) WithoutThinking() *Message {
	if !m.Has(Thinking | boundID) {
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
	e, left := edits{}, !m.Has(Thinking)
	for _, p := range s.parts {
		switch {
		case !p.bound:
			left = left || p.kind != ThinkingPiece && (p.kind != TextPiece || !p.body.empty())
		case &p.holder[0] == &s.root[0]:
			return nothing
		case p.holder[0].name != nil:
			e.set(s.root, string(p.holder[0].name), nil)
			fallthrough
		default:
			e[&p.holder[0]] = nil
		}
	}
	if !left {
		return nothing
	}
	if m.Has(boundID) {
		e.set(s.root, "id", nil)
	}
	return e.apply(s.root)
}

// Unmarked returns the message without cache marks: m itself if it has none.
func (m *Message) Unmarked() *Message {
	if !m.Has(CacheMark) {
		return m
	}
	s := m.shape()
	defer s.release()
	return unmark(s.root).apply(s.root)
}

// In returns the message as a conversation in that format can hold it. One text
// block has the ID of a string, so the copy in a store may have another API's.
func (m *Message) In(f Format) *Message {
	if !m.InBlocks() || m.blocks != 1 || f != Unknown && m.Format == f {
		return m
	}
	s := m.shape()
	defer s.release()
	content := s.root.get("content")
	text := content.soleText()
	if text == nil || (blockFormat(content[1:].get("type").str()) == Responses) == (f == Responses) {
		return m
	}
	return edits{&content[0]: text[0].raw}.apply(s.root)
}

// unmark returns the edits that remove the cache marks within v.
func unmark(v value) edits {
	e := edits{}
	for i := range v {
		if v[i].mark {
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
	if !m.Has(besides) {
		return nil
	}
	s := m.shape()
	defer s.release()
	e := edits{}
	for block := range s.root.get("content").children() {
		if block.get("type").str() == "tool_result" {
			e[&block[0]] = nil
		}
	}
	return e.apply(s.root)
}
