package engine

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/store"
)

// billTimeout bounds the recording of a summary's call.
const billTimeout = 5 * time.Second

// An account records the calls for the summaries that one step demands. A step
// that waits for them is stored after they end, so they are held until it is.
type account struct {
	engine *Engine

	mu   sync.Mutex
	step store.StepKey
	held []*store.Call
}

// charge returns a summarizer whose calls go to the account, if it can tell of them.
func (a *account) charge(s produce.Summarizer) produce.Summarizer {
	if biller, ok := s.(produce.Biller); ok {
		return biller.Billing(a.add)
	}
	return s
}

func (a *account) add(b produce.Bill) {
	now := a.engine.config.Now()
	call := &store.Call{
		ID:      ident.Sum("summary call", fmt.Append(nil, now.UnixNano(), a.engine.calls.Add(1), b)),
		Purpose: store.Summary, Model: b.Model, At: now, Status: b.Status,
		Outcome: store.Outcome{Input: b.Input, CacheRead: b.CacheRead, CacheWrite: b.CacheWrite, Output: b.Output},
	}
	a.mu.Lock()
	a.held = append(a.held, call)
	step := a.step
	a.mu.Unlock()
	a.open(step)
}

// open names the step, unless that is zero, and stores the calls that are held.
func (a *account) open(step store.StepKey) {
	if step == (store.StepKey{}) {
		return
	}
	a.mu.Lock()
	held := a.held
	a.step, a.held = step, nil
	a.mu.Unlock()
	for _, call := range held {
		ctx, cancel := context.WithTimeout(context.Background(), billTimeout)
		if err := a.engine.store.Settle(ctx, store.Settlement{Step: step, Call: call}); err != nil {
			a.engine.config.Logger.Warn("the store could not record what a summary cost", "error", err)
		}
		cancel()
	}
}
