package chat

import (
	"fmt"
	"slices"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

type encoder struct {
	// last is the latest chunk that had a choice, and id the reply's.
	last []byte
	id   string
	// introduced is set once the role has been written. Clients join a second one to the first.
	introduced bool
	// upstream is the id that the latest text came under, and unspaced is set if that text ended in a word.
	upstream string
	unspaced bool
	// signature is that of the latest call that had one.
	signature []byte
}

func (chat) NewEncoder() api.Encoder { return &encoder{} }

// Write gives each chunk the frame's ID. SDKs drop a chunk whose id is not that of the first.
func (e *encoder) Write(dst []byte, f api.Frame) []byte {
	chunk, err := jsontree.ReadObject(f.Data)
	if err != nil || f.Stage == api.Failed {
		return api.AppendEvent(dst, f.Name, f.Data)
	}
	data := f.Data
	stops := slices.ContainsFunc(f.Events, func(e message.Event) bool { return e.Kind == message.Stops })
	if usage := chunk.Field("usage"); !stops {
		data = jsontree.Without(data, "usage")
	} else if f.Ending != nil && jsontree.Present(usage) {
		data = jsontree.With(data, "usage", withUsage(usage, f.Ending.Usage))
	}
	if f.ID != "" {
		e.id = f.ID
		data = jsontree.With(data, "id", jsontree.Encode(f.ID))
	}
	if choices := jsontree.Decode[[]said](chunk.Field("choices")); len(choices) > 0 && choices[0] != nil {
		choice := choices[0]
		choice["delta"] = e.delta(jsontree.Decode[said](choice["delta"]), f.Events, string(chunk.Field("id")))
		if !stops {
			choice["finish_reason"] = []byte("null")
		} else if f.Ending != nil && f.Ending.Finished && choice.has("finish_reason") {
			choice["finish_reason"] = []byte(`"stop"`)
		}
		data = jsontree.With(data, "choices", jsontree.Encode(choices))
		e.last = data
	}
	return api.AppendEvent(dst, f.Name, data)
}

// delta keeps what the events name, with the calls under their numbers.
func (e *encoder) delta(delta said, events []message.Event, upstream string) []byte {
	all := delta.calls()
	e.signature = signatureAmong(all, e.signature)
	if !slices.ContainsFunc(events, func(e message.Event) bool { return e.Block == message.Unnumbered }) {
		delta = said{}
	}
	var kept [][]byte
	for _, event := range events {
		if event.Kind != message.Stops && event.Block != message.Unnumbered && event.At < len(all) {
			call := jsontree.With(all[event.At], "index", jsontree.Encode(event.Block))
			if event.Kind == message.BlockStarts && event.Block == 0 {
				call = signed(call, e.signature)
			}
			kept = append(kept, call)
		}
	}
	delete(delta, "tool_calls")
	if kept != nil {
		delta["tool_calls"] = jsontree.Array(kept...)
	}
	delete(delta, "role")
	if !e.introduced {
		e.introduced = true
		delta["role"] = []byte(`"assistant"`)
	}
	if text := jsontree.Decode[string](delta["content"]); text != "" {
		if e.unspaced && upstream != e.upstream {
			delta["content"] = jsontree.Encode(api.Spaced(text))
		}
		e.upstream, e.unspaced = upstream, api.EndsInWord(text)
	}
	return jsontree.Encode(delta)
}

func (e *encoder) Say(dst []byte, _ int, r api.Remark) []byte {
	data := e.last
	if data == nil {
		data = fmt.Appendf(nil, `{"id":%s,"object":"chat.completion.chunk"}`, jsontree.Encode(e.id))
	}
	delta := e.delta(said{"content": jsontree.Encode(r.Text)}, []message.Event{{Block: message.Unnumbered}}, "pleat")
	choices := fmt.Appendf(nil, `[{"index":0,"delta":%s,"finish_reason":null}]`, delta)
	return api.AppendEvent(dst, "", jsontree.With(jsontree.Without(data, "usage"), "choices", choices))
}

func (*encoder) KeepAlive(dst []byte) []byte { return api.AppendComment(dst) }

func withUsage(usage []byte, u api.Usage) []byte {
	return api.WithOutputTokens(usage, "prompt_tokens", "completion_tokens", u.Output)
}

func (chat) WriteWhole(body []byte, blocks []api.Block, end api.Ending) []byte {
	whole, _ := jsontree.ReadObject(body) // it has been decoded
	choices := jsontree.Decode[[]said](whole.Field("choices"))
	if len(choices) == 0 || choices[0] == nil {
		choices = []said{{"index": []byte("0"), "finish_reason": []byte(`"stop"`)}}
	}
	choices[0]["message"] = writeMessage(withSignature(blocks, jsontree.Decode[said](choices[0]["message"])))
	if end.Finished {
		choices[0]["finish_reason"] = []byte(`"stop"`)
	}
	if usage := whole.Field("usage"); jsontree.Present(usage) {
		body = jsontree.With(body, "usage", withUsage(usage, end.Usage))
	}
	return jsontree.With(body, "choices", jsontree.Encode(choices))
}
