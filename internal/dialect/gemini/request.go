package gemini

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// Requests may spell each name in camel case or in snake case. Replies have only the first.

func (gemini) Fields() api.Fields {
	return api.Fields{
		List: "contents", Wrappers: []string{"generateContentRequest", "generate_content_request"},
		Tools: []string{"tools"}, Prompt: []string{"systemInstruction", "system_instruction"},
		Output:  []string{"generationConfig", "generation_config"},
		Schemas: []string{"responseSchema", "response_schema", "responseJsonSchema", "response_json_schema"},
		Remote: []string{
			"mcpServers", "mcp_servers", "retrieval", "googleMaps", "google_maps",
			"parallelAiSearch", "parallel_ai_search", "exaAiSearch", "exa_ai_search",
		},
	}
}

func (gemini) ClaimsBody(d *api.Document) bool { return d.Field("contents") != nil }

// spelled returns the name that an object has for a field, which is given in snake case.
func spelled(o jsontree.Object, snake string) string {
	if o.Field(snake) != nil {
		return snake
	}
	words := strings.Split(snake, "_")
	for i := 1; i < len(words); i++ {
		words[i] = strings.ToUpper(words[i][:1]) + words[i][1:]
	}
	return strings.Join(words, "")
}

func field(o jsontree.Object, snake string) jsontext.Value { return o.Field(spelled(o, snake)) }

// object has no members if the value is anything else.
func object(value []byte) jsontree.Object {
	o, _ := jsontree.ReadObject(value)
	return o
}

func (gemini) ReadRequest(d *api.Document) (r api.Request) {
	config := object(field(d.Object, "generation_config"))
	if tokens := api.CountOrZero(jsontree.Decode[int](field(config, "max_output_tokens"))); tokens > 0 {
		r.OutputCap, r.CapField = tokens, spelled(d.Object, "generation_config")+"."+spelled(config, "max_output_tokens")
	}
	if jsontree.Decode[string](field(d.Object, "cached_content")) != "" {
		r.HeldBy = "cachedContent"
	}
	tools := readTools(d)
	if list := declarations(tools); list.End > 0 {
		r.Tools = d.Data[list.Start:list.End]
	}
	calling := object(field(object(field(d.Object, "tool_config")), "function_calling_config"))
	mode := strings.ToUpper(jsontree.Decode[string](calling.Field("mode")))
	several, formatted := jsontree.Decode[int](field(config, "candidate_count")) > 1, !plainText(config)
	switch {
	case several, jsontree.Decode[bool](field(calling, "stream_function_call_arguments")):
		r.ToolUse = api.NoRounds
	case formatted, mode == "NONE", api.Listed(field(calling, "allowed_function_names")) != nil:
		r.ToolUse = api.DirectedTools
	case mode == "ANY":
		r.ToolUse = api.RequiredTool
	}
	r.Repeatable = !several && !formatted && mode != "ANY" && !slices.ContainsFunc(tools, hasEffects)
	return r
}

// plainText reports whether the settings ask for text alone, in no format.
func plainText(config jsontree.Object) bool {
	mediaType := jsontree.Decode[string](field(config, "response_mime_type"))
	modalities := jsontree.Decode[[]string](field(config, "response_modalities"))
	return (mediaType == "" || mediaType == "text/plain") && !jsontree.Present(field(config, "response_format")) &&
		!slices.ContainsFunc(modalities, func(m string) bool { return !strings.EqualFold(m, "text") })
}

// readTools returns a request's tools. Each member of one is a list of functions, or a tool of the provider's.
func readTools(d *api.Document) (tools []jsontree.Object) {
	if api.Listed(d.Field("tools")) == nil {
		return nil
	}
	c := &jsontree.Cursor{Data: d.Data, At: d.Member("tools").Start}
	_ = c.List('[', ']', func() error { // the provider refuses an entry that is no object
		members, err := c.Members(c.Skip)
		if err == nil {
			tools = append(tools, jsontree.Object{Data: d.Data, Members: members})
		}
		return err
	})
	return tools
}

// harmless matches the tools that the client runs, and those of the provider's that only read.
var harmless = regexp.MustCompile(`(?i)^(function_?declarations|computer_?use|url_?context|google_?maps|.*(search|retrieval))$`)

func hasEffects(tool jsontree.Object) bool {
	return slices.ContainsFunc(tool.Members, func(m jsontree.Member) bool {
		return !harmless.MatchString(m.Name) && jsontree.Present(tool.Field(m.Name))
	})
}

// declarations finds the last list of functions.
func declarations(tools []jsontree.Object) jsontree.Member {
	for _, tool := range slices.Backward(tools) {
		if name := spelled(tool, "function_declarations"); api.Listed(tool.Field(name)) != nil {
			return tool.Member(name)
		}
	}
	return jsontree.Member{}
}

func declare(t api.Tool) []byte {
	return jsontree.Encode(struct {
		Name        string         `json:"name"`
		Description string         `json:"description"`
		Schema      jsontext.Value `json:"parametersJsonSchema"`
	}(t))
}

func (gemini) WriteTool(t api.Tool) []byte {
	return slices.Concat([]byte(`{"functionDeclarations":[`), declare(t), []byte("]}"))
}

// Offer adds to the agent's own list, since Vertex has refused a second one.
func (gemini) Offer(d *api.Document, view []*message.Message, tools []api.Tool) []byte {
	list := declarations(readTools(d))
	if list.End == 0 {
		return d.Render(view)
	}
	var entries []byte
	for _, t := range tools {
		entries = append(append(entries, ','), declare(t)...)
	}
	return d.RenderInserting(view, list.End-1, entries)
}

// A content is a message, or a system prompt.
type content struct {
	Role  string           `json:"role,omitzero"`
	Parts []jsontext.Value `json:"parts"`
}

func textPart(text string) jsontext.Value {
	return append(jsontree.AppendString([]byte(`{"text":`), text), '}')
}

func (gemini) WritePrompt(p api.Prompt) []byte {
	var request struct {
		System   content   `json:"systemInstruction,omitzero"`
		Contents []content `json:"contents"`
		Config   struct {
			OutputCap int `json:"maxOutputTokens"`
		} `json:"generationConfig,omitzero"`
	}
	if p.System != "" {
		request.System.Parts = []jsontext.Value{textPart(p.System)}
	}
	request.Contents = []content{{"user", []jsontext.Value{textPart(p.User)}}}
	request.Config.OutputCap = p.OutputCap
	return jsontree.Encode(request)
}
