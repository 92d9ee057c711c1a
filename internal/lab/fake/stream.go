package fake

import (
	"iter"
	"net/http"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// deltaBytes is about the most text in one event.
const deltaBytes = 256

// deltas splits text between characters.
func deltas(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for text != "" {
			end := min(deltaBytes, len(text))
			for end < len(text) && !utf8.RuneStart(text[end]) {
				end++
			}
			if !yield(text[:end]) {
				return
			}
			text = text[end:]
		}
	}
}

// An eventStream is a body of server-sent events.
type eventStream struct{ body []byte }

func (s *eventStream) data(data []byte) {
	s.body = append(append(append(s.body, "data: "...), data...), "\n\n"...)
}

func (s *eventStream) event(e wireEvent) {
	s.body = append(append(append(s.body, "event: "...), e.Type...), '\n')
	s.data(marshal(&e))
}

func (s *eventStream) answer() answer {
	return answer{status: http.StatusOK, body: s.body, stream: true}
}

func streamAnthropic(c *Call, reply wireReply) answer {
	var s eventStream
	start := reply
	start.Content, start.StopReason = []wirePart{}, ""
	var final *wireUsage
	if reply.Usage != nil {
		start.Usage, final = c.dialect.streamUsage(reply.Usage)
	}
	s.event(wireEvent{Type: "message_start", Message: &start})
	s.event(wireEvent{Type: "ping"})
	if c.Fault == StreamError {
		s.event(wireEvent{Type: "error", Error: overloaded(Anthropic).wire(Anthropic)})
		return s.answer()
	}
	first := 0
	if c.opensWithBlank() {
		s.event(wireEvent{Type: "content_block_start", Index: new(0), Block: &wirePart{Type: "text", Text: new("")}})
		s.event(wireEvent{Type: "content_block_stop", Index: new(0)})
		first = 1
	}
	for n, part := range reply.Content {
		b, i := &c.Reply.Blocks[n], first+n
		delta := func(p wirePart) { s.event(wireEvent{Type: "content_block_delta", Index: &i, Delta: marshal(&p)}) }
		switch b.Kind {
		case Thinking:
			part.Thinking, part.Signature = new(""), new("")
		case ToolCall:
			part.Input = jsontext.Value("{}")
		default:
			part.Text = new("")
		}
		s.event(wireEvent{Type: "content_block_start", Index: &i, Block: &part})
		for text := range deltas(b.Text) {
			switch b.Kind {
			case Thinking:
				delta(wirePart{Type: "thinking_delta", Thinking: &text})
			case ToolCall:
				delta(wirePart{Type: "input_json_delta", PartialJSON: text})
			default:
				delta(wirePart{Type: "text_delta", Text: &text})
			}
		}
		if b.Kind == Thinking {
			delta(wirePart{Type: "signature_delta", Signature: &b.Signature})
		}
		s.event(wireEvent{Type: "content_block_stop", Index: &i})
	}
	s.event(wireEvent{Type: "message_delta", Delta: marshal(wirePart{StopReason: reply.StopReason}), Usage: final})
	s.event(wireEvent{Type: "message_stop"})
	return s.answer()
}

func streamChat(c *Call, reply wireReply) answer {
	var s eventStream
	chunk := wireReply{ID: reply.ID, Object: "chat.completion.chunk", Created: reply.Created, Model: reply.Model}
	send := func(delta wireMessage, finish *string) {
		chunk.Choices = []wireChoice{{Delta: &delta, FinishReason: finish}}
		s.data(marshal(&chunk))
	}
	send(wireMessage{Role: "assistant"}, nil)
	if c.Fault == StreamError {
		s.data(marshal(wireReply{Error: overloaded(Chat).wire(Chat)}))
		return s.answer()
	}
	for text := range deltas(c.Reply.join(Thinking)) {
		send(wireMessage{Reasoning: &text}, nil)
	}
	for text := range deltas(c.Reply.Text()) {
		send(wireMessage{Content: quote(text)}, nil)
	}
	for i, call := range reply.Choices[0].Message.ToolCalls {
		for text := range deltas(call.Function.Arguments) {
			call.Index, call.Function.Arguments = &i, text
			send(wireMessage{ToolCalls: []wireToolCall{call}}, nil)
			call = wireToolCall{}
		}
	}
	send(wireMessage{}, reply.Choices[0].FinishReason)
	if c.params.StreamOptions.IncludeUsage && reply.Usage != nil {
		chunk.Choices, chunk.Usage = []wireChoice{}, reply.Usage
		s.data(marshal(&chunk))
	}
	s.data([]byte("[DONE]"))
	return s.answer()
}

