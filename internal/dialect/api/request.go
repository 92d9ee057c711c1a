package api

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/message"
)

// A Request is what a request body says apart from its conversation.
type Request struct {
	Stream bool
	// OutputCap is the most tokens that the reply may have, or 0 if unstated.
	OutputCap int
	// CapField is the field that states it.
	CapField string
	// HeldBy names what keeps part of the history on the server, or is empty.
	HeldBy string
	// Compacts is set when the server is asked to compact the history.
	Compacts bool
}

const (
	maxTokensField           = "max_tokens"
	maxCompletionTokensField = "max_completion_tokens"
	maxOutputTokensField     = "max_output_tokens"
)

// ReadRequest reads the settings of a request to a route.
func ReadRequest(route Route, d *message.Document) Request {
	r := Request{
		Stream:   decode[bool](d.Field("stream")),
		HeldBy:   heldBy(route.Format, d),
		Compacts: route.Purpose == Compact || compacts(route.Format, d),
	}
	for _, field := range []string{maxOutputTokensField, maxCompletionTokensField, maxTokensField} {
		if tokens := countOrZero(decode[int](d.Field(field))); tokens > 0 {
			r.OutputCap, r.CapField = tokens, field
			break
		}
	}
	return r
}

// WithOutputCap returns a request's body with another number in its CapField.
func (r Request) WithOutputCap(body []byte, tokens int) []byte {
	start, end := findMember(body, r.CapField)
	if end == 0 {
		return body
	}
	return slices.Concat(body[:start], encode(tokens), body[end:])
}

// findMember returns where a member's value lies in an object that has been
// read, or zeros. Of two with one name the last counts, as it does for a provider.
func findMember(object []byte, name string) (start, end int) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(object), lenient)
	_, _ = decoder.ReadToken()
	for decoder.PeekKind() == '"' {
		key, _ := decoder.ReadToken()
		wanted := key.String() == name
		if value, _ := decoder.ReadValue(); wanted {
			end = int(decoder.InputOffset())
			start = end - len(value)
		}
	}
	return start, end
}

func heldBy(format message.Format, d *message.Document) string {
	switch {
	case format == message.Anthropic && decode[typed](d.Field("thread")).Type == "continue":
		return "thread"
	case format != message.Responses:
		return ""
	case decode[string](d.Field("previous_response_id")) != "":
		return "previous_response_id"
	case present(d.Field("conversation")):
		return "conversation"
	case slices.ContainsFunc(d.Messages, func(m *message.Message) bool { return m.Has(message.Opaque) }):
		return "item_reference"
	}
	return ""
}

func compacts(format message.Format, d *message.Document) bool {
	management := d.Field("context_management")
	var edits []typed
	switch format {
	case message.Anthropic:
		if present(d.Field("compaction")) {
			return true
		}
		edits = decode[struct {
			Edits []typed `json:"edits"`
		}](management).Edits
	case message.Responses:
		edits = decode[[]typed](management)
		if n := len(d.Messages); n > 0 {
			const trigger = "compaction_trigger"
			last := d.Messages[n-1].Raw
			if bytes.Contains(last, []byte(trigger)) && decode[typed](last).Type == trigger {
				return true
			}
		}
	}
	// Other edits only clear thinking or results, and go well with folding.
	return slices.ContainsFunc(edits, func(edit typed) bool { return strings.HasPrefix(edit.Type, "compact") })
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

// A Document is a conversation as it came in.
type Document = message.Document
