package responses

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

type encoder struct {
	// sequence is the next event's number, once one has been written.
	sequence *int
	// items are those that have been written whole. The last event repeats them.
	items []jsontext.Value
}

func (responses) NewEncoder() api.Encoder { return &encoder{} }

func (e *encoder) Write(dst []byte, f api.Frame) []byte {
	data := f.Data
	event, _ := jsontree.ReadObject(data) // what is no object has no fields
	if e.sequence == nil {
		e.sequence = jsontree.Decode[*int](event.Field("sequence_number"))
	}
	if response := event.Field("response"); jsontree.Present(response) {
		data = jsontree.With(data, "response", e.response(response, f))
	}
	if len(f.Events) > 0 && f.Events[0].Kind != message.Stops {
		data = jsontree.With(data, "output_index", jsontree.Encode(f.Events[0].Block))
		if item := event.Field("item"); f.Events[0].Kind == message.BlockEnds && item != nil {
			e.items = append(e.items, item)
		}
	}
	return e.append(dst, f.Name, data)
}

func (e *encoder) response(response []byte, f api.Frame) []byte {
	if f.ID != "" {
		response = jsontree.With(response, "id", jsontree.Encode(f.ID))
	}
	if f.Ending != nil {
		response = withOutput(response, jsontree.Array(e.items...), f.Ending.Usage)
	}
	return response
}

func (e *encoder) append(dst []byte, name string, data []byte) []byte {
	if e.sequence != nil {
		data = jsontree.With(data, "sequence_number", jsontree.Encode(*e.sequence))
		*e.sequence++
	}
	return api.AppendEvent(dst, name, data)
}

func (e *encoder) Say(dst []byte, block int, r api.Remark) []byte {
	event := func(name, format string, values ...any) {
		data := fmt.Appendf(nil, `{"type":"response.%s","output_index":%d,`, name, block)
		dst = e.append(dst, "response."+name, append(fmt.Appendf(data, format, values...), '}'))
	}
	part := `"item_id":"` + ownItemPrefix + r.Key + `","content_index":0,`
	quoted, whole := jsontree.Encode(r.Text), responses{}.TextBlock(r).Raw
	event("output_item.added", `"item":%s`, ownItem(r, "in_progress", nil))
	event("content_part.added", part+`"part":%s`, outputText(""))
	event("output_text.delta", part+`"delta":%s,"logprobs":[]`, quoted)
	event("output_text.done", part+`"text":%s,"logprobs":[]`, quoted)
	event("content_part.done", part+`"part":%s`, outputText(r.Text))
	event("output_item.done", `"item":%s`, whole)
	e.items = append(e.items, whole)
	return dst
}

func (*encoder) KeepAlive(dst []byte) []byte { return api.AppendComment(dst) }

const ownItemPrefix = "msg_"

func ownItem(r api.Remark, status string, content []byte) []byte {
	return fmt.Appendf(nil, `{"type":"message","id":%q,"role":"assistant","status":%q,"content":[%s]}`, ownItemPrefix+r.Key, status, content)
}

func outputText(text string) []byte {
	return fmt.Appendf(nil, `{"type":"output_text","text":%s,"annotations":[]}`, jsontree.Encode(text))
}

func (responses) TextBlock(r api.Remark) api.Block {
	return api.Block{Raw: ownItem(r, "completed", outputText(r.Text))}
}

func withOutput(response, output []byte, u api.Usage) []byte {
	object, _ := jsontree.ReadObject(response) // it has been decoded
	if usage := object.Field("usage"); jsontree.Present(usage) {
		response = jsontree.With(response, "usage", api.WithOutputTokens(usage, "input_tokens", "output_tokens", u.Output))
	}
	return jsontree.With(response, "output", output)
}

func (responses) WriteWhole(body []byte, blocks []api.Block, end api.Ending) []byte {
	return withOutput(body, api.RawBlocks(blocks), end.Usage)
}
