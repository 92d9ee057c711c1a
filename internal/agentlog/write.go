package agentlog

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A lineWriter writes messages, one to a line, and keeps the first error.
type lineWriter struct {
	out bytes.Buffer
	err error
}

func (w *lineWriter) write(message any) {
	w.err = cmp.Or(w.err, json.MarshalWrite(&w.out, message, lenient))
	w.out.WriteByte('\n')
}

type anthropicMessage struct {
	Role    string `json:"role"`
	Content []any  `json:"content"`
}

type anthropicBlock struct {
	Type      string           `json:"type"`
	Text      string           `json:"text,omitzero"`
	Thinking  *string          `json:"thinking,omitzero"`
	Signature string           `json:"signature,omitzero"`
	ID        string           `json:"id,omitzero"`
	Name      string           `json:"name,omitzero"`
	Input     jsontext.Value   `json:"input,omitzero"`
	CallID    string           `json:"tool_use_id,omitzero"`
	Content   []any            `json:"content,omitempty"`
	Failed    bool             `json:"is_error,omitzero"`
	Source    *anthropicSource `json:"source,omitzero"`
}

type anthropicSource struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      string `json:"data"`
}

// anthropic returns the transcript as Anthropic messages.
func (t *transcript) anthropic() ([]byte, error) {
	var w lineWriter
	write := func(role string, blocks []block) {
		if len(blocks) > 0 {
			w.write(anthropicMessage{role, anthropicBlocks(blocks)})
		}
	}
	for _, e := range t.exchanges {
		write("assistant", e.reply)
		if user := append(e.answers(), e.user...); len(user) > 0 {
			write("user", user)
			write("system", e.system) // it may only follow a user message
		}
	}
	return w.out.Bytes(), w.err
}

func anthropicBlocks(blocks []block) []any {
	converted := make([]any, len(blocks))
	for i, b := range blocks {
		if b.raw != nil {
			converted[i] = b.raw
		} else {
			converted[i] = b.anthropic()
		}
	}
	return converted
}

func (b block) anthropic() anthropicBlock {
	switch {
	case b.kind == thinkingBlock && b.signature != "":
		return anthropicBlock{Type: "thinking", Thinking: &b.text, Signature: b.signature}
	case b.kind == callBlock:
		return anthropicBlock{Type: "tool_use", ID: b.id, Name: b.name, Input: b.arguments}
	case b.kind == resultBlock:
		return anthropicBlock{Type: "tool_result", CallID: b.id, Content: anthropicBlocks(b.content), Failed: b.failed}
	case b.isImage():
		return anthropicBlock{Type: "image", Source: &anthropicSource{"base64", b.mediaType, b.text}}
	case b.kind == mediaBlock:
		return anthropicBlock{Type: "document", Source: &anthropicSource{"base64", b.mediaType, b.text}}
	}
	// Agents send another model's thinking as text too.
	return anthropicBlock{Type: "text", Text: b.text}
}

func (b block) isImage() bool {
	return b.kind == mediaBlock && strings.HasPrefix(b.mediaType, "image/")
}

type chatMessage struct {
	Role   string `json:"role"`
	CallID string `json:"tool_call_id,omitzero"`
	// Content is a string, or a user's parts.
	Content   any        `json:"content"`
	Reasoning string     `json:"reasoning_content,omitzero"`
	Calls     []chatCall `json:"tool_calls,omitzero"`
}

type chatCall struct {
	ID       string       `json:"id"`
	Type     string       `json:"type"`
	Function chatFunction `json:"function"`
}

type chatFunction struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type chatPart struct {
	Type  string    `json:"type"`
	Text  string    `json:"text,omitzero"`
	Image chatMedia `json:"image_url,omitzero"`
	File  chatMedia `json:"file,omitzero"`
}

type chatMedia struct {
	URL  string `json:"url,omitzero"`
	Data string `json:"file_data,omitzero"`
}

// chat returns the transcript as Chat messages.
func (t *transcript) chat() ([]byte, error) {
	var w lineWriter
	writeUser := func(blocks []block) {
		if len(blocks) > 0 {
			w.write(chatMessage{Role: "user", Content: chatParts(blocks)})
		}
	}
	for _, e := range t.exchanges {
		if len(e.reply) > 0 {
			w.write(e.chatReply())
		}
		var returned []block // a tool message cannot hold media
		for _, answer := range e.answers() {
			w.write(chatMessage{Role: "tool", CallID: answer.id, Content: join(answer.content, textBlock)})
			returned = append(returned, ofKind(answer.content, mediaBlock)...)
		}
		writeUser(returned)
		writeUser(e.user)
	}
	return w.out.Bytes(), w.err
}

func (e *exchange) chatReply() chatMessage {
	m := chatMessage{Role: "assistant", Content: join(e.reply, textBlock), Reasoning: join(e.reply, thinkingBlock)}
	for _, c := range e.calls {
		arguments := slices.Clone(c.arguments)
		_ = arguments.Compact() // it has been read as JSON
		m.Calls = append(m.Calls, chatCall{c.id, "function", chatFunction{c.name, string(arguments)}})
	}
	return m
}

func chatParts(blocks []block) []chatPart {
	parts := make([]chatPart, len(blocks))
	for i, b := range blocks {
		switch {
		case b.isImage():
			parts[i] = chatPart{Type: "image_url", Image: chatMedia{URL: b.dataURL()}}
		case b.kind == mediaBlock:
			parts[i] = chatPart{Type: "file", File: chatMedia{Data: b.dataURL()}}
		default:
			parts[i] = chatPart{Type: "text", Text: b.text}
		}
	}
	return parts
}

func (b block) dataURL() string { return "data:" + b.mediaType + ";base64," + b.text }

// join returns the texts of one kind of block.
func join(blocks []block, kind blockKind) string {
	var texts []string
	for _, b := range ofKind(blocks, kind) {
		texts = append(texts, b.text)
	}
	return strings.Join(texts, "\n")
}
