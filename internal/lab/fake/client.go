package fake

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// DefaultMaxOutput is the output cap that a Client sends when given none.
const DefaultMaxOutput = 1024

// A Client is the agent's side of one conversation. Its fields may change
// between requests. It is not safe for concurrent use.
type Client struct {
	API API
	// BaseURL is the server's address, without /v1. It may be empty for an in-process Transport.
	BaseURL string
	// Transport sends the requests. Nil means http.DefaultTransport.
	Transport http.RoundTripper
	Key       string
	// Model is DefaultModel if empty.
	Model  string
	System string
	Tools  []Tool
	// ToolsAsItem declares the tools in an additional_tools item, as Codex does for newer models. It is for Responses.
	ToolsAsItem bool
	Stream      bool
	MaxOutput   int
	// Cache puts Anthropic breakpoints on the system prompt and the last block, as agents do.
	Cache bool

	led     []Message        // scratch space for a history behind its system message
	encoded []encodedMessage // of the last history, so that a step encodes only what is new
}

type encodedMessage struct {
	api API
	Message
	values []jsontext.Value
}

type wireRequest struct {
	Model         string         `json:"model"`
	Stream        bool           `json:"stream,omitzero"`
	StreamOptions jsontext.Value `json:"stream_options,omitzero"`
	MaxTokens     int            `json:"max_tokens,omitzero"`
	MaxOutput     int            `json:"max_output_tokens,omitzero"`
	Store         *bool          `json:"store,omitzero"`
	System        []wirePart     `json:"system,omitzero"`
	Instructions  string         `json:"instructions,omitzero"`
	Tools         []wireTool     `json:"tools,omitzero"`
}

// Send sends history and reads the reply. A refusal is an *Error.
func (c *Client) Send(ctx context.Context, history []Message) (Message, Usage, error) {
	request, err := c.NewRequest(ctx, history)
	if err != nil {
		return Message{}, Usage{}, err
	}
	response, err := cmp.Or(c.Transport, http.DefaultTransport).RoundTrip(request)
	if err != nil {
		return Message{}, Usage{}, err
	}
	defer response.Body.Close() //nolint:errcheck // It has been read.
	return c.API.ReadReply(response)
}

// NewRequest returns the request that Send would send.
func (c *Client) NewRequest(ctx context.Context, history []Message) (*http.Request, error) {
	return c.RequestWith(ctx, c.Body(history))
}

// RequestWith returns the request that carries a body.
func (c *Client) RequestWith(ctx context.Context, body []byte) (*http.Request, error) {
	path := c.API.Path()
	if c.API == Google {
		path = googleRoute(cmp.Or(c.Model, DefaultModel), c.Stream)
	}
	url := strings.TrimSuffix(cmp.Or(c.BaseURL, "http://provider.invalid"), "/") + path
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.API == Anthropic {
		request.Header.Set("Anthropic-Version", "2023-06-01")
	}
	switch {
	case c.Key == "":
	case c.API == Anthropic:
		request.Header.Set("X-Api-Key", c.Key)
	case c.API == Google:
		request.Header.Set("X-Goog-Api-Key", c.Key)
	default:
		request.Header.Set("Authorization", "Bearer "+c.Key)
	}
	return request, nil
}

// Body returns the body of the request for history.
func (c *Client) Body(history []Message) []byte { return c.AppendBody(nil, history) }

// AppendBody is Body, into a buffer of the caller's.
func (c *Client) AppendBody(body []byte, history []Message) []byte {
	fields := c.head()
	var declared []byte
	if c.ToolsAsItem && len(fields.Tools) > 0 {
		declared = append(marshal(wireItem{Type: "additional_tools", Role: "developer", Tools: marshal(fields.Tools)}), ',')
		fields.Tools = nil
	}
	head := marshal(fields)
	if c.API == Google {
		head = c.googleHead()
	}
	if c.API == Chat && c.System != "" {
		c.led = append(append(c.led[:0], Say(System, c.System)), history...)
		history = c.led
	}
	c.encode(history)
	size := len(head) + len(`,"messages":[]`)
	for _, m := range c.encoded {
		for _, value := range m.values {
			size += len(value) + 1
		}
	}
	body = append(slices.Grow(body, size), head[:len(head)-1]...)
	body = append(append(append(body, `,"`...), c.API.messagesField()...), `":[`...)
	body = append(body, declared...)
	for _, m := range c.encoded {
		for _, value := range m.values {
			body = append(append(body, value...), ',')
		}
	}
	return append(bytes.TrimSuffix(body, []byte(",")), "]}"...)
}

func (c *Client) head() *wireRequest {
	r := &wireRequest{Model: cmp.Or(c.Model, DefaultModel), Stream: c.Stream, MaxTokens: cmp.Or(c.MaxOutput, DefaultMaxOutput)}
	for _, tool := range c.Tools {
		r.Tools = append(r.Tools, c.API.tool(tool))
	}
	switch {
	case c.API == Anthropic && c.System != "":
		r.System = Anthropic.parts(c.marked(Say(System, c.System)))
	case c.API == Chat && c.Stream:
		r.StreamOptions = jsontext.Value(`{"include_usage":true}`)
	case c.API == Responses:
		r.MaxTokens, r.MaxOutput, r.Store, r.Instructions = 0, r.MaxTokens, new(false), c.System
	}
	return r
}

// marked returns m with a breakpoint at its end, if the client caches.
func (c *Client) marked(m Message) Message {
	if c.Cache && c.API == Anthropic && len(m.Blocks) > 0 {
		m.Blocks = slices.Clone(m.Blocks)
		m.Blocks[len(m.Blocks)-1].Cache = anthropicShortTTL
	}
	return m
}

func (c *Client) encode(history []Message) {
	c.encoded = slices.Grow(c.encoded, max(0, len(history)-len(c.encoded)))[:len(history)]
	for i, m := range history {
		if i == len(history)-1 {
			m = c.marked(m)
		}
		if e := &c.encoded[i]; e.api != c.API || e.Role != m.Role || !slices.Equal(e.Blocks, m.Blocks) {
			*e = encodedMessage{c.API, Message{m.Role, slices.Clone(m.Blocks)}, c.API.Encode(m)}
		}
	}
}

// Results returns the message that answers the calls in reply, each with what run returns.
func Results(reply Message, run func(call Block) string) Message {
	results := Message{Role: User}
	for _, call := range reply.Calls() {
		b := Block{Kind: ToolResult, ID: call.ID, Text: run(call), answers: call.Name}
		if call.Type == freeformCall {
			b.Type = freeformCall + "_output"
		}
		results.Blocks = append(results.Blocks, b)
	}
	return results
}
