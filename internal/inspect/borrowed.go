package inspect

import (
	"context"
	"slices"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/message"
)

// mendBorrowed corrects the steps at histories where another run had been first. The engine took up
// that run's cut, and estimated the cache from that run's step, not from the one before it here.
func (r *run) mendBorrowed(ctx context.Context) error {
	playback := engine.NewPlayback(r.store)
	for i := 1; i < len(r.steps); i++ {
		before, step := r.steps[i-1], r.steps[i]
		if step.Plan == "" && step.Cut != before.Cut && !step.Cut.IsZero() {
			step.Plan = "it took up the cut of another run"
		}
		switch {
		case step.Generation == 1 || before.History == step.History || step.Outcome.Input > 0:
		case promptOf(before) != promptOf(step):
			step.Shared = 0
		case before.Cut == step.Cut && slices.Equal(before.Stale, step.Stale):
			step.Shared = min(before.Tokens, step.Tokens)
		default:
			counted, err := sharedTokens(ctx, playback, before, step)
			if err != nil {
				return err
			}
			step.Shared = step.Tokens * min(counted, step.Counted) / max(step.Counted, 1)
		}
	}
	return nil
}

func sharedTokens(ctx context.Context, playback *engine.Playback, before, step *engine.Step) (int, error) {
	var requests [2][]*message.Message
	for i, s := range []*engine.Step{before, step} {
		sent, err := playback.Sent(ctx, s)
		if err != nil {
			return 0, err
		}
		requests[i] = slices.Concat(sent.Preamble, sent.Lead, sent.Messages)
	}
	counted, _ := fold.SharedTokens(requests[0], requests[1])
	return counted, nil
}
