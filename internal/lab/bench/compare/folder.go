package compare

import (
	"context"
	"errors"
	"slices"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/store/memory"
	"github.com/pleat/pleat/internal/tiered"
)

// A folder is the production engine, before a provider that reports exact
// usage and refuses what is over the budget.
type folder struct {
	*run
	engine  *engine.Engine
	request engine.Request
	// settled is the start of the tiered strategy's smallest view: the part in which no result is whole.
	settled []*message.Message
}

func (r *run) newFolder(c engine.Config, s produce.Summarizer) (viewer, error) {
	c.Now, c.Produce.Driver = r.clock.Now, r.clock
	e, err := engine.New(memory.New(), c)
	return &folder{run: r, engine: e, request: engine.Request{Format: r.Format, Preamble: r.Preamble, Budget: r.budget, Summarizer: s}}, err
}

func (f *folder) close() { f.engine.Close() }

func (f *folder) view(ctx context.Context, history []*message.Message) ([]*message.Message, error) {
	// Each overflow makes the next view smaller, or ends in a refusal.
	for f.request.Messages = history; ; f.figures.Overflows++ {
		v, err := f.engine.Fold(ctx, f.request)
		switch {
		case errors.As(err, new(*fold.TooLargeError)):
			return history, nil
		case errors.As(err, new(*tiered.ExhaustedError)):
			return f.lastResort(history), nil
		case err != nil:
			return nil, err
		}
		size := f.fixed + message.Tokens(v.Messages)
		if size <= f.budget {
			return v.Messages, f.engine.Report(ctx, v, engine.Usage{Input: size})
		}
		if err := f.engine.Overflowed(ctx, v, size, f.budget); err != nil {
			return nil, err
		}
	}
}

// lastResort returns the smallest view that the tiered strategy can make.
func (f *folder) lastResort(history []*message.Message) []*message.Message {
	smallest := tiered.Decision{Tier: tiered.Emergency, Keep: tiered.LastResortKeep}
	view := slices.Concat(f.settled, smallest.Apply(history[len(f.settled):]))
	newest := len(view) - 1
	for newest > len(f.settled) && !view[newest].Has(message.Result) {
		newest--
	}
	if f.settled = view; view[newest].Has(message.Result) {
		f.settled = view[:newest]
	}
	return view
}
