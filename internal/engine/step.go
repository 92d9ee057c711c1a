package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/model"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/store"
)

// An attempt is what one try at a step starts from. No stage changes it.
type attempt struct {
	Request
	// lead holds the leading system messages, and history those behind them.
	lead    []*message.Message
	history *fold.History
	cache   *historyCache
	// move, for a named conversation, commits the step only if it is still where it was.
	move *store.Move
	// replaced is set if history is what hooks made of the agent's.
	replaced *replaced
	// rebuild has the attempt do without the last layout.
	rebuild bool

	now               time.Time
	profile, preamble ident.ID
}

func (e *Engine) newAttempt(r Request, lead []*message.Message, history *fold.History, cache *historyCache) *attempt {
	return &attempt{
		Request: r, lead: lead, history: history, cache: cache,
		now: e.config.Now(), profile: e.profileOf(r), preamble: preambleID(idsOf(r.Preamble), idsOf(lead)),
	}
}

// id names the history.
func (a *attempt) id() ident.ID { return a.cache.tip() }

// splicing reports whether a reply's reasoning item may have been withheld with a call of pleat's.
func (a *attempt) splicing() bool {
	return a.Recall.Tools != nil && a.history.Format.Placement().ItemReplies
}

// profileOf identifies the requests that share cuts.
func (e *Engine) profileOf(r Request) ident.ID {
	budget := r.Budget
	if r.Discovered {
		budget = 0
	}
	// Who waits for summaries should not be served the digests of who does not.
	waits := r.Summarizer != nil && e.config.Wait
	kind := "live"
	if r.Mode == Rehearsal {
		kind = "rehearsal " + strconv.FormatBool(r.Summarizer != nil)
	}
	return ident.Sum("profile", []byte(r.Model), e.settings, fmt.Append(nil, budget, waits), []byte(kind+e.strategy.profile()))
}

// step runs the stages of a step: locate the last step, put its aside back, size the
// budget, decide on a view, commit it, and demand its summaries.
func (e *Engine) step(ctx context.Context, a *attempt) (*View, error) {
	past, err := e.locate(ctx, a)
	if err != nil {
		return nil, err
	}
	if a.replaced != nil {
		past.written = a.replaced.disown(a, past)
	}
	if past.layout, err = withAside(ctx, e.store, a, past); err != nil {
		return nil, err
	}
	sizing, err := e.sizing(ctx, a, past.step)
	if err != nil {
		return nil, err
	}
	account := &account{engine: e}
	summaries := e.producer.Begin(account.charge(a.Summarizer))
	defer summaries.Close()
	s := &situation{attempt: a, past: past, sizing: sizing, settings: e.config.Settings}
	w := newWriter(e.store, a, past)
	d, err := e.strategy.decide(ctx, s, effects{e.store, w, summaries, e.producer, account})
	if errors.Is(err, errLostNode) && !a.rebuild {
		anew := *a
		anew.rebuild = true
		return e.step(ctx, &anew)
	} else if err != nil {
		return nil, err
	}
	if a.Mode != Counting && a.history.Len() > 0 {
		if d.view.Step, err = w.commitStep(ctx, d); err != nil {
			return nil, err
		}
		account.open(d.view.Step)
		d.view.note = d.demand
		if a.Mode == Rehearsal {
			d.demand.make(e.producer) // no answer will come
		}
		d.work.demand(a, summaries)
		if past.lost != nil {
			e.config.Logger.Warn("the last view could not be read from the store, so it was made anew", "cause", past.lost)
		}
	}
	a.cache.layout = d.view.Layout
	return d.view, nil
}

// A Strategy names a way in which histories become views.
type Strategy string

// The strategies. The empty one means Pyramid.
const (
	Pyramid Strategy = "pyramid"
	Tiered  Strategy = "tiered"
)

type strategy interface {
	// profile keeps the strategy's steps apart from those of others.
	profile() string
	// decide returns the view. It writes only what its summaries need ahead of the step.
	decide(ctx context.Context, s *situation, fx effects) (decision, error)
}

func (c Config) strategy() (strategy, error) {
	switch c.Strategy {
	case "", Pyramid:
		return pyramid{wait: c.Wait}, nil
	case Tiered:
		return tiers{hooked: len(c.Hooks) > 0}, nil
	}
	return nil, fmt.Errorf("there is no strategy %q; choose %s or %s", c.Strategy, Pyramid, Tiered)
}

// A situation is all that a strategy decides from.
type situation struct {
	*attempt
	past     *past
	sizing   model.Sizing
	settings fold.Settings
}

// effects are how a strategy reaches beyond its situation.
type effects struct {
	store     store.Store
	writer    *writer
	summaries *produce.Call
	producer  *produce.Producer
	account   *account
}

