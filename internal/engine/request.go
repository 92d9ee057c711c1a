package engine

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/model"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/tiered"
)

// maxAttempts bounds how often a step starts over because another got there first.
const maxAttempts = 32

// A Request asks for the view of a history.
type Request struct {
	Format message.Format
	Model  string
	// Project is the folder that the agent works in, if known. It is only recorded.
	Project string
	// Preamble is what the model reads ahead of the messages: tools and a top-level system prompt.
	Preamble []*message.Message
	Messages []*message.Message

	// Budget is in the provider's tokens.
	Budget int
	// Discovered says that Budget follows from the model's window, and so may
	// differ between requests that should share a cut.
	Discovered bool
	// Window is that window, or 0 if it is unknown. The tiered strategy takes its
	// effective window from it if Budget is Discovered, and is otherwise Budget.
	Window int
	// Upstream is where the view goes.
	Upstream model.Upstream
	// KeepThinking is for providers that need their reasoning back.
	KeepThinking bool
	// RestoreThinking, with KeepThinking, also brings back what earlier views dropped.
	RestoreThinking bool
	// Summarizer may be nil, and then digests serve.
	Summarizer produce.Summarizer
	Recall     Recall
	Mode       Mode
	// Hold applies the cut in force but makes no new one, even if the view is
	// then over the budget. It is for requests that ask the server to compact.
	Hold bool
	// StoreWait, unless 0, is how long a write may wait for a store that is busy.
	StoreWait time.Duration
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
	Messages []*message.Message
	// Unchanged is set when Messages are the request's own.
	Unchanged bool
	// Tokens is the expected size of the whole request, and HistoryTokens about what it would be unfolded.
	Tokens, Budget, HistoryTokens int
	// Refolded is set when this call replaced the layout. The pyramid then gives its Plan.
	Refolded bool
	Plan     *fold.Plan
	// Tiered is set for every view of that strategy. Budget is then the effective window.
	Tiered *tiered.Decision
	Terms  Terms
	// Cap is the learned window that lowers the budget, or zero.
	Cap model.Cap
	// Compacted is set if hooks replaced the history. History still names the agent's own.
	Compacted bool
	// Cut is zero while nothing is folded.
	History, Cut ident.ID
	// Clipped and Stripped count the messages that were shortened, and that lost their thinking.
	Clipped, Stripped int
	// Stable is the place for pleat's cache breakpoint.
	Stable fold.Position
	// Layout is what made the view.
	Layout fold.Layout
	// Spare is what the budget has left, in uncalibrated tokens, and Tail the number of the raw tail's first message.
	Spare, Tail int
	// UntriedTools is set if the layout's tools are new, and HasAsides if this history may have drawn a reply with an aside before.
	UntriedTools, HasAsides bool
	// Step is zero if none was stored.
	Step store.StepKey

	model    string
	upstream model.Upstream
	// note, unless nil, is demanded when the view has been answered.
	note *noteDemand
	// before is the conversation's last call.
	before model.Reading
	// counted and whole are Tokens and HistoryTokens before calibration.
	counted, whole int
}

// Terms are what a strategy asks of whoever sends its view. The pyramid's are zero.
type Terms struct {
	// Tier says how hard the strategy pressed, for the client. Warning is for the log.
	Tier, Warning string
	// Reserves is set if the strategy keeps room for the reply by itself.
	Reserves bool
	// MinRoom is the least room for input that an overflow must state for the next view to be smaller.
	MinRoom int
}

// Explain describes a refold for a person. It is empty for any other view.
func (v *View) Explain() string {
	switch {
	case !v.Refolded:
		return ""
	case v.Tiered != nil:
		return v.Tiered.String()
	}
	return v.Plan.String()
}

func (r *Request) validate() error {
	if r.Budget <= 0 {
		return fmt.Errorf("%w: the budget is %d; give the most input tokens that a request may have", ErrInvalid, r.Budget)
	}
	return nil
}

// Fold returns the view of a whole history, after storing both. The pyramid's
// one refusal is a [*fold.TooLargeError], and the tiered strategy's a
// [*tiered.ExhaustedError]. A hook can cause a [*HookError].
func (e *Engine) Fold(ctx context.Context, r Request) (*View, error) {
	lead, body := splitLead(r.Messages)
	cache := e.takeCache(body, false)
	defer e.keepCache(cache)
	return e.fold(ctx, r, lead, body, cache)
}

// Play is Fold for each of the first parts of r.Messages whose lengths are
// given, in increasing order. It does not read the history again at each step.
func (e *Engine) Play(ctx context.Context, r Request, lengths []int) iter.Seq2[*View, error] {
	return func(yield func(*View, error) bool) {
		cache := &historyCache{chain: make([]ident.ID, 1)}
		for _, length := range lengths {
			lead, body := splitLead(r.Messages[:length])
			cache.opening = e.openingOf(body)
			cache.last = cache.length()
			cache.grow(body)
			if !yield(e.fold(ctx, r, lead, body, cache)) {
				return
			}
		}
	}
}

func (e *Engine) fold(ctx context.Context, r Request, lead, body []*message.Message, cache *historyCache) (*View, error) {
	if err := r.validate(); err != nil {
		return nil, err
	}
	compacted, err := e.runHooks(ctx, r, lead, body)
	if err != nil {
		return nil, err
	}
	history := &fold.History{Format: r.Format, Lead: len(lead), Messages: body}
	return retry(func() (*View, error) {
		return e.stepOn(ctx, e.newAttempt(r, lead, history, cache), compacted)
	})
}

func splitLead(messages []*message.Message) (lead, body []*message.Message) {
	n := slices.IndexFunc(messages, func(m *message.Message) bool { return m.Role != message.System })
	if n < 0 {
		n = len(messages)
	}
	return messages[:n], messages[n:]
}

// retry starts over when the store changed under an attempt. Something that
// goes missing halfway has just been forgotten, which is such a change.
func retry[T any](attempt func() (T, error)) (result T, err error) {
	for range maxAttempts {
		result, err = attempt()
		_, hook := errors.AsType[*HookError](err)
		if hook || !errors.Is(err, store.ErrConflict) && !errors.Is(err, store.ErrNotFound) {
			return result, err
		}
	}
	return result, fmt.Errorf("giving up after %d attempts: %w", maxAttempts, err)
}

func idsOf(messages []*message.Message) []ident.ID {
	if len(messages) == 0 {
		return nil
	}
	ids := make([]ident.ID, len(messages))
	for i, m := range messages {
		ids[i] = m.ID
	}
	return ids
}
