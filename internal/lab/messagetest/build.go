// Package messagetest builds messages and whole conversations for tests, in every
// format. The format Unknown gives plain messages, and Chat's shape for the rest.
package messagetest

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"

	"github.com/go-json-experiment/json"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/message"
)

// An object is JSON under construction. Its members are written in sorted order.
type object = map[string]any

func marshal(v any) []byte {
	data, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return data
}

func build(o object) *message.Message { return Parse(string(marshal(o))) }

// Parse reads a message that is known to be one.
func Parse(raw string) *message.Message {
	m, err := dialect.Parse([]byte(raw))
	if err != nil {
		panic(fmt.Sprintf("messagetest: %v in %.200s", err, raw))
	}
	return m
}

func textBlock(f message.Format, text string) object {
	switch f {
	case dialect.Responses:
		return object{"type": "input_text", "text": text}
	case dialect.Gemini:
		return object{"text": text}
	default:
		return object{"type": "text", "text": text}
	}
}

func ofBlocks(f message.Format, role string, blocks ...object) *message.Message {
	if f == dialect.Gemini {
		return build(object{"role": role, "parts": blocks})
	}
	return build(object{"role": role, "content": blocks})
}

func plain(f message.Format, role, text string) *message.Message {
	if f == dialect.Responses {
		return build(object{"type": "message", "role": role, "content": []object{textBlock(f, text)}})
	}
	if f == dialect.Gemini {
		return ofBlocks(f, role, textBlock(f, text))
	}
	return build(object{"role": role, "content": text})
}

// User returns a message that the user typed.
func User(f message.Format, text string) *message.Message { return plain(f, "user", text) }

// System returns a system or developer message. Gemini has none, and its clients speak as the user.
func System(f message.Format, text string) *message.Message {
	switch f {
	case dialect.Responses:
		return plain(f, "developer", text)
	case dialect.Gemini:
		return User(f, text)
	default:
		return plain(f, "system", text)
	}
}

// Assistant returns a reply that is only text.
func Assistant(f message.Format, text string) *message.Message {
	return Reply{Text: text}.Messages(f)[0]
}

// A Call is the use of a tool.
type Call struct {
	ID, Name  string
	Arguments map[string]string
	// Input, on Responses, makes it a custom tool's call with free-form input.
	Input string
}

// A Reply is a turn of the model's. What is left empty is left out.
type Reply struct {
	Thinking string
	// Signature binds the thinking to what came before it, except on Gemini, where it
	// goes with the first call. On Chat, thinking without one is plain reasoning_content.
	Signature string
	Text      string
	Calls     []Call
}

// Messages returns the reply: one message, or on Responses an item for each part.
func (r Reply) Messages(f message.Format) []*message.Message {
	switch f {
	case dialect.Responses:
		return r.items()
	case dialect.Anthropic:
		return []*message.Message{r.anthropic()}
	case dialect.Gemini:
		return []*message.Message{r.gemini()}
	default:
		return []*message.Message{r.chat()}
	}
}

