package api

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/jsontree"
)

// A Request is what a request body says apart from its conversation.
type Request struct {
	Stream bool
	// OutputCap is the most tokens that the reply may have, or 0 if unstated.
	OutputCap int
	// CapField is the field that states it. A dot leads into an object.
	CapField string
	// HeldBy names what keeps part of the history on the server, or is empty.
	HeldBy string
	// Foreign is set for another API's body, on a route that a platform shares among APIs.
	Foreign bool
	// Compacts is set when the server is asked to compact the history.
	Compacts bool
	// Tools is the JSON that defines the agent's own, or nil.
	Tools   []byte
	ToolUse ToolUse
	// MinOutputCap is the least cap that the request's other settings allow.
	MinOutputCap int
	// Repeatable is set if the request can be sent again with more text from the
	// user, to get one reply in plain text. [HasEffects] looks through its tools, which takes longer.
	Repeatable bool
}

// ReadSettings reads what the APIs say alike: a stream, tools, and an output cap under any of its names.
func ReadSettings(d *Document) Request {
	r := Request{Stream: jsontree.Decode[bool](d.Field("stream")), Tools: Listed(d.Field("tools")), ToolUse: ReadToolChoice(d), Repeatable: allowsText(d)}
	for _, field := range []string{"max_output_tokens", "max_completion_tokens", "max_tokens"} {
		if tokens := CountOrZero(jsontree.Decode[int](d.Field(field))); tokens > 0 {
			r.OutputCap, r.CapField = tokens, field
			break
		}
	}
	return r
}

// WithOutputCap returns a request's body with another number in its CapField.
func (r Request) WithOutputCap(body []byte, tokens int) []byte {
	if r.CapField == "" {
		return body
	}
	outer, inner, nested := strings.Cut(r.CapField, ".")
	if !nested {
		return jsontree.With(body, r.CapField, jsontree.Encode(tokens))
	}
	object, _ := jsontree.ReadObject(body) // it has been read
	if object.Field(outer) == nil {
		return body // a wrapped request is only counted
	}
	return jsontree.With(body, outer, jsontree.With(object.Field(outer), inner, jsontree.Encode(tokens)))
}

// Typed is any object, seen by its type alone.
type Typed struct {
	Type string `json:"type"`
}

// Compacts reports whether a server's edits include a compaction. Others only
// clear thinking or results, and go well with folding.
func Compacts(edits []Typed) bool {
	return slices.ContainsFunc(edits, func(edit Typed) bool { return strings.HasPrefix(edit.Type, "compact") })
}

// A Tool is a function that a model may call.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Schema is the JSON Schema of its arguments.
	Schema jsontext.Value `json:"parameters"`
}

var (
	bindsThinking = regexp.MustCompile(`(?i)claude|^(openai/)?gpt-\d`)
	needsThinking = regexp.MustCompile(`(?i)deepseek|gemini|generativelanguage\.googleapis`)
)

// KeepsThinking reports whether a provider wants its reasoning back even after
// the history before it has changed. Anthropic and OpenAI bind theirs to that
// history, and a provider that pleat does not know is taken to do so too.
func KeepsThinking(host, model string) bool {
	// DeepSeek's own endpoint answers to Claude's names.
	return needsThinking.MatchString(host) || needsThinking.MatchString(model) && !bindsThinking.MatchString(model)
}
