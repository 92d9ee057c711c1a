package sqlstore

import (
	"context"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// Messages, blobs and cuts are stored with a checksum of their bytes. An ID
// would not do: it leaves some of the bytes out, and only a parser can check it.
//
// Callers send only what they take to be new. So a read that finds damage
// leaves a note, Find passes the notes on, and a write of a noted record repairs it.

const (
	// noChecksum is that of a row from format 1.
	noChecksum = 0
	// failingChecksum is that of text which was already damaged when it was restored.
	failingChecksum = -1
	// hasChecksum is set in all others.
	hasChecksum = 1 << 32
)

// maxNoteWait bounds how long a read waits to leave its note.
const maxNoteWait = time.Second

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(text []byte, damaged bool) int64 {
	if damaged {
		return failingChecksum
	}
	return hasChecksum | int64(crc32.Checksum(text, castagnoli))
}

func altered(text []byte, stored int64) bool {
	return stored != noChecksum && stored != checksum(text, false)
}

// refuseDamaged returns an ErrDamaged if any of the records, which are of one kind, is.
func (s *Store) refuseDamaged(ctx context.Context, kind string, r *store.Records) error {
	damaged := r.Damaged()
	if len(damaged) == 0 {
		return nil
	}
	s.noteDamaged(ctx, damaged)
	return store.Damaged(kind, damaged[0])
}

// noteDamaged does what it can. If the store is busy or read-only, a later read leaves the note.
func (s *Store) noteDamaged(ctx context.Context, ids []ident.ID) {
	if len(ids) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, maxNoteWait)
	defer cancel()
	_ = s.db.Transact(ctx, Write, s.tenant, func(tx Tx) error {
		for _, id := range distinct(ids) {
			tx.Exec(`INSERT INTO damaged (tenant, id) VALUES ($1, $2) ON CONFLICT DO NOTHING`, s.tenant, id[:])
		}
		return nil
	})
}

// readDamaged queues a query for the notes.
func (s *Store) readDamaged(tx Tx) *[]ident.ID {
	var ids []ident.ID
	tx.Query(`SELECT id FROM damaged WHERE tenant = $1 ORDER BY id`, into(&ids, (*Row).ID), s.tenant)
	return &ids
}

// dropStrayNotes deletes the notes of records that are gone.
const dropStrayNotes = `DELETE FROM damaged WHERE tenant = $1
	AND NOT EXISTS (SELECT 1 FROM messages m WHERE m.tenant = $1 AND m.id = damaged.id)
	AND NOT EXISTS (SELECT 1 FROM blobs b WHERE b.tenant = $1 AND b.id = damaged.id)
	AND NOT EXISTS (SELECT 1 FROM cuts c WHERE c.tenant = $1 AND c.id = damaged.id)`

// noteRestored notes those of the damaged records that were stored, for want of a sound copy.
func (s *Store) noteRestored(tx Tx, damaged []ident.ID) {
	for _, table := range []string{"messages", "blobs", "cuts"} {
		tx.QueryIn(`INSERT INTO damaged (tenant, id) SELECT tenant, id FROM `+table+` WHERE tenant = $1 AND checksum = $2 AND id {in} ON CONFLICT DO NOTHING`,
			distinct(damaged), nil, s.tenant, int64(failingChecksum))
	}
}

// repair overwrites those of the damaged records of which r has a sound copy.
func (s *Store) repair(tx Tx, r *store.Records, damaged []ident.ID) {
	if len(damaged) == 0 {
		return
	}
	wanted := make(map[ident.ID]bool, len(damaged))
	for _, id := range damaged {
		wanted[id] = true
	}
	overwrite := func(update string, id ident.ID, text []byte, alsoDamaged bool) {
		if wanted[id] && !alsoDamaged {
			tx.Exec(update+` = $3, checksum = $4 WHERE tenant = $1 AND id = $2`, s.tenant, id[:], data(text), checksum(text, false))
			tx.Exec(`DELETE FROM damaged WHERE tenant = $1 AND id = $2`, s.tenant, id[:])
		}
	}
	for _, m := range r.Messages {
		overwrite(`UPDATE messages SET raw`, m.ID, m.Raw, m.Damaged)
	}
	for _, b := range r.Blobs {
		overwrite(`UPDATE blobs SET data`, b.ID, b.Data, b.Damaged)
	}
	for _, c := range r.Cuts {
		overwrite(`UPDATE cuts SET data`, c.ID, c.Data, c.Damaged)
	}
}

// No original arrives for a node's digest or summary. One that is damaged reads
// as empty and is dropped from the store, so that it can be written anew.

type lostText struct {
	node    ident.ID
	column  string
	altered []byte
}

// lostTexts are those that a read has found damaged.
type lostTexts []lostText

func (l *lostTexts) check(node ident.ID, column string, stored []byte, sum int64) string {
	if altered(stored, sum) {
		*l = append(*l, lostText{node, column, stored})
		return ""
	}
	return string(stored)
}

// dropLost does what it can, as noteDamaged does.
func (s *Store) dropLost(ctx context.Context, lost *lostTexts) {
	if len(*lost) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, maxNoteWait)
	defer cancel()
	_ = s.db.Transact(ctx, Write, s.tenant, func(tx Tx) error {
		for _, l := range *lost {
			tx.Exec(fmt.Sprintf(`UPDATE nodes SET %[1]s = $3, %[1]s_checksum = 0 WHERE tenant = $1 AND id = $2 AND %[1]s = $4`, l.column),
				s.tenant, l.node[:], data(nil), data(l.altered))
		}
		return nil
	})
}

// textChecksum leaves an empty text without one, since a process of format 1 may fill it in.
func textChecksum(s string) int64 {
	if s == "" {
		return noChecksum
	}
	return checksum(text(s), false)
}
