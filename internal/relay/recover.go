package relay

import (
	"context"
	"log/slog"
	"slices"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/model"
)

const (
	// maxOverflowRetries is enough for an overflow that gives no numbers, after
	// which each view is a fraction of the last. A refused request is not billed.
	maxOverflowRetries = 4
	// minBulkBytes is the least that a request has before its size is put down to its history.
	minBulkBytes = 64 << 10
)

// lessons are what the attempts so far have taught the next one. A change makes a new value.
type lessons struct {
	quirks     model.Quirks
	recoveries []Recovery
}

func (l lessons) after(r Recovery) lessons {
	l.recoveries = append(slices.Clip(l.recoveries), r)
	return l
}

func (l lessons) count(r Recovery) (n int) {
	for _, earlier := range l.recoveries {
		if earlier == r {
			n++
		}
	}
	return n
}

// apply returns the first attempt's request as the next has to make it.
func (l lessons) apply(r engine.Request) engine.Request {
	for _, recovery := range l.recoveries {
		switch recovery {
		case FromOverflow, FromBulk:
			r.Hold = false // a request for the server to compact has to fit as well
		case FromStaleThinking:
			r.KeepThinking = false
		case FromMissingThinking:
			r.KeepThinking, r.RestoreThinking = true, true
		case FromRefusedTools:
			r.Recall.Tools = nil
		case FromOutputCap, FromCrowding:
		}
	}
	return r
}

// recover acts on a failure that another attempt could avoid, and reports whether to make one.
func (x *exchange) recover(failure *api.Failure) (retry bool, err error) {
	if failure == nil || x.route.Purpose == api.Count {
		return false, nil
	}
	before := x.lessons
	next, err := x.learn(before, failure)
	if next.quirks != before.quirks {
		x.t.quirks.Remember(x.modelKey(), next.quirks)
	}
	if err != nil {
		return false, x.explain(err)
	}
	if len(next.recoveries) == len(before.recoveries) {
		return false, nil
	}
	x.lessons = next
	x.t.config.Observer.Recovered(next.recoveries[len(before.recoveries)])
	return true, nil
}

// learn returns l with one more recovery, or as it is if no other attempt would help.
func (x *exchange) learn(l lessons, failure *api.Failure) (lessons, error) {
	if next, crowded := x.giveRoom(l, failure); crowded {
		return next, nil
	}
	ctx, cancel := context.WithTimeout(x.request.Context(), storeWait)
	defer cancel()
	switch failure.Cause {
	case api.Overflow:
		// Some providers count the cap against the window, where it can take more than a budget leaves for it.
		room := model.MaxOutputRoom(failure.Limit)
		if room > 0 && min(failure.Output, x.settings.OutputCap) > room && l.count(FromOutputCap) == 0 {
			return x.lowerOutputCap(l, failure.Limit, room), nil
		}
		return x.foldFurther(ctx, l, failure)
	case api.Bulk:
		return x.shedBulk(ctx, l)
	case api.StaleThinking:
		return x.dropThinking(ctx, l)
	case api.MissingThinking:
		return x.restoreThinking(l), nil
	case api.OtherCause:
		return x.withdrawTools(l, failure), nil
	case api.OutOfCredit, api.RateLimit:
	}
	return l, nil
}

func (x *exchange) lowerOutputCap(l lessons, window, room int) lessons {
	x.t.config.Logger.Warn("the provider counts the output cap against the window: lowering the cap", "model", x.fold.Model,
		"window", window, "from", x.settings.OutputCap, "to", room)
	l.quirks.MaxOutput = room
	return l.after(FromOutputCap)
}

func (x *exchange) foldFurther(ctx context.Context, l lessons, failure *api.Failure) (lessons, error) {
	log := x.t.config.Logger
	room := failure.Limit
	switch budget := x.t.config.Budget; {
	case failure.Limit == 0:
	case failure.Output >= failure.Limit:
		return l, nil // no fold makes room for that
	case failure.Output > 0:
		room -= failure.Output
	case x.view.Terms.Reserves:
	case budget == 0 || budget > failure.Limit:
		// A view that fills the window is accepted, and then its reply is cut off.
		room = model.InputRoom(failure.Limit, x.settings.OutputCap)
	}
	if room < x.view.Terms.MinRoom {
		return l, nil
	}
	if l.count(FromOverflow) == maxOverflowRetries {
		log.Error("the provider still reports an overflow: set a lower budget", "model", x.fold.Model, "view_tokens", x.view.Tokens)
		return l, nil
	}
	log.Warn("the provider reported an overflow: folding further", "model", x.fold.Model,
		"view_tokens", x.view.Tokens, "provider_tokens", failure.Tokens, "provider_limit", failure.Limit)
	return l.after(FromOverflow), x.t.folder.Overflowed(ctx, x.view, failure.Tokens, room)
}

// shedBulk folds a history whose images reach a provider's limits before its tokens do.
func (x *exchange) shedBulk(ctx context.Context, l lessons) (lessons, error) {
	if x.sentBytes < minBulkBytes || l.count(FromBulk) == maxOverflowRetries || x.view.Terms.MinRoom > 0 {
		return l, nil
	}
	x.t.config.Logger.Warn("the provider refused a request for its bytes or images: folding further", "model", x.fold.Model, "bytes", x.sentBytes)
	return l.after(FromBulk), x.t.folder.Overflowed(ctx, x.view, 0, model.NotTokens)
}

func (x *exchange) dropThinking(ctx context.Context, l lessons) (lessons, error) {
	if l.count(FromStaleThinking) > 0 {
		return l, nil
	}
	x.t.config.Logger.Warn("the provider called thinking bound to a different conversation: dropping the thinking so far, and sending again", "model", x.fold.Model)
	l.quirks.NeedsThinking = false
	return l.after(FromStaleThinking), x.t.folder.Unbind(ctx, x.view)
}

func (x *exchange) restoreThinking(l lessons) lessons {
	switch {
	case x.view.Stripped == 0 || l.count(FromMissingThinking) > 0:
		return l
	case x.t.config.Thinking == ThinkingStrip:
		x.t.warnOnce("the provider wants its thinking back after a fold: use --thinking keep", slog.Any("api", x.route.Format))
		return l
	}
	x.t.config.Logger.Warn("the provider wants its thinking back after a fold: keeping it, and sending again", "model", x.fold.Model)
	l.quirks.NeedsThinking = true
	return l.after(FromMissingThinking)
}
