package resident

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat"
	"github.com/pleat/pleat/internal/rank"
)

func operationNamed(name string) operation {
	switch name {
	case "append":
		return new(appendOp)
	case "view":
		return new(viewOp)
	case "fold":
		return new(foldOp)
	case "usage":
		return new(usageOp)
	case "overflow":
		return new(overflowOp)
	case "search":
		return new(searchOp)
	case "expand":
		return new(expandOp)
	case "tools":
		return new(toolsOp)
	case "call":
		return new(callOp)
	case "forget":
		return new(forgetOp)
	case "rank":
		return new(rankOp)
	}
	return nil
}

// done is the result of an operation that has nothing to tell.
type done struct{}

type appendOp struct {
	envelope
	messageList
	Conversation string `json:"conversation"`
}

var errNoMessages = refuse(codeInvalidRequest, `give "messages", an array of them`)

func (op *appendOp) do(ctx context.Context, s *Server) (any, error) {
	if op.Messages == nil {
		return nil, errNoMessages
	}
	return done{}, s.engine.Conversation(op.Conversation).Append(ctx, op.Messages...)
}

// viewOptions are pleat.Options as the protocol names them.
type viewOptions struct {
	Budget       int             `json:"budget"`
	Model        string          `json:"model"`
	Format       pleat.Format    `json:"format"`
	System       json.RawMessage `json:"system"`
	Tools        json.RawMessage `json:"tools"`
	KeepThinking bool            `json:"keep_thinking"`
}

func (o viewOptions) or(defaults Config) pleat.Options {
	return pleat.Options{
		Budget: cmp.Or(o.Budget, defaults.Budget), Model: cmp.Or(o.Model, defaults.Model),
		Format: o.Format, System: o.System, Tools: o.Tools, KeepThinking: o.KeepThinking,
	}
}

type viewOp struct {
	envelope
	viewOptions
	Conversation string `json:"conversation"`
}

func (op *viewOp) do(ctx context.Context, s *Server) (any, error) {
	return s.publish(s.engine.Conversation(op.Conversation).View(ctx, op.or(s.config)))
}

type foldOp struct {
	envelope
	viewOptions
	messageList
}

func (op *foldOp) do(ctx context.Context, s *Server) (any, error) {
	if op.Messages == nil {
		return nil, errNoMessages
	}
	return s.publish(s.engine.Fold(ctx, op.Messages, op.or(s.config)))
}

type viewResult struct {
	View          int              `json:"view"`
	Tokens        int              `json:"tokens"`
	HistoryTokens int              `json:"history_tokens"`
	Refolded      bool             `json:"refolded"`
	Handle        string           `json:"handle,omitzero"`
	Messages      []jsontext.Value `json:"messages"`
}

// publish numbers a view, so that a later request can report on it.
func (s *Server) publish(v *pleat.View, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	s.lastView++
	s.views.Add(s.lastView, v)
	messages := make([]jsontext.Value, len(v.Messages))
	for i, m := range v.Messages {
		messages[i] = jsontext.Value(m)
	}
	return &viewResult{s.lastView, v.Tokens, v.HistoryTokens, v.Refolded, v.Handle, messages}, nil
}

// reportedOn returns the view that a report names, if the report's counts make sense.
func (s *Server) reportedOn(number int, counts ...int) (*pleat.View, error) {
	if slices.Min(counts) < 0 {
		return nil, refuse(codeInvalidRequest, "a count of tokens cannot be negative: leave out one that is unknown")
	}
	v, ok := s.views.Peek(number)
	if !ok {
		return nil, refuse(codeNotFound, `set "view" to the number of one of this process's last %d views`, maxOpenViews)
	}
	return v, nil
}

type usageOp struct {
	envelope
	View       int `json:"view"`
	Input      int `json:"input"`
	CacheRead  int `json:"cache_read"`
	CacheWrite int `json:"cache_write"`
	Output     int `json:"output"`
}

func (op *usageOp) do(ctx context.Context, s *Server) (any, error) {
	v, err := s.reportedOn(op.View, op.Input, op.CacheRead, op.CacheWrite, op.Output)
	if err != nil {
		return nil, err
	}
	return done{}, v.Report(ctx, pleat.Usage{Input: op.Input, CacheRead: op.CacheRead, CacheWrite: op.CacheWrite, Output: op.Output})
}

type overflowOp struct {
	envelope
	View   int `json:"view"`
	Tokens int `json:"tokens"`
	Limit  int `json:"limit"`
}

func (op *overflowOp) do(ctx context.Context, s *Server) (any, error) {
	v, err := s.reportedOn(op.View, op.Tokens, op.Limit)
	if err != nil {
		return nil, err
	}
	return done{}, v.ReportOverflow(ctx, op.Tokens, op.Limit)
}

type rankOp struct {
	envelope
	Request  jsontext.Value `json:"request"`
	Baseline rank.Baseline  `json:"baseline"`
}

func (op *rankOp) do(_ context.Context, s *Server) (any, error) {
	baseline := cmp.Or(op.Baseline, rank.BM25)
	if !slices.Contains(rank.Baselines, baseline) {
		return nil, refuse(codeInvalidRequest, "set baseline to one of %v", rank.Baselines)
	}
	order, err := s.ranker.Append(nil, op.Request, baseline)
	if err != nil {
		return nil, refuse(codeInvalidRequest, "%v", err)
	}
	return jsontext.Value(order), nil
}
