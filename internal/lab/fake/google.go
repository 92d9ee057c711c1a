package fake

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Gemini's messages and requests, as they are on the wire.

type googleContent struct {
	Role  string       `json:"role,omitzero"`
	Parts []googlePart `json:"parts"`
}

type googlePart struct {
	Text      *string         `json:"text,omitzero"`
	Thought   bool            `json:"thought,omitzero"`
	Call      *googleFunction `json:"functionCall,omitzero"`
	Result    *googleFunction `json:"functionResponse,omitzero"`
	Inline    *googleBlob     `json:"inlineData,omitzero"`
	File      jsontext.Value  `json:"fileData,omitzero"`
	Signature string          `json:"thoughtSignature,omitzero"`
	// The provider has run Code, and got Outcome.
	Code    jsontext.Value `json:"executableCode,omitzero"`
	Outcome jsontext.Value `json:"codeExecutionResult,omitzero"`
}

type googleFunction struct {
	ID       string         `json:"id,omitzero"`
	Name     string         `json:"name"`
	Args     jsontext.Value `json:"args,omitzero"`
	Response jsontext.Value `json:"response,omitzero"`
	Parts    []struct {
		Inline googleBlob `json:"inlineData"`
	} `json:"parts,omitzero"`
}

type googleBlob struct {
	MediaType string `json:"mimeType"`
	Data      string `json:"data"`
}

type googleTool struct {
	Declarations []googleDeclaration `json:"functionDeclarations,omitzero"`
}

type googleDeclaration struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitzero"`
	Parameters  jsontext.Value `json:"parameters,omitzero"`
	Schema      jsontext.Value `json:"parametersJsonSchema,omitzero"`
}

type googleSettings struct {
	Generation struct {
		MaxOutput float64 `json:"maxOutputTokens"`
		MediaType string  `json:"responseMimeType,omitzero"`
	} `json:"generationConfig,omitzero"`
	ToolConfig struct {
		Calling struct {
			Mode string `json:"mode"`
		} `json:"functionCallingConfig"`
	} `json:"toolConfig,omitzero"`
}

// googlePath has the model and the method, on Google's API and on Vertex.
var googlePath = regexp.MustCompile(`/models/([^/]+):(generateContent|streamGenerateContent|countTokens)$`)

// routeGoogle answers a request to one of Gemini's methods.
func (p *Provider) routeGoogle(r *http.Request, model, method string, body []byte, unread *Problem) answer {
	request := &Request{API: Google, Header: r.Header, Model: model, Stream: method == "streamGenerateContent", Counting: method == "countTokens"}
	request.array = request.Stream && r.URL.Query().Get("alt") != "sse"
	request.vertex = strings.Contains(r.URL.Path, "/publishers/")
	if key := r.URL.Query().Get("key"); key != "" {
		request.Header = r.Header.Clone()
		request.Header.Set("X-Goog-Api-Key", key)
	}
	if !request.Stream && r.URL.Query().Has("alt") {
		unread = cmp.Or(unread, refuse(Malformed, "A reply that is not streamed was asked for as events."))
	}
	var counted struct {
		Request jsontext.Value `json:"generateContentRequest"`
	}
	if request.Counting && json.Unmarshal(body, &counted, lenient) == nil && counted.Request != nil {
		body = counted.Request
	}
	return p.call(request, body, unread)
}

// strictly refuses unknown fields, as Google's servers do.
var strictly = json.JoinOptions(lenient, json.RejectUnknownMembers(true))

func decodeGoogle(raw jsontext.Value) (Message, error) {
	var content googleContent
	if err := json.Unmarshal(raw, &content, strictly); err != nil {
		return Message{}, fmt.Errorf("parts: Invalid JSON payload received: %w", err)
	}
	role, ok := map[string]Role{"": User, "user": User, "model": Assistant}[content.Role]
	if !ok {
		return Message{}, errors.New("role: Please use a valid role: user, model")
	}
	if len(content.Parts) == 0 {
		return Message{}, errors.New("parts: contents.parts must not be empty")
	}
	m := Message{Role: role}
	for _, part := range content.Parts {
		b, err := part.block()
		if err != nil {
			return m, err
		}
		m.Blocks = append(m.Blocks, b)
	}
	return m, nil
}

