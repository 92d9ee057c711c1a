package pleat

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/tiered"
)

// A Format is a provider API's form of messages.
type Format string

// The formats. With none given, it follows from the messages.
const (
	Chat      Format = "chat"
	Responses Format = "responses"
	Anthropic Format = "anthropic"
	// Gemini's messages are a request's contents, and its System is the systemInstruction.
	Gemini Format = "gemini"
)

// Options describe the request that a view is for.
type Options struct {
	// Budget is the most input tokens that the request may have, System and Tools included. It is required.
	Budget int
	// Model names whose tokens those are. Counts start as o200k's and follow
	// what [View.Report] is told. Each model and budget has views of its own.
	Model  string
	Format Format
	// System and Tools are the values of those fields, where the request has
	// them beside its messages. They are counted and recorded, never changed.
	System, Tools json.RawMessage
	// KeepThinking is for providers that need their reasoning back, such as
	// DeepSeek and Gemini over Chat. Otherwise thinking that a refold makes stale is dropped.
	KeepThinking bool
}

// A View is what the model gets in place of the history.
type View struct {
	// Messages share memory with the Engine, and must not be changed in place.
	Messages []json.RawMessage
	// Tokens is the expected size of the request, and HistoryTokens about what it would be unfolded.
	Tokens, HistoryTokens int
	// Handle names the history, for Search, Expand and Forget. It is empty while there are only system messages.
	Handle string
	// Refolded says that the view is not the last one with more at its end. Plan then describes it, for a log.
	Refolded bool
	Plan     string

	engine *Engine
	core   *engine.View
}

// ErrInvalid is wrapped by the errors for messages and options that cannot be used.
var ErrInvalid = engine.ErrInvalid

// A TooLargeError is the one refusal: what cannot be folded is by itself over
// the budget. That is the system prompt, the tools, and the messages that must
// stay in view, at their shortest: pinned ones, the newest, and any still in force.
type TooLargeError struct {
	// Needed is the size of the smallest possible request. Fixed is the part of
	// it that the system prompt and the tools take.
	Needed, Fixed, Budget int
}

func (e *TooLargeError) Error() string { return (*fold.TooLargeError)(e).Error() }

// An ExhaustedError is the refusal of the [Tiered] strategy: the request is too
// large even with all but the newest of its tool results shortened.
type ExhaustedError struct {
	// Estimate is the strategy's own, of that request. Effective is the budget.
	Estimate, Effective int
	// Overflowed is set if it was the provider that refused it, not the estimate.
	Overflowed bool
}

func (e *ExhaustedError) Error() string { return (*tiered.ExhaustedError)(e).Error() }

// Fold stores a whole history and returns its view. Pass the history as the
// agent has it each time, never an earlier view: the Engine recognizes it by
// its content, and reads only what is new.
func (e *Engine) Fold(ctx context.Context, history []json.RawMessage, o Options) (*View, error) {
	r, err := e.request(o)
	if err != nil {
		return nil, err
	}
	if r.Messages, err = e.parse(history); err != nil {
		return nil, err
	}
	if r.Format, err = engine.CommonFormat(r.Format, r.Messages); err != nil {
		return nil, err
	}
	return e.view(e.core.Fold(ctx, r))
}

func (e *Engine) parse(raws []json.RawMessage) ([]*message.Message, error) {
	messages, err := dialect.List(e.core.Reader(), raws)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return messages, nil
}

func (e *Engine) request(o Options) (engine.Request, error) {
	r := engine.Request{Budget: o.Budget, Model: o.Model, KeepThinking: o.KeepThinking, Summarizer: e.summarizer()}
	var err error
	if r.Format, err = dialect.ParseFormat(string(o.Format)); err != nil {
		return r, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	for _, field := range []struct {
		name  string
		value json.RawMessage
	}{{"tools", o.Tools}, {"system", o.System}} {
		m, err := e.core.Reader().Preamble(field.name, field.value)
		if err != nil {
			return r, fmt.Errorf("%w: %s: %w", ErrInvalid, field.name, err)
		}
		if m != nil {
			r.Preamble = append(r.Preamble, m)
		}
	}
	return r, nil
}

func (e *Engine) view(core *engine.View, err error) (*View, error) {
	if hook, ok := errors.AsType[*engine.HookError](err); ok {
		return nil, (*HookError)(hook)
	} else if tooLarge, ok := errors.AsType[*fold.TooLargeError](err); ok {
		return nil, (*TooLargeError)(tooLarge)
	} else if exhausted, ok := errors.AsType[*tiered.ExhaustedError](err); ok {
		return nil, (*ExhaustedError)(exhausted)
	} else if err != nil {
		return nil, err
	}
	v := &View{
		Messages: rawOf(core.Messages), Tokens: core.Tokens, HistoryTokens: core.HistoryTokens,
		Refolded: core.Refolded, Plan: core.Explain(), engine: e, core: core,
	}
	if !core.History.IsZero() {
		v.Handle = core.History.String()
	}
	return v, nil
}

func rawOf(messages []*message.Message) []json.RawMessage {
	raws := make([]json.RawMessage, len(messages))
	for i, m := range messages {
		raws[i] = slices.Clip(m.Raw)
	}
	return raws
}

// Usage is what a provider reported for a request.
type Usage struct {
	// Input is the whole input, CacheRead and CacheWrite included. Anthropic
	// reports the three apart, so add them up. Leave it 0 if it is unknown.
	Input, CacheRead, CacheWrite, Output int
}

// Report records the usage of the request that carried the view. Later counts
// for its model follow it, in this process and in later ones.
func (v *View) Report(ctx context.Context, u Usage) error {
	return v.engine.core.Report(ctx, v.core, engine.Usage(u))
}

// ReportOverflow records that the provider refused the view as too long, so
// that asking for it again gives a smaller one. Pass the request's size and the
// room for input as the provider stated them, or 0.
func (v *View) ReportOverflow(ctx context.Context, tokens, limit int) error {
	return v.engine.core.Overflowed(ctx, v.core, tokens, limit)
}
