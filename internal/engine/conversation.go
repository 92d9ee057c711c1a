package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/store"
)

const maxNameBytes = 256

// ErrInvalid marks a request that the engine cannot accept as it is.
var ErrInvalid = errors.New("invalid request")

// A conversation is what is remembered of a named one. Every commit checks that
// the store still has it at the same version.
type conversation struct {
	mu sync.Mutex
	conversationState
}

type conversationState struct {
	open   bool
	named  store.Named
	format message.Format
	length int
	lead   []*message.Message
	// history and cache are nil until a view needs them, and then reach back only as far as views do.
	history *fold.History
	cache   *historyCache
}

// withConversation runs do on a named conversation, again on a fresh copy if the store has moved on.
func withConversation[T any](ctx context.Context, e *Engine, name string, do func(*conversation) (T, error)) (T, error) {
	if name == "" || len(name) > maxNameBytes || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		var none T
		return none, fmt.Errorf("%w: a conversation's name is 1 to %d bytes of text on one line", ErrInvalid, maxNameBytes)
	}
	c, ok := e.conversations.Get(name)
	if !ok {
		c = &conversation{}
		e.conversations.Add(name, c)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return retry(func() (result T, err error) {
		if !c.open {
			err = c.load(ctx, e, name)
		}
		if err == nil {
			result, err = do(c)
		}
		if _, tooLarge := errors.AsType[*fold.TooLargeError](err); err != nil && !tooLarge {
			c.conversationState = conversationState{}
		}
		return result, err
	})
}

func (c *conversation) load(ctx context.Context, e *Engine, name string) (err error) {
	if c.named, err = e.store.Named(ctx, name); errors.Is(err, store.ErrNotFound) {
		c.named = store.Named{Name: name}
	} else if err != nil {
		return err
	}
	if c.format, err = dialect.ParseFormat(c.named.Format); err != nil {
		return err
	}
	if !c.named.History.IsZero() {
		record, _, err := e.store.Transcript(ctx, c.named.History, math.MaxInt32)
		if err != nil {
			return err
		}
		c.length = record.Length
	}
	c.lead, err = loadMessages(ctx, e.store, c.named.Lead)
	for i, m := range c.lead {
		c.lead[i] = m.In(c.format)
	}
	c.open = err == nil
	return err
}

// next returns the move to the conversation's next version.
func (c *conversation) next(e *Engine) *store.Move {
	move := &store.Move{To: c.named, From: c.named.History}
	move.To.Version, move.To.Used = c.named.Version+1, e.config.Now()
	return move
}

// CommonFormat returns the format that the messages share with their conversation's, which may be unknown.
func CommonFormat(format message.Format, messages []*message.Message) (message.Format, error) {
	for _, m := range messages {
		format = cmp.Or(format, m.Format)
		if m.Format != message.Unknown && m.Format != format {
			return format, fmt.Errorf("%w: a message is in the %s format and the conversation in the %s format", ErrInvalid, m.Format, format)
		}
	}
	return format, nil
}

// unmarked drops cache marks. Appended messages are never sent again, so their
// marks could not move on, and would soon be more than a provider allows.
func unmarked(messages []*message.Message) []*message.Message {
	bare := make([]*message.Message, len(messages))
	for i, m := range messages {
		bare[i] = m.Unmarked()
	}
	return bare
}

// Append adds messages to a named conversation, all or none, and returns how many it then has.
func (e *Engine) Append(ctx context.Context, name string, messages []*message.Message) (int, error) {
	return withConversation(ctx, e, name, func(c *conversation) (int, error) {
		format, err := CommonFormat(c.format, messages)
		if err != nil {
			return 0, err
		}
		var lead []*message.Message
		body := messages
		if c.length == 0 {
			lead, body = splitLead(messages)
		}

		move := c.next(e)
		move.To.Format, move.To.Lead = format.String(), slices.Concat(c.named.Lead, idsOf(lead))
		batch := &store.Batch{Move: move}
		for i, m := range messages {
			batch.Messages = append(batch.Messages, store.Message{ID: m.ID, Raw: m.Raw, Index: len(c.lead) + c.length + i})
		}
		for _, m := range body {
			move.To.History = move.To.History.Chain(m.ID)
		}
		if len(body) > 0 {
			batch.Histories = []store.History{{
				ID: move.To.History, Length: c.length + len(body), Base: c.named.History, Appended: idsOf(body),
				Lead: move.To.Lead, Format: move.To.Format, Used: move.To.Used,
			}}
		}
		if err := e.store.Commit(ctx, batch); err != nil {
			return 0, err
		}

		c.named, c.format = move.To, format
		c.length += len(body)
		c.lead = append(c.lead, lead...)
		if c.history != nil {
			c.history.Messages = append(c.history.Messages, unmarked(body)...)
			c.cache.extend(body)
		} else {
			e.unviewed.add(move.From, move.To.History, body)
		}
		return len(c.lead) + c.length, nil
	})
}

