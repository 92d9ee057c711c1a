package anthropic

import (
	"bytes"
	"strings"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

func (anthropic) Claims(m jsontree.Value) bool {
	if m.Get("role") == nil || m.Get("call_id") != nil {
		return false
	}
	return systemTraits(m) != 0 || api.HasBlock(m, func(blockType []byte) bool {
		switch string(blockType) {
		case "image", "document", "search_result", "tool_use", "tool_result", "thinking", "redacted_thinking",
			"server_tool_use", "mcp_tool_use", "compaction", "tool_addition", "tool_removal":
			return true
		}
		return bytes.HasSuffix(blockType, []byte("_tool_result"))
	})
}

// systemTraits reads the settings that a system message may hold.
func systemTraits(m jsontree.Value) (traits message.Trait) {
	if role := m.Get("role").Bytes(); string(role) != "system" && string(role) != "developer" {
		return 0
	}
	if m.Get("output_config") != nil {
		traits |= message.Lasting
	}
	if m.Get("clear_at").Str() == "next_user_message" {
		traits |= message.Passing
	}
	return traits
}

func (anthropic) Read(r api.Reading, m jsontree.Value) error {
	r.Traits |= systemTraits(m)
	if err := r.Spoken(m); err != nil {
		return err
	}
	if n := len(r.Parts); n > 0 && r.Parts[n-1].Bound {
		r.Traits |= message.Unfinished
	}
	r.Rest(m)
	return nil
}

func (anthropic) ReadBlock(r api.Reading, b jsontree.Value, blockType string, like message.Part) bool {
	switch blockType {
	case "image", "document":
		r.Media(b, like, false)
	case "tool_use":
		r.Call(b, b.Get("id"))
		r.Link(message.Asks, b.Get("id"))
		r.Rest(b)
	case "tool_result":
		id := b.Get("tool_use_id")
		b[0].Flags |= message.ResultBlock
		r.Result(b.Get("content"), message.Part{Kind: message.ResultPiece, CallID: id, Failed: b.Get("is_error").Kind() == 't'})
		r.Link(message.Answers, id)
		r.Rest(b)
	case "thinking", "redacted_thinking":
		if text := b.Get("thinking"); text.Kind() == '"' && b.Get("signature").Empty() {
			r.Add(message.Part{Kind: message.ThinkingPiece, Body: text})
		} else {
			r.BoundThinking(b)
		}
	case "compaction":
		if b.First("content", "encrypted_content") != nil {
			r.Traits |= message.Compaction
		}
		r.Other(b, message.InRecord, true)
	case "tool_addition", "tool_removal":
		r.Traits |= message.Lasting
		r.Other(b, message.InRecord, true)
	case "tool_reference":
		r.Traits |= message.LoadsTools
		r.Other(b, message.InRecord, true)
	case "tool_search_tool_result":
		r.Traits |= message.LoadsTools
		return readServerBlock(r, b, blockType)
	case "fallback":
		r.Other(b, message.InRecord, true)
	default:
		return readServerBlock(r, b, blockType)
	}
	return true
}

// readServerBlock reads a half of a server's own call. Each stays what it is, or the other is orphaned.
func readServerBlock(r api.Reading, b jsontree.Value, blockType string) bool {
	r.NestedMarks(b)
	switch id := b.Get("tool_use_id"); {
	case strings.HasSuffix(blockType, "_tool_use"):
		r.Verbatim(message.Part{Form: message.InObject, Body: b.Get("input"), CallID: b.Get("id"), Name: b.Get("name")})
		r.Link(message.ServerAsks, b.Get("id"))
	case id != nil:
		r.Other(b, message.InRecord, false).CallID = id
		r.Link(message.ServerAnswers, id)
	default:
		return false
	}
	return true
}
