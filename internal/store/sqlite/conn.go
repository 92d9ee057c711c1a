package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	modernc "modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store/sqlstore"
)

var dialect = strings.NewReplacer(
	"{key}", "INTEGER PRIMARY KEY",
	"{serial}", "INTEGER PRIMARY KEY", // See keepKeys.
	"{clustered}", "WITHOUT ROWID",
	"{new line}", fmt.Sprintf("(SELECT coalesce(max(key) >> %d, 0) + 1 FROM histories)", sqlstore.LengthBits),
	"{incarnation}", "0", // A guard sees to restored files.
	"bytea", "BLOB",
	"$", "?",
)

// A statement takes a short list whole, and a long one in parts of these lengths.
const shortListLength, maxListLength = 8, 128

// A conn is one connection and, while it is in use, its [sqlstore.Tx]. It runs
// each statement at once. It goes straight to the driver, because database/sql
// and the driver each start a goroutine to watch a context, and that costs more
// than most of these statements do.
type conn struct {
	driver     driver.Conn
	statements map[statementKey]statement
	arguments  []driver.NamedValue

	ctx context.Context // of the transaction
	err error           // its first
}

type statementKey struct {
	sql string
	// args and list count the arguments before an {in}, and those within it.
	args, list int
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

func dial(uri string) (*conn, error) {
	c, err := new(modernc.Driver).Open(uri)
	if err != nil {
		return nil, err
	}
	return &conn{driver: c, statements: map[statementKey]statement{}, ctx: context.Background()}, nil
}

func (c *conn) close() error {
	var errs []error
	for _, s := range c.statements {
		errs = append(errs, s.Close())
	}
	return errors.Join(append(errs, c.driver.Close())...)
}

// readOnly reports whether SQLite, which does not complain of that, could open the file only for reading.
func (c *conn) readOnly() (bool, error) {
	return c.driver.(interface{ IsReadOnly(string) (bool, error) }).IsReadOnly("main")
}

// reset forgets an earlier failure, and has later statements heed ctx.
func (c *conn) reset(ctx context.Context) { c.ctx, c.err = ctx, nil }

// bind returns the prepared statement, with its arguments in c.arguments, or nil after an error.
func (c *conn) bind(sql string, args []any, list []ident.ID) statement {
	if c.err == nil {
		c.err = c.ctx.Err()
	}
	if c.err != nil {
		return nil
	}
	c.arguments = c.arguments[:0]
	for _, arg := range args {
		c.arguments = append(c.arguments, driver.NamedValue{Ordinal: len(c.arguments) + 1, Value: arg})
	}
	for i := range list {
		c.arguments = append(c.arguments, driver.NamedValue{Ordinal: len(c.arguments) + 1, Value: list[i][:]})
	}
	key := statementKey{sql, len(args), len(list)}
	if s, ok := c.statements[key]; ok {
		return s
	}
	places := make([]string, len(list))
	for i := range places {
		places[i] = "?" + strconv.Itoa(len(args)+i+1)
	}
	s, err := c.driver.Prepare(strings.ReplaceAll(dialect.Replace(sql), "{in}", "IN ("+strings.Join(places, ",")+")"))
	if c.err = err; err != nil {
		return nil
	}
	c.statements[key] = s.(statement)
	return s.(statement)
}

func (c *conn) Exec(sql string, args ...any) { c.Update(sql, nil, args...) }

func (c *conn) Update(sql string, unchanged error, args ...any) {
	s := c.bind(sql, args, nil)
	if s == nil {
		return
	}
	result, err := s.ExecContext(context.Background(), c.arguments)
	clear(c.arguments)
	if c.err = err; err == nil && unchanged != nil {
		var changed int64
		if changed, c.err = result.RowsAffected(); changed == 0 && c.err == nil {
			c.err = unchanged
		}
	}
}

func (c *conn) Query(sql string, row func(*sqlstore.Row) error, args ...any) {
	if s := c.bind(sql, args, nil); s != nil {
		c.err = c.scan(s, row)
	}
}

func (c *conn) QueryIn(sql string, list []ident.ID, row func(*sqlstore.Row) error, args ...any) {
	for len(list) > 0 && c.err == nil {
		// Few lengths, so few statements to prepare.
		n := min(len(list), maxListLength)
		if n > shortListLength && n < maxListLength {
			n = shortListLength
		}
		if s := c.bind(sql, args, list[:n]); s != nil {
			c.err = c.scan(s, row)
		}
		list = list[n:]
	}
}

func (c *conn) scan(s statement, row func(*sqlstore.Row) error) (err error) {
	rows, err := s.QueryContext(context.Background(), c.arguments)
	if err != nil {
		return err
	}
	defer func() {
		if closed := rows.Close(); err == nil {
			err = closed
		}
	}()
	columns := make([]driver.Value, len(rows.Columns()))
	values := make([]any, len(columns))
	var r sqlstore.Row
	for {
		if err := rows.Next(columns); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for i, column := range columns {
			values[i] = column
		}
		r.Values = values
		if err := row(&r); err != nil {
			return err
		}
		if err := c.ctx.Err(); err != nil {
			return err
		}
	}
}

func (c *conn) Flush() error { return c.err }

// integer returns the first column of a statement's one row.
func (c *conn) integer(sql string) (n int64) {
	c.Query(sql, func(r *sqlstore.Row) error {
		n = r.Int64()
		return nil
	})
	return n
}

// transact runs work between begin and COMMIT.
func (c *conn) transact(ctx context.Context, begin string, work func(sqlstore.Tx) error) error {
	if err := c.whenFree(ctx, func() { c.Exec(begin) }); err != nil {
		return err
	}
	committed := false
	defer func() {
		if !committed {
			// This fails, harmlessly, where SQLite has already rolled back.
			c.reset(context.Background())
			c.Exec("ROLLBACK")
		}
		c.reset(context.Background())
	}()
	if err := work(c); err != nil {
		return err
	}
	c.Exec("COMMIT")
	committed = c.err == nil
	return c.err
}

// code returns the primary result code of one of SQLite's errors, or else 0.
func code(err error) int { return extendedCode(err) & 0xff }

func extendedCode(err error) int {
	if e, ok := errors.AsType[*modernc.Error](err); ok {
		return e.Code()
	}
	return sqlite3.SQLITE_OK
}
