package pleat

import (
	"context"
	"encoding/json"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/message"
)

// A Hook runs before each view is made. It returns nil to pass the conversation
// through, or a compacted one. That gets the system messages back, is checked
// for structural faults, and is then folded like any history if it is over the
// budget. The history itself is stored as it was.
//
// A hook sees the whole conversation each time, never its own earlier result.
// It is called from several goroutines at once, and again for a retry. It must
// not use the [Conversation] that it is called for.
type Hook func(ctx context.Context, r HookRequest) ([]json.RawMessage, error)

// A HookRequest is what a Hook decides on.
type HookRequest struct {
	// Messages is the conversation without its system messages. The hook may
	// change and return the slice, but must not change a message's bytes in place.
	Messages []json.RawMessage
	// Format is empty if the messages fit any API.
	Format Format
	Model  string
	// Tokens is the expected size of the request if it is passed through, system prompt and tools included.
	Tokens, Budget int
}

// A HookError says that a Hook failed, or returned a conversation that cannot
// be sent. No view is made.
type HookError struct {
	// Index is the hook's place in [Config.Hooks].
	Index int
	// Fault is the flaw that the hook brought in, such as a result without its
	// call. If it is empty, Err is the error that the hook returned.
	Fault string
	Err   error
}

func (e *HookError) Error() string { return (*engine.HookError)(e).Error() }

// Unwrap returns Err.
func (e *HookError) Unwrap() error { return e.Err }

func (e *Engine) adapt(hook Hook) engine.Hook {
	return func(ctx context.Context, r engine.HookRequest) ([]*message.Message, error) {
		raws, err := hook(ctx, HookRequest{
			Messages: rawOf(r.Messages), Format: Format(r.Format.String()), Model: r.Model, Tokens: r.Tokens, Budget: r.Budget,
		})
		if raws == nil || err != nil {
			return nil, err
		}
		messages, err := dialect.List(e.core.Reader(), raws)
		if err != nil {
			return nil, engine.Fault(err)
		}
		return append([]*message.Message{}, messages...), nil // empty is not nil
	}
}
