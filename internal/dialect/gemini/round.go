package gemini

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

func (gemini) Unannounce(data []byte, _ []string) []byte { return data }

// readBlocks joins the texts that a stream has split. A signed part stays as it is.
func readBlocks(raws []jsontext.Value) (blocks []api.Block) {
	var parts []part
	raws = slices.DeleteFunc(raws, func(raw jsontext.Value) bool { return jsontree.Decode[part](raw).blank() })
	for _, raw := range raws {
		parts = append(parts, jsontree.Decode[part](raw))
	}
	for i := 0; i < len(parts); i++ {
		first := parts[i]
		b := api.Block{Holds: first.kind(), Raw: raws[i]}
		if first.Call != nil {
			b.CallID, b.Name, b.Arguments = first.Call.ID, first.Call.Name, cmp.Or(string(first.Call.Args), "{}")
		}
		texts := []string{first.text()}
		for i+1 < len(parts) && first.continuedBy(parts[i+1]) {
			i++
			texts = append(texts, parts[i].text())
		}
		if len(texts) > 1 {
			b.Raw = jsontree.With(b.Raw, "text", jsontree.Encode(strings.Join(texts, "")))
		}
		blocks = append(blocks, b)
	}
	return blocks
}

func (p part) continuedBy(next part) bool {
	plain := func(p part) bool { return p.Text != nil && p.Signature == "" && p.Call == nil }
	return plain(p) && plain(next) && p.Thought == next.Thought
}

func (gemini) ReadBlocks(body []byte) ([]api.Block, message.Stop) {
	whole := jsontree.Decode[reply](body)
	blocks := readBlocks(whole.parts())
	return blocks, whole.stop(slices.ContainsFunc(blocks, func(b api.Block) bool { return b.Holds == message.CallPiece }))
}

func (gemini) Assemble(frames []api.Frame) []api.Block {
	var raws []jsontext.Value
	for _, f := range frames {
		chunk := jsontree.Decode[reply](f.Data)
		raws = append(raws, chunk.parts()...)
	}
	return readBlocks(raws)
}

func (gemini) TextBlock(r api.Remark) api.Block { return api.Block{Raw: textPart(r.Text)} }

func (gemini) WriteSaid(blocks []api.Block) [][]byte {
	if len(blocks) == 0 {
		return nil
	}
	return [][]byte{fmt.Appendf(nil, `{"role":"model","parts":%s}`, api.RawBlocks(blocks))}
}

type inlinePart struct {
	Data struct {
		MediaType string `json:"mimeType"`
		Base64    string `json:"data"`
	} `json:"inlineData"`
}

type resultPart struct {
	Result struct {
		ID       string `json:"id,omitzero"`
		Name     string `json:"name"`
		Response struct {
			Output string `json:"output,omitzero"`
			Error  string `json:"error,omitzero"`
		} `json:"response"`
		Parts []inlinePart `json:"parts,omitzero"`
	} `json:"functionResponse"`
}

func (gemini) WriteResults(results []api.Result) [][]byte {
	answers := content{Role: "user"}
	for _, r := range results {
		var p resultPart
		p.Result.ID, p.Result.Name = r.CallID, r.Name
		if r.Failed {
			p.Result.Response.Error = r.Text
		} else {
			p.Result.Response.Output = r.Text
		}
		for _, image := range r.Images {
			var inline inlinePart
			inline.Data.MediaType, inline.Data.Base64 = image.MediaType, image.Data
			p.Result.Parts = append(p.Result.Parts, inline)
		}
		answers.Parts = append(answers.Parts, jsontree.Encode(p))
	}
	return [][]byte{jsontree.Encode(answers)}
}
