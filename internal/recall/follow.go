package recall

import (
	"context"
	"log/slog"
	"time"

	"github.com/pleat/pleat/internal/store"
)

const (
	// indexDelay lets the messages of several steps gather into one segment.
	indexDelay = 5 * time.Second
	// A commit of bulkMessages is part of a load, which indexing would slow down, so it starts that delay anew.
	bulkMessages = 100
)

// CatchUp indexes all that is stored, as the next search would otherwise have to.
func (r *Recall) CatchUp(ctx context.Context) error {
	return retry(func() error { return r.index.visit(ctx, func(*snapshot) error { return nil }) })
}

// Warm has r's Follower, if it has one, catch up now.
func (r *Recall) Warm() { signal(r.cold) }

// A Follower is a store whose index catches up, in the background, a few
// seconds after each change that is made through it. While idle it costs nothing.
type Follower struct {
	store.Store
	changed chan struct{}
	loading chan struct{}
	stop    context.CancelFunc
	stopped chan struct{}
}

// Follow returns r's store as a Follower. Stop it before closing the store.
func (r *Recall) Follow(log *slog.Logger) *Follower {
	ctx, stop := context.WithCancel(context.Background())
	f := &Follower{Store: r.store, changed: make(chan struct{}, 1), loading: make(chan struct{}, 1), stop: stop, stopped: make(chan struct{})}
	go func() {
		defer close(f.stopped)
		for f.await(ctx, r.cold) {
			if err := r.CatchUp(ctx); err != nil && ctx.Err() == nil {
				log.Warn("could not index new messages: the next change or search will", "error", err)
			}
		}
	}()
	return f
}

// await reports whether indexing came due before ctx ended.
func (f *Follower) await(ctx context.Context, cold <-chan struct{}) bool {
	select {
	case <-ctx.Done():
		return false
	case <-cold:
		return true
	case <-f.changed:
	}
	for {
		select {
		case <-ctx.Done():
			return false
		case <-cold:
			return true
		case <-f.loading:
		case <-time.After(indexDelay):
			return true
		}
	}
}

// Stop abandons the indexing that is due or under way. The store stays open.
func (f *Follower) Stop() {
	f.stop()
	<-f.stopped
}

// Commit implements [store.Store].
func (f *Follower) Commit(ctx context.Context, batch *store.Batch) error {
	if len(batch.Messages) >= bulkMessages {
		defer signal(f.loading)
	}
	defer signal(f.changed)
	return f.Store.Commit(ctx, batch)
}

// Forget implements [store.Store]. It returns messages to the backlog.
func (f *Follower) Forget(ctx context.Context, conversations []store.Conversation) (store.Forgotten, error) {
	defer signal(f.changed)
	return f.Store.Forget(ctx, conversations)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
