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
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/wire"
)

// A turn is one attempt at a step: locate the last one, decide, commit.
type turn struct {
	*Engine
	Request
	lead    []*wire.Message
	history *fold.History
	trail   *trail
	// move, for a named conversation, commits the step only if it is still where it was.
	move *store.Move

	now               time.Time
	profile, preamble ident.ID
	place
	call *produce.Call
	// nodes are to be stored with the step, and demands made after it.
	nodes   []store.Node
	demands []ident.ID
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
	return ident.Sum("profile", []byte(r.Model), e.settings, fmt.Append(nil, budget, waits), []byte(kind))
}

func (t *turn) take(ctx context.Context) (*View, error) {
	if t.Budget <= 0 {
		return nil, fmt.Errorf("%w: the budget is %d; give the most input tokens that a request may have", ErrInvalid, t.Budget)
	}
	t.now, t.profile, t.preamble = t.config.Now(), t.profileOf(t.Request), preambleID(idsOf(t.Preamble), idsOf(t.lead))
	if err := t.locate(ctx); err != nil {
		return nil, err
	}
	m, err := t.model(ctx, t.Model)
	if err != nil {
		return nil, err
	}
	t.call = t.producer.Begin(t.Summarizer)
	defer t.call.Close()

	gauge := m.gauge(t.Budget, t.step, t.now)
	in := t.input(gauge.learned)
	layout, plan, err := t.decide(ctx, in)
	if _, tooLarge := errors.AsType[*fold.TooLargeError](err); tooLarge && gauge.learned < gauge.stated {
		// What was learned from other requests is no reason to refuse this one untried.
		in = t.input(gauge.stated)
		layout, plan, err = t.decide(ctx, in)
	}
	if tooLarge, ok := errors.AsType[*fold.TooLargeError](err); ok {
		return nil, gauge.explain(tooLarge)
	} else if err != nil {
		return nil, err
	}

	shown := layout.Render(t.history)
	if err := t.anticipate(ctx, in, layout, shown, plan); err != nil {
		return nil, err
	}
	counted := in.Fixed + shown.Tokens
	v := &View{
		Messages: shown.Messages, Stable: shown.Stable, Clipped: shown.Clipped, Stripped: shown.Stripped,
		Tokens: gauge.tokens(counted), Budget: gauge.budget, HistoryTokens: gauge.tokens(in.Fixed + shown.Whole),
		Refolded: plan != nil, Plan: plan, Layout: layout, History: t.trail.tip(), Cut: cutID(layout),
		Unchanged: layout.Raw() && shown.Stripped == 0, model: t.Model, counted: counted,
	}
	if len(t.lead) > 0 {
		v.Messages = slices.Concat(t.lead, v.Messages)
		if v.Stable.Message >= 0 {
			v.Stable.Message += len(t.lead)
		}
	}
	if t.Mode != Counting && t.history.Len() > 0 {
		if err := t.commitStep(ctx, v); err != nil {
			return nil, err
		}
		t.demand(in)
	}
	t.trail.layout = layout
	return v, nil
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
		Settings: t.config.Settings.Resolve(nominal), History: t.history, Budget: budget, Preamble: t.preamble,
		Previous: t.layout, Written: t.written, KeepThinking: t.KeepThinking, Summarizing: t.Summarizer != nil,
	}
	for _, m := range slices.Concat(t.Preamble, t.lead) {
		in.Fixed += m.Tokens()
	}
	if t.step == nil {
		return in
	}
	in.Seen = t.step.Length
	// A history that goes out raw keeps whatever its client did to it.
	bound := !t.KeepThinking && !t.layout.Raw()
	switch {
	case t.step.Outcome.Refusal == store.StaleThinking, bound && t.step.preambleID() != t.preamble:
		in.Previous = in.Previous.Strip(t.history, 0)
	case bound && t.edited >= 0:
		in.Previous = in.Previous.Strip(t.history, t.edited)
	}
	return in
}

// decide returns the layout for this step, and the plan if it took a refold.
func (t *turn) decide(ctx context.Context, in *fold.Input) (fold.Layout, *fold.Plan, error) {
	layout, fits := in.Extend()
	switch {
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
