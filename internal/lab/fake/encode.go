package fake

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const freeformCall = "custom_tool_call"

var emptyList = jsontext.Value("[]")

func quote(text string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, len(text)+len(text)/8+2), text) // It mends invalid UTF-8 as it reports it.
	return quoted
}

// Encode returns m as elements of the API's list of messages. There can be
// several: Chat gives each tool result a message, and Responses each block an item.
func (a API) Encode(m Message) []jsontext.Value {
	var values []jsontext.Value
	switch a {
	case Anthropic:
		if m.Role == ToolRole {
			m.Role = User
		}
		values = append(values, marshal(wireMessage{Role: string(m.Role), Content: marshal(a.parts(m))}))
	case Chat:
		for _, message := range chatMessages(m) {
			values = append(values, marshal(message))
		}
	case Google:
		values = append(values, marshal(googleContentOf(m)))
	case Responses:
		for _, item := range responsesItems(m) {
			values = append(values, marshal(item))
		}
	}
	return values
}

func (a API) parts(m Message) []wirePart {
	parts := make([]wirePart, len(m.Blocks))
	for i := range m.Blocks {
		parts[i] = a.part(m.Role, &m.Blocks[i])
	}
	return parts
}

func (a API) part(role Role, b *Block) (p wirePart) {
	switch {
	case b.Kind == Thinking:
		p = wirePart{Type: "thinking", Thinking: &b.Text, Signature: &b.Signature}
	case b.Kind == ToolCall:
		p = wirePart{Type: "tool_use", ID: b.ID, Name: b.Name, Input: jsontext.Value(cmp.Or(b.Text, "{}"))}
	case b.Kind == ToolResult:
		p = wirePart{Type: "tool_result", ToolUseID: b.ID, Content: quote(b.Text), IsError: b.IsError}
	case b.Kind == Image && a == Anthropic:
		mediaType, data, _ := strings.Cut(strings.TrimPrefix(b.Text, "data:"), ";base64,")
		p = wirePart{Type: "image", Source: marshal(wireSource{Type: "base64", MediaType: mediaType, Data: data})}
	case b.Kind == Image && a == Chat:
		p = wirePart{Type: "image_url", ImageURL: marshal(wireSource{URL: b.Text})}
	case b.Kind == Image:
		p = wirePart{Type: "input_image", ImageURL: quote(b.Text)}
	case a != Responses:
		p = wirePart{Type: "text", Text: &b.Text}
	case role == Assistant:
		p = wirePart{Type: "output_text", Text: &b.Text, Annotations: emptyList}
	default:
		p = wirePart{Type: "input_text", Text: &b.Text}
	}
	if b.Cache != "" && a == Anthropic {
		p.CacheControl = &cacheControl{Type: "ephemeral", TTL: strings.TrimPrefix(b.Cache, anthropicShortTTL)}
	} else if b.Cache != "" {
		p.Breakpoint = &breakpoint{Mode: "explicit"}
	}
	return p
}

func chatMessages(m Message) []wireMessage {
	var messages []wireMessage
	var parts []wirePart
	rest := wireMessage{Role: string(m.Role)}
	for i := range m.Blocks {
		switch b := &m.Blocks[i]; b.Kind {
		case ToolResult:
			messages = append(messages, wireMessage{Role: "tool", ToolCallID: b.ID, Content: quote(b.Text)})
		case Thinking:
			rest.Reasoning = &b.Text
		case ToolCall:
			call := wireToolCall{ID: b.ID, Type: "function"}
			call.Function.Name, call.Function.Arguments, call.Extra.Google.Signature = b.Name, b.Text, b.Signature
			rest.ToolCalls = append(rest.ToolCalls, call)
		default:
			parts = append(parts, Chat.part(m.Role, b))
		}
	}
	switch {
	case len(parts) == 0 && len(messages) > 0:
		return messages
	case len(parts) == 0 && len(rest.ToolCalls) > 0:
		rest.Content = jsontext.Value("null")
	case len(parts) == 0:
		rest.Content = quote("")
	case len(parts) == 1 && parts[0].Text != nil && parts[0].Breakpoint == nil:
		rest.Content = quote(*parts[0].Text)
	default:
		rest.Content = marshal(parts)
	}
	return append(messages, rest)
}

func responsesItems(m Message) []wireItem {
	items := make([]wireItem, 0, len(m.Blocks))
	for i := 0; i < len(m.Blocks); i++ {
		b := &m.Blocks[i]
		item := wireItem{ID: b.ItemID, CallID: b.ID, Name: b.Name, Namespace: b.Namespace, Encrypted: b.Signature}
		switch {
		case b.Kind == Thinking && b.Text == "":
			item.Type, item.Summary = "reasoning", emptyList
		case b.Kind == Thinking:
			item.Type, item.Summary = "reasoning", marshal([]wirePart{{Type: "summary_text", Text: &b.Text}})
		case b.Kind == ToolCall && b.Type == freeformCall:
			item.Type, item.Input = freeformCall, quote(b.Text)
		case b.Kind == ToolCall:
			item.Type, item.Arguments = "function_call", quote(b.Text)
		case b.Kind == ToolResult:
			item.Type, item.Output = cmp.Or(b.Type, "function_call_output"), quote(b.Text)
		case b.Kind == Opaque:
			item.Type = b.Type
		default:
			start := i
			for i+1 < len(m.Blocks) && (m.Blocks[i+1].Kind == Text || m.Blocks[i+1].Kind == Image) {
				i++
			}
			item.Type, item.Role, item.Content = "message", string(m.Role), marshal(Responses.parts(Message{m.Role, m.Blocks[start : i+1]}))
		}
		items = append(items, item)
	}
	return items
}

func (a API) tool(t Tool) wireTool {
	schema := t.Schema
	if schema == nil {
		schema = jsontext.Value(`{"type":"object"}`)
	}
	tool := wireTool{Name: t.Name, Description: t.Description}
	switch {
	case a == Anthropic:
		tool.InputSchema = schema
	case a == Chat:
		tool.Parameters = schema
		return wireTool{Type: "function", Function: &tool}
	case t.Freeform:
		tool.Type = "custom"
	default:
		tool.Type, tool.Parameters = "function", schema
	}
	return tool
}
