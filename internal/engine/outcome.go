package engine

import (
	"context"

	"github.com/pleat/pleat/internal/model"
	"github.com/pleat/pleat/internal/store"
)

// Usage is what a provider reported for a request.
type Usage struct {
	// Input includes CacheRead and CacheWrite. It is 0 if the provider's figure does not measure the request.
	Input, CacheRead, CacheWrite, Output int
}

// Report records a view's usage, and calibrates its model.
func (e *Engine) Report(ctx context.Context, v *View, u Usage) error {
	return e.settle(ctx, v, store.Outcome{Input: u.Input, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Output: u.Output}, 0)
}

// Overflowed records that the provider called a view too long, so that the next
// Fold of that request gives a smaller one. The view's size and the room for
// input are each 0 if the provider did not state them. The limit may be [model.NotTokens].
func (e *Engine) Overflowed(ctx context.Context, v *View, tokens, limit int) error {
	return e.settle(ctx, v, store.Outcome{Refusal: store.TooLong, Input: tokens}, limit)
}

// Unbind records that the provider called a view's thinking stale. The next
// Fold of that request, and all that follow it, drop the thinking so far.
func (e *Engine) Unbind(ctx context.Context, v *View) error {
	return e.settle(ctx, v, store.Outcome{Refusal: store.StaleThinking}, 0)
}

func (e *Engine) settle(ctx context.Context, v *View, outcome store.Outcome, limit int) error {
	if v.Step == (store.StepKey{}) {
		return nil
	}
	counter, err := e.models.Counter(ctx, v.upstream, v.model)
	if err != nil {
		return err
	}
	call := model.Call{Counted: v.counted, Outcome: outcome, Limit: limit, At: e.config.Now()}
	if !v.Refolded {
		call.Extends = v.before
	}
	return e.store.Settle(ctx, store.Settlement{Step: v.Step, Outcome: &outcome, Calibrate: counter.Learn(v.upstream, call)})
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
