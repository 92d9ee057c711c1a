// Package core puts together what serves one tenant, for the library and the proxy alike.
package core

import (
	"cmp"
	"log/slog"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/store"
)

// A Core is one tenant's engine, and the search index that follows what it stores.
type Core struct {
	*engine.Engine
	Recall   *recall.Recall
	follower *recall.Follower
}

// Start returns a Core over a tenant's records.
func Start(records store.Store, c engine.Config) (*Core, error) {
	r := recall.New(records)
	follower := r.Follow(cmp.Or(c.Logger, slog.New(slog.DiscardHandler)))
	e, err := engine.New(follower, c)
	if err != nil {
		follower.Stop()
		return nil, err
	}
	return &Core{e, r, follower}, nil
}

// Close ends the work in the background. It leaves the store open.
func (c *Core) Close() {
	c.Engine.Close()
	c.follower.Stop()
}
