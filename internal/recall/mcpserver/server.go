// Package mcpserver offers the recall tools over the Model Context Protocol.
package mcpserver

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"log/slog"
	"net/http"
	"runtime/debug"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/recall/tools"
)

// maxRequestBytes leaves room for the longest query, however it is escaped.
const maxRequestBytes = 1 << 20

// New returns a server of the two tools. It logs the store's failures, of which a model is told no details.
func New(r *recall.Recall, log *slog.Logger) *mcp.Server {
	implementation := &mcp.Implementation{Name: "pleat"}
	if build, ok := debug.ReadBuildInfo(); ok {
		implementation.Version = build.Main.Version
	}
	server := mcp.NewServer(implementation, nil)
	readOnly := &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)}
	for _, d := range tools.DefinitionsByHandle() {
		tool := &mcp.Tool{Name: d.Name, Description: d.Description, InputSchema: json.RawMessage(d.Schema), Annotations: readOnly}
		server.AddTool(tool, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			answer := tools.CallByHandle(ctx, r, d.Name, string(request.Params.Arguments))
			if answer.Err != nil && ctx.Err() == nil {
				log.Warn("could not answer a recall", "tool", d.Name, "error", answer.Err)
			}
			return result(answer)
		})
	}
	return server
}

func result(a tools.Answer) (*mcp.CallToolResult, error) {
	content := []mcp.Content{&mcp.TextContent{Text: a.Text}}
	for _, image := range a.Images {
		data, err := base64.StdEncoding.DecodeString(image.Data)
		if err != nil {
			return nil, err
		}
		content = append(content, &mcp.ImageContent{MIMEType: image.MediaType, Data: data})
	}
	return &mcp.CallToolResult{Content: content, IsError: a.Failed}, nil
}

// Handler serves the tools over streamable HTTP. It keeps no session, so any
// replica can answer. Its caller checks the token, the origin and the host: the
// SDK's own check of the host would refuse an ingress on the same machine.
func Handler(r *recall.Recall, log *slog.Logger) http.Handler {
	server := sync.OnceValue(func() *mcp.Server { return New(r, log) })
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server() }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, DisableLocalhostProtection: true,
		MaxRequestBodyBytes: maxRequestBytes, PropagateRequestCancellation: true,
	})
}
