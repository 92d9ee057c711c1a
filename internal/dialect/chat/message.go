package chat

import (
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

func (chat) Claims(m jsontree.Value) bool {
	if m.Get("role") == nil || m.Get("call_id") != nil && m.Get("type") != nil {
		return false
	}
	for member := range m.Children() {
		switch string(member[0].Name) {
		case "tool_calls", "function_call", "reasoning_details", "thinking_blocks":
			if !member.Empty() {
				return true
			}
		case "reasoning_content", "reasoning":
			if len(member.Bytes()) > 0 {
				return true
			}
		}
	}
	return isResult(m) || api.HasBlock(m, func(blockType []byte) bool {
		return string(blockType) == "image_url" || string(blockType) == "file"
	})
}

func isResult(m jsontree.Value) bool {
	role := m.Get("role").Bytes()
	return string(role) == "tool" || string(role) == "function"
}

func (chat) Read(r api.Reading, m jsontree.Value) error {
	readThinking(r, m)
	if isResult(m) {
		r.Role = message.Tool
		r.Link(message.Answers, m.First("tool_call_id", "name"))
		r.Result(m.Get("content"), message.Part{Kind: message.ResultPiece, CallID: m.Get("tool_call_id"), Name: m.Get("name")})
	} else if err := r.Spoken(m); err != nil {
		return err
	}
	r.Refusal(m)
	for call := range m.Get("tool_calls").Children() {
		r.Call(call.First("function", "custom"), call.Get("id"))
		r.Link(message.Asks, call.Get("id"))
		r.Rest(call)
	}
	if legacy := m.Get("function_call"); legacy != nil {
		r.Call(legacy, nil)
		r.Link(message.Asks, legacy.Get("name"))
	}
	r.Rest(m)
	return nil
}

// readThinking reads the fields in which compatible servers return reasoning.
func readThinking(r api.Reading, m jsontree.Value) {
	for _, name := range [...]string{"reasoning_content", "reasoning"} {
		if text := m.Get(name); len(text.Bytes()) > 0 {
			r.Add(message.Part{Kind: message.ThinkingPiece, Body: text})
		}
	}
	for _, name := range [...]string{"reasoning_details", "thinking_blocks"} {
		if details := m.Get(name); !details.Empty() {
			r.BoundThinking(details)
		}
	}
}

func (chat) ReadBlock(r api.Reading, b jsontree.Value, blockType string, like message.Part) bool {
	switch blockType {
	case "refusal":
		r.Text(b.First("text", "refusal"), b, like)
		r.Rest(b)
	case "image_url", "file", "input_audio":
		r.Media(b, like, false)
	default:
		return false
	}
	return true
}
