package responses

import (
	"strings"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

func (responses) Claims(m jsontree.Value) bool {
	if itemType(m) != "" {
		return true
	}
	// An Anthropic reply saved whole has this type too, but other blocks.
	content := m.Get("content")
	if m.Get("type").Str() == "message" && m.Get("role") != nil && (content.Kind() != '[' || content.Empty()) {
		return true
	}
	return m.Get("role") != nil && api.HasBlock(m, func(blockType []byte) bool {
		switch string(blockType) {
		case "input_text", "output_text", "input_image", "input_file":
			return true
		}
		return false
	})
}

// itemType returns the type of an item that is not a message, or "".
func itemType(m jsontree.Value) string {
	name := m.Get("type").Str()
	switch {
	case name == "additional_tools", name == "reasoning", name != "" && m.Get("call_id") != nil:
		return name // which may have a role too
	case m.Get("role") != nil:
		return ""
	case name != "" && name != "message":
		return name
	case len(m) == 2 && m.Get("id") != nil:
		return "item_reference" // its type is optional
	}
	return ""
}

func (responses) Read(r api.Reading, m jsontree.Value) error {
	if name := itemType(m); name != "" {
		readItem(r, m, name)
		return nil
	}
	err := r.Plain(m)
	if r.Role == message.Assistant && m.Get("id") != nil {
		r.Traits |= message.BoundID
	}
	return err
}

func (responses) ReadBlock(r api.Reading, b jsontree.Value, blockType string, like message.Part) bool {
	switch blockType {
	case "input_text", "output_text":
		r.TextBlock(b, like)
	case "input_image", "input_file":
		r.Media(b, like, false)
	default:
		return false
	}
	return true
}

// readItem reads a Responses item that is not a message.
func readItem(r api.Reading, m jsontree.Value, itemType string) {
	r.Role = message.Assistant
	r.Marks(m)
	switch itemType {
	case "reasoning":
		r.BoundThinking(m)
		r.Traits |= message.Unfinished
	case "item_reference":
		r.Traits |= message.Opaque
	case "compaction", "compaction_summary":
		r.Traits |= message.Compaction
		r.Other(m, message.InRecord, true)
	case "compaction_trigger":
		r.Role = message.System
	case "additional_tools", "configuration_update":
		r.Role = message.System
		readLasting(r, m)
	case "mcp_list_tools":
		r.Subject = "the tools of " + m.Get("server_label").Str()
		readLasting(r, m)
	case "tool_search_output":
		if id := m.Get("call_id"); id != nil {
			r.Role = message.Tool
			r.Add(message.Part{Kind: message.ResultPiece, CallID: id})
			r.Link(message.Answers, id)
		}
		readLasting(r, m)
	case "mcp_approval_request":
		r.Call(m, m.Get("id"))
		r.Link(message.Asks, m.Get("id"))
	case "mcp_approval_response":
		id := m.Get("approval_request_id")
		r.Role = message.Tool
		r.Result(m.Get("reason"), message.Part{Kind: message.ResultPiece, CallID: id, Failed: m.Get("approve").Kind() == 'f'})
		r.Link(message.Answers, id)
		r.Link(message.ServerAsks, id) // the call that follows names the request too
	case "image_generation_call":
		r.Media(m, message.Part{}, true)
	case "local_shell_call_output":
		readOutput(r, m, m.First("call_id", "id"))
	default:
		readOtherItem(r, m, itemType)
	}
}

// readOtherItem pairs items by their call_id, whatever their kind.
func readOtherItem(r api.Reading, m jsontree.Value, itemType string) {
	switch id := m.Get("call_id"); {
	case id == nil:
		r.Other(m, message.InRecord, false)
		if request := m.Get("approval_request_id"); request != nil {
			r.Link(message.ServerAnswers, request)
		}
		if !strings.HasSuffix(itemType, "_call") {
			r.Traits |= message.Unrecognized
		}
	case strings.HasSuffix(itemType, "_output"), strings.HasSuffix(itemType, "_result"), strings.HasSuffix(itemType, "_response"):
		readOutput(r, m, id)
	default:
		r.Call(m, id)
		r.Link(message.Asks, id)
		r.Rest(m)
		if m.Get("id") != nil {
			r.Traits |= message.BoundID
		}
	}
}

func readLasting(r api.Reading, m jsontree.Value) {
	r.Traits |= message.Lasting
	r.Verbatim(message.Part{Form: message.InDefinitions, Body: m, Name: m.Get("type")})
}

// readOutput reads an item that answers a call.
func readOutput(r api.Reading, m, id jsontree.Value) {
	r.Role = message.Tool
	like := message.Part{Kind: message.ResultPiece, CallID: id, Failed: m.Get("status").Str() == "failed"}
	switch output := m.First("output", "result"); {
	case output.Get("type").Str() == "computer_screenshot":
		r.Media(output, like, true)
		r.Add(like)
	case m.Get("type").Str() == "shell_call_output" && output.Kind() == '[' && !output.Empty():
		for command := range output.Children() {
			outcome := command.Get("outcome")
			code := outcome.Get("exit_code")
			like.Failed = outcome.Get("type").Str() == "timeout" || code != nil && code.Kind() != '0'
			r.Result(command.Get("stdout"), like)
			if stderr := command.Get("stderr"); !stderr.Empty() {
				r.Text(stderr, nil, like)
			}
		}
	default:
		r.Result(output, like)
	}
	r.Link(message.Answers, id)
	r.Rest(m)
}
