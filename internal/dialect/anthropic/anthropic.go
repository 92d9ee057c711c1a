// Package anthropic is the dialect of Anthropic Messages, also on Vertex and Bedrock.
package anthropic

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// Dialect is the API.
var Dialect api.Dialect = anthropic{}

type anthropic struct{}

var format = message.NewFormat(message.Spec{
	Name: "anthropic", Blocks: true,
	Placement: message.Placement{SystemBeforeReply: true, JoinsNeighbours: true, ServerPairs: true},
})

func (anthropic) Format() message.Format { return format }

const generatePath = "/messages"

const versionHeader = "Anthropic-Version"

func (anthropic) ClaimsHeader(h http.Header) bool { return h.Get(versionHeader) != "" }

func (anthropic) Authorize(key string) http.Header {
	header := http.Header{versionHeader: {"2023-06-01"}}
	if key != "" {
		header.Set("X-Api-Key", key)
	}
	return header
}

// Probes asks for the one model, because the list has no aliases and comes in pages.
func (anthropic) Probes(r api.Route, model string) []api.Probe {
	if strings.Trim(model, ".") == "" {
		return nil
	}
	base := (&url.URL{Path: r.Base}).EscapedPath()
	return []api.Probe{{Path: base + "/models/" + url.PathEscape(model), Read: api.ModelWindow}}
}

func (anthropic) Fields() api.Fields {
	return api.Fields{List: "messages", Tools: []string{"tools"}, Prompt: []string{"system"}, Output: []string{"output_format", "output_config"}}
}

// A tool is an entry of a request's tools.
type tool struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Schema      jsontext.Value `json:"input_schema"`
}

func (anthropic) WriteTool(t api.Tool) []byte { return jsontree.Encode(tool(t)) }

func (anthropic) ClaimsBody(d *api.Document) bool {
	return d.Field("system") != nil || d.Field("anthropic_version") != nil ||
		slices.ContainsFunc(jsontree.Decode[[]tool](d.Field("tools")), func(t tool) bool { return jsontree.Present(t.Schema) })
}

func (anthropic) ReadRequest(d *api.Document) api.Request {
	r := api.ReadSettings(d)
	if jsontree.Decode[api.Typed](d.Field("thread")).Type == "continue" {
		r.HeldBy = "thread"
	}
	management := jsontree.Decode[struct {
		Edits []api.Typed `json:"edits"`
	}](d.Field("context_management"))
	r.Compacts = jsontree.Present(d.Field("compaction")) || api.Compacts(management.Edits)
	if api.Formatted(d.Field("output_format")) || api.Formatted(api.FormatIn(d.Field("output_config"))) {
		r.ToolUse = max(r.ToolUse, api.DirectedTools)
		r.Repeatable = false
	}
	if jsontree.Present(d.Field("thread")) {
		r.ToolUse = api.NoRounds // the server keeps each reply, to be continued from
	}
	if jsontree.Present(d.Field("thread")) || api.Listed(d.Field("mcp_servers")) != nil {
		r.Repeatable = false
	}
	r.MinOutputCap = 1 + jsontree.Decode[struct {
		Budget int `json:"budget_tokens"`
	}](d.Field("thinking")).Budget
	return r
}

func (anthropic) WritePrompt(p api.Prompt) []byte {
	version := versions[p.Platform]
	if version != "" {
		p.Model = "" // the path names it
	}
	return jsontree.Encode(struct {
		Version   string             `json:"anthropic_version,omitzero"`
		Model     string             `json:"model,omitzero"`
		OutputCap int                `json:"max_tokens,omitzero"`
		System    string             `json:"system,omitzero"`
		Messages  []api.PlainMessage `json:"messages"`
	}{version, p.Model, p.OutputCap, p.System, []api.PlainMessage{{Role: "user", Content: p.User}}})
}

var errorTypes = map[int]string{
	http.StatusUnauthorized:          "authentication_error",
	http.StatusForbidden:             "permission_error",
	http.StatusNotFound:              "not_found_error",
	http.StatusRequestEntityTooLarge: "request_too_large",
	http.StatusTooManyRequests:       "rate_limit_error",
	529:                              "overloaded_error",
}

func (anthropic) WriteProblem(p api.Problem) []byte {
	type detail struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	}
	kind := "invalid_request_error"
	if p.Retryable() {
		kind = "api_error"
	}
	kind = cmp.Or(errorTypes[p.Status], kind)
	return jsontree.Encode(struct {
		Type  string `json:"type"`
		Error detail `json:"error"`
	}{"error", detail{kind, p.Text()}})
}

func (a anthropic) WriteProblemEvent(p api.Problem) []byte {
	return api.AppendEvent(nil, "error", a.WriteProblem(p))
}
