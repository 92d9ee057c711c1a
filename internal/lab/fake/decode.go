package fake

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An entry is one element of "messages" or "input".
type entry struct {
	Message
	tools   []Tool // that an additional_tools item declares
	trigger bool   // it asks the server to compact
}

var roles = map[string]Role{
	"system": System, "developer": System, "user": User, "assistant": Assistant, "tool": ToolRole, "function": ToolRole,
}

var anthropicMessageFields = []string{"role", "content", "clear_at", "output_config"}

// decodeEntry's errors start with the path of the field at fault.
func decodeEntry(api API, raw jsontext.Value) (entry, error) {
	if api == Google {
		m, err := decodeGoogle(raw)
		return entry{Message: m}, err
	}
	if api == Responses {
		var item wireItem
		if err := json.Unmarshal(raw, &item, lenient); err != nil {
			return entry{}, fmt.Errorf("type: %w", err)
		}
		return decodeItem(item, raw)
	}
	var m struct {
		wireMessage
		Unknown map[string]jsontext.Value `json:",embed"` //nolint:staticcheck // The option is newer than the linter.
	}
	if err := json.Unmarshal(raw, &m, lenient); err != nil {
		return entry{}, fmt.Errorf("role: %w", err)
	}
	if api == Anthropic {
		if m.Role != "user" && m.Role != "assistant" && m.Role != "system" {
			return entry{}, errors.New("role: Input should be 'user', 'assistant' or 'system'")
		}
		for _, name := range slices.Sorted(maps.Keys(m.Unknown)) {
			if !slices.Contains(anthropicMessageFields, name) {
				return entry{}, fmt.Errorf("%s: Extra inputs are not permitted", name)
			}
		}
	}
	noContent := m.Content.Kind() != '"' && m.Content.Kind() != '['
	switch {
	case m.ToolCalls != nil && len(m.ToolCalls) == 0:
		return entry{}, errors.New("tool_calls: empty array. Expected an array with minimum length 1")
	case noContent && len(m.ToolCalls) == 0 && m.Role != "system" && m.Unknown["function_call"] == nil:
		return entry{}, errors.New("content: expected a string or an array, got null")
	}
	message, err := decodeMessage(api, m.wireMessage)
	return entry{Message: message}, err
}

func decodeMessage(api API, m wireMessage) (Message, error) {
	role, ok := roles[m.Role]
	if !ok {
		return Message{}, fmt.Errorf("role: Invalid value: '%s'", m.Role)
	}
	blocks, err := decodeContent(api, m.Content)
	if err != nil {
		return Message{}, fmt.Errorf("content: %w", err)
	}
	if m.Role == "tool" {
		blocks = []Block{result(Block{ID: m.ToolCallID}, blocks)}
	}
	if m.Reasoning != nil {
		blocks = slices.Insert(blocks, 0, measured(Block{Kind: Thinking, Text: *m.Reasoning}))
	}
	for _, call := range m.ToolCalls {
		blocks = append(blocks, measured(Block{
			Kind: ToolCall, ID: call.ID, Name: call.Function.Name, Text: call.Function.Arguments, Signature: call.Extra.Google.Signature,
		}))
	}
	return Message{role, blocks}, nil
}

