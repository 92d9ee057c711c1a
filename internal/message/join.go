package message

import (
	"bytes"
	"strings"

	"github.com/pleat/pleat/internal/ident"
)

// UserText returns a user message. On Anthropic and Responses each text is a
// block; elsewhere they are one string, with blank lines between them.
func UserText(f Format, texts ...string) *Message {
	raw := []byte(`{"role":"user","content":`)
	if f != Anthropic && f != Responses {
		return mustParse(append(appendString(raw, strings.Join(texts, "\n\n")), '}'))
	}
	raw = append(raw, '[')
	for _, text := range texts {
		if text != "" { // Anthropic refuses an empty block
			raw = append(openTextBlock(separate(raw), f, User, appendString(nil, text)), '}')
		}
	}
	return mustParse(append(raw, "]}"...))
}

// separate appends a comma, unless the list has just begun.
func separate(list []byte) []byte {
	if list[len(list)-1] == '[' {
		return list
	}
	return append(list, ',')
}

// blankLineTokens is the most that a blank line adds between two texts.
const blankLineTokens = 2

// Join returns neighbouring user messages as one, in order, with the bytes of
// every block. The content is a string if all of theirs are. Fields beside the
// content are those of the first that has content. System messages join likewise.
//
// Join only copies: the count is derived from the parts', and the ID from their
// IDs, so it is not the one that Parse would give.
func Join(f Format, users ...*Message) *Message {
	var parts []*Message
	allStrings := true
	for _, m := range users {
		if m.blocks > 0 {
			parts = append(parts, m)
			allStrings = allStrings && m.content()[0] == '"'
		}
	}
	switch {
	case len(users) == 0:
		return nil
	case len(parts) == 0:
		return users[0]
	case len(parts) == 1:
		return parts[0]
	}

	first := parts[0]
	joined := &Message{Role: first.Role, Format: Detect(parts), Weight: messageTokens, contentStart: first.contentStart}
	tokens, ids := messageTokens, make([]ident.ID, len(parts))
	for i, m := range parts {
		if joined.Has(besides) && m.Has(Result) {
			joined.traits |= lateResults
		}
		joined.traits |= m.traits
		joined.blocks += m.blocks
		joined.links = append(joined.links, m.links...)
		joined.Weight += m.Weight - messageTokens
		tokens += m.Tokens() - messageTokens
		ids[i] = m.ID
	}
	raw := append(grow(nil, parts, len(parts)*len(`{"type":"input_text","text":}`)), first.Raw[:first.contentStart]...)
	if allStrings {
		raw = appendJoinedStrings(raw, parts)
		joined.blocks = 1
		tokens += blankLineTokens * (len(parts) - 1)
	} else {
		raw = appendJoinedBlocks(raw, f, parts)
	}
	joined.contentEnd = int32(len(raw))
	raw = append(raw, first.Raw[first.contentEnd:]...)
	joined.Raw, joined.ID = raw, ident.Sum("join", ident.Pack(ids))
	joined.tokens.Store(int64(tokens))
	return joined
}

// InBlocks reports whether the content is a list of blocks, not a string.
func (m *Message) InBlocks() bool { return m.blocks > 0 && m.content()[0] == '[' }

func (m *Message) content() []byte { return m.Raw[m.contentStart:m.contentEnd] }

// inside strips a string's quotes or a list's brackets.
func inside(raw []byte) []byte { return raw[1 : len(raw)-1] }

func appendJoinedStrings(dst []byte, parts []*Message) []byte {
	dst = append(dst, '"')
	for i, m := range parts {
		if i > 0 {
			dst = append(dst, `\n\n`...)
		}
		dst = append(dst, inside(m.content())...)
	}
	return append(dst, '"')
}

func appendJoinedBlocks(dst []byte, f Format, parts []*Message) []byte {
	dst = append(dst, '[')
	for _, m := range parts {
		if content := m.content(); content[0] == '"' {
			dst = append(openTextBlock(separate(dst), f, User, content), '}')
		} else {
			dst = append(separate(dst), bytes.TrimSpace(inside(content))...)
		}
	}
	return append(dst, ']')
}
