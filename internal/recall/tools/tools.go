// Package tools offers recall to a model: it defines two tools and answers
// their calls, and finds passages for a model that cannot be given tools.
package tools

import (
	"context"
	"errors"
	"time"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/token"
)

// The sizes of an answer, in o200k tokens.
const (
	// MinTokens is the least in which any call can be answered.
	MinTokens = 400
	// DefaultTokens is the most text that a model gets unless it asks for more.
	DefaultTokens = 2000
	// MaxTextTokens is the most that it gets if it does.
	MaxTextTokens = 4000
	// MaxTokens holds that, and the largest image.
	MaxTokens = MaxTextTokens + 5000
)

// patience is how long a call waits for the index, and then how long it reads messages without it.
const patience = time.Second

// A Scope is what a call may reach, and what its answer may take.
type Scope struct {
	// History is the conversation so far. No handle or number leads out of it.
	History ident.ID
	// Tokens is the most that the answer may take, images included, by o200k.
	// Below MinTokens the answer may be only [record.NoRoom], whatever that takes.
	Tokens int
	// Images is set if the API can take an image in a result.
	Images bool
	// Tail is the number of the first message of the view's raw tail, or 0. Hits
	// from there on give way to those that the model cannot see.
	Tail int
}

// An Answer is a tool's result.
type Answer struct {
	Text string
	// Images follow the text, which says what they are.
	Images []message.Media
	// Failed marks a Text that says what went wrong and what to do.
	Failed bool
	// Err is the store's failure, if that was the cause. It is for a log, and not for the model.
	Err error
}

// Call answers a call of one of the [Definitions].
func Call(ctx context.Context, r *recall.Recall, s Scope, name, argumentsJSON string) Answer {
	return answer(ctx, &call{Scope: s}, r, name, argumentsJSON)
}

// CallByHandle answers a call of one of the [DefinitionsByHandle], within the
// messages behind the handle that it gives.
func CallByHandle(ctx context.Context, r *recall.Recall, name, argumentsJSON string) Answer {
	return answer(ctx, &call{Scope: Scope{Tokens: MaxTokens, Images: true}, byHandle: true}, r, name, argumentsJSON)
}

// A call is one use of a tool.
type call struct {
	Scope
	arguments
	// byHandle is set if the model names its conversation.
	byHandle bool
	thread   *recall.Thread
}

// A refusal is worded for the model.
type refusal string

func (r refusal) Error() string { return string(r) }

func answer(ctx context.Context, c *call, r *recall.Recall, name, argumentsJSON string) Answer {
	a, err := c.run(ctx, r, name, argumentsJSON)
	if err != nil {
		a = failure(err)
	}
	if token.Count(a.Text) > c.Tokens {
		return Answer{Text: record.NoRoom, Failed: true, Err: a.Err}
	}
	return a
}

func failure(err error) Answer {
	_, refused := errors.AsType[refusal](err)
	_, mistaken := errors.AsType[recall.RequestError](err)
	if refused || mistaken {
		return Answer{Text: err.Error(), Failed: true}
	}
	return Answer{Text: record.Unreadable, Failed: true, Err: err}
}

func (c *call) run(ctx context.Context, r *recall.Recall, name, argumentsJSON string) (_ Answer, err error) {
	switch {
	case name != record.SearchTool && name != record.ExpandTool:
		return Answer{}, refusal(record.UnknownTool)
	case c.Tokens < MinTokens:
		return Answer{}, refusal(record.NoRoom)
	}
	if c.arguments, err = parseArguments(argumentsJSON); err != nil {
		return Answer{}, err
	}
	part, err := c.open(ctx, r)
	if err != nil {
		return Answer{}, err
	}
	if name == record.SearchTool {
		return c.search(ctx, part)
	}
	return c.expand(ctx, part)
}

// open sets the call's thread, and returns the part of it that the handle names.
func (c *call) open(ctx context.Context, r *recall.Recall) (part recall.Part, err error) {
	switch {
	case c.byHandle && c.handle == "":
		return part, refusal(record.NoHandle)
	case c.byHandle:
		if c.thread, err = r.Open(ctx, c.handle); err != nil {
			return part, ifNotFound(err, record.MissingHandle)
		}
		return c.thread.Whole(), nil
	}
	if c.thread, err = r.Open(ctx, c.History.String()); err != nil {
		return part, err
	}
	if c.handle == "" {
		return c.thread.Whole(), nil
	}
	part, err = c.thread.Part(ctx, c.handle)
	return part, ifNotFound(err, record.UnknownHandle)
}

func ifNotFound(err error, r refusal) error {
	if errors.Is(err, store.ErrNotFound) {
		return r
	}
	return err
}

// numbered returns the messages that the model asked for, of those that there are.
func (c *call) numbered() (recall.Range, error) {
	all := c.thread.All()
	if asked := c.messages.Within(all); !asked.Empty() {
		return asked, nil
	}
	return recall.Range{}, refusal(record.NoSuchMessages(all.First, all.End-1))
}
