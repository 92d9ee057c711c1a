package sqlstore

import (
	"context"
	"maps"
	"slices"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// isStep picks the step that is named in the arguments from [outcomeArguments], the tenant and the history.
const isStep = ` WHERE profile = $6 AND generation = $7 AND history_key = (SELECT key FROM histories WHERE tenant = $8 AND id = $9)`

// Settle implements [store.Store].
func (s *Store) Settle(ctx context.Context, settlement store.Settlement) error {
	step := settlement.Step
	return s.db.Transact(ctx, Write, s.tenant, func(tx Tx) error {
		if o := settlement.Outcome; o != nil {
			tx.Exec(`UPDATE steps SET refusal = $1, input = $2, cache_read = $3, cache_write = $4, output = $5`+isStep,
				outcomeArguments(*o, &step, s.tenant, step.History[:])...)
		}
		if settlement.Call != nil {
			c := *settlement.Call
			c.Step = step
			s.addCall(tx, &c)
		}
		// This goes last, since all the model's requests wait for its row until the commit.
		if c := settlement.Calibrate; c != nil {
			return s.calibrate(tx, c)
		}
		return nil
	})
}

func (s *Store) calibrate(tx Tx, c *store.Calibrate) error {
	// One statement creates the row if it is missing, locks it and reads it.
	var old []byte
	tx.Query(insertCalibration+`DO UPDATE SET data = calibrations.data RETURNING data`, func(r *Row) error {
		old = r.Bytes()
		return nil
	}, s.tenant, text(c.Model), data(nil))
	if err := tx.Flush(); err != nil {
		return err
	}
	updated, err := c.Update(old)
	if err != nil {
		return err
	}
	tx.Exec(`UPDATE calibrations SET data = $3 WHERE tenant = $1 AND model = $2`, s.tenant, text(c.Model), data(updated))
	return nil
}

// addCall stores a call that is new, if its step is stored.
func (s *Store) addCall(tx Tx, c *store.Call) {
	tx.Exec(`INSERT INTO calls (refusal, input, cache_read, cache_write, output, profile, generation, history_key, id, purpose, model, at, status, aside)
		SELECT $1, $2, $3, $4, $5, profile, generation, history_key, $10, $11, $12, $13, $14, $15 FROM steps`+isStep+` ON CONFLICT DO NOTHING`,
		outcomeArguments(c.Outcome, &c.Step, s.tenant, c.Step.History[:],
			c.ID[:], text(string(c.Purpose)), text(c.Model), nanos(c.At), int64(c.Status), data(c.Aside))...)
	if len(c.Aside) > 0 {
		// It goes by the stored call, which may be an earlier one.
		tx.Exec(`UPDATE steps SET has_asides = 1 WHERE (history_key, profile, generation) IN (
			SELECT c.history_key, c.profile, c.generation`+allCalls+` AND h.id = $2 AND c.id = $3 AND length(c.aside) > 0)`,
			s.tenant, c.Step.History[:], c.ID[:])
	}
}

// Calls implements [store.Store].
func (s *Store) Calls(ctx context.Context, histories []ident.ID) ([]store.Call, error) {
	if len(histories) == 0 {
		return nil, nil
	}
	// A long list is read in parts, so the database cannot do the sorting.
	byKey := map[int64]store.Call{}
	err := s.db.Transact(ctx, modeFor(histories), s.tenant, func(tx Tx) error {
		clear(byKey)
		tx.QueryIn(`SELECT c.key, `+callColumns+allCalls+` AND h.id {in}`, distinct(histories), func(r *Row) error {
			key := r.Int64()
			byKey[key] = scanCall(r)
			return nil
		}, s.tenant)
		return nil
	})
	if err != nil {
		return nil, err
	}
	var calls []store.Call
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		calls = append(calls, byKey[key])
	}
	return calls, nil
}
