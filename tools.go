package pleat

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/recall/tools"
)

// RecallTools returns pleat_search and pleat_expand as entries for a request's
// list of tools. It is for an agent that runs its own loop, and passes the
// model's calls of them to [Engine.CallTool]. Gemini on Vertex may take only one
// list of functionDeclarations: there, move each entry's into the agent's own.
func RecallTools(f Format) ([]json.RawMessage, error) {
	if f == "" {
		return nil, fmt.Errorf("%w: tools need a format, such as %s", ErrInvalid, Chat)
	}
	format, err := dialect.ParseFormat(string(f))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	var entries []json.RawMessage
	for _, d := range tools.Definitions() {
		entries = append(entries, dialect.Of(format).WriteTool(api.Tool{Name: d.Name, Description: d.Description, Schema: d.Schema}))
	}
	return entries, nil
}

// A ToolCall is a model's call of one of the [RecallTools].
type ToolCall struct {
	// Handle is that of the view that the model was answering. Nothing is
	// recalled from any other conversation or branch.
	Handle string
	// Name and Arguments, a JSON object, are as the model gave them.
	Name, Arguments string
	// MaxTokens bounds the result, images included, in o200k tokens, from 400.
	// 0 leaves it at 2,000 of text, and room for an image of any size.
	MaxTokens int
	// Images is set if the caller can pass images on to the model.
	Images bool
}

// A ToolResult is what to give the model for a [ToolCall].
type ToolResult struct {
	Text string
	// Images follow the text, which says what they are.
	Images []Image
	// Failed is set if the call was mistaken. Text then says how to correct it.
	Failed bool
}

// An Image is a picture from a recalled message.
type Image struct {
	// MediaType is such as "image/png", and Data is in base64.
	MediaType, Data string
}

// CallTool answers a call. A mistake of the model's is a result that has Failed
// set. An error is the caller's mistake, or the store's failure.
func (e *Engine) CallTool(ctx context.Context, call ToolCall) (*ToolResult, error) {
	history, err := ident.Parse(call.Handle)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	scope := tools.Scope{History: history, Tokens: cmp.Or(call.MaxTokens, tools.MaxTokens), Images: call.Images}
	if scope.Tokens < tools.MinTokens {
		return nil, fmt.Errorf("%w: a result of %d tokens is too small: allow %d or more", ErrInvalid, scope.Tokens, tools.MinTokens)
	}
	answer := tools.Call(ctx, e.core.Recall, scope, call.Name, call.Arguments)
	if answer.Err != nil {
		return nil, answer.Err
	}
	result := &ToolResult{Text: answer.Text, Failed: answer.Failed}
	for _, image := range answer.Images {
		result.Images = append(result.Images, Image{MediaType: image.MediaType, Data: image.Data})
	}
	return result, nil
}
