package engine

import (
	"context"
	"fmt"
	"net/http"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/model"
	"github.com/pleat/pleat/internal/store"
)

// Usage is what a provider reported for a request.
type Usage struct {
	// Input includes CacheRead and CacheWrite. It is 0 if the provider's figure does not measure the request.
	Input, CacheRead, CacheWrite, Output int
}

// A Call is one request that carried a view upstream, and what came of it.
type Call struct {
	Purpose store.Purpose
	// Status is the HTTP status, or 0 if none came.
	Status int
	Usage  Usage
	// Aside may be nil.
	Aside *Aside
}

// Report records the usage of a view that the caller sent, and calibrates its model.
func (e *Engine) Report(ctx context.Context, v *View, u Usage) error {
	return e.Record(ctx, v, Call{Purpose: store.Reply, Status: http.StatusOK, Usage: u})
}

// Record stores a call with its view's step. The first of a reply measures the view, and so calibrates its model.
func (e *Engine) Record(ctx context.Context, v *View, c Call) (err error) {
	if v.Step == (store.StepKey{}) {
		return nil
	}
	if c.Purpose == store.Reply && c.Status == http.StatusOK {
		defer v.note.make(e.producer)
	}
	u, now := c.Usage, e.config.Now()
	call := &store.Call{
		ID:      ident.Sum("call", v.Step.Profile[:], fmt.Append(nil, now.UnixNano(), e.calls.Add(1), v.Step.Generation, c.Status, u)),
		Purpose: c.Purpose, Model: v.model, At: now, Status: c.Status,
		Outcome: store.Outcome{Input: u.Input, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Output: u.Output},
	}
	if c.Aside != nil {
		if call.Aside, err = packAside(c.Aside); err != nil {
			return err
		}
		call.ID = ident.Sum("call", call.ID[:], call.Aside)
	}
	if c.Purpose != store.Reply || u == (Usage{}) {
		return e.store.Settle(ctx, store.Settlement{Step: v.Step, Call: call})
	}
	return e.settle(ctx, v, call.Outcome, 0, call)
}

// Overflowed records that the provider called a view too long, so that the next
// Fold of that request gives a smaller one. The view's size and the room for
// input are each 0 if the provider did not state them. The limit may be [model.NotTokens].
func (e *Engine) Overflowed(ctx context.Context, v *View, tokens, limit int) error {
	return e.settle(ctx, v, store.Outcome{Refusal: store.TooLong, Input: tokens}, limit, nil)
}

// Unbind records that the provider called a view's thinking stale. The next
// Fold of that request, and all that follow it, drop the thinking so far.
func (e *Engine) Unbind(ctx context.Context, v *View) error {
	return e.settle(ctx, v, store.Outcome{Refusal: store.StaleThinking}, 0, nil)
}

func (e *Engine) settle(ctx context.Context, v *View, outcome store.Outcome, limit int, made *store.Call) error {
	if v.Step == (store.StepKey{}) {
		return nil
	}
	if outcome.Refusal != store.NotRefused {
		v.note.drop()
	}
	counter, err := e.models.Counter(ctx, v.upstream, v.model)
	if err != nil {
		return err
	}
	call := model.Call{Counted: v.counted, Outcome: outcome, Limit: limit, At: e.config.Now()}
	if !v.Refolded {
		call.Extends = v.before
	}
	return e.store.Settle(ctx, store.Settlement{Step: v.Step, Outcome: &outcome, Call: made, Calibrate: counter.Learn(v.upstream, call)})
}

// sizing returns how a request's model counts, given the conversation's last step, which may be nil.
func (e *Engine) sizing(ctx context.Context, a *attempt, last *Step) (model.Sizing, error) {
	counter, err := e.models.Counter(ctx, a.Upstream, a.Model)
	if err != nil {
		return model.Sizing{}, err
	}
	return counter.Sizing(a.Upstream, a.Budget, lastCall(last), a.now), nil
}

func lastCall(last *Step) model.Call {
	if last == nil {
		return model.Call{}
	}
	return model.Call{Counted: last.Counted, Outcome: last.Outcome, At: last.At}
}
