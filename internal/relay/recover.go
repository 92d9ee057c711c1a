package relay

import (
	"context"
	"log/slog"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/tiered"
)

const (
	// maxOverflowRetries is enough for an overflow that gives no numbers, after
	// which each view is a fraction of the last. A refused request is not billed.
	maxOverflowRetries = 4
	// minBulkBytes is the least that a request has before its size is put down to its history.
	minBulkBytes = 64 << 10
	// quirkLifetime is short, since a server may be restarted with another model
	// or window, and learning a quirk again costs one refused request.
	quirkLifetime = time.Hour
)

// quirks are what refusals have shown of a model, apart from its window.
type quirks struct {
	// maxOutput, unless 0, is the largest output cap that leaves room for the input.
	maxOutput     int
	needsThinking bool
	expires       time.Time
}

type quirkCache struct{ *lru.Cache[modelKey, quirks] }

func newQuirkCache() quirkCache {
	cache, _ := lru.New[modelKey, quirks](maxModels) // fails only for a size below 1
	return quirkCache{cache}
}

func (c quirkCache) of(key modelKey) quirks {
	if q, _ := c.Get(key); time.Now().Before(q.expires) {
		return q
	}
	return quirks{}
}

// remember keeps the exchange's quirks for the model's later requests.
func (x *exchange) remember() {
	x.quirks.expires = time.Now().Add(quirkLifetime)
	x.t.quirks.Add(x.modelKey(), x.quirks)
}

// recover acts on a failure that another attempt could avoid, and reports whether to make one.
func (x *exchange) recover(failure *api.Failure) (retry bool, err error) {
	if failure == nil || x.route.Purpose == api.Count {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(x.request.Context(), storeWait)
	defer cancel()
	var recovery Recovery
	switch failure.Cause {
	case api.Overflow:
		if recovery = x.lowerOutputCap(failure); recovery == "" {
			recovery, err = x.foldFurther(ctx, failure)
		}
	case api.Bulk:
		recovery, err = x.shedBulk(ctx)
	case api.StaleThinking:
		recovery, err = x.dropThinking(ctx)
	case api.MissingThinking:
		recovery = x.restoreThinking()
	case api.OtherCause, api.OutOfCredit:
	}
	if err != nil {
		return false, x.explain(err)
	} else if recovery == "" {
		return false, nil
	}
	x.recoveries = append(x.recoveries, recovery)
	x.t.config.Observer.Recovered(recovery)
	return true, nil
}

func (x *exchange) count(r Recovery) (n int) {
	for _, earlier := range x.recoveries {
		if earlier == r {
			n++
		}
	}
	return n
}

// lowerOutputCap serves a provider that counts the cap against the window, where
// the cap takes more than a budget leaves for it.
func (x *exchange) lowerOutputCap(failure *api.Failure) Recovery {
	room := maxOutputRoom(failure.Limit)
	if room == 0 || min(failure.Output, x.settings.OutputCap) <= room || x.count(FromOutputCap) > 0 {
		return ""
	}
	x.t.config.Logger.Warn("the provider counts the output cap against the window: lowering the cap", "model", x.fold.Model,
		"window", failure.Limit, "from", x.settings.OutputCap, "to", room)
	x.quirks.maxOutput = room
	x.remember()
	return FromOutputCap
}

func (x *exchange) foldFurther(ctx context.Context, failure *api.Failure) (Recovery, error) {
	log, room := x.t.config.Logger, failure.Limit
	switch budget := x.t.config.Budget; {
	case failure.Limit == 0:
	case failure.Output >= failure.Limit:
		return "", nil // no fold makes room for that
	case failure.Output > 0:
		room -= failure.Output
	case x.view.Tiered != nil: // which has a reserve of its own
	case budget == 0 || budget > failure.Limit:
		// A view that fills the window is accepted, and then its reply is cut off.
		room = inputRoom(failure.Limit, x.settings.OutputCap)
	}
	// The tiered strategy stays open unless the overflow tells it a window that it can work with.
	if d := x.view.Tiered; d != nil && d.FailOpen && (x.fold.Window > 0 || tiered.Effective(room) == 0) {
		return "", nil
	}
	if x.count(FromOverflow) == maxOverflowRetries {
		log.Error("the provider still reports an overflow: set a lower budget", "model", x.fold.Model, "view_tokens", x.view.Tokens)
		return "", nil
	}
	log.Warn("the provider reported an overflow: folding further", "model", x.fold.Model,
		"view_tokens", x.view.Tokens, "provider_tokens", failure.Tokens, "provider_limit", failure.Limit)
	x.fold.Hold = false // a request for the server to compact has to fit as well
	return FromOverflow, x.t.folder.Overflowed(ctx, x.view, failure.Tokens, room)
}

// shedBulk folds a history whose images reach a provider's limits before its tokens do.
func (x *exchange) shedBulk(ctx context.Context) (Recovery, error) {
	if x.sentBytes < minBulkBytes || x.count(FromBulk) == maxOverflowRetries || x.view.Tiered != nil && x.view.Tiered.FailOpen {
		return "", nil
	}
	x.t.config.Logger.Warn("the provider refused a request for its bytes or images: folding further", "model", x.fold.Model, "bytes", x.sentBytes)
	x.fold.Hold = false
	return FromBulk, x.t.folder.Overflowed(ctx, x.view, 0, engine.NotTokens)
}

func (x *exchange) dropThinking(ctx context.Context) (Recovery, error) {
	if x.count(FromStaleThinking) > 0 {
		return "", nil
	}
	x.t.config.Logger.Warn("the provider called thinking bound to a different conversation: dropping the thinking so far, and sending again", "model", x.fold.Model)
	if x.quirks.needsThinking {
		x.quirks.needsThinking = false
		x.remember()
	}
	x.fold.KeepThinking = false
	return FromStaleThinking, x.t.folder.Unbind(ctx, x.view)
}

func (x *exchange) restoreThinking() Recovery {
	switch {
	case x.view.Stripped == 0 || x.fold.RestoreThinking:
		return ""
	case x.t.config.Thinking == ThinkingStrip:
		x.t.warnOnce("the provider wants its thinking back after a fold: use --thinking keep", slog.Any("api", x.route.Format))
		return ""
	}
	x.t.config.Logger.Warn("the provider wants its thinking back after a fold: keeping it, and sending again", "model", x.fold.Model)
	x.quirks.needsThinking, x.fold.KeepThinking, x.fold.RestoreThinking = true, true, true
	x.remember()
	return FromMissingThinking
}
