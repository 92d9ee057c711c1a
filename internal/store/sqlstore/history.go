package sqlstore

import (
	"context"
	"slices"
	"time"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// Transcript implements [store.Store].
func (s *Store) Transcript(ctx context.Context, history ident.ID, from int) (store.History, []ident.ID, error) {
	var tip store.History
	t := store.Transcriber{From: from}
	// A transcript needs less of a base than its whole record, and there can be very many.
	scanBase := func(r *Row) store.History {
		return store.History{Length: historyKey(r.Int64()).length(), Rewritten: unpackRewrites(r.Bytes()), Appended: r.IDs()}
	}
	err := s.descend(ctx, history, from, `key, rewritten, appended`, scanBase, func(h *store.History) bool {
		if h.ID == history {
			tip = *h
		}
		return t.Add(h)
	})
	return tip, t.IDs, err
}

// Lineage implements [store.Store].
func (s *Store) Lineage(ctx context.Context, history ident.ID) ([]store.History, error) {
	return s.LineageFrom(ctx, history, -1)
}

// LineageFrom implements [store.Store].
func (s *Store) LineageFrom(ctx context.Context, history ident.ID, length int) ([]store.History, error) {
	var lineage []store.History
	err := s.descend(ctx, history, length, historyColumns, scanHistory, func(h *store.History) bool {
		lineage = append(lineage, *h)
		return !h.Base.IsZero() && h.BaseLength() > length
	})
	slices.Reverse(lineage)
	return lineage, err
}

// ByLastReply implements [store.Store].
func (s *Store) ByLastReply(ctx context.Context, keys []ident.ID, limit int) (map[ident.ID][]ident.ID, error) {
	var found map[ident.ID][]ident.ID
	err := s.db.Transact(ctx, modeFor(keys), s.tenant, func(tx Tx) error {
		found = map[ident.ID][]ident.ID{}
		for _, key := range distinct(keys) {
			tx.Query(`SELECT id FROM histories WHERE tenant = $1 AND last_reply = $2 ORDER BY key DESC LIMIT $3`, func(r *Row) error {
				found[key] = append(found[key], r.ID())
				return nil
			}, s.tenant, key[:], int64(limit))
		}
		return nil
	})
	return found, err
}

// descend visits a history and then, while visit asks for more, the columns of
// its bases, all of which are longer than shorter. It makes one range scan for
// each line that it passes through.
func (s *Store) descend(ctx context.Context, history ident.ID, shorter int, columns string, scan func(*Row) store.History, visit func(*store.History) (more bool)) error {
	return s.db.Transact(ctx, Snapshot, s.tenant, func(tx Tx) error {
		var next historyKey
		var h store.History
		visited, more := false, false
		tx.Query(`SELECT base_key, `+historyColumns+` FROM histories WHERE tenant = $1 AND id = $2`, func(r *Row) error {
			next, h = historyKey(r.Int64()), scanHistory(r)
			visited, more = true, visit(&h)
			return nil
		}, s.tenant, history[:])
		for {
			switch err := tx.Flush(); {
			case err != nil:
				return err
			case !visited:
				return store.Missing("history", history)
			case !more:
				return nil
			}
			visited = false
			tx.Query(`SELECT key, base_key, `+columns+` FROM histories WHERE key > $1 AND key <= $2 ORDER BY key DESC`, func(r *Row) error {
				// Two writers that race to extend a history can leave a sibling on its line.
				if key := historyKey(r.Int64()); more && key == next {
					next, h = historyKey(r.Int64()), scan(r)
					visited, more = true, visit(&h)
				}
				return nil
			}, int64(keyOn(next.line(), max(shorter, -1))), int64(next))
		}
	})
}

// lines knows where the histories that one transaction deals with are kept.
type lines struct {
	tx     Tx
	tenant []byte
	keys   map[ident.ID]historyKey
	// last holds the greatest key on each of their lines.
	last map[int64]historyKey
	// used holds times that their rows are known to have reached.
	used map[historyKey]int64
}

// locate queues a look-up of the histories.
func (s *Store) locate(tx Tx, ids []ident.ID) *lines {
	l := &lines{tx: tx, tenant: s.tenant, keys: map[ident.ID]historyKey{}, last: map[int64]historyKey{}, used: map[historyKey]int64{}}
	tx.QueryIn(`SELECT id, key, (SELECT max(l.key) FROM histories l WHERE l.key <= (h.key | 4294967295))
		FROM histories h WHERE tenant = $1 AND id {in}`, ids, func(r *Row) error {
		id, key := r.ID(), historyKey(r.Int64())
		l.keys[id], l.last[key.line()] = key, historyKey(r.Int64())
		return nil
	}, s.tenant)
	return l
}

func (l *lines) length(id ident.ID) (int, bool) {
	key, ok := l.keys[id]
	return key.length(), ok
}

// add stores a history whose base has been located, or advances its Used time.
func (l *lines) add(h *store.History) error {
	if _, stored := l.keys[h.ID]; stored {
		l.touch(h.ID, h.Used)
		return nil
	}
	base := l.keys[h.Base]
	line := base.line()
	if base == 0 || l.last[line] != base || len(h.Appended) == 0 {
		l.tx.Query(`SELECT {new line}`, func(r *Row) error {
			line = r.Int64()
			return nil
		})
		if err := l.tx.Flush(); err != nil {
			return err
		}
	}
	key, used := keyOn(line, h.Length), nanos(h.Used)
	l.keys[h.ID], l.last[line], l.used[key] = key, key, used
	var lastReply any
	if !h.LastReply.IsZero() {
		lastReply = h.LastReply[:]
	}
	l.tx.Exec(`INSERT INTO histories (`+historyColumns+`, tenant, base_key) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`,
		int64(key), h.ID[:], used, optional(h.Base), text(h.Format), ident.Pack(h.Lead), packRewrites(h.Rewritten), ident.Pack(h.Appended),
		lastReply, l.tenant, int64(base))
	return nil
}

func (l *lines) touch(id ident.ID, at time.Time) {
	key, used := l.keys[id], nanos(at)
	if known, ok := l.used[key]; !ok || known < used {
		l.used[key] = used
		l.tx.Exec(`UPDATE histories SET used = $2 WHERE key = $1 AND used < $2`, int64(key), used)
	}
}
