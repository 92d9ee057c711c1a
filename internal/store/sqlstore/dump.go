package sqlstore

import (
	"context"

	"github.com/pleat/pleat/internal/store"
)

// These select a tenant's rows in the order of their keys, with no need to sort whole rows.
const (
	allMessages  = ` FROM messages WHERE key IN (SELECT key FROM messages WHERE tenant = $1) ORDER BY key`
	allHistories = ` FROM histories WHERE key IN (SELECT key FROM histories WHERE tenant = $1) ORDER BY key`
	allSteps     = ` FROM histories h JOIN steps s ON s.history_key = h.key WHERE h.key IN (SELECT key FROM histories WHERE tenant = $1)`
	allNames     = ` FROM names n WHERE tenant = $1 ORDER BY name`
)

// Dump implements [store.Store]. It emits each record by itself.
func (s *Store) Dump(ctx context.Context, emit func(*store.Records) error) error {
	return s.db.Transact(ctx, Snapshot, s.tenant, func(tx Tx) error {
		var r store.Records
		dump := func(sql string, scan func(*Row) error) {
			tx.Query(sql, func(row *Row) error {
				if err := scan(row); err != nil {
					return err
				}
				one := r
				r = store.Records{}
				return emit(&one)
			}, s.tenant)
		}
		dump(`SELECT `+messageColumns+allMessages, into(&r.Messages, scanMessage))
		dump(`SELECT `+blobColumns+` FROM blobs WHERE tenant = $1 ORDER BY id`, into(&r.Blobs, scanBlob))
		dump(`SELECT `+historyColumns+allHistories, into(&r.Histories, scanHistory))
		dump(`SELECT `+nodeColumns+` FROM nodes WHERE tenant = $1 ORDER BY id`, into(&r.Nodes, scanNode))
		dump(`SELECT `+cutColumns+` FROM cuts WHERE tenant = $1 ORDER BY id`, into(&r.Cuts, scanCut))
		dump(`SELECT `+stepColumns+allSteps+` ORDER BY h.key, s.profile, s.generation`, into(&r.Steps, scanStep))
		dump(`SELECT `+nameColumns+allNames, into(&r.Named, scanNamed))
		dump(`SELECT `+calibrationColumns+` FROM calibrations WHERE tenant = $1 ORDER BY model`, into(&r.Calibrations, scanCalibration))
		return nil
	})
}