func (r Reply) chat() *message.Message {
	m := object{"role": "assistant", "content": r.Text}
	if r.Signature != "" {
		m["reasoning_details"] = []object{{"type": "reasoning.text", "text": r.Thinking, "signature": r.Signature}}
	} else if r.Thinking != "" {
		m["reasoning_content"] = r.Thinking
	}
	var calls []object
	for _, c := range r.Calls {
		calls = append(calls, object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": string(marshal(c.Arguments))}})
	}
	if calls != nil {
		if m["tool_calls"] = calls; r.Text == "" {
			m["content"] = nil
		}
	}
	return build(m)
}

func (r Reply) anthropic() *message.Message {
	var blocks []object
	if r.Thinking != "" || r.Signature != "" {
		blocks = append(blocks, object{"type": "thinking", "thinking": r.Thinking, "signature": r.Signature})
	}
	if r.Text != "" {
		blocks = append(blocks, textBlock(dialect.Anthropic, r.Text))
	}
	for _, c := range r.Calls {
		blocks = append(blocks, object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": c.Arguments})
	}
	return build(object{"role": "assistant", "content": blocks})
}

func (r Reply) gemini() *message.Message {
	var parts []object
	if r.Thinking != "" {
		parts = append(parts, object{"text": r.Thinking, "thought": true})
	}
	if r.Text != "" || len(r.Calls) == 0 {
		parts = append(parts, object{"text": r.Text})
	}
	for _, c := range r.Calls {
		parts = append(parts, object{"functionCall": object{"id": c.ID, "name": c.Name, "args": c.Arguments}})
	}
	if r.Signature != "" {
		parts[len(parts)-max(len(r.Calls), 1)]["thoughtSignature"] = r.Signature
	}
	return ofBlocks(dialect.Gemini, "model", parts...)
}

func (r Reply) items() (items []*message.Message) {
	// Items have ids only beside reasoning, which those ids then demand.
	add := func(prefix string, item object) {
		if r.Signature != "" {
			item["id"] = fmt.Sprintf("%s_%.16s%d", prefix, r.Signature, len(items))
		}
		items = append(items, build(item))
	}
	if r.Thinking != "" || r.Signature != "" {
		var summary []object
		if r.Thinking != "" {
			summary = append(summary, object{"type": "summary_text", "text": r.Thinking})
		}
		add("rs", object{"type": "reasoning", "summary": summary, "encrypted_content": r.Signature})
	}
	if r.Text != "" || len(r.Calls) == 0 {
		add("msg", object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": r.Text}}})
	}
	for _, c := range r.Calls {
		if c.Input != "" {
			add("ctc", object{"type": "custom_tool_call", "call_id": c.ID, "name": c.Name, "input": c.Input})
		} else {
			add("fc", object{"type": "function_call", "call_id": c.ID, "name": c.Name, "arguments": string(marshal(c.Arguments))})
		}
	}
	return items
}

// A Result answers a call.
type Result struct {
	ID, Text string
	// Tool is the call's name, by which Gemini pairs the two.
	Tool   string
	Failed bool // only Anthropic and Gemini can say so
	Image  bool // a small picture comes with it
	Custom bool // it answers a call that has Input
}

const imageSidePixels = 56

func (r Result) gemini() object {
	response := object{"id": r.ID, "name": r.Tool, "response": object{"output": r.Text}}
	if r.Failed {
		response["response"] = object{"error": r.Text}
	}
	if r.Image {
		response["parts"] = []object{imageBlock(dialect.Gemini, imageSidePixels, imageSidePixels)}
	}
	return object{"functionResponse": response}
}

// Results returns the answers to one reply's calls: a user message on Anthropic
// and Gemini, and otherwise a message for each. On Chat, pictures follow in a user message.
func Results(f message.Format, results ...Result) []*message.Message {
	return ResultsAndText(f, "", results...)
}

// ResultsAndText is Results, followed by words of the user's: in the same
// message on Anthropic and Gemini, and otherwise in another.
func ResultsAndText(f message.Format, text string, results ...Result) (messages []*message.Message) {
	var blocks []object
	for _, r := range results {
		var content any = r.Text
		if r.Image {
			content = []object{textBlock(f, "Picture: "+r.Text), imageBlock(f, imageSidePixels, imageSidePixels)}
		}
		switch {
		case f == dialect.Anthropic:
			blocks = append(blocks, object{"type": "tool_result", "tool_use_id": r.ID, "content": content, "is_error": r.Failed})
		case f == dialect.Gemini:
			blocks = append(blocks, r.gemini())
		case f == dialect.Responses && r.Custom:
			messages = append(messages, build(object{"type": "custom_tool_call_output", "call_id": r.ID, "output": content}))
		case f == dialect.Responses:
			messages = append(messages, build(object{"type": "function_call_output", "call_id": r.ID, "output": content}))
		default:
			messages = append(messages, build(object{"role": "tool", "tool_call_id": r.ID, "content": r.Text}))
			if r.Image {
				blocks = append(blocks, textBlock(f, "The tool's picture:"), imageBlock(f, imageSidePixels, imageSidePixels))
			}
		}
	}
	if text != "" && (f == dialect.Anthropic || f == dialect.Gemini) {
		blocks, text = append(blocks, textBlock(f, text)), ""
	}
	if blocks != nil {
		messages = append(messages, ofBlocks(f, "user", blocks...))
	}
	if text != "" {
		messages = append(messages, User(f, text))
	}
	return messages
}

// Image returns a user message of some text and a blank PNG of that size in pixels.
func Image(f message.Format, text string, width, height int) *message.Message {
	return ofBlocks(f, "user", textBlock(f, text), imageBlock(f, width, height))
}

func imageBlock(f message.Format, width, height int) object {
	var file bytes.Buffer
	encoder := png.Encoder{CompressionLevel: png.BestSpeed}
	if err := encoder.Encode(&file, image.NewGray(image.Rect(0, 0, width, height))); err != nil {
		panic(err)
	}
	data := base64.StdEncoding.EncodeToString(file.Bytes())
	switch url := "data:image/png;base64," + data; f {
	case dialect.Anthropic:
		return object{"type": "image", "source": object{"type": "base64", "media_type": "image/png", "data": data}}
	case dialect.Gemini:
		return object{"inlineData": object{"mimeType": "image/png", "data": data}}
	case dialect.Responses:
		return object{"type": "input_image", "image_url": url}
	default:
		return object{"type": "image_url", "image_url": object{"url": url}}
	}
}

// Lasting returns a message that adds a tool, or nil on Chat and Gemini, which have none.
func Lasting(f message.Format, tool string) *message.Message {
	switch f {
	case dialect.Anthropic:
		return build(object{"role": "system", "content": []object{{"type": "tool_addition", "tool": object{"type": "tool_reference", "name": tool}}}})
	case dialect.Responses:
		return build(object{"type": "additional_tools", "role": "developer", "tools": []object{{"type": "function", "name": tool, "parameters": object{"type": "object"}}}})
	default:
		return nil
	}
}

// Effort returns Anthropic's change of effort, the one system message that may stand anywhere.
func Effort(level string) *message.Message {
	return build(object{"role": "system", "content": []object{}, "output_config": object{"effort": level}})
}

// Compaction returns a provider's own summary, or nil on Chat and Gemini, which have none.
func Compaction(f message.Format, summary string) *message.Message {
	switch f {
	case dialect.Anthropic:
		return build(object{"role": "assistant", "content": []object{{"type": "compaction", "content": summary}}})
	case dialect.Responses:
		return build(object{"type": "compaction", "encrypted_content": base64.StdEncoding.EncodeToString([]byte(summary))})
	default:
		return nil
	}
}

// Marked returns m with a cache mark on its last block, or m if it can have none.
func Marked(f message.Format, m *message.Message) *message.Message {
	var o object
	if err := json.Unmarshal(m.Raw, &o); err != nil || m.Blocks() == 0 || f == dialect.Gemini {
		return m
	}
	if text, ok := o["content"].(string); ok {
		o["content"] = []any{textBlock(f, text)}
	}
	blocks := o["content"].([]any)
	if last := blocks[len(blocks)-1].(object); f == dialect.Anthropic {
		last["cache_control"] = object{"type": "ephemeral"}
	} else {
		last["prompt_cache_breakpoint"] = object{"mode": "explicit"}
	}
	return build(o)
}

// Body returns a request body that holds the messages.
func Body(f message.Format, model string, messages []*message.Message) []byte {
	field := dialect.Of(f).Fields().List
	return append(message.AppendArray(fmt.Appendf(nil, `{"model":%s,%q:`, marshal(model), field), messages), '}')
}

// Lines returns the messages as JSONL.
func Lines(messages []*message.Message) (lines []byte) {
	for _, m := range messages {
		lines = append(m.AppendLine(lines), '\n')
	}
	return lines
}
