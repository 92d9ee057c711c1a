package responses

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// toolsItem finds the leading item in which some clients define their tools, or returns -1.
func toolsItem(items []*message.Message) int {
	for i, m := range items {
		if m.Role != message.System {
			break
		}
		if m.Has(message.Lasting) && bytes.Contains(m.Raw, []byte(`"additional_tools"`)) {
			return i
		}
	}
	return -1
}

// Offer defines the tools in the way that the agent defines its own.
func (r responses) Offer(d *api.Document, view []*message.Message, tools []api.Tool) []byte {
	if api.Listed(d.Field("tools")) != nil {
		return api.OfferListed(r, d, view, tools)
	}
	var entries [][]byte
	for _, t := range tools {
		entries = append(entries, r.WriteTool(t))
	}
	item := fmt.Appendf(nil, `{"type":"additional_tools","role":"developer","tools":%s}`, jsontree.Array(entries...))
	return d.Render(slices.Insert(slices.Clone(view), toolsItem(view)+1, &message.Message{Raw: item}))
}

func (responses) Unannounce(data []byte, tools []string) []byte {
	return jsontree.Edit(data, func(response jsontree.Value, e jsontree.Edits) {
		if inner := response.Get("response"); inner != nil {
			response = inner
		}
		for tool := range response.Get("tools").Children() {
			if slices.Contains(tools, tool.Get("name").Str()) {
				e[&tool[0]] = nil
			}
		}
	})
}

func readBlock(raw []byte) api.Block {
	i := jsontree.Decode[item](raw)
	return api.Block{Holds: i.kind(), Raw: raw, CallID: i.CallID, Name: i.tool(), Arguments: i.Arguments}
}

func (responses) ReadBlocks(body []byte) (blocks []api.Block, stop message.Stop) {
	whole, _ := jsontree.ReadObject(body) // what is no object has no fields
	for _, raw := range jsontree.Decode[[]jsontext.Value](whole.Field("output")) {
		blocks = append(blocks, readBlock(raw))
	}
	return blocks, new(jsontree.Decode[response](body)).stop()
}

// Assemble takes each item from the event that ends it. Only that has all of its encrypted reasoning.
func (responses) Assemble(frames []api.Frame) (blocks []api.Block) {
	for _, f := range frames {
		if len(f.Events) == 0 || f.Events[0].Kind != message.BlockEnds {
			continue
		}
		if event, _ := jsontree.ReadObject(f.Data); event.Field("item").Kind() == '{' {
			blocks = append(blocks, readBlock(event.Field("item")))
		}
	}
	return blocks
}

func (responses) WriteSaid(blocks []api.Block) (items [][]byte) {
	// The server has not stored the reasoning. If it did not send it either, no item may point to it.
	unsent := slices.ContainsFunc(blocks, func(b api.Block) bool {
		item, _ := jsontree.ReadObject(b.Raw) // it has been decoded
		return b.Holds == message.ThinkingPiece && !jsontree.Present(item.Field("encrypted_content")) && api.Listed(item.Field("content")) == nil
	})
	for _, b := range blocks {
		raw := b.Raw
		switch {
		case b.Holds == message.ThinkingPiece && unsent:
			continue
		case b.Holds == message.ThinkingPiece:
			raw = jsontree.Without(raw, "status")
		case unsent:
			raw = jsontree.Without(raw, "id")
		}
		if b.Arguments != "" {
			raw = jsontree.With(raw, "arguments", jsontree.Encode(string(api.ValidArguments(b.Arguments))))
		}
		items = append(items, raw)
	}
	return items
}

func (responses) WriteResults(results []api.Result) (items [][]byte) {
	for _, r := range results {
		output := jsontree.Encode(r.Text)
		if len(r.Images) > 0 {
			parts := [][]byte{fmt.Appendf(nil, `{"type":"input_text","text":%s}`, output)}
			for _, image := range r.Images {
				url := "data:" + image.MediaType + ";base64," + image.Data
				parts = append(parts, fmt.Appendf(nil, `{"type":"input_image","image_url":%s}`, jsontree.Encode(url)))
			}
			output = jsontree.Array(parts...)
		}
		items = append(items, fmt.Appendf(nil, `{"type":"function_call_output","call_id":%s,"output":%s}`, jsontree.Encode(r.CallID), output))
	}
	return items
}
