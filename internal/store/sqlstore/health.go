package sqlstore

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/pleat/pleat/internal/store"
)

// health is what a process has learned about its database, from all tenants.
type health struct {
	// full is set from a commit that found no room until a write that shows there is some.
	full atomic.Bool

	mu sync.Mutex
	// incarnation is the last that was read, and changes counts how often it was a new one.
	incarnation, changes int64
}

// Ping writes as much as a step does. After a commit found no room it asks for
// more, since that commit may have been larger, and left a little.
const probeBytes, probeBytesWhenFull = 16 << 10, 1 << 20

// Ping implements [store.Store].
func (s *Store) Ping(ctx context.Context) error {
	size := probeBytes
	if s.health.full.Load() {
		size = probeBytesWhenFull
	}
	probe := make([]byte, size)
	return s.health.observe(s.db.Transact(ctx, Write, s.tenant, func(tx Tx) error {
		tx.Exec(`INSERT INTO journal (tenant, ids) VALUES ($1, $2)`, s.tenant, probe)
		tx.Exec(`DELETE FROM journal WHERE tenant = $1 AND ids = $2`, s.tenant, probe)
		return nil
	}))
}

// observe passes on the result of a write.
func (h *health) observe(err error) error {
	if err == nil || errors.Is(err, store.ErrFull) {
		h.full.Store(err != nil)
	}
	return err
}

// epoch returns the epoch that callers are told. The stored one goes back when a
// backup is restored, so each new incarnation puts it ahead of all before.
func (h *health) epoch(st *state) int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.incarnation != 0 && h.incarnation != st.incarnation {
		h.changes++
	}
	h.incarnation = st.incarnation
	return h.changes<<32 + st.epoch
}