func decodeItem(item wireItem, raw jsontext.Value) (e entry, err error) {
	b := Block{Type: item.Type, ID: item.CallID, Name: item.Name, Namespace: item.Namespace, Signature: item.Encrypted}
	var parts []Block
	switch {
	case item.Type == "message", item.Type == "" && item.Role != "":
		e.Message, err = decodeMessage(Responses, wireMessage{Role: item.Role, Content: item.Content})
	case item.Type == "reasoning":
		parts, err = decodeContent(Responses, item.Summary)
		b.Kind, b.Text = Thinking, Message{Blocks: parts}.Text()
		e.Message = Message{Assistant, []Block{measured(b)}}
	case item.CallID != "" && strings.HasSuffix(item.Type, "_output"):
		if item.Output.Kind() == '{' || item.Output == nil {
			parts = []Block{opaque(item.Type, raw)}
		} else {
			parts, err = decodeContent(Responses, item.Output)
		}
		e.Message = Message{ToolRole, []Block{result(b, parts)}}
	case item.CallID != "" && strings.HasSuffix(item.Type, "_call"):
		b.Kind, b.Text = ToolCall, unquote(item.Arguments)+unquote(item.Input)
		e.Message = Message{Assistant, []Block{measured(b)}}
	case item.Type == "compaction":
		summary, _ := base64.StdEncoding.DecodeString(item.Encrypted) // Another provider's counts as what decodes of it.
		b.Kind, b.Text = Opaque, string(summary)
		e.Message = Message{User, []Block{measured(b)}}
	case item.Type == "additional_tools":
		var set toolSet
		set, err = decodeTools(Responses, item.Tools)
		e.Message, e.tools = Message{System, set.blocks}, set.tools
	default:
		e.trigger = item.Type == "compaction_trigger"
		e.Message = Message{Assistant, []Block{opaque(cmp.Or(item.Type, itemReference), raw)}}
	}
	for i := range e.Blocks {
		e.Blocks[i].ItemID = item.ID
	}
	return e, err
}

// decodeContent reads a string, an array of parts, or nothing.
func decodeContent(api API, raw jsontext.Value) ([]Block, error) {
	if raw.Kind() == '"' {
		if text := unquote(raw); text != "" {
			return []Block{measured(Block{Text: text})}, nil
		}
		return nil, nil
	}
	var parts []jsontext.Value
	if len(raw) > 0 {
		if err := json.Unmarshal(raw, &parts, lenient); err != nil {
			return nil, err
		}
	}
	blocks := make([]Block, len(parts))
	for i, raw := range parts {
		var part wirePart
		err := json.Unmarshal(raw, &part, lenient)
		if err == nil {
			blocks[i], err = decodePart(api, part, raw)
		}
		if err != nil {
			return nil, err
		}
		blocks[i].Cache = cmp.Or(part.lifetime(), blocks[i].Cache)
	}
	return blocks, nil
}

func decodePart(api API, part wirePart, raw jsontext.Value) (Block, error) {
	switch part.Type {
	case "":
		return Block{}, errors.New("type: Field required")
	case "text", "input_text", "output_text", "summary_text":
		return measured(Block{Type: part.Type, Text: deref(part.Text)}), nil
	case "thinking", "redacted_thinking":
		return measured(Block{Kind: Thinking, Type: part.Type, Text: deref(part.Thinking), Signature: deref(part.Signature) + part.Data}), nil
	case "tool_use":
		return measured(Block{Kind: ToolCall, Type: part.Type, ID: part.ID, Name: part.Name, Text: string(part.Input)}), nil
	case "tool_result":
		parts, err := decodeContent(api, part.Content)
		return result(Block{Type: part.Type, ID: part.ToolUseID, IsError: part.IsError}, parts), err
	case "image", "image_url", "input_image":
		url := imageURL(part)
		return Block{Kind: Image, Type: part.Type, Text: url, Tokens: imageTokens(api, url), sum: hash(url), images: 1}, nil
	}
	b := opaque(part.Type, raw)
	b.ID, b.Name = cmp.Or(part.ToolUseID, part.ID), part.Name
	if part.Type == "input_file" || part.Type == "file" || part.Type == "document" && strings.Contains(b.Text, `"base64"`) {
		b.Tokens = fileTokens
	}
	return b, nil
}

func imageURL(part wirePart) string {
	var source wireSource
	if json.Unmarshal(append(part.Source, part.ImageURL...), &source, lenient) != nil {
		return unquote(part.ImageURL)
	}
	return cmp.Or(source.URL, "data:"+source.MediaType+";base64,"+source.Data)
}

