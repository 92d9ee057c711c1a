// Package responses is the dialect of OpenAI Responses.
package responses

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// Dialect is the API.
var Dialect api.Dialect = responses{}

type responses struct{}

var format = message.NewFormat(message.Spec{
	Name: "responses", Blocks: true, UserText: "input_text", AssistantText: "output_text",
	Placement: message.Placement{LateResults: true, ItemReplies: true},
})

func (responses) Format() message.Format { return format }

const generatePath = "/responses"

func (responses) Match(path string) (api.Route, bool) {
	return api.MatchEnd(format, path, generatePath)
}
func (responses) GeneratePath(r api.Route) string      { return r.Base + generatePath }
func (responses) ClaimsHeader(http.Header) bool        { return false }
func (responses) Authorize(key string) http.Header     { return api.Bearer(key) }
func (responses) Probes(api.Route, string) []api.Probe { return nil }

func (responses) Fields() api.Fields {
	return api.Fields{List: "input", ListOptional: true, Tools: []string{"tools"}, Prompt: []string{"instructions"}, Output: []string{"text"}}
}

func (responses) WriteTool(t api.Tool) []byte {
	return jsontree.Encode(struct {
		Type string `json:"type"`
		api.Tool
		// Unless it is told, this API makes every argument required.
		Strict bool `json:"strict"`
	}{Type: "function", Tool: t})
}

func (responses) ClaimsBody(d *api.Document) bool { return d.List.Name == "input" }

func (responses) ReadRequest(d *api.Document) api.Request {
	r := api.ReadSettings(d)
	switch {
	case jsontree.Decode[string](d.Field("previous_response_id")) != "":
		r.HeldBy = "previous_response_id"
	case jsontree.Present(d.Field("conversation")):
		r.HeldBy = "conversation"
	case slices.ContainsFunc(d.Messages, func(m *message.Message) bool { return m.Has(message.Opaque) }):
		r.HeldBy = "item_reference"
	}
	r.Compacts = api.Compacts(jsontree.Decode[[]api.Typed](d.Field("context_management"))) || endsInTrigger(d.Messages)
	if r.Tools == nil {
		if at := toolsItem(d.Messages); at >= 0 {
			r.Tools = d.Messages[at].Raw
		}
	}
	if api.Formatted(api.FormatIn(d.Field("text"))) {
		r.ToolUse = max(r.ToolUse, api.DirectedTools)
		r.Repeatable = false
	}
	if jsontree.Decode[bool](d.Field("background")) || jsontree.Present(d.Field("prompt")) {
		r.Repeatable = false // a stored prompt may bring any tools
	}
	if string(d.Field("store")) != "false" {
		r.ToolUse = api.NoRounds // a stored response that ends in pleat's call could not be chained from
	}
	r.MinOutputCap = minOutputCap
	return r
}

const minOutputCap = 16

func endsInTrigger(items []*message.Message) bool {
	const trigger = "compaction_trigger"
	if len(items) == 0 {
		return false
	}
	last := items[len(items)-1].Raw
	return bytes.Contains(last, []byte(trigger)) && jsontree.Decode[api.Typed](last).Type == trigger
}

func (responses) WritePrompt(p api.Prompt) []byte {
	return jsontree.Encode(struct {
		Model        string             `json:"model"`
		OutputCap    int                `json:"max_output_tokens,omitzero"`
		Store        bool               `json:"store"`
		Instructions string             `json:"instructions,omitzero"`
		Input        []api.PlainMessage `json:"input"`
	}{p.Model, p.OutputCap, false, p.System, []api.PlainMessage{{Role: "user", Content: p.User}}})
}

func (responses) WriteProblem(p api.Problem) []byte { return jsontree.Encode(p.OpenAI()) }

// WriteProblemEvent gives both forms: the SDK's event is flat, and real ones nest.
func (responses) WriteProblemEvent(p api.Problem) []byte {
	return api.AppendEvent(nil, "error", jsontree.Encode(struct {
		Type    string `json:"type"`
		Code    string `json:"code,omitzero"`
		Message string `json:"message"`
		api.OpenAIError
	}{"error", p.Code, p.Text(), p.OpenAI()}))
}
