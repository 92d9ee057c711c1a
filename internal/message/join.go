package message

import (
	"bytes"
	"strings"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/jsontree"
)

// UserText returns a user message. Each text is a block where the format asks
// for that; elsewhere they are one string, with blank lines between them.
func UserText(f Format, texts ...string) *Message {
	if f.Blocks() {
		return UserBlocks(f, texts...)
	}
	raw := jsontree.AppendString(f.openUser(), strings.Join(texts, "\n\n"))
	return mustParse(ownText{}, append(raw, '}'))
}

// UserBlocks returns a user message with a block for each text.
func UserBlocks(f Format, texts ...string) *Message {
	raw := append(f.openUser(), '[')
	for _, text := range texts {
		if text != "" { // providers refuse an empty block
			raw = append(f.OpenTextBlock(separate(raw), User, jsontree.AppendString(nil, text)), '}')
		}
	}
	return mustParse(ownText{f}, append(raw, "]}"...))
}

func (f Format) openUser() []byte { return []byte(`{"role":"user","` + f.contentField() + `":`) }

// ownText is the grammar of the messages that UserText and UserBlocks write.
type ownText struct{ format Format }

func (ownText) Uncite(jsontree.Edits, jsontree.Value) {}

func (g ownText) Read(s *Shape) error {
	s.Role, s.Content = User, s.Root.Get(g.format.contentField())
	untyped := g.format.get().UntypedBlocksIn != ""
	if s.Content.Kind() == '"' {
		s.Add(Part{Body: s.Content})
	} else if !untyped {
		s.Content[0].Flags |= BlockList
	}
	for block := range s.Content.Children() {
		block[0].Flags |= TextBlock
		s.Add(Part{Body: block.Get("text"), Holder: block})
	}
	if s.Content.Empty() {
		return nil
	}
	s.Blocks, s.Traits = len(s.Parts), s.Traits|BesideResults
	if untyped || g.format.get().UserText != "" {
		s.Format = g.format // its blocks are no other's
	}
	return nil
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

// textBlockBytes is about what a block adds to its text.
const textBlockBytes = 32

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
		if joined.Has(BesideResults) && m.Has(Result) {
			joined.traits |= ResultsBehind
		}
		if _, own := m.grammar.(ownText); !own || joined.grammar == nil {
			joined.grammar = m.grammar
		}
		joined.traits |= m.traits
		joined.blocks += m.blocks
		joined.links = append(joined.links, m.links...)
		joined.Weight += m.Weight - messageTokens
		tokens += m.Tokens() - messageTokens
		ids[i] = m.ID
	}
	raw := append(Grow(nil, parts, len(parts)*textBlockBytes), first.Raw[:first.contentStart]...)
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
		switch content := m.content(); content[0] {
		case '"':
			dst = append(f.OpenTextBlock(separate(dst), User, content), '}')
		case '{': // one block without its list
			dst = append(separate(dst), content...)
		default:
			dst = append(separate(dst), bytes.TrimSpace(inside(content))...)
		}
	}
	return append(dst, ']')
}
