package sqlstore

import (
	"context"
	"slices"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

const (
	insertName = `INSERT INTO names (tenant, name, version, history, viewed, lead, format, used)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING`
	insertCalibration = `INSERT INTO calibrations (tenant, model, data) VALUES ($1, $2, $3) ON CONFLICT (tenant, model) `
)

// Commit implements [store.Store].
func (s *Store) Commit(ctx context.Context, batch *store.Batch) error {
	return s.health.observe(s.commit(ctx, batch))
}

func (s *Store) commit(ctx context.Context, batch *store.Batch) error {
	return s.db.Transact(ctx, Write, s.tenant, func(tx Tx) error {
		if err := s.add(tx, batch.Epoch, batch.Records(), batch.Replace, store.ErrStepTaken); err != nil {
			return err
		}
		switch m := batch.Move; {
		case m == nil:
		case m.To.Version == 1 && m.From.IsZero():
			tx.Update(insertName, store.ErrMoved, s.nameArguments(&m.To)...)
		default:
			tx.Update(`UPDATE names SET version = $3, history = $4, viewed = $5, lead = $6, format = $7, used = $8
				WHERE tenant = $1 AND name = $2 AND version + 1 = $3 AND history = $9`,
				store.ErrMoved, append(s.nameArguments(&m.To), optional(m.From))...)
		}
		return nil
	})
}

func (s *Store) nameArguments(n *store.Named) []any {
	return []any{s.tenant, text(n.Name), n.Version, optional(n.History), optional(n.Viewed), ident.Pack(n.Lead), text(n.Format), nanos(n.Used)}
}

// Restore implements [store.Store].
func (s *Store) Restore(ctx context.Context, epoch int64, records *store.Records) error {
	return s.db.Transact(ctx, Write, s.tenant, func(tx Tx) error {
		if err := s.add(tx, epoch, records, nil, nil); err != nil {
			return err
		}
		s.noteRestored(tx, records.Damaged())
		for _, n := range records.Nodes {
			if n.Summary != "" {
				tx.Exec(setSummary+` AND length(summary) = 0`, s.tenant, n.ID[:], text(n.Summary), textChecksum(n.Summary), int64(zeroTime))
			}
		}
		for i := range records.Calls {
			s.addCall(tx, &records.Calls[i])
		}
		for i := range records.Named {
			tx.Exec(insertName, s.nameArguments(&records.Named[i])...)
		}
		for _, c := range records.Calibrations {
			tx.Exec(insertCalibration+`DO NOTHING`, s.tenant, text(c.Model), data(c.Data))
		}
		return nil
	})
}

// add checks and writes what Commit and Restore treat alike: all but calls, names
// and calibrations. A step that is already stored fails with taken, which may be nil.
func (s *Store) add(tx Tx, epoch int64, r *store.Records, replace []ident.ID, taken error) error {
	st, histories := s.readState(tx), historiesOf(r)
	lines := s.locate(tx, histories)
	damaged := s.readDamaged(tx)
	if err := tx.Flush(); err != nil {
		return err
	}
	if epoch != 0 && epoch != s.health.epoch(st) {
		return store.ErrNewEpoch
	}
	if err := r.CheckHistories(lines.length); err != nil {
		return err
	}
	if !st.stored {
		tx.Exec(`INSERT INTO tenants (tenant) VALUES ($1) ON CONFLICT DO NOTHING`, s.tenant)
	}
	if st.sweep != 0 {
		s.journal(tx, histories, r.Nodes)
	}

	s.addContent(tx, r)
	s.repair(tx, r, slices.Concat(*damaged, replace))
	for i := range r.Histories {
		if err := lines.add(&r.Histories[i]); err != nil {
			return err
		}
	}
	for i := range r.Steps {
		step := &r.Steps[i]
		lines.touch(step.History, step.At) // First, so that all writers lock in the same order.
		var rehearsal int64
		if step.Rehearsal {
			rehearsal = 1
		}
		tx.Update(`INSERT INTO steps (refusal, input, cache_read, cache_write, output, profile, generation, history_key, at, rehearsal, model, cut, lead, blobs, data)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15) ON CONFLICT DO NOTHING`, taken,
			outcomeArguments(step.Outcome, &step.StepKey, int64(lines.keys[step.History]), nanos(step.At), rehearsal,
				text(step.Model), optional(step.Cut), ident.Pack(step.Lead), ident.Pack(step.Blobs), data(step.Data))...)
	}
	return nil
}

// addContent writes the records that depend on no other.
func (s *Store) addContent(tx Tx, r *store.Records) {
	for i := range r.Messages {
		m := &r.Messages[i]
		tx.Exec(`INSERT INTO messages (tenant, `+messageColumns+`) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
			s.tenant, m.ID[:], int64(m.Index), data(m.Raw), checksum(m.Raw, m.Damaged))
	}
	for _, b := range r.Blobs {
		tx.Exec(`INSERT INTO blobs (tenant, `+blobColumns+`) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
			s.tenant, b.ID[:], data(b.Data), checksum(b.Data, b.Damaged))
	}
	for _, c := range r.Cuts {
		tx.Exec(`INSERT INTO cuts (tenant, `+cutColumns+`) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
			s.tenant, c.ID[:], optional(c.History), data(c.Data), checksum(c.Data, c.Damaged))
	}
	for i := range r.Nodes {
		n := &r.Nodes[i]
		var first any
		if n.Level > 1 && len(n.Members) > 0 {
			first = n.Members[0][:]
		}
		tx.Exec(`INSERT INTO nodes (tenant, first, `+nodeColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 0, $10, $11, $12, $13, $14)
			ON CONFLICT (tenant, id) DO UPDATE SET digest = excluded.digest, digest_checksum = excluded.digest_checksum WHERE length(nodes.digest) = 0`,
			s.tenant, first, n.ID[:], int64(n.Level), int64(n.Length), int64(n.Weight), nanos(n.Busy), int64(n.Failures),
			ident.Pack(n.Members), optional(n.History), text(n.Digest), textChecksum(n.Digest), text(n.Summary), textChecksum(n.Summary))
	}
}

// historiesOf returns the histories that the records hold or build on.
func historiesOf(r *store.Records) []ident.ID {
	var ids []ident.ID
	for i := range r.Histories {
		ids = append(ids, r.Histories[i].ID, r.Histories[i].Base)
	}
	for i := range r.Steps {
		ids = append(ids, r.Steps[i].History)
	}
	for i := range r.Named {
		ids = append(ids, r.Named[i].History)
	}
	return distinct(slices.DeleteFunc(ids, ident.ID.IsZero))
}

func outcomeArguments(o store.Outcome, step *store.StepKey, more ...any) []any {
	return append([]any{
		int64(o.Refusal), int64(o.Input), int64(o.CacheRead), int64(o.CacheWrite), int64(o.Output), step.Profile[:], int64(step.Generation),
	}, more...)
}
