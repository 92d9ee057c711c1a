package postgres

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/sqlstore"
)

const (
	// maxAttempts bounds the runs of a transaction that loses races with others.
	maxAttempts = 16
	// retryPause times the attempts so far bounds the random pause before the next.
	retryPause = time.Millisecond
)

// maxRequestWait bounds the wait for a connection, and a round trip of a Lookup
// or a Write, so that a server that has vanished without closing its
// connections fails requests too. Tests shorten it.
var maxRequestWait = 10 * time.Second

// A db is a [sqlstore.DB] in one schema of a PostgreSQL database.
type db struct {
	pool *pgxpool.Pool
	// name says which database this is, and holds no password.
	name string
}

// begin queues the start of a transaction.
//
// Writers share an advisory lock on their tenant, which Exclusive takes alone.
// Each later statement sees all that was committed before the lock was granted.
// A replica that freezes while it holds the lock is cut off by the server.
func begin(t *tx, mode sqlstore.Mode, tenant []byte) {
	const (
		readCommitted = `BEGIN ISOLATION LEVEL READ COMMITTED`
		lock          = `(hashtextextended(current_schema() || encode($1, 'hex'), 0)), set_config('idle_in_transaction_session_timeout', `
	)
	switch mode {
	case sqlstore.Lookup:
		t.wait = maxRequestWait
	case sqlstore.Snapshot:
		t.Exec(`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`)
	case sqlstore.Write:
		t.wait = maxRequestWait
		t.Exec(readCommitted)
		t.Exec(`SELECT pg_advisory_xact_lock_shared`+lock+`'10s', true)`, tenant)
	case sqlstore.Exclusive:
		t.Exec(readCommitted)
		t.Exec(`SELECT pg_advisory_xact_lock`+lock+`'1min', true)`, tenant)
	}
}

func (d *db) Transact(ctx context.Context, mode sqlstore.Mode, tenant []byte, work func(sqlstore.Tx) error) error {
	reconnected := false
	for attempt := 1; ; attempt++ {
		conn, err := d.acquire(ctx)
		if err != nil {
			return err
		}
		t := &tx{ctx: ctx, conn: conn}
		err = t.run(mode, tenant, work)
		switch {
		case err == nil || ctx.Err() != nil:
		case t.lost:
			// After a restart of the server every idle connection is dead too.
			d.pool.Reset()
			if !reconnected && !t.answered && !pgconn.Timeout(err) {
				reconnected = true
				continue
			}
			return d.unavailable(err)
		case mode >= sqlstore.Write && lostRace(err):
			if attempt == maxAttempts {
				return d.unavailable(err)
			}
			time.Sleep(rand.N(time.Duration(attempt) * retryPause))
			continue
		}
		return d.explain(ctx, err)
	}
}

// acquire bounds the pool's wait for a free connection, and its check of an idle one.
func (d *db) acquire(ctx context.Context) (*pgxpool.Conn, error) {
	bounded, cancel := context.WithTimeout(ctx, maxRequestWait)
	defer cancel()
	conn, err := d.pool.Acquire(bounded)
	if err != nil && bounded.Err() != nil && ctx.Err() == nil {
		return nil, d.unavailable(fmt.Errorf("no connection within %v", maxRequestWait))
	}
	return conn, d.explain(ctx, err)
}

// Purge does nothing. Deleted rows stay in the server's files until it vacuums
// and reuses their space, and in its log and backups for as long as those are kept.
func (d *db) Purge(context.Context) error { return nil }

// MakeRoom does nothing. The server's disk is its operator's.
func (d *db) MakeRoom(context.Context) error { return nil }

func (d *db) Close() error {
	d.pool.Close()
	return nil
}

// sqlState returns the code of the server's error, or "".
func sqlState(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

// lostRace reports whether a transaction failed only because of another one.
func lostRace(err error) bool {
	const uniqueViolation, deadlock = "23505", "40P01"
	state := sqlState(err)
	return state == uniqueViolation || state == deadlock
}

func (d *db) unavailable(err error) error {
	return fmt.Errorf("%w: %s: %w", store.ErrUnavailable, d.name, err)
}

// explain names the database in its errors, and leaves others alone.
func (d *db) explain(ctx context.Context, err error) error {
	const (
		insufficientResources, operatorIntervention = "53", "57"
		// A standby gives this, as the old primary may be after a failover.
		readOnly          = "25006"
		notPermitted      = "42501"
		noTable, noColumn = "42P01", "42703"
	)
	state := sqlState(err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case state == readOnly:
		d.pool.Reset()
		return d.unavailable(fmt.Errorf("%w: %w", store.ErrReadOnly, err))
	case state == notPermitted && !connecting:
		return fmt.Errorf("%w: %s: %w", store.ErrReadOnly, d.name, err)
	case state == noTable, state == noColumn:
		return d.unavailable(fmt.Errorf("its tables were dropped or replaced while it was open: finish restoring them, or restart pleat: %w", err))
	case connecting && state == "", strings.HasPrefix(state, insufficientResources), strings.HasPrefix(state, operatorIntervention):
		return d.unavailable(err)
	case state != "":
		return fmt.Errorf("%s: %w", d.name, err)
	}
	return err
}
