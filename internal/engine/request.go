package engine

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/wire"
)

// maxAttempts bounds how often a step starts over because another got there first.
const maxAttempts = 32

// A Request asks for the view of a history.
type Request struct {
	Format wire.Format
	Model  string
	// Preamble is what the model reads ahead of the messages: tools and a top-level system prompt.
	Preamble []*wire.Message
	Messages []*wire.Message

	// Budget is in the provider's tokens.
	Budget int
	// Discovered says that Budget follows from the model's window, and so may
	// differ between requests that should share a cut.
	Discovered bool
	// KeepThinking is for providers that need their reasoning back.
	KeepThinking bool
	// Summarizer may be nil, and then digests serve.
	Summarizer produce.Summarizer
	Mode       Mode
	// Hold applies the cut in force but makes no new one, even if the view is
	// then over the budget. It is for requests that ask the server to compact.
	Hold bool
}

// A Mode says what becomes of a view.
type Mode int

const (
	// Live views are sent to a model.
	Live Mode = iota
	// Counting gives the view that Live would, and stores nothing.
	Counting
	// Rehearsal stores its steps where no live request picks them up.
	Rehearsal
)

// A View is what the model gets in place of the history.
type View struct {
	// Messages includes the leading system messages.
	Messages []*wire.Message
	// Unchanged is set when Messages are the request's own.
	Unchanged bool
	// Tokens is the expected size of the whole request, and HistoryTokens about what it would be unfolded.
	Tokens, Budget, HistoryTokens int
	// Refolded is set, and Plan is not nil, when this call replaced the layout.
	Refolded bool
	Plan     *fold.Plan
	// Cut is zero while nothing is folded.
	History, Cut ident.ID
	// Clipped and Stripped count the messages that were shortened, and that lost their thinking.
	Clipped, Stripped int
	// Stable is the place for pleat's cache breakpoint.
	Stable fold.Position
	// Layout is what made the view.
	Layout fold.Layout
	// Step is zero if none was stored.
	Step store.StepKey

	model string
	// counted is Tokens before calibration.
	counted int
}

// Fold returns the view of a whole history, after storing both. Its one refusal
// is a [*fold.TooLargeError].
func (e *Engine) Fold(ctx context.Context, r Request) (*View, error) {
	lead, body := splitLead(r.Messages)
	trail := e.takeTrail(body)
	defer e.keepTrail(trail)
	return e.fold(ctx, r, lead, body, trail)
}

// Play is Fold for each of the first parts of r.Messages whose lengths are
// given, in increasing order. It does not read the history again at each step.
func (e *Engine) Play(ctx context.Context, r Request, lengths []int) iter.Seq2[*View, error] {
	return func(yield func(*View, error) bool) {
		trail := &trail{chain: make([]ident.ID, 1)}
		for _, length := range lengths {
			lead, body := splitLead(r.Messages[:length])
			trail.last = trail.length()
			trail.extend(body[trail.last:])
			if !yield(e.fold(ctx, r, lead, body, trail)) {
				return
			}
		}
	}
}

func (e *Engine) fold(ctx context.Context, r Request, lead, body []*wire.Message, trail *trail) (*View, error) {
	history := &fold.History{Format: r.Format, Lead: len(lead), Messages: body}
	return retry(func() (*View, error) {
		return (&turn{Engine: e, Request: r, lead: lead, history: history, trail: trail}).take(ctx)
	})
}

func splitLead(messages []*wire.Message) (lead, body []*wire.Message) {
	n := slices.IndexFunc(messages, func(m *wire.Message) bool { return m.Role != wire.System })
	if n < 0 {
		n = len(messages)
	}
	return messages[:n], messages[n:]
}

// retry starts over when the store changed under an attempt. Something that
// goes missing halfway has just been forgotten, which is such a change.
func retry[T any](attempt func() (T, error)) (result T, err error) {
	for range maxAttempts {
		if result, err = attempt(); !errors.Is(err, store.ErrConflict) && !errors.Is(err, store.ErrNotFound) {
			return result, err
		}
	}
	return result, fmt.Errorf("giving up after %d attempts: %w", maxAttempts, err)
}

func idsOf(messages []*wire.Message) []ident.ID {
	if len(messages) == 0 {
		return nil
	}
	ids := make([]ident.ID, len(messages))
	for i, m := range messages {
		ids[i] = m.ID
	}
	return ids
}
