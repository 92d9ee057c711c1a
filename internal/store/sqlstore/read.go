package sqlstore

import (
	"context"
	"slices"
	"strconv"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// A Store is one tenant's records in a DB.
type Store struct {
	// Intact, unless nil, checks a message against its ID. It is asked about
	// those that have no checksum, because they were stored in format 1.
	Intact func(store.Message) bool

	db     DB
	health *health
	tenant []byte
}

var _ store.Store = (*Store)(nil)

// New returns the store of the tenant "".
func New(db DB) *Store { return &Store{db: db, health: &health{}, tenant: []byte{}} }

// Tenant implements [store.Store].
func (s *Store) Tenant(name string) store.Store {
	other := *s
	other.tenant = text(name)
	return &other
}

// Close implements [store.Store].
func (s *Store) Close() error { return s.db.Close() }

// Tenants implements [store.Store].
func (s *Store) Tenants(ctx context.Context) ([]string, error) {
	return selectAll(ctx, s, (*Row).Text, `SELECT tenant FROM tenants UNION SELECT tenant FROM calibrations ORDER BY 1`)
}

// A state is a row of the table of tenants.
type state struct {
	stored               bool
	epoch, purged, sweep int64
	// incarnation is the database's.
	incarnation int64
}

// readState queues a query for the tenant's state.
func (s *Store) readState(tx Tx) *state {
	st := &state{}
	tx.Query(`SELECT epoch, coalesce(epoch, 1), coalesce(purged, 1), sweep, {incarnation}
		FROM (SELECT 1) one LEFT JOIN tenants ON tenant = $1`, func(r *Row) error {
		*st = state{stored: r.Int64() != 0, epoch: r.Int64(), purged: r.Int64(), sweep: r.Int64(), incarnation: r.Int64()}
		return nil
	}, s.tenant)
	return st
}

// Find implements [store.Store].
func (s *Store) Find(ctx context.Context, histories []ident.ID) (store.Found, error) {
	var st *state
	var steps map[ident.ID][]store.Step
	var damaged *[]ident.ID
	err := s.db.Transact(ctx, modeFor(histories), s.tenant, func(tx Tx) error {
		// The epoch is read first, so that it is never newer than the steps.
		st, steps = s.readState(tx), map[ident.ID][]store.Step{}
		damaged = s.readDamaged(tx)
		tx.QueryIn(`SELECT s.history_key, `+stepColumns+` FROM histories h LEFT JOIN steps s ON s.history_key = h.key
			WHERE h.tenant = $1 AND h.id {in}`, distinct(histories), func(r *Row) error {
			if r.Int64() == 0 {
				steps[r.ID()] = nil
			} else {
				step := scanStep(r)
				steps[step.History] = append(steps[step.History], step)
			}
			return nil
		}, s.tenant)
		return nil
	})
	if err != nil {
		return store.Found{}, err
	}
	for _, at := range steps {
		slices.SortFunc(at, store.CompareSteps)
	}
	return store.Found{Epoch: s.health.epoch(st), Steps: steps, Damaged: *damaged}, nil
}

// Calibration implements [store.Store].
func (s *Store) Calibration(ctx context.Context, model string) (store.Calibration, error) {
	found, err := selectAll(ctx, s, scanCalibration, `SELECT `+calibrationColumns+` FROM calibrations WHERE tenant = $1 AND model = $2`, s.tenant, text(model))
	return only(found, err, "calibration of", model)
}

// Named implements [store.Store].
func (s *Store) Named(ctx context.Context, name string) (store.Named, error) {
	found, err := selectAll(ctx, s, scanNamed, `SELECT `+nameColumns+` FROM names n WHERE tenant = $1 AND name = $2`, s.tenant, text(name))
	return only(found, err, "conversation", strconv.Quote(name))
}

// Cut implements [store.Store].
func (s *Store) Cut(ctx context.Context, id ident.ID) (store.Cut, error) {
	found, err := selectAll(ctx, s, scanCut, `SELECT `+cutColumns+` FROM cuts WHERE tenant = $1 AND id = $2`, s.tenant, id[:])
	if err == nil {
		err = s.refuseDamaged(ctx, "cut", &store.Records{Cuts: found})
	}
	return only(found, err, "cut", id)
}

// Messages implements [store.Store].
func (s *Store) Messages(ctx context.Context, ids []ident.ID) ([]store.Message, error) {
	found, err := selectIn(ctx, s, s.scanMessage, `SELECT `+messageColumns+` FROM messages WHERE tenant = $1 AND id {in}`, ids)
	if err == nil {
		err = s.refuseDamaged(ctx, "message", &store.Records{Messages: found})
	}
	if err != nil {
		return nil, err
	}
	return inOrder(ids, found, "message", func(m store.Message) ident.ID { return m.ID })
}

// Blobs implements [store.Store].
func (s *Store) Blobs(ctx context.Context, ids []ident.ID) ([]store.Blob, error) {
	found, err := selectIn(ctx, s, scanBlob, `SELECT `+blobColumns+` FROM blobs WHERE tenant = $1 AND id {in}`, ids)
	if err == nil {
		err = s.refuseDamaged(ctx, "blob", &store.Records{Blobs: found})
	}
	if err != nil {
		return nil, err
	}
	return inOrder(ids, found, "blob", func(b store.Blob) ident.ID { return b.ID })
}

// Conversations implements [store.Store].
func (s *Store) Conversations(ctx context.Context) ([]store.Conversation, error) {
	var conversations []store.Conversation
	err := s.db.Transact(ctx, Snapshot, s.tenant, func(tx Tx) error {
		named := map[ident.ID]bool{}
		tx.Query(`SELECT `+nameColumns+`, h.key, coalesce(h.used, n.used) FROM names n
			LEFT JOIN histories h ON h.tenant = n.tenant AND h.id = n.history WHERE n.tenant = $1`, func(r *Row) error {
			n := scanNamed(r)
			named[n.History] = true
			conversations = append(conversations, n.Conversation(historyKey(r.Int64()).length(), r.Time()))
			return nil
		}, s.tenant)
		tx.Query(`SELECT key, id, used, format, lead FROM histories WHERE key IN (
			SELECT key FROM histories WHERE tenant = $1 EXCEPT SELECT base_key FROM histories WHERE tenant = $1)`, func(r *Row) error {
			c := store.Conversation{Length: historyKey(r.Int64()).length(), History: r.ID(), Used: r.Time(), Format: r.Text(), Lead: r.IDs()}
			if !named[c.History] {
				conversations = append(conversations, c)
			}
			return nil
		}, s.tenant)
		return nil
	})
	if err != nil {
		return nil, err
	}
	store.SortConversations(conversations)
	return conversations, nil
}

// maxLookupRecords is the most that a read may ask for and still count as a Lookup.
const maxLookupRecords = 256

func modeFor(ids []ident.ID) Mode {
	if len(ids) > maxLookupRecords {
		return Snapshot
	}
	return Lookup
}

// distinct returns the IDs in the order of an index, each once.
func distinct(ids []ident.ID) []ident.ID {
	ids = slices.Clone(ids)
	slices.SortFunc(ids, ident.ID.Compare)
	return slices.Compact(ids)
}

// into returns a row callback that appends to records.
func into[T any](records *[]T, scan func(*Row) T) func(*Row) error {
	return func(r *Row) error {
		*records = append(*records, scan(r))
		return nil
	}
}

func selectAll[T any](ctx context.Context, s *Store, scan func(*Row) T, sql string, args ...any) (found []T, err error) {
	err = s.db.Transact(ctx, Lookup, s.tenant, func(tx Tx) error {
		found = nil
		tx.Query(sql, into(&found, scan), args...)
		return nil
	})
	return found, err
}

// selectIn runs a query whose arguments are the tenant and a list.
func selectIn[T any](ctx context.Context, s *Store, scan func(*Row) T, sql string, ids []ident.ID) (found []T, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	err = s.db.Transact(ctx, modeFor(ids), s.tenant, func(tx Tx) error {
		found = nil
		tx.QueryIn(sql, distinct(ids), into(&found, scan), s.tenant)
		return nil
	})
	return found, err
}

func only[T any](found []T, err error, kind string, name any) (record T, _ error) {
	switch {
	case err != nil:
		return record, err
	case len(found) == 0:
		return record, store.Missing(kind, name)
	}
	return found[0], nil
}

func inOrder[T any](ids []ident.ID, found []T, kind string, idOf func(T) ident.ID) ([]T, error) {
	at := make(map[ident.ID]int, len(found))
	for i, record := range found {
		at[idOf(record)] = i
	}
	ordered := make([]T, len(ids))
	for i, id := range ids {
		j, ok := at[id]
		if !ok {
			return nil, store.Missing(kind, id)
		}
		ordered[i] = found[j]
	}
	return ordered, nil
}
