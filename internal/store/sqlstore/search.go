package sqlstore

import (
	"context"
	"slices"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// The backlog is the table of that name, and the messages that it has yet to
// list. A database whose writers take turns gives out keys in the order of their
// commits, so it can leave the listing to AddSegment, and a request pays nothing
// for the index. Any other lists each message as it is stored, by a trigger.
const (
	unlisted    = ` FROM messages WHERE key > (SELECT key FROM listed)`
	listBacklog = `INSERT INTO backlog (tenant, key, id) SELECT tenant, key, id`
	unlist      = `DELETE FROM backlog WHERE tenant = $1 AND key IN (SELECT key FROM messages WHERE tenant = $1 AND id {in})`
)

// Catalog implements [store.Index].
func (s *Store) Catalog(ctx context.Context, limit int) (store.Catalog, error) {
	var c store.Catalog
	err := s.db.Transact(ctx, Snapshot, s.tenant, func(tx Tx) error {
		tx.Query(`SELECT id FROM segments WHERE tenant = $1 ORDER BY key`, into(&c.Segments, (*Row).ID), s.tenant)
		tx.Query(`SELECT id FROM backlog WHERE tenant = $1 ORDER BY key LIMIT $2`, into(&c.Backlog, (*Row).ID), s.tenant, int64(limit))
		// IS TRUE keeps the planner from walking all of the tenant's messages instead.
		tx.Query(`SELECT id`+unlisted+` AND (tenant = $1) IS TRUE ORDER BY key LIMIT $2`, into(&c.Backlog, (*Row).ID), s.tenant, int64(limit))
		return nil
	})
	c.Backlog = c.Backlog[:min(limit, len(c.Backlog))]
	return c, err
}

// Pages implements [store.Index].
func (s *Store) Pages(ctx context.Context, keys []store.PageKey) ([][]byte, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	pages := make([][]byte, len(keys))
	err := s.db.Transact(ctx, Snapshot, s.tenant, func(tx Tx) error {
		for i, key := range keys {
			tx.Query(`SELECT data FROM pages WHERE tenant = $1 AND segment = $2 AND page = $3`, func(r *Row) error {
				pages[i] = r.Bytes()
				return nil
			}, s.tenant, key.Segment[:], int64(key.Page))
		}
		return nil
	})
	if i := slices.IndexFunc(pages, func(page []byte) bool { return page == nil }); i >= 0 && err == nil {
		err = store.Missing("index segment", keys[i].Segment)
	}
	return pages, err
}

// AddSegment implements [store.Index].
func (s *Store) AddSegment(ctx context.Context, segment *store.Segment) error {
	messages := distinct(segment.Messages)
	return s.db.Transact(ctx, Write, s.tenant, func(tx Tx) error {
		var last int64 // PostgreSQL would find max(key) by walking back from the newest message.
		tx.QueryIn(`SELECT key FROM messages WHERE tenant = $1 AND id {in}`, messages, func(r *Row) error {
			last = max(last, r.Int64())
			return nil
		}, s.tenant)
		if err := tx.Flush(); err != nil {
			return err
		}
		tx.Exec(listBacklog+unlisted+` AND key <= $1`, last)
		tx.Exec(`UPDATE listed SET key = $1 WHERE key < $1`, last)

		// Of two indexers that race, the second finds these rows gone.
		var taken []int64
		tx.QueryIn(unlist+` RETURNING key`, messages, into(&taken, (*Row).Int64), s.tenant)
		replaced := s.dropSegments(tx, segment.Replaces)
		if err := tx.Flush(); err != nil {
			return err
		}
		if len(taken) != len(segment.Messages) || len(*replaced) != len(segment.Replaces) {
			return store.ErrIndexed
		}
		tx.Exec(`INSERT INTO segments (tenant, id, messages) VALUES ($1, $2, $3)`,
			s.tenant, segment.ID[:], ident.Pack(slices.Concat(append(*replaced, messages)...)))
		for page, content := range segment.Pages {
			tx.Exec(`INSERT INTO pages (tenant, segment, page, data) VALUES ($1, $2, $3, $4)`, s.tenant, segment.ID[:], int64(page), content)
		}
		return nil
	})
}

// dropSegments queues the deletion of segments, and returns the messages of each that it finds.
func (s *Store) dropSegments(tx Tx, ids []ident.ID) *[][]ident.ID {
	var covered [][]ident.ID
	ids = distinct(ids)
	tx.QueryIn(`DELETE FROM segments WHERE tenant = $1 AND id {in} RETURNING messages`, ids, into(&covered, (*Row).IDs), s.tenant)
	tx.QueryIn(`DELETE FROM pages WHERE tenant = $1 AND segment {in}`, ids, nil, s.tenant)
	return &covered
}

// unindex takes messages that are about to be deleted out of the index. What
// shared a segment with them returns to the backlog.
func (s *Store) unindex(tx Tx, messages []ident.ID) error {
	messages = distinct(messages)
	doomed := func(id ident.ID) bool {
		_, found := slices.BinarySearchFunc(messages, id, ident.ID.Compare)
		return found
	}
	var segments, spared []ident.ID
	tx.Query(`SELECT id, messages FROM segments WHERE tenant = $1`, func(r *Row) error {
		if id, covered := r.ID(), r.IDs(); slices.ContainsFunc(covered, doomed) {
			segments, spared = append(segments, id), append(spared, slices.DeleteFunc(covered, doomed)...)
		}
		return nil
	}, s.tenant)
	if err := tx.Flush(); err != nil {
		return err
	}
	s.dropSegments(tx, segments)
	tx.QueryIn(unlist, messages, nil, s.tenant)
	tx.QueryIn(listBacklog+` FROM messages WHERE tenant = $1 AND id {in}`, distinct(spared), nil, s.tenant)
	return nil
}
