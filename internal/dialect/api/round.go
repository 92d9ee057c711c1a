package api

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// A Block is one thing that a model said: a text, a call, its thinking, or something else.
type Block struct {
	Holds message.Kind
	// Raw is its JSON in a reply that is not streamed.
	Raw []byte
	// These describe a call. Arguments are as the model wrote them, and may not be JSON.
	CallID, Name, Arguments string
}

// RawBlocks returns the blocks as a JSON array.
func RawBlocks(blocks []Block) []byte {
	raws := make([][]byte, len(blocks))
	for i, b := range blocks {
		raws[i] = b.Raw
	}
	return jsontree.Array(raws...)
}

// ValidArguments returns a call's arguments if they are an object, and else an
// empty one. Servers refuse a history that has any others.
func ValidArguments(arguments string) []byte {
	if v := jsontext.Value(arguments); v.Kind() == '{' && v.IsValid(jsontree.Lenient) {
		return v
	}
	return []byte("{}")
}

// A Result answers a call.
type Result struct {
	CallID, Name, Text string
	Images             []message.Media
	Failed             bool
}

// An Ending is how a reply that was put together from several ends.
type Ending struct {
	// Usage has the last call's input, and all calls' output.
	Usage Usage
	// Finished says that no call is left for the agent, whatever the last part said.
	Finished bool
}

// ToolUse says how a request lets its model use tools. Each value rules out more than the one before.
type ToolUse uint8

// The uses.
const (
	// FreeTools leaves the choice to the model, and RequiredTool demands a call of any.
	FreeTools ToolUse = iota
	RequiredTool
	// DirectedTools names the one to call, forbids all, or demands an output format.
	DirectedTools
	// NoRounds is for a request without tools, or whose reply cannot be put together from several.
	NoRounds
)

// ReadToolChoice reads a request's tool_choice, which is a word or an object with a type.
func ReadToolChoice(d *Document) ToolUse {
	choice := d.Field("tool_choice")
	switch cmp.Or(jsontree.Decode[string](choice), jsontree.Decode[Typed](choice).Type) {
	case "", "auto":
		return FreeTools
	case "any", "required":
		return RequiredTool
	}
	return DirectedTools
}

// Formatted reports whether an output format asks for more than text.
func Formatted(format jsontext.Value) bool {
	return jsontree.Present(format) && jsontree.Decode[Typed](format).Type != "text"
}

// FormatIn returns the output format among a field's settings.
func FormatIn(settings jsontext.Value) jsontext.Value {
	return jsontree.Decode[struct {
		Format jsontext.Value `json:"format"`
	}](settings).Format
}

// Listed returns a field that is a list with something in it, or nil.
func Listed(field jsontext.Value) []byte {
	if field.Kind() != '[' || len(bytes.TrimSpace(field[1:len(field)-1])) == 0 {
		return nil
	}
	return field
}

// OfferListed is Offer for a request whose tools field is [Listed].
func OfferListed(dialect Dialect, d *Document, view []*message.Message, tools []Tool) []byte {
	var entries []byte
	for _, t := range tools {
		entries = append(append(entries, ','), dialect.WriteTool(t)...)
	}
	return d.RenderInserting(view, d.Member("tools").End-1, entries)
}

// AppendComment appends a line that clients of a stream pass over.
func AppendComment(dst []byte) []byte { return append(dst, ": keep-alive\n\n"...) }

// WithOutputTokens returns OpenAI's usage, whose fields have those names, with another output and its total.
func WithOutputTokens(usage []byte, input, output string, tokens int) []byte {
	fields, _ := jsontree.ReadObject(usage) // it has been decoded
	usage = jsontree.With(usage, output, jsontree.Encode(tokens))
	return jsontree.With(usage, "total_tokens", jsontree.Encode(jsontree.Decode[int](fields.Field(input))+tokens))
}

// A Remark is pleat's own last word in a reply.
type Remark struct {
	Text string
	// Key is letters and digits that no other remark in the conversation has.
	Key string
}

// EndsInWord reports whether another text would run into this one, where clients join those of a reply.
func EndsInWord(text string) bool { return strings.TrimRight(text, " \t\n") == text && text != "" }

// Spaced returns a text as it can follow such a one.
func Spaced(text string) string {
	if strings.TrimLeft(text, " \t\n") != text {
		return text
	}
	return "\n\n" + text
}