// A responseStream numbers the events of the Responses API.
type responseStream struct {
	eventStream
	dialect  Dialect
	sequence int
	begun    wireReply
}

func beginResponse(d Dialect, reply wireReply) *responseStream {
	reply.Status, reply.Output, reply.Usage = "in_progress", []wireItem{}, nil
	s := &responseStream{dialect: d, begun: reply}
	s.send("response.created", wireEvent{Response: &reply})
	s.send("response.in_progress", wireEvent{Response: &reply})
	return s
}

func (s *responseStream) send(eventType string, e wireEvent) {
	e.Type, e.Sequence = eventType, &s.sequence
	if !s.dialect.numbersEvents() {
		e.Sequence, e.OutputIndex, e.ContentIndex, e.SummaryIndex = nil, nil, nil, nil
	}
	s.event(e)
	s.sequence++
}

func (s *responseStream) fail(p *Problem) answer {
	s.send("error", wireEvent{Error: p.wire(Responses)})
	s.begun.Status, s.begun.Error = "failed", &wireError{Code: quote(p.code), Message: p.Message}
	s.send("response.failed", wireEvent{Response: &s.begun})
	return s.answer()
}

func streamResponses(c *Call, reply wireReply) answer {
	s := beginResponse(c.dialect, reply)
	if c.Fault == StreamError {
		return s.fail(overloaded(Responses))
	}
	for i, item := range reply.Output {
		s.item(i, item, c.Reply.Blocks[i].Text)
	}
	s.send("response.completed", wireEvent{Response: &reply})
	return s.answer()
}

// item streams one output item, whose text or arguments are text.
func (s *responseStream) item(index int, item wireItem, text string) {
	at := wireEvent{OutputIndex: &index, ItemID: item.ID}
	done, added := at, item
	var textEvent, partEvent, partType string
	switch item.Type {
	case "reasoning":
		added.Summary, added.Encrypted, at.SummaryIndex = emptyList, "", new(0)
		if text != "" {
			textEvent, partEvent, partType = "response.reasoning_summary_text", "response.reasoning_summary_part", "summary_text"
		}
	case "message":
		added.Content, at.ContentIndex = emptyList, new(0)
		textEvent, partEvent, partType = "response.output_text", "response.content_part", "output_text"
	case "function_call":
		added.Arguments, done.Arguments, textEvent = quote(""), &text, "response.function_call_arguments"
	case freeformCall:
		added.Input, done.Input, textEvent = quote(""), &text, "response.custom_tool_call_input"
	}
	if added.Status != "" {
		added.Status = "in_progress"
	}
	sendPart := func(suffix, text string) {
		if e := at; partEvent != "" {
			e.Part = &wirePart{Type: partType, Text: &text, Annotations: emptyList}
			s.send(partEvent+suffix, e)
		}
	}
	if partEvent != "" {
		done = at
		done.Text = &text
	}

	s.send("response.output_item.added", wireEvent{OutputIndex: &index, Item: &added})
	sendPart(".added", "")
	if textEvent != "" {
		for delta := range deltas(text) {
			e := at
			e.Delta = quote(delta)
			s.send(textEvent+".delta", e)
		}
		s.send(textEvent+".done", done)
	}
	sendPart(".done", text)
	s.send("response.output_item.done", wireEvent{OutputIndex: &index, Item: &item})
}
