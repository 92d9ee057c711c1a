package sqlstore

import (
	"context"
	"time"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

const (
	selectNodes = `SELECT ` + nodeColumns + ` FROM nodes WHERE tenant = $1 AND `
	setSummary  = `UPDATE nodes SET summary = $3, summary_checksum = $4, busy = $5, fence = 0 WHERE tenant = $1 AND id = $2`
)

// Nodes implements [store.Store].
func (s *Store) Nodes(ctx context.Context, ids []ident.ID) ([]store.Node, error) {
	return s.nodesBy(ctx, "id", ids)
}

// Merges implements [store.Store].
func (s *Store) Merges(ctx context.Context, firsts []ident.ID) ([]store.Node, error) {
	return s.nodesBy(ctx, "first", firsts)
}

func (s *Store) nodesBy(ctx context.Context, column string, ids []ident.ID) ([]store.Node, error) {
	var lost lostTexts
	defer s.dropLost(ctx, &lost)
	return selectIn(ctx, s, lost.scanNode, selectNodes+column+` {in}`, ids)
}

// Claim implements [store.Store].
func (s *Store) Claim(ctx context.Context, id ident.ID, now, until time.Time) (store.Node, store.Fence, error) {
	var found []store.Node
	var fence store.Fence
	var lost lostTexts
	defer s.dropLost(ctx, &lost)
	err := s.db.Transact(ctx, Write, s.tenant, func(tx Tx) error {
		found, fence = nil, 0
		tx.Exec(`UPDATE tenants SET fence = fence + 1 WHERE tenant = $1`, s.tenant)
		tx.Query(`UPDATE nodes SET busy = $4, fence = (SELECT fence FROM tenants WHERE tenant = $1)
			WHERE tenant = $1 AND id = $2 AND busy <= $3 AND length(summary) = 0 RETURNING fence`, func(r *Row) error {
			fence = store.Fence(r.Int64())
			return nil
		}, s.tenant, id[:], nanos(now), nanos(until))
		tx.Query(selectNodes+`id = $2`, into(&found, lost.scanNode), s.tenant, id[:])
		return nil
	})
	node, err := only(found, err, "node", id)
	if err != nil {
		return store.Node{}, 0, err
	}
	return node, fence, nil
}

// Publish implements [store.Store].
func (s *Store) Publish(ctx context.Context, id ident.ID, fence store.Fence, summary string, now time.Time) error {
	return s.db.Transact(ctx, Write, s.tenant, func(tx Tx) error {
		tx.Update(setSummary+` AND fence = $6 AND fence <> 0 AND busy > $7`, store.ErrFenced,
			s.tenant, id[:], text(summary), textChecksum(summary), int64(zeroTime), int64(fence), nanos(now))
		return nil
	})
}

// Release implements [store.Store].
func (s *Store) Release(ctx context.Context, id ident.ID, fence store.Fence, retryAt time.Time) error {
	var failures int64
	if !retryAt.IsZero() {
		failures = 1
	}
	return s.db.Transact(ctx, Write, s.tenant, func(tx Tx) error {
		tx.Exec(`UPDATE nodes SET busy = $4, failures = failures + $5, fence = 0 WHERE tenant = $1 AND id = $2 AND fence = $3 AND fence <> 0`,
			s.tenant, id[:], int64(fence), nanos(retryAt), failures)
		return nil
	})
}
