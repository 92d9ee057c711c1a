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
	"github.com/pleat/pleat/internal/record"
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

// NewServer returns a server of the two tools.
func NewServer(r *recall.Recall) *mcp.Server {
	implementation := &mcp.Implementation{Name: "pleat"}
	if build, ok := debug.ReadBuildInfo(); ok {
		implementation.Version = build.Main.Version
	}
	server := mcp.NewServer(implementation, nil)
	readOnly := &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)}
	mcp.AddTool(server, &mcp.Tool{
		Name:        record.SearchTool,
		Description: record.SearchDescription,
		Annotations: readOnly,
	}, asText(r, search))
	mcp.AddTool(server, &mcp.Tool{
		Name:        record.ExpandTool,
		Description: record.ExpandDescription,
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

func search(ctx context.Context, r *recall.Recall, in record.SearchArguments) (string, error) {
	if in.Handle == "" {
		return "", errors.New(record.NoHandle)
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
		return record.NoHits, nil
	}
	var answer strings.Builder
	answer.WriteString(record.HitsHeading + "\n")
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

func expand(ctx context.Context, r *recall.Recall, in record.ExpandArguments) (string, error) {
	x := recall.Expansion{Handle: in.Handle, Depth: recall.DepthOf(in.Originals, false), Query: in.Query, Cursor: in.Cursor}
	if in.MaxTokens > 0 {
		x.MaxTokens = min(max(in.MaxTokens, recall.MinPageTokens), MaxTokens)
	}
	page, err := r.Expand(ctx, x)
	return page.String(), err
}
