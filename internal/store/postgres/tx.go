package postgres

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store/sqlstore"
)

var dialect = strings.NewReplacer(
	"{key}", "bigint PRIMARY KEY",
	"{serial}", "bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
	"{clustered}", "",
	"{new line}", "nextval('lines')",
	// A restored dump has new tables. A restored server, or a standby that takes over, has another start.
	"{incarnation}", "('tenants'::regclass::oid::bigint << 31) # extract(epoch FROM pg_postmaster_start_time())::bigint",
)

// translations remembers statements in PostgreSQL's words.
var translations sync.Map

// translate returns a statement whose {in}, if it has one, is its last argument.
func translate(sql string, args int) string {
	translated, ok := translations.Load(sql)
	if !ok {
		translated = strings.ReplaceAll(dialect.Replace(sql), "{in}", "= ANY($"+strconv.Itoa(args)+")")
		translations.Store(sql, translated)
	}
	return translated.(string)
}

// These bound one round trip, and so the copy of a large batch that is in memory.
const (
	maxQueuedStatements = 1000
	maxQueuedBytes      = 4 << 20
	maxListLength       = 10000
)

// A tx is a [sqlstore.Tx] that sends what is queued as one pipeline.
type tx struct {
	ctx  context.Context
	conn *pgxpool.Conn
	// wait bounds each round trip, unless it is 0.
	wait time.Duration
	err  error

	queue       pgx.Batch
	queuedBytes int
	// undecided is set while a queued statement has a callback, which could still call the commit off.
	undecided bool
	// answered is set once a callback has run or a round trip has ended well.
	answered bool
	// lost is set if the connection broke.
	lost bool
}

// run does one attempt at a transaction, and gives the connection back.
func (t *tx) run(mode sqlstore.Mode, tenant []byte, work func(sqlstore.Tx) error) error {
	const idle = 'I'
	defer t.conn.Release() // The pool drops a connection that is still in a transaction.
	begin(t, mode, tenant)
	err := work(t)
	if err == nil && mode != sqlstore.Lookup {
		if t.undecided && mode != sqlstore.Snapshot {
			_ = t.Flush() // The next one returns its error.
		}
		t.Exec("COMMIT")
	}
	if err == nil {
		err = t.Flush()
	}
	if conn := t.conn.Conn(); conn.IsClosed() {
		t.lost = true
	} else if conn.PgConn().TxStatus() != idle {
		ctx, cancel := context.WithTimeout(t.ctx, maxRequestWait)
		defer cancel()
		_, _ = conn.Exec(ctx, "ROLLBACK")
	}
	return err
}

// add queues a statement. It returns nil after an error.
func (t *tx) add(sql string, args []any) *pgx.QueuedQuery {
	if t.queue.Len() >= maxQueuedStatements || t.queuedBytes >= maxQueuedBytes {
		_ = t.Flush() // It keeps its error.
	}
	if t.err != nil {
		return nil
	}
	for _, arg := range args {
		if b, ok := arg.([]byte); ok {
			t.queuedBytes += len(b)
		}
	}
	return t.queue.Queue(translate(sql, len(args)), args...)
}

func (t *tx) Exec(sql string, args ...any) { t.add(sql, args) }

func (t *tx) Update(sql string, unchanged error, args ...any) {
	if q := t.add(sql, args); q != nil && unchanged != nil {
		t.undecided = true
		q.Exec(func(tag pgconn.CommandTag) error {
			if tag.RowsAffected() == 0 {
				return unchanged
			}
			return nil
		})
	}
}

func (t *tx) Query(sql string, row func(*sqlstore.Row) error, args ...any) {
	q := t.add(sql, args)
	if q == nil || row == nil {
		return
	}
	t.undecided = true
	q.Query(func(rows pgx.Rows) error {
		for rows.Next() {
			values, err := rows.Values()
			if err != nil {
				return err
			}
			t.answered = true
			if err := row(&sqlstore.Row{Values: values}); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}

func (t *tx) QueryIn(sql string, list []ident.ID, row func(*sqlstore.Row) error, args ...any) {
	for part := range slices.Chunk(list, maxListLength) {
		array := make([][]byte, len(part))
		for i := range part {
			array[i] = part[i][:]
		}
		t.queuedBytes += len(part) * ident.Size
		t.Query(sql, row, append(slices.Clip(args), array)...)
	}
}

func (t *tx) Flush() error {
	if t.err != nil || t.queue.Len() == 0 {
		return t.err
	}
	ctx := t.ctx
	if t.wait > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, t.wait)
		defer cancel()
	}
	t.err = t.conn.SendBatch(ctx, &t.queue).Close()
	t.queue, t.queuedBytes, t.undecided = pgx.Batch{}, 0, false
	t.answered = t.answered || t.err == nil
	return t.err
}
