package message

import "strings"

// content reads a string or a list of blocks. Each of its texts is a part like
// like: prose, or the result of some call.
func (s *shape) content(v value, like part) {
	own := like.kind == TextPiece
	if v.kind() != '[' {
		if v != nil {
			s.text(v, nil, like)
		}
		if own && !v.empty() {
			s.blocks++
			s.traits |= besides
		}
		return
	}
	v[0].content = true
	for block := range v.children() {
		blockType := block.get("type").str()
		s.block(block, blockType, like)
		if !own {
			continue
		}
		s.blocks++
		if blockType != "tool_result" {
			s.traits |= besides
		} else if s.traits&besides != 0 {
			s.traits |= lateResults
		}
	}
}

func (s *shape) text(text, block value, like part) {
	like.body, like.holder = text, block
	if text.kind() != '"' {
		like.form = inUnknownField
	}
	s.add(like)
}

// result reads a call's answer. Even one without text is a piece.
func (s *shape) result(content value, like part) {
	first := len(s.parts)
	s.content(content, like)
	for _, p := range s.parts[first:] {
		if p.kind == ResultPiece {
			return
		}
	}
	s.add(like)
}

func (s *shape) block(b value, blockType string, like part) {
	s.marks(b)
	s.prove(blockFormat(blockType))
	switch blockType {
	case "text", "input_text", "output_text", "refusal":
		s.text(b.first("text", "refusal"), b, like)
		s.rest(b)
	case "image", "image_url", "input_image", "document", "file", "input_file", "input_audio":
		s.media(b, like, false)
	case "tool_use":
		s.call(b, b.get("id"))
		s.link(asks, b.get("id"))
		s.rest(b)
	case "tool_result":
		id := b.get("tool_use_id")
		s.result(b.get("content"), part{kind: ResultPiece, callID: id, failed: b.get("is_error").kind() == 't'})
		s.link(answers, id)
		s.rest(b)
	case "thinking", "redacted_thinking":
		if text := b.get("thinking"); text.kind() == '"' && b.get("signature").empty() {
			s.add(part{kind: ThinkingPiece, body: text})
		} else {
			s.boundThinking(b)
		}
	case "compaction":
		if b.first("content", "encrypted_content") != nil {
			s.traits |= Compaction
		}
		s.other(b, inRecord, true)
	case "tool_addition", "tool_removal":
		s.traits |= Lasting
		s.other(b, inRecord, true)
	case "fallback", "tool_reference":
		s.other(b, inRecord, true)
	default:
		s.otherBlock(b, blockType, like)
	}
}

// otherBlock reads a block of a server's own tool, or one of an unknown type.
// The two halves of a server's call stay what they are, or the other is orphaned.
func (s *shape) otherBlock(b value, blockType string, like part) {
	for nested := range b.get("content").children() {
		s.marks(nested)
	}
	switch id := b.get("tool_use_id"); {
	case strings.HasSuffix(blockType, "_tool_use"):
		s.add(part{kind: OtherPiece, form: inObject, body: b.get("input"), callID: b.get("id"), name: b.get("name")})
		s.link(serverAsks, b.get("id"))
	case id != nil:
		s.other(b, inRecord, false)
		s.parts[len(s.parts)-1].callID = id
		s.link(serverAnswers, id)
	default:
		s.other(b, inBlock, false)
		s.parts[len(s.parts)-1].callID = like.callID
	}
}

// media reads an image, a document or a sound.
func (s *shape) media(b value, like part, fixed bool) {
	s.traits |= Image
	if like.kind == TextPiece {
		s.traits |= ownMedia
	}
	if source := b.get("source").get("type").str(); source == "text" || source == "content" {
		for nested := range b.get("source").get("content").children() {
			s.marks(nested)
		}
		s.other(b, inBlock, false)
		return
	}
	label, tokens := appraise(b)
	s.add(part{kind: MediaPiece, form: inBlock, body: b, callID: like.callID, label: label, unseen: tokens, fixed: fixed})
}

// blockFormat returns the only format that has blocks of this type.
func blockFormat(blockType string) Format {
	switch blockType {
	case "image_url", "file":
		return Chat
	case "input_text", "output_text", "input_image", "input_file":
		return Responses
	case "image", "document", "search_result", "tool_use", "tool_result", "thinking", "redacted_thinking",
		"server_tool_use", "mcp_tool_use", "compaction", "tool_addition", "tool_removal":
		return Anthropic
	}
	if strings.HasSuffix(blockType, "_tool_result") {
		return Anthropic
	}
	return Unknown
}
