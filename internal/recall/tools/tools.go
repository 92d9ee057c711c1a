// Package tools offers recall to a model, as tools of the Model Context Protocol.
package tools

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/token"
)

const (
	// MaxTokens is the most that one answer holds, whatever the model asks for.
	MaxTokens = 4000
	// maxHits is about as many as fit in it.
	maxHits     = 30
	defaultHits = 8
	// maxRequestBytes leaves room for the longest query, however it is escaped.
	maxRequestBytes = 1 << 20
)

type searchInput struct {
	Query  string `json:"query" jsonschema:"Words, a name or an error message to look for."`
	Handle string `json:"handle" jsonschema:"The handle given for pleat_search at the end of the pleat-record. The handle of a summary or digest searches only its messages."`
	Exact  bool   `json:"exact,omitempty" jsonschema:"Find the query exactly as written, even inside a word."`
	Regexp bool   `json:"regexp,omitempty" jsonschema:"Read the query as an RE2 regular expression."`
	Limit  int    `json:"limit,omitempty" jsonschema:"The most hits to return: 8 by default, up to 30."`
}

type expandInput struct {
	Handle    string `json:"handle" jsonschema:"Any handle that starts with pleat:, copied whole."`
	Query     string `json:"query,omitempty" jsonschema:"Puts what matches first, or opens a long message at the matching passage."`
	Originals bool   `json:"originals,omitempty" jsonschema:"Skip the summaries in between and give the messages."`
	Cursor    string `json:"cursor,omitempty" jsonschema:"From the end of the previous page. Keep the other arguments the same."`
	MaxTokens int    `json:"max_tokens,omitempty" jsonschema:"The size of a page: 2000 by default, from 200 to 4000."`
}

// NewServer returns a server of the two tools.
func NewServer(r *recall.Recall) *mcp.Server {
	implementation := &mcp.Implementation{Name: "pleat"}
	if build, ok := debug.ReadBuildInfo(); ok {
		implementation.Version = build.Main.Version
	}
	server := mcp.NewServer(implementation, nil)
	readOnly := &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)}
	mcp.AddTool(server, &mcp.Tool{
		Name: recall.SearchTool,
		Description: "Search the earlier messages of this conversation, which the pleat-record has condensed. " +
			"Use it when you need a detail that the record leaves out. Each hit has a handle that pleat_expand opens.",
		Annotations: readOnly,
	}, asText(r, search))
	mcp.AddTool(server, &mcp.Tool{
		Name: recall.ExpandTool,
		Description: "Open a pleat: handle and read what is behind it, a page at a time: " +
			"the finer summaries under a summary, the messages under those, or the whole of a shortened message.",
		Annotations: readOnly,
	}, asText(r, expand))
	return server
}

// Handler serves the tools over streamable HTTP. It keeps no session, so any
// replica can answer. Its caller checks the token, the origin and the host: the
// SDK's own check of the host would refuse an ingress on the same machine.
func Handler(r *recall.Recall) http.Handler {
	server := sync.OnceValue(func() *mcp.Server { return NewServer(r) })
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server() }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, DisableLocalhostProtection: true,
		MaxRequestBodyBytes: maxRequestBytes, PropagateRequestCancellation: true,
	})
}

// asText makes a tool of a function. The model reads its error, and can correct the call.
func asText[Input any](r *recall.Recall, answer func(context.Context, *recall.Recall, Input) (string, error)) mcp.ToolHandlerFor[Input, any] {
	return func(ctx context.Context, _ *mcp.CallToolRequest, in Input) (*mcp.CallToolResult, any, error) {
		text, err := answer(ctx, r, in)
		if err != nil {
			return nil, nil, err
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
	}
}

func search(ctx context.Context, r *recall.Recall, in searchInput) (string, error) {
	if in.Handle == "" {
		return "", errors.New("the handle is empty: pass the one at the end of the pleat-record; if there is no such record, you can already see every message")
	}
	match, err := recall.MatchOf(in.Exact, in.Regexp)
	if err != nil {
		return "", err
	}
	if in.Limit <= 0 {
		in.Limit = defaultHits
	}
	hits, err := r.Search(ctx, recall.Query{Text: in.Query, Match: match, Handle: in.Handle, Limit: min(in.Limit, maxHits)})
	if err != nil {
		return "", err
	}
	if len(hits) == 0 {
		return "No message matches. Try other words, or an exact search for part of a name.", nil
	}
	var answer strings.Builder
	answer.WriteString(recall.HitsHeading + "\n")
	room := MaxTokens - token.Count(answer.String())
	for _, hit := range hits {
		entry := fmt.Sprint("\n", hit)
		if room -= token.Count(entry); room < 0 {
			break
		}
		answer.WriteString(entry)
	}
	return answer.String(), nil
}

func expand(ctx context.Context, r *recall.Recall, in expandInput) (string, error) {
	x := recall.Expansion{Handle: in.Handle, Depth: recall.DepthOf(in.Originals, false), Query: in.Query, Cursor: in.Cursor}
	if in.MaxTokens > 0 {
		x.MaxTokens = min(max(in.MaxTokens, recall.MinPageTokens), MaxTokens)
	}
	page, err := r.Expand(ctx, x)
	return page.String(), err
}
