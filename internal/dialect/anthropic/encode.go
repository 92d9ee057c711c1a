package anthropic

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

type encoder struct{}

func (anthropic) NewEncoder() api.Encoder { return encoder{} }

func (encoder) Write(dst []byte, f api.Frame) []byte {
	data := f.Data
	switch {
	case len(f.Events) == 0:
	case f.Events[0].Kind != message.Stops:
		data = jsontree.With(data, "index", jsontree.Encode(f.Events[0].Block))
	case f.Ending != nil:
		event, _ := jsontree.ReadObject(data) // it has been decoded
		data = jsontree.With(data, "usage", withUsage(event.Field("usage"), f.Ending.Usage))
		if f.Ending.Finished {
			data = jsontree.With(data, "delta", finished(event.Field("delta")))
		}
	}
	return api.AppendEvent(dst, f.Name, data)
}

func (encoder) Say(dst []byte, block int, r api.Remark) []byte {
	event := func(name, rest string) {
		dst = api.AppendEvent(dst, name, fmt.Appendf(nil, `{"type":%q,"index":%d%s}`, name, block, rest))
	}
	event("content_block_start", `,"content_block":{"type":"text","text":""}`)
	event("content_block_delta", `,"delta":{"type":"text_delta","text":`+string(jsontree.Encode(r.Text))+"}")
	event("content_block_stop", "")
	return dst
}

func (encoder) KeepAlive(dst []byte) []byte {
	return api.AppendEvent(dst, "ping", []byte(`{"type":"ping"}`))
}

func finished(object []byte) []byte {
	return jsontree.With(object, "stop_reason", []byte(`"end_turn"`))
}

// withUsage states the input too, since a stream's opening gave the first call's.
func withUsage(object jsontext.Value, u api.Usage) []byte {
	if !jsontree.Present(object) {
		object = []byte("{}")
	}
	object = jsontree.With(object, "output_tokens", jsontree.Encode(u.Output))
	if u.Input == 0 {
		return object
	}
	object = jsontree.With(object, "input_tokens", jsontree.Encode(u.Input-u.CacheRead-u.CacheWrite))
	object = jsontree.With(object, "cache_read_input_tokens", jsontree.Encode(u.CacheRead))
	return jsontree.With(object, "cache_creation_input_tokens", jsontree.Encode(u.CacheWrite))
}

func (anthropic) WriteWhole(body []byte, blocks []api.Block, end api.Ending) []byte {
	whole, _ := jsontree.ReadObject(body) // it has been decoded
	body = jsontree.With(body, "usage", withUsage(whole.Field("usage"), end.Usage))
	if end.Finished {
		body = finished(body)
	}
	return jsontree.With(body, "content", api.RawBlocks(blocks))
}