// View returns the view of a named conversation, as Fold does of r.Messages, which it ignores.
func (e *Engine) View(ctx context.Context, name string, r Request) (*View, error) {
	return withConversation(ctx, e, name, func(c *conversation) (*View, error) {
		if err := r.validate(); err != nil {
			return nil, err
		}
		if c.length == 0 {
			// With no step to commit, nothing else would notice another process's appends.
			c.conversationState = conversationState{}
			if err := c.load(ctx, e, name); err != nil {
				return nil, err
			}
		}
		if c.history == nil {
			if err := c.resume(ctx, e, e.profileOf(r)); err != nil {
				return nil, err
			}
		}
		view, err := c.view(ctx, e, r)
		if errors.Is(err, errShallow) {
			if err := c.reach(ctx, e, nil, fold.Layout{}); err != nil {
				return nil, err
			}
			return c.view(ctx, e, r)
		}
		return view, err
	})
}

func (c *conversation) view(ctx context.Context, e *Engine, r Request) (*View, error) {
	c.history.Format, c.history.Lead = cmp.Or(c.format, r.Format), len(c.lead)
	compacted, err := e.runHooks(ctx, Request{Format: c.history.Format, Model: r.Model, Preamble: r.Preamble, Budget: r.Budget}, c.lead, c.history.Messages)
	if err != nil {
		return nil, err
	}
	a := e.newAttempt(r, c.lead, c.history, c.cache)
	a.move = c.next(e)
	a.move.To.Viewed = c.named.History
	view, err := e.stepOn(ctx, a, compacted)
	if err != nil {
		return nil, err
	}
	if view.Step == (store.StepKey{}) {
		return view, nil
	}
	c.named = a.move.To
	c.cache.last = c.length
	if len(e.config.Hooks) == 0 {
		c.history.Trim(view.Layout.Cut)
		c.cache.from, c.cache.chain = c.length, append(c.cache.chain[:0], c.named.History)
	}
	return view, nil
}

// resume loads what the conversation's last view under that profile still needs.
func (c *conversation) resume(ctx context.Context, e *Engine, profile ident.ID) error {
	if len(e.config.Hooks) > 0 {
		return c.reach(ctx, e, nil, fold.Layout{}) // hooks read all of it
	}
	found, err := e.store.Find(ctx, []ident.ID{c.named.Viewed})
	if err != nil {
		return err
	}
	for _, record := range slices.Backward(found.Steps[c.named.Viewed]) {
		if record.Profile != profile {
			continue
		}
		step, err := DecodeStep(record)
		if err != nil || step.Length < 0 || step.Length > c.length {
			continue
		}
		layout, err := loadLayout(ctx, e.store, step, fold.Layout{})
		if isLost(err) {
			break
		} else if err != nil {
			return err
		}
		return c.reach(ctx, e, step, layout)
	}
	return c.reach(ctx, e, nil, fold.Layout{})
}

// reach loads the conversation from a step on, or all of it if step is nil.
func (c *conversation) reach(ctx context.Context, e *Engine, step *Step, layout fold.Layout) (err error) {
	load := func(ctx context.Context, ids []ident.ID) ([]*message.Message, error) {
		if messages := e.unviewed.take(ids); messages != nil {
			return unmarked(messages), nil
		}
		messages, err := loadMessages(ctx, e.store, ids)
		return unmarked(messages), err
	}
	if c.history, err = loadHistory(ctx, e.store, c.named.History, step, layout.Cut, load); err != nil {
		return err
	}
	step = cmp.Or(step, &Step{})
	c.cache = &historyCache{from: step.Length, last: step.Length, chain: []ident.ID{step.History}, layout: layout}
	c.cache.extend(c.history.Messages[step.Length-c.history.Offset:])
	return nil
}
