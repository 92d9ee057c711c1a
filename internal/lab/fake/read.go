package fake

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An Error is a provider's refusal, as a client sees it.
type Error struct {
	// Status is 200 for an error inside a stream.
	Status              int
	Type, Code, Message string
}

func (e *Error) Error() string { return fmt.Sprintf("status %d: %s", e.Status, e.Message) }

// ReadReply reads a response, streamed or not, into the assistant's message.
// The usage is zero if none was reported. A refusal is an *Error, and a body
// that stops short is io.ErrUnexpectedEOF.
func (a API) ReadReply(response *http.Response) (Message, Usage, error) {
	var buffer bytes.Buffer
	_, err := buffer.ReadFrom(response.Body)
	if err != nil {
		return Message{}, Usage{}, err
	}
	if a == Google {
		return readGoogle(response.StatusCode, buffer.Bytes())
	}
	var reply wireReply
	if body := buffer.Bytes(); strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		reply, err = a.gather(body)
	} else if err = json.Unmarshal(body, &reply, lenient); reply.Error == nil && response.StatusCode != http.StatusOK {
		reply.Error, err = &wireError{Message: string(body)}, nil
	}
	if err != nil {
		return Message{}, Usage{}, err
	}
	if e := reply.Error; e != nil {
		return Message{}, Usage{}, &Error{response.StatusCode, e.Type, strings.TrimPrefix(unquote(e.Code), "null"), e.Message}
	}
	message, err := reply.message()
	return message, deref(reply.Usage).normalize(), err
}

func (r *wireReply) message() (Message, error) {
	if len(r.Choices) > 0 {
		return decodeMessage(Chat, deref(r.Choices[0].Message))
	}
	m := Message{Role: Assistant}
	for _, part := range r.Content {
		b, err := decodePart(Anthropic, part, nil)
		if err != nil {
			return m, err
		}
		m.Blocks = append(m.Blocks, b)
	}
	for _, item := range r.Output {
		e, err := decodeItem(item, nil)
		if err != nil {
			return m, err
		}
		m.Blocks = append(m.Blocks, e.Blocks...)
	}
	return m, nil
}

func (w wireUsage) normalize() Usage {
	details := deref(cmp.Or(w.InputDetails, w.PromptDetails))
	return Usage{
		Input:      deref(w.Input) + deref(w.Prompt) + deref(w.CacheRead) + deref(w.CacheWrite),
		CacheRead:  deref(w.CacheRead) + details.Read,
		CacheWrite: deref(w.CacheWrite) + details.Write,
		Output:     deref(w.Output) + deref(w.Completion),
	}
}

// gather rebuilds a whole reply from a stream in which each event has one line of data.
func (a API) gather(stream []byte) (reply wireReply, err error) {
	for line := range bytes.Lines(stream) {
		data, ok := bytes.CutPrefix(line, []byte("data:"))
		if !ok {
			continue
		}
		var done bool
		if data = bytes.TrimSpace(data); a == Chat {
			done, err = reply.addChunk(data)
		} else {
			done, err = reply.addEvent(data)
		}
		if done || err != nil || reply.Error != nil {
			return reply, err
		}
	}
	return reply, io.ErrUnexpectedEOF
}

func (r *wireReply) addEvent(data []byte) (done bool, err error) {
	var e wireEvent
	// An error's message is a string, where that of other events is an object.
	if err := json.Unmarshal(data, &e, lenient); err != nil && e.Type != "error" {
		return false, err
	}
	switch e.Type {
	case "error":
		r.Error = cmp.Or(e.Error, &wireError{Message: string(data)})
	case "response.completed", "response.incomplete", "response.failed":
		*r = deref(e.Response)
		return true, nil
	case "message_start":
		*r = deref(e.Message)
	case "content_block_start":
		part := deref(e.Block)
		part.Input = nil
		r.Content = append(r.Content, part)
	case "content_block_delta":
		var delta wirePart
		if err := json.Unmarshal(e.Delta, &delta, lenient); err != nil || len(r.Content) == 0 {
			return false, cmp.Or(err, io.ErrUnexpectedEOF)
		}
		part := &r.Content[len(r.Content)-1]
		part.Text, part.Thinking = extend(part.Text, delta.Text), extend(part.Thinking, delta.Thinking)
		part.Signature, part.Input = extend(part.Signature, delta.Signature), append(part.Input, delta.PartialJSON...)
	case "message_delta":
		if r.Usage != nil && e.Usage != nil {
			r.Usage.Input = cmp.Or(e.Usage.Input, r.Usage.Input)
			r.Usage.Output = e.Usage.Output
			if e.Usage.Input != nil && e.Usage.CacheRead != nil {
				r.Usage = e.Usage // what is stated again overwrites
			}
		}
	}
	return e.Type == "message_stop", nil
}

func (r *wireReply) addChunk(data []byte) (done bool, err error) {
	if string(data) == "[DONE]" {
		return true, nil
	}
	var chunk wireReply
	if err := json.Unmarshal(data, &chunk, lenient); err != nil {
		return false, err
	}
	r.Error, r.Usage = chunk.Error, cmp.Or(chunk.Usage, r.Usage)
	if len(chunk.Choices) == 0 {
		return false, nil
	}
	if r.Choices == nil {
		r.Choices = []wireChoice{{Message: &wireMessage{Role: "assistant", Content: jsontext.Value(`""`)}}}
	}
	m, delta := r.Choices[0].Message, deref(chunk.Choices[0].Delta)
	m.Reasoning = extend(m.Reasoning, delta.Reasoning)
	if delta.Content.Kind() == '"' {
		m.Content = append(m.Content[:len(m.Content)-1], delta.Content[1:]...) // Two JSON strings, joined.
	}
	for _, call := range delta.ToolCalls {
		if call.ID != "" || len(m.ToolCalls) == 0 {
			m.ToolCalls = append(m.ToolCalls, call)
		} else {
			m.ToolCalls[len(m.ToolCalls)-1].Function.Arguments += call.Function.Arguments
		}
	}
	return false, nil
}

func extend(text, delta *string) *string {
	if delta == nil {
		return text
	}
	return new(deref(text) + *delta)
}
