package resident

import (
	"context"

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
