package loop

import (
	"context"
	"errors"
	"slices"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/stage"
	"github.com/pleat/pleat/internal/lab/sim/trace"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/relay"
	"github.com/pleat/pleat/internal/tiered"
)

// An instance is one process of pleat's. It stands between the transport and
// the engine only to record each view.
type instance struct {
	*engine.Engine
	world     *world
	transport *relay.Transport
	kill      func()
	// view is the last one, or nil if that failed.
	view *engine.View
}

// instance returns the one that the agent talks to, and starts it if need be.
func (w *world) instance() *instance {
	if w.instances[0] != nil {
		return w.instances[0]
	}
	in := &instance{world: w}
	config := engine.Config{
		Strategy: w.Strategy, Settings: w.Settings, Wait: w.Wait, Now: w.stage.Clock.Now, Produce: produce.Config{InputTokens: w.SummaryWindow},
	}
	config.Settings.Pins = []string{PinMark}
	config.Produce.Driver, in.kill = w.stage.Clock.Process()
	if w.Hooked {
		config.Hooks = []engine.Hook{w.hook}
	}
	var err error
	if in.Engine, err = engine.New(w.store, config); err != nil {
		panic(err) // a scenario's settings are wrong
	}
	transport := relay.Config{Base: w, Budget: w.Budget, After: stage.Never}
	if w.Recall {
		transport.Recall = recall.New(w.store)
		transport.Recall.Unhurried = true
	}
	if w.Summarizer != "" {
		transport.Summarizer = w.summarizers()
	}
	in.transport, w.instances[0] = relay.New(in, transport), in
	return in
}

// Fold implements relay.Folder.
func (in *instance) Fold(ctx context.Context, r engine.Request) (_ *engine.View, err error) {
	w := in.world
	if w.Named {
		in.view, err = in.foldByName(ctx, r)
	} else {
		in.view, err = in.Engine.Fold(ctx, r)
	}
	if err != nil {
		failure := Failure(err)
		failure.Pending = in.Pending()
		w.over = failure.Cause == trace.Exhausted
		w.run.Emit(failure)
		return nil, err
	}
	w.leads.handles = append(w.leads.handles, in.view.History.String())
	if in.view.Tiered != nil {
		w.run.Emit(&trace.PolicyDecided{Decision: *in.view.Tiered})
	} else {
		w.run.Emit(planned(in.view))
	}
	return in.view, nil
}

// foldByName does as a user of a named conversation would, who asks for its length after an error.
func (in *instance) foldByName(ctx context.Context, r engine.Request) (*engine.View, error) {
	name := in.world.conversation().mark
	length, err := in.Append(ctx, name, nil)
	if err == nil && length < len(r.Messages) {
		_, err = in.Append(ctx, name, slices.Clone(r.Messages[length:]))
	}
	if err != nil {
		return nil, err
	}
	return in.View(ctx, name, r)
}

func planned(v *engine.View) *trace.ViewPlanned {
	e := &trace.ViewPlanned{
		Tokens: v.Tokens, Budget: v.Budget, Refolded: v.Refolded, Raw: v.Layout.Raw(), Clipped: v.Clipped, Stripped: v.Stripped, Plan: v.Explain(),
	}
	if cut := v.Layout.Cut; cut != nil {
		for _, node := range cut.Nodes {
			if e.Depth = max(e.Depth, node.Level); node.Summarized {
				e.Summaries++
			}
		}
		e.Digests = len(cut.Nodes) - e.Summaries
	}
	return e
}

// Failure describes the error that came in place of a view.
func Failure(err error) *trace.ViewFailed {
	e := &trace.ViewFailed{Cause: trace.Other, Error: err.Error()}
	switch tooLarge, isTooLarge := errors.AsType[*fold.TooLargeError](err); {
	case isTooLarge:
		e.Cause, e.Needed, e.Fixed, e.Budget = trace.TooLarge, tooLarge.Needed, tooLarge.Fixed, tooLarge.Budget
	case errors.As(err, new(*fold.NotReadyError)):
		e.Cause = trace.NotReady
	case errors.As(err, new(*tiered.ExhaustedError)):
		e.Cause = trace.Exhausted
	case errors.As(err, new(*engine.HookError)):
		e.Cause = trace.BadHook
	}
	return e
}

// preparing expands the handles that a call is the first to show, and says what led to it.
func (w *world) preparing(call *trace.ProviderCallPrepared, result *trace.ProviderResult) {
	call.Aside, call.Round, result.Round = false, w.round, w.round
	if result.Verdict == fake.Accepted {
		w.take(result.Reply)
	}
	if call.Round > 0 {
		result.Trigger = trace.Recalled
		return
	}
	switch v := w.instance().view; {
	case v.Layout.Raw(), v.Tiered != nil && v.Tiered.Tier == tiered.None:
		result.Action = trace.Unchanged
	case v.Refolded && v.Tiered == nil:
		result.Action = trace.Refolded
	default:
		result.Action = trace.Folded
	}
	result.Trigger, w.trigger = w.trigger, trace.Retry
	for _, handle := range call.Handles {
		w.show(handle)
	}
}
