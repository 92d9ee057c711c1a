package fake

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
)

// CheckForm says how the body of a successful reply differs from any that a
// provider sends. [API.ReadReply] forgives what it finds, and stricter clients do not.
func (a API) CheckForm(body []byte, stream bool) error {
	if a == Google {
		return checkGoogleForm(body)
	}
	f := form{open: -1}
	if !stream {
		var reply wireReply
		if err := json.Unmarshal(body, &reply, lenient); err != nil {
			return err
		}
		f.whole(&reply)
		return f.checkStop(a)
	}
	for line := range bytes.Lines(body) {
		data, ok := bytes.CutPrefix(line, []byte("data:"))
		if !ok {
			continue
		}
		data = bytes.TrimSpace(data)
		if err := f.take(a, data); err != nil {
			return fmt.Errorf("%w: %.200s", err, data)
		}
	}
	if !f.ended {
		return errors.New("the stream has no end")
	}
	return f.checkStop(a)
}

// A form is what has been seen of one reply.
type form struct {
	id, stop     string
	ended, calls bool
	// blocks counts those begun, and open is the one that has not ended, or -1.
	blocks, open int
	sequence     int
	items        []wireItem
}

func (f *form) whole(r *wireReply) {
	f.stop = r.StopReason
	f.calls = slices.ContainsFunc(r.Content, func(p wirePart) bool { return p.Type == "tool_use" })
	if len(r.Choices) > 0 {
		f.stop = deref(r.Choices[0].FinishReason)
		f.calls = len(deref(r.Choices[0].Message).ToolCalls) > 0
	}
}

func (f *form) checkStop(a API) error {
	if waits := f.stop == "tool_use" || f.stop == "tool_calls"; a != Responses && (f.stop == "" || waits != f.calls) {
		return fmt.Errorf("the reason to stop is %q, and whether there are calls is %t", f.stop, f.calls)
	}
	return nil
}

func (f *form) take(a API, data []byte) error {
	if f.ended {
		return errors.New("an event follows the end")
	}
	if a == Chat {
		return f.chunk(data)
	}
	var e wireEvent
	if err := json.Unmarshal(data, &e, lenient); err != nil {
		return err
	}
	if a == Anthropic {
		return f.anthropicEvent(&e)
	}
	return f.responsesEvent(&e)
}

func (f *form) begin(index *int) error {
	if f.id == "" || f.stop != "" || f.open >= 0 || deref(index) != f.blocks {
		return fmt.Errorf("a block begins out of turn, where number %d is next", f.blocks)
	}
	f.open = f.blocks
	f.blocks++
	return nil
}

func (f *form) within(index *int, ends bool) error {
	if deref(index) != f.open {
		return errors.New("its block is not open")
	}
	if ends {
		f.open = -1
	}
	return nil
}

func (f *form) opens(r *wireReply) error {
	if f.id != "" {
		return errors.New("the reply opens twice")
	}
	f.id = deref(r).ID
	return nil
}

func (f *form) stops(reason string) error {
	if f.stop != "" || f.open >= 0 {
		return errors.New("the reply stops twice, or inside a block")
	}
	f.stop = reason
	return nil
}

func (f *form) anthropicEvent(e *wireEvent) error {
	switch e.Type {
	case "message_start":
		return f.opens(e.Message)
	case "content_block_start":
		f.calls = f.calls || deref(e.Block).Type == "tool_use"
		return f.begin(e.Index)
	case "content_block_delta", "content_block_stop":
		return f.within(e.Index, e.Type == "content_block_stop")
	case "message_delta":
		var delta wirePart
		err := json.Unmarshal(e.Delta, &delta, lenient)
		return cmp.Or(err, f.stops(delta.StopReason))
	case "message_stop":
		f.ended = true
	}
	return nil
}

func (f *form) responsesEvent(e *wireEvent) error {
	if deref(e.Sequence) != f.sequence {
		return fmt.Errorf("sequence number %d is next", f.sequence)
	}
	f.sequence++
	switch {
	case e.Type == "response.created":
		return f.opens(e.Response)
	case e.Response != nil && e.Response.ID != f.id:
		return fmt.Errorf("the response began as %s", f.id)
	case e.Type == "response.output_item.added":
		return f.begin(e.OutputIndex)
	case e.Type == "response.output_item.done":
		f.items = append(f.items, deref(e.Item))
		return f.within(e.OutputIndex, true)
	case e.OutputIndex != nil:
		return f.within(e.OutputIndex, false)
	case e.Type == "response.completed":
		f.ended = true
		if canonical(marshal(f.items)) != canonical(marshal(deref(e.Response).Output)) {
			return errors.New("the output is not the items that were streamed")
		}
		return f.stops("completed")
	}
	return nil
}

func (f *form) chunk(data []byte) error {
	if f.ended = string(data) == "[DONE]"; f.ended {
		return nil
	}
	var chunk wireReply
	if err := json.Unmarshal(data, &chunk, lenient); err != nil {
		return err
	}
	f.id = cmp.Or(f.id, chunk.ID)
	switch {
	case chunk.ID != f.id:
		return fmt.Errorf("the completion began as %s", f.id)
	case len(chunk.Choices) == 0:
		return nil
	case f.stop != "":
		return errors.New("a choice goes on after it has stopped")
	}
	for _, call := range deref(chunk.Choices[0].Delta).ToolCalls {
		if call.ID != "" {
			f.calls = true
			f.blocks++
		}
		if deref(call.Index) != f.blocks-1 {
			return fmt.Errorf("call number %d is open", f.blocks-1)
		}
	}
	f.stop = deref(chunk.Choices[0].FinishReason)
	return nil
}
