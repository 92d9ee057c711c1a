package proxy

import (
	"context"
	"time"

	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/store"
)

// Forgetting costs every replica its memory of the tenant, so idle conversations
// are looked for only ten times in a retention period, within these bounds.
const minSweepInterval, maxSweepInterval = time.Second, time.Hour

// retire forgets idle conversations, at the start and then until ctx ends.
func (s *Server) retire(ctx context.Context) {
	ticks := time.Tick(min(max(s.config.Retain/10, minSweepInterval), maxSweepInterval))
	for {
		for _, t := range s.tenants {
			forgotten, err := t.forgetIdle(ctx, time.Now().Add(-s.config.Retain))
			if err != nil && ctx.Err() == nil {
				t.log.Error("could not forget idle conversations, and will try again", "error", err)
			} else if forgotten.Conversations > 0 {
				t.log.Info("forgot idle conversations", "conversations", forgotten.Conversations, "messages", forgotten.Messages)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

func (t *tenant) forgetIdle(ctx context.Context, since time.Time) (store.Forgotten, error) {
	idle, err := catalog.Idle(ctx, t.core.Store(), since)
	if err != nil || len(idle) == 0 {
		return store.Forgotten{}, err
	}
	return t.core.Forget(ctx, idle)
}