func (m cacheMark) lifetime() string {
	switch {
	case m.CacheControl != nil:
		return cmp.Or(m.CacheControl.TTL, anthropicShortTTL)
	case m.Breakpoint != nil:
		return openAIShortTTL
	}
	return ""
}

// measured fills in a block's size and hash.
func measured(b Block) Block {
	content := b.Text
	if b.Kind == ToolCall {
		content = canonical(jsontext.Value(b.Text))
	}
	b.Tokens = blockFrameTokens + Count(content) + Count(b.Name)
	b.sum = mix(hash(content, b.ID, b.Name), uint64(b.Kind))
	if b.Kind == ToolCall && b.Signature != "" {
		b.Tokens += int(openSeal(b.Signature).tokens) // the thinking that led to it
	}
	if b.Kind == Thinking && b.Signature != "" {
		b.sum = hash(b.Signature)
		if b.seal = openSeal(b.Signature); b.seal.id != 0 {
			b.Tokens = int(b.seal.tokens)
		}
	}
	return b
}

// result makes b the tool result that holds parts.
func result(b Block, parts []Block) Block {
	b.Kind, b.Text = ToolResult, Message{Blocks: parts}.Text()
	b.Tokens, b.sum = blockFrameTokens, hash(b.ID)
	if b.IsError {
		b.sum++
	}
	for i := range parts {
		b.Tokens += parts[i].Tokens
		b.images += parts[i].images
		b.sum = mix(b.sum, parts[i].sum)
		b.Cache = cmp.Or(parts[i].Cache, b.Cache)
	}
	return b
}

// opaque returns a block whose text is the object raw, without its cache mark.
func opaque(wireType string, raw jsontext.Value) Block {
	var fields map[string]jsontext.Value
	if json.Unmarshal(raw, &fields, lenient) == nil {
		delete(fields, "cache_control")
		delete(fields, "prompt_cache_breakpoint")
		raw = marshal(fields)
	}
	return measured(Block{Kind: Opaque, Type: wireType, Text: canonical(raw)})
}

// canonical returns JSON without its layout and key order, and anything else as it is.
func canonical(raw jsontext.Value) string {
	v := raw.Clone()
	if len(v) == 0 || v.Canonicalize(lenient) != nil {
		return string(raw)
	}
	return string(v)
}

// unquote returns the text of a JSON string, and any other value as it is.
func unquote(raw jsontext.Value) string {
	if raw.Kind() != '"' {
		return string(raw)
	}
	text, _ := jsontext.AppendUnquote(nil, raw) // It mends invalid UTF-8 as it reports it.
	return string(text)
}

// A toolSet is a list of tools, and the blocks that they add to the prompt.
type toolSet struct {
	tools  []Tool
	blocks []Block
	// split is set if Gemini's functions are in several lists.
	split bool
}

func decodeTools(api API, raw jsontext.Value) (set toolSet, err error) {
	if api == Google {
		return decodeGoogleTools(raw)
	}
	var definitions []jsontext.Value
	if err := json.Unmarshal(raw, &definitions, lenient); err != nil {
		return set, err
	}
	for _, raw := range definitions {
		var tool wireTool
		if err := json.Unmarshal(raw, &tool, lenient); err != nil {
			return set, err
		}
		if tool.Deferred {
			continue
		}
		b := opaque("tool", raw)
		b.Cache = tool.lifetime()
		set.blocks = append(set.blocks, b)
		set.add(tool, "")
	}
	return set, nil
}

func (set *toolSet) add(tool wireTool, namespace string) {
	switch {
	case tool.Function != nil:
		set.add(*tool.Function, namespace)
	case tool.Type == "namespace":
		for _, member := range tool.Tools {
			set.add(member, tool.Name)
		}
	default:
		set.tools = append(set.tools, Tool{
			Name: cmp.Or(tool.Name, tool.Type), Namespace: namespace, Description: tool.Description,
			Schema:   append(tool.InputSchema, tool.Parameters...),
			Freeform: tool.Type == "custom" && tool.InputSchema == nil,
		})
	}
}
