package chat

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

func (c chat) Offer(d *api.Document, view []*message.Message, tools []api.Tool) []byte {
	return api.OfferListed(c, d, view, tools)
}

func (chat) Unannounce(data []byte, _ []string) []byte { return data }

// readBlocks makes one block of all that a message has beside its calls, and one of each call.
func readBlocks(m said, calls []jsontext.Value) (blocks []api.Block) {
	if m.speaks() {
		delete(m, "tool_calls")
		blocks = append(blocks, api.Block{Raw: jsontree.Encode(m)})
		if !m.has("content") && !m.has("refusal") {
			blocks[0].Holds = message.ThinkingPiece
		}
	}
	for _, raw := range calls {
		c := jsontree.Decode[call](raw)
		blocks = append(blocks, api.Block{Holds: message.CallPiece, Raw: raw, CallID: c.ID, Name: c.Function.Name, Arguments: c.arguments()})
	}
	return blocks
}

// arguments are a string, though some servers give an object.
func (c call) arguments() string {
	if c.Function.Arguments.Kind() == '{' {
		return string(c.Function.Arguments)
	}
	return jsontree.Decode[string](c.Function.Arguments)
}

func (chat) ReadBlocks(body []byte) ([]api.Block, message.Stop) {
	choices := jsontree.Decode[completion](body).Choices
	if len(choices) == 0 {
		return nil, message.Unstated
	}
	m := choices[0].Message
	return readBlocks(m, jsontree.Decode[[]jsontext.Value](m["tool_calls"])), stops[choices[0].Finish]
}

// A growingCall is the fields of a call, and the pieces of its function.
type growingCall struct {
	fields    said
	name      string
	arguments strings.Builder
}

func (g *growingCall) add(raw jsontext.Value) {
	fields, c := jsontree.Decode[said](raw), jsontree.Decode[call](raw)
	for name, value := range fields {
		if name != "index" && fields.has(name) {
			g.fields[name] = value
		}
	}
	if c.Function.Name != g.name { // some servers repeat it
		g.name += c.Function.Name
	}
	g.arguments.WriteString(c.arguments())
}

func (chat) Assemble(frames []api.Frame) []api.Block {
	var deltas []said
	var all []*growingCall
	open := map[int]*growingCall{}
	for _, f := range frames {
		choices := jsontree.Decode[completion](f.Data).Choices
		if len(choices) == 0 {
			continue
		}
		deltas = append(deltas, choices[0].Delta)
		calls := jsontree.Decode[[]jsontext.Value](choices[0].Delta["tool_calls"])
		for _, e := range f.Events {
			if e.Kind == message.Stops || e.Block == message.Unnumbered {
				continue
			}
			if e.Kind == message.BlockStarts {
				open[e.Block] = &growingCall{fields: said{"type": []byte(`"function"`)}}
				all = append(all, open[e.Block])
			}
			open[e.Block].add(calls[e.At])
		}
	}
	var calls []jsontext.Value
	for _, g := range all {
		if g.fields.has("function") {
			g.fields["function"] = writeFunction(g.name, g.arguments.String())
		}
		calls = append(calls, jsontree.Encode(g.fields))
	}
	return readBlocks(join(deltas), calls)
}

func writeFunction(name, arguments string) []byte {
	return fmt.Appendf(nil, `{"name":%s,"arguments":%s}`, jsontree.Encode(name), jsontree.Encode(arguments))
}

// join returns the message that deltas add up to, without their calls.
func join(deltas []said) said {
	texts, lists, m := map[string][]byte{}, map[string][]said{}, said{}
	for _, delta := range deltas {
		for name, value := range delta {
			switch {
			case name == "role" || name == "tool_calls" || !delta.has(name):
			case value.Kind() == '"':
				texts[name] = append(texts[name], jsontree.Decode[string](value)...)
			case value.Kind() == '[':
				lists[name] = append(lists[name], jsontree.Decode[[]said](value)...)
			default:
				m[name] = value
			}
		}
	}
	for name, text := range texts {
		m[name] = jsontree.Encode(string(text))
	}
	for name, list := range lists {
		m[name] = jsontree.Encode(joinFragments(list))
	}
	return m
}

// joinFragments puts together the thinking that gateways stream as a list. A signature ends an entry.
func joinFragments(fragments []said) (entries []said) {
	for len(fragments) > 0 {
		n := 1
		for n < len(fragments) && continues(fragments[n-1], fragments[n]) {
			n++
		}
		entry := join(fragments[:n])
		for name, value := range fragments[0] {
			if !isProse(name) && fragments[0].has(name) || entry[name] == nil {
				entry[name] = value
			}
		}
		entries, fragments = append(entries, entry), fragments[n:]
	}
	return entries
}

func isProse(field string) bool { return field == "text" || field == "summary" || field == "thinking" }

func continues(before, next said) bool {
	alike := bytes.Equal(before["type"], next["type"]) && bytes.Equal(before["index"], next["index"])
	return alike && !before.has("signature") && slices.ContainsFunc(slices.Collect(maps.Keys(before)), isProse)
}

func (chat) TextBlock(r api.Remark) api.Block {
	return api.Block{Raw: jsontree.Encode(said{"content": jsontree.Encode(r.Text)})}
}

// writeMessage returns blocks, which may be of several parts, as one message.
func writeMessage(blocks []api.Block) []byte {
	var parts []said
	var calls []api.Block
	unspaced := false
	for _, b := range blocks {
		if b.Holds == message.CallPiece {
			calls = append(calls, b)
			continue
		}
		part := jsontree.Decode[said](b.Raw)
		if text := jsontree.Decode[string](part["content"]); text != "" {
			if unspaced {
				part["content"] = jsontree.Encode(api.Spaced(text))
			}
			unspaced = api.EndsInWord(text)
		}
		parts = append(parts, part)
	}
	m := join(parts)
	m["role"] = []byte(`"assistant"`)
	if calls != nil {
		m["tool_calls"] = api.RawBlocks(calls)
	}
	if m["content"] == nil {
		m["content"] = []byte("null")
	}
	return jsontree.Encode(m)
}

func (chat) WriteSaid(blocks []api.Block) [][]byte {
	if !slices.ContainsFunc(blocks, func(b api.Block) bool { return b.Holds != message.ThinkingPiece }) {
		return nil
	}
	blocks = slices.Clone(blocks)
	for i, b := range blocks {
		if b.Holds == message.CallPiece && b.Name != "" {
			function := writeFunction(b.Name, string(api.ValidArguments(b.Arguments)))
			blocks[i].Raw = jsontree.With(jsontree.Without(b.Raw, "index"), "function", function)
		}
	}
	return [][]byte{jsontree.Without(writeMessage(blocks), "annotations")}
}

func (chat) WriteResults(results []api.Result) (messages [][]byte) {
	for _, r := range results {
		messages = append(messages, fmt.Appendf(nil, `{"role":"tool","tool_call_id":%s,"content":%s}`, jsontree.Encode(r.CallID), jsontree.Encode(r.Text)))
	}
	return messages
}
