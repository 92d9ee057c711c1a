// Package chat is the dialect of OpenAI Chat Completions, and of the servers that imitate it.
package chat

import (
	"net/http"
	"regexp"
	"slices"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// Dialect is the API.
var Dialect api.Dialect = chat{}

type chat struct{}

var format = message.NewFormat(message.Spec{Name: "chat", Placement: message.Placement{WholeReplies: true, TextResults: true}})

func (chat) Format() message.Format { return format }

const generatePath = "/chat/completions"

func (chat) Match(path string) (api.Route, bool)  { return api.MatchEnd(format, path, generatePath) }
func (chat) GeneratePath(r api.Route) string      { return r.Base + generatePath }
func (chat) ClaimsHeader(http.Header) bool        { return false }
func (chat) Authorize(key string) http.Header     { return api.Bearer(key) }
func (chat) Probes(api.Route, string) []api.Probe { return nil }

func (chat) Fields() api.Fields {
	return api.Fields{List: "messages", Tools: []string{"tools", "functions"}, Output: []string{"response_format"}}
}

// A tool is an entry of a request's tools.
type tool struct {
	Type     string    `json:"type"`
	Function *api.Tool `json:"function"`
}

func (chat) WriteTool(t api.Tool) []byte { return jsontree.Encode(tool{"function", &t}) }

func (chat) ClaimsBody(d *api.Document) bool {
	return d.Field("functions") != nil || d.Field("response_format") != nil || d.Field(completionCapField) != nil ||
		slices.ContainsFunc(jsontree.Decode[[]tool](d.Field("tools")), func(t tool) bool { return t.Function != nil })
}

func (chat) ReadRequest(d *api.Document) api.Request {
	r := api.ReadSettings(d)
	if api.Formatted(d.Field("response_format")) {
		r.ToolUse = max(r.ToolUse, api.DirectedTools)
		r.Repeatable = false
	}
	if jsontree.Decode[int](d.Field("n")) > 1 || jsontree.Present(d.Field("audio")) {
		r.ToolUse = api.NoRounds
		r.Repeatable = false
	}
	if d.Field("function_call").Kind() == '{' {
		r.Repeatable = false
	}
	return r
}

const completionCapField = "max_completion_tokens"

// refusesMaxTokens matches the models that take only max_completion_tokens,
// which many compatible servers ignore.
var refusesMaxTokens = regexp.MustCompile(`^(o\d|gpt-([5-9]|\d\d\b))`)

func (chat) WritePrompt(p api.Prompt) []byte {
	body := struct {
		Model               string             `json:"model"`
		MaxTokens           int                `json:"max_tokens,omitzero"`
		MaxCompletionTokens int                `json:"max_completion_tokens,omitzero"`
		Messages            []api.PlainMessage `json:"messages"`
	}{Model: p.Model, Messages: []api.PlainMessage{{Role: "system", Content: p.System}, {Role: "user", Content: p.User}}}
	if p.System == "" {
		body.Messages = body.Messages[1:]
	}
	if (p.CapField == completionCapField || refusesMaxTokens.MatchString(p.Model)) != p.OtherCapField {
		body.MaxCompletionTokens = p.OutputCap
	} else {
		body.MaxTokens = p.OutputCap
	}
	return jsontree.Encode(body)
}

func (chat) WriteProblem(p api.Problem) []byte { return jsontree.Encode(p.OpenAI()) }

func (c chat) WriteProblemEvent(p api.Problem) []byte {
	return api.AppendEvent(nil, "", c.WriteProblem(p))
}
