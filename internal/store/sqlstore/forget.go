package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/sweep"
)

// Forget implements [store.Store]. On a full disk it has the database make
// room, and if that is not enough it takes the conversations in parts.
func (s *Store) Forget(ctx context.Context, conversations []store.Conversation) (store.Forgotten, error) {
	forgotten, err := s.forget(ctx, conversations)
	if !errors.Is(err, store.ErrFull) {
		return forgotten, err
	}
	// The oldest go first, since a base goes only with the latest of its branches.
	left := slices.Clone(conversations)
	store.SortConversations(left)
	for size := len(left); ; {
		if err := s.db.MakeRoom(ctx); err != nil {
			return forgotten, err
		}
		rest := max(len(left)-size, 0)
		part, err := s.forget(ctx, left[rest:])
		forgotten.Conversations += part.Conversations
		forgotten.Messages += part.Messages
		forgotten.Nodes += part.Nodes
		switch {
		case errors.Is(err, store.ErrFull) && size > 1:
			size /= 2
		case err != nil || rest == 0:
			return forgotten, err
		default:
			left = left[:rest]
		}
	}
}

// forget removes the conversations at once.
//
// Finding the garbage takes a scan of the tenant, which must not hold requests
// up. So it is done on a snapshot, while writers note in a journal what they
// touch. Writers wait only while the garbage is checked against the journal and deleted.
func (s *Store) forget(ctx context.Context, conversations []store.Conversation) (store.Forgotten, error) {
	garbage := &sweep.Garbage{}
	if len(conversations) > 0 {
		var err error
		if garbage, err = s.sweep(ctx, conversations); err != nil {
			return store.Forgotten{}, err
		}
	}
	if err := s.purge(ctx); err != nil {
		return garbage.Forgotten(), fmt.Errorf("forgotten text may remain in the store's files until the next forget: %w", err)
	}
	return garbage.Forgotten(), nil
}