// A decision is what a strategy makes of a situation.
type decision struct {
	view *View
	work work
	// shadow is the plan made ahead of need, or nil.
	shadow *fold.Plan
	// note is the one that was planned or used, or nil. demand, unless nil, asks for it.
	note   *fold.Note
	demand *noteDemand
}

// work is the nodes to store with a step, and the summaries to demand after it.
type work struct {
	nodes   []store.Node
	demands []ident.ID
	// summaryTokens is the most that a demanded summary may take.
	summaryTokens int
}

func (w work) demand(a *attempt, summaries *produce.Call) {
	if a.Summarizer != nil && len(w.demands) > 0 {
		summaries.Demand(w.demands, w.summaryTokens)
	}
}

// input gathers what the planner needs, for a budget in uncalibrated tokens.
func (s *situation) input(budget int) *fold.Input {
	// Chunk sizes must not drift with calibration, so they follow the budget
	// that was asked for, halved where the real one has turned out far less.
	nominal := s.Budget
	for nominal/2 > max(budget, 1) {
		nominal /= 2
	}
	previous := s.previous()
	if s.Recall.Tools == nil {
		previous = s.withTools(previous, nil)
	}
	settings, noting := s.settings, s.noting(budget)
	if noting {
		settings = settings.ForNotes()
	}
	return &fold.Input{
		Noting: noting, Note: s.past.inContext.Note, LateMerge: s.past.inContext.LateMerge,
		Settings: settings.Resolve(nominal), History: s.history, Budget: budget,
		Fixed:    message.Tokens(s.Preamble, s.lead) + s.reserved(budget, previous.Tools, previous.Cut != nil),
		Preamble: s.preamble, Previous: previous, Seen: s.past.seen, Written: s.past.written,
		KeepThinking: s.KeepThinking, Splicing: s.splicing(), Summarizing: s.Summarizer != nil, Recall: s.wording(previous.Tools),
	}
}

// previous returns the last step's layout, with the thinking that it may still show.
func (s *situation) previous() fold.Layout {
	l := s.past.layout
	switch {
	case s.past.step == nil:
	case s.past.lost != nil && !s.KeepThinking:
		return l.Strip(s.history, 0)
	case s.KeepThinking && s.RestoreThinking:
		l.Stale = nil
	case s.past.step.Outcome.Refusal == store.StaleThinking:
		// What was refused may be an item id whose reasoning the history lacks.
		return l.Unbound(fold.Span{To: s.history.Len()})
	case !l.Raw() || len(l.Stale) > 0 || s.replaced != nil:
		// A history that goes out raw keeps whatever its client did to it.
		return s.stripChanged(l)
	}
	return l
}

// stripChanged returns a layout without the thinking behind what the client has changed since the last step.
func (s *situation) stripChanged(l fold.Layout) fold.Layout {
	switch {
	case s.KeepThinking || s.past.step == nil:
	case s.past.step.preambleID() != s.preamble:
		return l.Strip(s.history, 0)
	case s.past.edited >= 0:
		return l.Strip(s.history, s.past.edited)
	}
	return l
}

// view puts the leading system messages back before what a layout shows, and sizes the whole.
func (s *situation) view(in *fold.Input, layout fold.Layout, shown fold.View) *View {
	fixed := message.Tokens(s.Preamble, s.lead)
	counted, whole := fixed+shown.Tokens, fixed+shown.Whole
	if layout.Tools != nil {
		counted += layout.Tools.Tokens()
	}
	v := &View{
		Messages: shown.Messages, Stable: shown.Stable, Clipped: shown.Clipped, Stripped: shown.Stripped,
		Tokens: s.sizing.Tokens(counted), Budget: s.sizing.Budget, HistoryTokens: s.sizing.Tokens(whole),
		Layout: layout, History: s.id(), Cut: cutID(layout),
		Unchanged: layout.Raw() && slices.Equal(shown.Messages, s.history.Messages), model: s.Model, counted: counted, whole: whole,
		Cap: s.sizing.Cap, upstream: s.Upstream, before: lastCall(s.past.step).Reading(),
	}
	v.Spare, v.Tail = in.Budget-counted, len(s.lead)+layout.TailStart()
	resent := s.past.step != nil && s.past.replyAt == s.history.Len()
	v.HasAsides = resent && (s.past.step.HasAsides || s.past.step.Generation > 1 && layout.Tools != nil)
	v.UntriedTools = layout.Tools != nil && (s.past.layout.Tools == nil || resent && s.past.step.UntriedTools)
	if len(s.lead) > 0 {
		v.Messages = slices.Concat(s.lead, v.Messages)
		if v.Stable.Message >= 0 {
			v.Stable.Message += len(s.lead)
		}
	}
	return v
}
