package resident

import (
	"context"
	"encoding/json"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat"
	"github.com/pleat/pleat/internal/recall"
)

type searchOp struct {
	envelope
	Query        string `json:"query"`
	Handle       string `json:"handle"`
	Conversation string `json:"conversation"`
	Exact        bool   `json:"exact"`
	Regexp       bool   `json:"regexp"`
	Limit        int    `json:"limit"`
}

type searchResult struct {
	Hits []recall.Hit `json:"hits"`
}

func (op *searchOp) do(ctx context.Context, s *Server) (any, error) {
	hits, err := s.engine.Search(ctx, op.Query, pleat.SearchOptions{
		Handle: op.Handle, Conversation: op.Conversation, Exact: op.Exact, Regexp: op.Regexp, Limit: op.Limit,
	})
	var result searchResult
	for _, hit := range hits {
		result.Hits = append(result.Hits, recall.Hit(hit))
	}
	return result, err
}

type expandOp struct {
	envelope
	Handle    string `json:"handle"`
	Originals bool   `json:"originals"`
	Raw       bool   `json:"raw"`
	Query     string `json:"query"`
	MaxTokens int    `json:"max_tokens"`
	Cursor    string `json:"cursor"`
}

func (op *expandOp) do(ctx context.Context, s *Server) (any, error) {
	page, err := s.engine.Expand(ctx, op.Handle, pleat.ExpandOptions{
		Originals: op.Originals, Raw: op.Raw, Query: op.Query, MaxTokens: op.MaxTokens, Cursor: op.Cursor,
	})
	if err != nil {
		return nil, err
	}
	result := recall.Page{Next: page.Next}
	for _, entry := range page.Entries {
		result.Entries = append(result.Entries, recall.Entry(entry))
	}
	return result, nil
}

type forgetOp struct {
	envelope
	Conversation string `json:"conversation"`
}

func (op *forgetOp) do(ctx context.Context, s *Server) (any, error) {
	if op.Conversation == "" {
		return nil, refuse(codeInvalidRequest, `give "conversation", a name or the handle of a view`)
	}
	return done{}, s.engine.Forget(ctx, op.Conversation)
}

type toolsOp struct {
	envelope
	Format pleat.Format `json:"format"`
}

type toolsResult struct {
	Tools []json.RawMessage `json:"tools"`
}

func (op *toolsOp) do(context.Context, *Server) (any, error) {
	tools, err := pleat.RecallTools(op.Format)
	return toolsResult{tools}, err
}

type callOp struct {
	envelope
	Handle string `json:"handle"`
	Name   string `json:"name"`
	// Arguments is an object, or a string that holds one: APIs differ.
	Arguments jsontext.Value `json:"arguments"`
	MaxTokens int            `json:"max_tokens"`
	Images    bool           `json:"images"`
}

type callResult struct {
	Text   string  `json:"text"`
	Images []image `json:"images,omitempty"`
	Failed bool    `json:"failed"`
}

type image struct {
	MediaType string `json:"media_type"`
	Data      string `json:"data"`
}

func (op *callOp) do(ctx context.Context, s *Server) (any, error) {
	arguments := op.Arguments
	if arguments.Kind() == '"' {
		arguments, _ = jsontext.AppendUnquote(nil, arguments) // It fails only for bad UTF-8, which it replaces.
	}
	answer, err := s.engine.CallTool(ctx, pleat.ToolCall{
		Handle: op.Handle, Name: op.Name, Arguments: string(arguments), MaxTokens: op.MaxTokens, Images: op.Images,
	})
	if err != nil {
		return nil, err
	}
	result := callResult{Text: answer.Text, Failed: answer.Failed}
	for _, picture := range answer.Images {
		result.Images = append(result.Images, image(picture))
	}
	return result, nil
}
