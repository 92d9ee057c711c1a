package sqlstore

import (
	"context"
	"time"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// These select a tenant's rows in the order of their keys, with no need to sort whole rows.
const (
	allMessages  = ` FROM messages WHERE key IN (SELECT key FROM messages WHERE tenant = $1) ORDER BY key`
	allHistories = ` FROM histories WHERE key IN (SELECT key FROM histories WHERE tenant = $1) ORDER BY key`
	allSteps     = ` FROM histories h JOIN steps s ON s.history_key = h.key WHERE h.key IN (SELECT key FROM histories WHERE tenant = $1)`
	allCalls     = ` FROM calls c JOIN histories h ON h.key = c.history_key WHERE h.tenant = $1`
	allNames     = ` FROM names n WHERE tenant = $1 ORDER BY name`
)

// Dump implements [store.Store]. It emits each record by itself.
func (s *Store) Dump(ctx context.Context, emit func(*store.Records) error) error {
	var damaged []ident.ID
	var lost lostTexts
	defer s.dropLost(ctx, &lost)
	e := emitter{emit: func(r *store.Records) error {
		damaged = append(damaged, r.Damaged()...)
		return emit(r)
	}}
	err := s.db.Transact(ctx, Snapshot, s.tenant, func(tx Tx) error {
		dump := func(sql string, scan func(*Row) error) { tx.Query(sql, e.each(scan), s.tenant) }
		dump(`SELECT `+messageColumns+allMessages, into(&e.Messages, s.scanMessage))
		dump(`SELECT `+blobColumns+` FROM blobs WHERE tenant = $1 ORDER BY id`, into(&e.Blobs, scanBlob))
		dump(`SELECT `+historyColumns+allHistories, into(&e.Histories, scanHistory))
		dump(`SELECT `+nodeColumns+` FROM nodes WHERE tenant = $1 ORDER BY id`, into(&e.Nodes, lost.scanNode))
		dump(`SELECT `+cutColumns+` FROM cuts WHERE tenant = $1 ORDER BY id`, into(&e.Cuts, scanCut))
		dump(`SELECT `+stepColumns+allSteps+` ORDER BY h.key, s.profile, s.generation`, into(&e.Steps, scanStep))
		dump(`SELECT `+callColumns+allCalls+` ORDER BY c.key`, into(&e.Calls, scanCall))
		dump(`SELECT `+nameColumns+allNames, into(&e.Named, scanNamed))
		dump(`SELECT `+calibrationColumns+` FROM calibrations WHERE tenant = $1 ORDER BY model`, into(&e.Calibrations, scanCalibration))
		return nil
	})
	s.noteDamaged(ctx, damaged)
	return err
}

// Activity implements [store.Store]. It emits each record by itself.
func (s *Store) Activity(ctx context.Context, since time.Time, emit func(*store.Records) error) error {
	e := emitter{emit: emit}
	return s.db.Transact(ctx, Snapshot, s.tenant, func(tx Tx) error {
		// A step advances its history's time, so the steps of older histories need not be read.
		tx.Query(`SELECT `+stepColumns+allSteps+` AND h.used >= $2 AND s.at >= $2 ORDER BY h.key, s.profile, s.generation`,
			e.each(into(&e.Steps, scanStep)), s.tenant, nanos(since))
		tx.Query(`SELECT `+callFigures+allCalls+` AND c.at >= $2 ORDER BY c.key`,
			e.each(into(&e.Calls, scanCallFigures)), s.tenant, nanos(since))
		return nil
	})
}

// An emitter passes on records as they are scanned into it.
type emitter struct {
	store.Records
	emit func(*store.Records) error
}

// each returns a row callback that scans a record and emits it.
func (e *emitter) each(scan func(*Row) error) func(*Row) error {
	return func(row *Row) error {
		if err := scan(row); err != nil {
			return err
		}
		one := e.Records
		e.Records = store.Records{}
		return e.emit(&one)
	}
}
