package anthropic

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

func (a anthropic) Offer(d *api.Document, view []*message.Message, tools []api.Tool) []byte {
	return api.OfferListed(a, d, view, tools)
}

func (anthropic) Unannounce(data []byte, _ []string) []byte { return data }

func readBlock(raw []byte) api.Block {
	b := jsontree.Decode[struct {
		block
		Input jsontext.Value `json:"input"`
	}](raw)
	return api.Block{Holds: b.kind(), Raw: raw, CallID: b.ID, Name: b.Name, Arguments: string(b.Input)}
}

func (anthropic) ReadBlocks(body []byte) (blocks []api.Block, stop message.Stop) {
	whole := jsontree.Decode[struct {
		Content    []jsontext.Value `json:"content"`
		StopReason string           `json:"stop_reason"`
	}](body)
	for _, raw := range whole.Content {
		blocks = append(blocks, readBlock(raw))
	}
	return blocks, stops[whole.StopReason]
}

// A growingBlock is the start of a block, and what its deltas add.
type growingBlock struct {
	start     []byte
	texts     map[string][]byte // by field
	citations []jsontext.Value
}

const inputDelta = "partial_json"

func (g *growingBlock) add(delta map[string]jsontext.Value) {
	for name, value := range delta {
		switch {
		case name == "citation":
			g.citations = append(g.citations, value)
		case name != "type" && value.Kind() == '"':
			g.texts[name] = append(g.texts[name], jsontree.Decode[string](value)...)
		}
	}
}

func (g *growingBlock) whole() api.Block {
	raw, arguments := g.start, string(g.texts[inputDelta])
	start, _ := jsontree.ReadObject(g.start) // it has been decoded
	for _, name := range slices.Sorted(maps.Keys(g.texts)) {
		if name != inputDelta {
			raw = jsontree.With(raw, name, jsontree.Encode(jsontree.Decode[string](start.Field(name))+string(g.texts[name])))
		}
	}
	if g.citations != nil {
		raw = jsontree.With(raw, "citations", jsontree.Array(g.citations...))
	}
	if arguments == "" {
		return readBlock(raw)
	}
	b := readBlock(jsontree.With(raw, "input", api.ValidArguments(arguments)))
	b.Arguments = arguments
	return b
}

func (anthropic) Assemble(frames []api.Frame) (blocks []api.Block) {
	var all []*growingBlock
	open := map[int]*growingBlock{}
	for _, f := range frames {
		data := jsontree.Decode[struct {
			Block jsontext.Value            `json:"content_block"`
			Delta map[string]jsontext.Value `json:"delta"`
		}](f.Data)
		for _, e := range f.Events {
			switch {
			case e.Kind == message.BlockStarts && data.Block.Kind() == '{':
				open[e.Block] = &growingBlock{start: data.Block, texts: map[string][]byte{}}
				all = append(all, open[e.Block])
			case e.Kind == message.BlockGrows && open[e.Block] != nil:
				open[e.Block].add(data.Delta)
			}
		}
	}
	for _, g := range all {
		blocks = append(blocks, g.whole())
	}
	return blocks
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func (anthropic) TextBlock(r api.Remark) api.Block {
	return api.Block{Raw: jsontree.Encode(textBlock{"text", r.Text})}
}

func writeMessage(role string, content []byte) [][]byte {
	return [][]byte{fmt.Appendf(nil, `{"role":%q,"content":%s}`, role, content)}
}

// WriteSaid leaves out blank texts, which the API writes and yet refuses.
func (anthropic) WriteSaid(blocks []api.Block) [][]byte {
	blocks = slices.DeleteFunc(slices.Clone(blocks), func(b api.Block) bool {
		return b.Holds == message.TextPiece && strings.TrimSpace(jsontree.Decode[textBlock](b.Raw).Text) == ""
	})
	if len(blocks) == 0 {
		return nil
	}
	return writeMessage("assistant", api.RawBlocks(blocks))
}

func (anthropic) WriteResults(results []api.Result) [][]byte {
	type resultBlock struct {
		Type    string         `json:"type"`
		CallID  string         `json:"tool_use_id"`
		Content jsontext.Value `json:"content"`
		Failed  bool           `json:"is_error,omitzero"`
	}
	var blocks []resultBlock
	for _, r := range results {
		content := [][]byte{jsontree.Encode(textBlock{"text", r.Text})}
		for _, image := range r.Images {
			content = append(content, imageBlock(image))
		}
		blocks = append(blocks, resultBlock{"tool_result", r.CallID, jsontree.Array(content...), r.Failed})
	}
	return writeMessage("user", jsontree.Encode(blocks))
}

func imageBlock(image message.Media) []byte {
	return fmt.Appendf(nil, `{"type":"image","source":{"type":"base64","media_type":%q,"data":%q}}`, image.MediaType, image.Data)
}