func (s *Store) sweep(ctx context.Context, conversations []store.Conversation) (*sweep.Garbage, error) {
	token := rand.Int64N(math.MaxInt64) + 1
	err := s.db.Transact(ctx, Exclusive, s.tenant, func(tx Tx) error {
		s.restartJournal(tx, token)
		return nil
	})
	if err != nil {
		return nil, err
	}
	var suspects, garbage *sweep.Garbage
	err = s.db.Transact(ctx, Snapshot, s.tenant, func(tx Tx) error {
		all, err := s.inventory(tx)
		if err == nil {
			suspects = sweep.Plan(all, conversations)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	err = s.db.Transact(ctx, Exclusive, s.tenant, func(tx Tx) error {
		records, err := s.recheck(tx, token, &suspects.Records)
		accused := suspects.Conversations
		if errors.Is(err, errOvertaken) {
			records, err = s.inventory(tx)
			accused = conversations
		}
		if err != nil {
			return err
		}
		s.restartJournal(tx, 0)
		if garbage = sweep.Plan(records, accused); len(garbage.Conversations) > 0 {
			return s.remove(tx, &garbage.Records)
		}
		return nil
	})
	return garbage, err
}

// restartJournal empties the journal, and has writers keep it for a token, or stop if that is 0.
func (s *Store) restartJournal(tx Tx, token int64) {
	tx.Exec(`UPDATE tenants SET sweep = $2 WHERE tenant = $1`, s.tenant, token)
	tx.Exec(`DELETE FROM journal WHERE tenant = $1`, s.tenant)
}

// journal notes what a writer has touched.
func (s *Store) journal(tx Tx, histories []ident.ID, nodes []store.Node) {
	tx.Exec(`INSERT INTO journal (tenant, ids) VALUES ($1, $2)`, s.tenant,
		ident.Pack(slices.Concat(histories, idsOf(nodes, func(n *store.Node) ident.ID { return n.ID }))))
}

// Forgetting reads a record's links, and none of its text.
const (
	stepLinks = `SELECT h.id, s.cut, s.lead, s.blobs`
	nodeLinks = `SELECT id, level, members, written_at FROM nodes WHERE tenant = $1`
	cutLinks  = `SELECT id, history FROM cuts WHERE tenant = $1`
)

func scanStepLinks(r *Row) store.Step {
	return store.Step{StepKey: store.StepKey{History: r.ID()}, Cut: r.ID(), Lead: r.IDs(), Blobs: r.IDs()}
}
func scanNodeLinks(r *Row) store.Node {
	return store.Node{ID: r.ID(), Level: r.Int(), Members: r.IDs(), History: r.ID()}
}
func scanCutLinks(r *Row) store.Cut { return store.Cut{ID: r.ID(), History: r.ID()} }

// inventory reads the links of all the tenant's records.
func (s *Store) inventory(tx Tx) (*store.Records, error) {
	var all store.Records
	tx.Query(`SELECT id FROM messages WHERE tenant = $1`, into(&all.Messages, func(r *Row) store.Message { return store.Message{ID: r.ID()} }), s.tenant)
	tx.Query(`SELECT id FROM blobs WHERE tenant = $1`, into(&all.Blobs, func(r *Row) store.Blob { return store.Blob{ID: r.ID()} }), s.tenant)
	tx.Query(`SELECT `+historyColumns+allHistories, into(&all.Histories, scanHistory), s.tenant)
	tx.Query(stepLinks+allSteps, into(&all.Steps, scanStepLinks), s.tenant)
	tx.Query(nodeLinks, into(&all.Nodes, scanNodeLinks), s.tenant)
	tx.Query(cutLinks, into(&all.Cuts, scanCutLinks), s.tenant)
	tx.Query(`SELECT `+nameColumns+allNames, into(&all.Named, scanNamed), s.tenant)
	return &all, tx.Flush()
}

var errOvertaken = errors.New("another Forget has taken the journal")

// recheck returns the suspects together with all that may have come to need them.
func (s *Store) recheck(tx Tx, token int64, suspects *store.Records) (*store.Records, error) {
	var journal [][]ident.ID
	st := s.readState(tx)
	tx.Query(`SELECT ids FROM journal WHERE tenant = $1`, into(&journal, (*Row).IDs), s.tenant)
	if err := tx.Flush(); err != nil {
		return nil, err
	}
	if st.sweep != token {
		return nil, errOvertaken
	}

	var recent store.Records
	touched := distinct(slices.Concat(journal...))
	tx.QueryIn(`SELECT `+historyColumns+` FROM histories WHERE tenant = $1 AND id {in}`, touched, into(&recent.Histories, scanHistory), s.tenant)
	tx.QueryIn(stepLinks+` FROM histories h JOIN steps s ON s.history_key = h.key WHERE h.tenant = $1 AND h.id {in}`,
		touched, into(&recent.Steps, scanStepLinks), s.tenant)
	tx.QueryIn(nodeLinks+` AND id {in}`, touched, into(&recent.Nodes, scanNodeLinks), s.tenant)
	tx.Query(`SELECT `+nameColumns+allNames, into(&recent.Named, scanNamed), s.tenant)
	if err := tx.Flush(); err != nil {
		return nil, err
	}
	cuts := distinct(idsOf(recent.Steps, func(s *store.Step) ident.ID { return s.Cut }))
	tx.QueryIn(cutLinks+` AND id {in}`, cuts, into(&recent.Cuts, scanCutLinks), s.tenant)
	if err := tx.Flush(); err != nil {
		return nil, err
	}
	for i := range recent.Histories {
		// Whatever time its writer gave, it was used after the conversations were listed.
		recent.Histories[i].Used = endOfTime
	}
	return &store.Records{
		Messages:  suspects.Messages,
		Blobs:     suspects.Blobs,
		Named:     recent.Named,
		Steps:     slices.Concat(recent.Steps, suspects.Steps),
		Histories: union(recent.Histories, suspects.Histories, func(h *store.History) ident.ID { return h.ID }),
		Nodes:     union(recent.Nodes, suspects.Nodes, func(n *store.Node) ident.ID { return n.ID }),
		Cuts:      union(recent.Cuts, suspects.Cuts, func(c *store.Cut) ident.ID { return c.ID }),
	}, nil
}

var endOfTime = time.Unix(1<<62, 0)

// remove deletes the garbage and starts a new epoch.
func (s *Store) remove(tx Tx, g *store.Records) error {
	deleteIn := func(sql string, ids []ident.ID) { tx.QueryIn(sql, distinct(ids), nil, s.tenant) }
	messages := idsOf(g.Messages, func(m *store.Message) ident.ID { return m.ID })
	histories := idsOf(g.Histories, func(h *store.History) ident.ID { return h.ID })

	if err := s.unindex(tx, messages); err != nil {
		return err
	}
	deleteIn(`DELETE FROM messages WHERE tenant = $1 AND id {in}`, messages)
	deleteIn(`DELETE FROM steps WHERE history_key IN (SELECT key FROM histories WHERE tenant = $1 AND id {in})`, histories)
	deleteIn(`DELETE FROM histories WHERE tenant = $1 AND id {in}`, histories) // The database deletes their calls.
	deleteIn(`DELETE FROM nodes WHERE tenant = $1 AND id {in}`, idsOf(g.Nodes, func(n *store.Node) ident.ID { return n.ID }))
	deleteIn(`DELETE FROM cuts WHERE tenant = $1 AND id {in}`, idsOf(g.Cuts, func(c *store.Cut) ident.ID { return c.ID }))
	deleteIn(`DELETE FROM blobs WHERE tenant = $1 AND id {in}`, idsOf(g.Blobs, func(b *store.Blob) ident.ID { return b.ID }))
	tx.Exec(dropStrayNotes, s.tenant)
	for _, n := range g.Named {
		tx.Exec(`DELETE FROM names WHERE tenant = $1 AND name = $2`, s.tenant, text(n.Name))
	}
	tx.Exec(`UPDATE tenants SET epoch = epoch + 1 WHERE tenant = $1`, s.tenant)
	return nil
}

// purge clears the files of what this Forget deleted, or an earlier one that was cut short.
func (s *Store) purge(ctx context.Context) error {
	var st *state
	err := s.db.Transact(ctx, Lookup, s.tenant, func(tx Tx) error {
		st = s.readState(tx)
		return nil
	})
	if err != nil || st.purged >= st.epoch {
		return err
	}
	if err := s.db.Purge(ctx); err != nil {
		return err
	}
	return s.db.Transact(ctx, Write, s.tenant, func(tx Tx) error {
		tx.Exec(`UPDATE tenants SET purged = $2 WHERE tenant = $1 AND purged < $2`, s.tenant, st.epoch)
		return nil
	})
}

func idsOf[T any](records []T, id func(*T) ident.ID) []ident.ID {
	ids := make([]ident.ID, len(records))
	for i := range records {
		ids[i] = id(&records[i])
	}
	return ids
}

// union returns the newer records, and those of the older that they do not replace.
func union[T any](newer, older []T, id func(*T) ident.ID) []T {
	replaced := distinct(idsOf(newer, id))
	for i := range older {
		if _, found := slices.BinarySearchFunc(replaced, id(&older[i]), ident.ID.Compare); !found {
			newer = append(newer, older[i])
		}
	}
	return newer
}
