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
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/store"
)

// A turn is one attempt at a step: locate the last one, decide, commit.
type turn struct {
	*Engine
	Request
	lead    []*message.Message
	history *fold.History
	trail   *trail
	// move, for a named conversation, commits the step only if it is still where it was.
	move *store.Move
	// detour is set if history is what hooks made of the agent's.
	detour *detour

	now               time.Time
	profile, preamble ident.ID
	place
	call *produce.Call
	// nodes are to be stored with the step, and demands made after it.
	nodes   []store.Node
	demands []ident.ID
	// summaryTokens is the most that a demanded summary may take.
	summaryTokens int
	// shadow is the plan made ahead of need, or nil.
	shadow *fold.Plan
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
	if e.config.Strategy == Tiered {
		kind += " tiered"
	}
	return ident.Sum("profile", []byte(r.Model), e.settings, fmt.Append(nil, budget, waits), []byte(kind))
}

func (t *turn) begin() {
	t.now, t.profile, t.preamble = t.config.Now(), t.profileOf(t.Request), preambleID(idsOf(t.Preamble), idsOf(t.lead))
}

func (t *turn) take(ctx context.Context) (*View, error) {
	if err := t.validate(); err != nil {
		return nil, err
	}
	t.begin()
	if err := t.locate(ctx); err != nil {
		return nil, err
	}
	if t.detour != nil {
		t.disown()
	}
	m, err := t.model(ctx, t.Model)
	if err != nil {
		return nil, err
	}
	t.call = t.producer.Begin(t.Summarizer)
	defer t.call.Close()

	var v *View
	if g := m.gauge(t.Budget, t.step, t.now); t.config.Strategy == Tiered {
		v, err = t.tier(g)
	} else {
		v, err = t.pyramid(ctx, g)
	}
	if err != nil {
		return nil, err
	}
	if t.Mode != Counting && t.history.Len() > 0 {
		if err := t.commitStep(ctx, v); err != nil {
			return nil, err
		}
		t.demand()
	}
	t.trail.layout = v.Layout
	return v, nil
}

// pyramid is the default strategy's step.
func (t *turn) pyramid(ctx context.Context, g gauge) (*View, error) {
	in := t.input(g.learned)
	layout, plan, err := t.decide(ctx, in)
	if _, tooLarge := errors.AsType[*fold.TooLargeError](err); tooLarge && g.learned < g.stated {
		// What was learned from other requests is no reason to refuse this one untried.
		in = t.input(g.stated)
		layout, plan, err = t.decide(ctx, in)
	}
	if tooLarge, ok := errors.AsType[*fold.TooLargeError](err); ok {
		return nil, g.explain(tooLarge)
	} else if err != nil {
		return nil, err
	}

	shown := layout.Render(t.history)
	if err := t.anticipate(ctx, in, layout, shown, plan); err != nil {
		return nil, err
	}
	v := t.view(in, g, layout, shown)
	v.Refolded, v.Plan = plan != nil, plan
	return v, nil
}

func (t *turn) view(in *fold.Input, g gauge, layout fold.Layout, shown fold.View) *View {
	counted := in.Fixed + shown.Tokens
	v := &View{
		Messages: shown.Messages, Stable: shown.Stable, Clipped: shown.Clipped, Stripped: shown.Stripped,
		Tokens: g.tokens(counted), Budget: g.budget, HistoryTokens: g.tokens(in.Fixed + shown.Whole),
		Layout: layout, History: t.trail.tip(), Cut: cutID(layout),
		Unchanged: layout.Raw() && shown.Stripped == 0, model: t.Model, counted: counted, whole: in.Fixed + shown.Whole,
	}
	if len(t.lead) > 0 {
		v.Messages = slices.Concat(t.lead, v.Messages)
		if v.Stable.Message >= 0 {
			v.Stable.Message += len(t.lead)
		}
	}
	return v
}

// input gathers what the planner needs, for a budget in uncalibrated tokens.
func (t *turn) input(budget int) *fold.Input {
	// Chunk sizes must not drift with calibration, so they follow the budget
	// that was asked for, halved where the real one has turned out far less.
	nominal := t.Budget
	for nominal/2 > max(budget, 1) {
		nominal /= 2
	}
	in := &fold.Input{
		Settings: t.config.Settings.Resolve(nominal), History: t.history, Budget: budget, Fixed: count(t.Preamble, t.lead),
		Preamble: t.preamble, Previous: t.layout, Written: t.written, KeepThinking: t.KeepThinking, Summarizing: t.Summarizer != nil,
	}
	t.summaryTokens = in.Settings.Summary
	if t.step == nil {
		return in
	}
	in.Seen = t.step.Length
	switch {
	case t.KeepThinking && t.RestoreThinking:
		in.Previous.Stale = nil
	case t.step.Outcome.Refusal == store.StaleThinking:
		in.Previous = in.Previous.Strip(t.history, 0)
	case !t.layout.Raw() || t.detour != nil:
		// A history that goes out raw keeps whatever its client did to it.
		in.Previous = t.stripChanged(in.Previous)
	}
	return in
}

// stripChanged returns a layout without the thinking behind what the client has changed since the last step.
func (t *turn) stripChanged(l fold.Layout) fold.Layout {
	switch {
	case t.KeepThinking || t.step == nil:
	case t.step.preambleID() != t.preamble:
		return l.Strip(t.history, 0)
	case t.edited >= 0:
		return l.Strip(t.history, t.edited)
	}
	return l
}

// decide returns the layout for this step, and the plan if it took a refold.
func (t *turn) decide(ctx context.Context, in *fold.Input) (fold.Layout, *fold.Plan, error) {
	layout, fits := in.Extend()
	switch {
	case fits && t.layout.Raw() && !layout.Raw():
		return t.stripChanged(layout), nil, nil
	case fits || t.Hold:
		return layout, nil, nil
	case t.history.Len() == 0:
		return layout, nil, &fold.TooLargeError{Needed: in.Fixed, Fixed: in.Fixed, Budget: in.Budget}
	}
	plan, err := t.refold(ctx, in, layout)
	if err != nil {
		return layout, nil, err
	}
	t.nodes, t.demands = plan.New, plan.Demanded()
	return plan.Layout, plan, nil
}