func (p googlePart) block() (Block, error) {
	switch {
	case p.Call != nil && p.Call.Args != nil && p.Call.Args.Kind() != '{', p.Result != nil && p.Result.Response.Kind() != '{':
		return Block{}, errors.New("parts: Invalid value (type.googleapis.com/google.protobuf.Struct)")
	case p.Call != nil:
		return measured(Block{Kind: ToolCall, ID: p.Call.ID, Name: p.Call.Name, Text: cmp.Or(string(p.Call.Args), "{}"), Signature: p.Signature}), nil
	case p.Result != nil:
		return p.Result.result(), nil
	case p.Inline != nil:
		return p.Inline.block(), nil
	case p.File != nil:
		b := opaque("fileData", p.File)
		b.Tokens = fileTokens
		return b, nil
	case p.Code != nil:
		return opaque("executableCode", p.Code), nil
	case p.Outcome != nil:
		return opaque("codeExecutionResult", p.Outcome), nil
	case p.Text == nil:
		return Block{}, errors.New("parts: required oneof field 'data' must have one initialized field")
	case p.Thought:
		return measured(Block{Kind: Thinking, Text: *p.Text}), nil
	}
	return measured(Block{Text: *p.Text}), nil
}

func (f *googleFunction) result() Block {
	var fields map[string]jsontext.Value
	_ = json.Unmarshal(f.Response, &fields, lenient) // It is an object.
	text := canonical(f.Response)
	for _, value := range fields {
		if len(fields) == 1 {
			text = unquote(value)
		}
	}
	var parts []Block
	if text != "" {
		parts = append(parts, measured(Block{Text: text}))
	}
	for _, part := range f.Parts {
		parts = append(parts, part.Inline.block())
	}
	return result(Block{ID: f.ID, IsError: fields["error"] != nil, answers: f.Name}, parts)
}

func (b googleBlob) block() Block {
	url := "data:" + b.MediaType + ";base64," + b.Data
	return Block{Kind: Image, Text: url, Tokens: imageTokens(Google, url), sum: hash(url), images: 1}
}

func decodeGoogleSystem(_ API, raw jsontext.Value) ([]Block, error) {
	var content googleContent
	err := json.Unmarshal(raw, &content, strictly)
	var blocks []Block
	for _, part := range content.Parts {
		blocks = append(blocks, measured(Block{Text: deref(part.Text)}))
	}
	return blocks, err
}

func decodeGoogleTools(raw jsontext.Value) (set toolSet, err error) {
	var tools []googleTool
	if err := json.Unmarshal(raw, &tools, lenient); err != nil {
		return set, err
	}
	for _, tool := range tools {
		set.split = set.split || len(tool.Declarations) > 0 && len(set.tools) > 0
		for _, d := range tool.Declarations {
			set.blocks = append(set.blocks, opaque("tool", marshal(d)))
			set.tools = append(set.tools, Tool{Name: d.Name, Description: d.Description, Schema: slices.Concat(d.Parameters, d.Schema)})
		}
	}
	return set, nil
}

// idSeparator ends the tool's name in the id of a call. From it a result that has only an id gets its name.
const idSeparator = "__"

func googleContentOf(m Message) googleContent {
	content := googleContent{Role: "user"}
	if m.Role == Assistant {
		content.Role = "model"
	}
	for i := range m.Blocks {
		content.Parts = append(content.Parts, googlePartOf(&m.Blocks[i]))
	}
	return content
}

func googlePartOf(b *Block) googlePart {
	switch b.Kind {
	case ToolCall:
		return googlePart{Call: &googleFunction{ID: b.ID, Name: b.Name, Args: jsontext.Value(cmp.Or(b.Text, "{}"))}, Signature: b.Signature}
	case ToolResult:
		tool, _, _ := strings.Cut(b.ID, idSeparator)
		field := "output"
		if b.IsError {
			field = "error"
		}
		return googlePart{Result: &googleFunction{ID: b.ID, Name: cmp.Or(b.answers, tool), Response: marshal(map[string]string{field: b.Text})}}
	case Image:
		mediaType, data, _ := strings.Cut(strings.TrimPrefix(b.Text, "data:"), ";base64,")
		return googlePart{Inline: &googleBlob{mediaType, data}}
	}
	return googlePart{Text: &b.Text, Thought: b.Kind == Thinking}
}

// googleHead returns a request without its contents.
func (c *Client) googleHead() jsontext.Value {
	var r struct {
		googleSettings
		System googleContent `json:"systemInstruction,omitzero"`
		Tools  []googleTool  `json:"tools,omitzero"`
	}
	r.Generation.MaxOutput = float64(cmp.Or(c.MaxOutput, DefaultMaxOutput))
	if c.System != "" {
		r.System.Parts = []googlePart{{Text: &c.System}}
	}
	var tool googleTool
	for _, t := range c.Tools {
		tool.Declarations = append(tool.Declarations, googleDeclaration{Name: t.Name, Description: t.Description, Schema: t.Schema})
	}
	if len(c.Tools) > 0 {
		r.Tools = []googleTool{tool}
	}
	return marshal(r)
}

func googleRoute(model string, stream bool) string {
	if stream {
		return "/v1beta/models/" + model + ":streamGenerateContent?alt=sse"
	}
	return "/v1beta/models/" + model + ":generateContent"
}
