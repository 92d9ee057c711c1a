package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/sqlstore"
)

const (
	// maxLockWait is how long to wait for another process's write, which may be a large import.
	maxLockWait = time.Minute
	// Waiting starts with a pause about as long as a request's write, and doubles.
	minLockPause = 100 * time.Microsecond
	maxLockPause = 5 * time.Millisecond
	// maxIdleReaders is how many connections are kept for reading beside the writer.
	maxIdleReaders = 4
)

var (
	errLocked = errors.New("another process is holding it")
	errClosed = fmt.Errorf("the store is closed: %w", fs.ErrClosed)
)

// A db is a [sqlstore.DB] in one file.
type db struct {
	path string
	// writer holds the connection that writes, while it is free. Close closes it.
	writer chan *conn

	guard        *guard
	checkpointer checkpointer
	reserve      reserve

	mu      sync.Mutex
	readers []*conn
	closed  bool
}

func (d *db) Transact(ctx context.Context, mode sqlstore.Mode, _ []byte, work func(sqlstore.Tx) error) error {
	err := d.transact(ctx, mode, work)
	if err == nil {
		return nil
	}
	if _, lost := d.guard.check(); d.guard.isLost() {
		// Until the connections close, they keep the lost store's index of the log in force.
		_ = d.Close()
		return lost
	}
	return err
}

func (d *db) transact(ctx context.Context, mode sqlstore.Mode, work func(sqlstore.Tx) error) error {
	if mode >= sqlstore.Write {
		return d.write(ctx, func(c *conn) error { return d.change(ctx, c, work) })
	}
	if mode == sqlstore.Lookup {
		// Every commit empties the other connections' caches, so the writer reads fastest.
		select {
		case c, open := <-d.writer:
			if open {
				defer func() { d.writer <- c }()
				if _, err := d.guard.check(); err != nil {
					return d.explain(err)
				}
				return d.explain(c.transact(ctx, "BEGIN", work))
			}
		default:
		}
	}
	return d.read(ctx, func(c *conn) error { return c.transact(ctx, "BEGIN", work) })
}

// change runs a transaction on the writer.
func (d *db) change(ctx context.Context, c *conn, work func(sqlstore.Tx) error) error {
	defer d.checkpointer.schedule() // One that fails can leave a log too.
	err := c.transact(ctx, "BEGIN IMMEDIATE", func(tx sqlstore.Tx) error {
		emptyLog, err := d.guard.check()
		if err != nil {
			return err
		}
		if emptyLog {
			tx.Exec(advanceStamp)
		}
		return work(tx)
	})
	if err == nil {
		d.reserve.keep(c)
	}
	return err
}

// write runs work with the writer to itself.
func (d *db) write(ctx context.Context, work func(*conn) error) error {
	select {
	case c, open := <-d.writer:
		if !open {
			return errClosed
		}
		defer func() { d.writer <- c }()
		return d.explain(work(c))
	case <-ctx.Done():
		return ctx.Err()
	}
}

// read runs work with a reader to itself.
func (d *db) read(ctx context.Context, work func(*conn) error) error {
	if _, err := d.guard.check(); err != nil {
		return d.explain(err)
	}
	c, err := d.takeReader(ctx)
	if err != nil {
		return d.explain(err)
	}
	defer d.putReader(c)
	return d.explain(work(c))
}

func (d *db) takeReader(ctx context.Context) (*conn, error) {
	d.mu.Lock()
	var c *conn
	if n := len(d.readers); n > 0 {
		c, d.readers = d.readers[n-1], d.readers[:n-1]
	}
	closed := d.closed
	d.mu.Unlock()
	switch {
	case closed:
		return nil, errClosed
	case c != nil:
		return c, nil
	}
	return connect(ctx, d.path, readerSettings)
}

func (d *db) putReader(c *conn) {
	d.mu.Lock()
	keep := !d.closed && len(d.readers) < maxIdleReaders
	if keep {
		d.readers = append(d.readers, c)
	}
	d.mu.Unlock()
	if !keep {
		_ = c.close() // It wrote nothing.
	}
}

// Close waits for a write in progress. A read in progress closes its own connection.
func (d *db) Close() error {
	d.checkpointer.stop()
	c, open := <-d.writer
	if !open {
		return nil
	}
	close(d.writer)
	errs := []error{d.guard.close()}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, r := range append(d.readers, c) {
		errs = append(errs, r.close())
	}
	d.readers, d.closed = nil, true
	return d.explain(errors.Join(errs...))
}

// whenFree runs statements, again and again while they fail for a lock that
// another connection holds. SQLite's own waiting heeds no context, sleeps for up
// to 100 ms at a time, and does not cover a change of journal mode.
func (c *conn) whenFree(ctx context.Context, statements func()) error {
	start := time.Now()
	for pause := minLockPause; ; pause = min(2*pause, maxLockPause) {
		c.reset(ctx)
		statements()
		if code(c.err) != sqlite3.SQLITE_BUSY && !errors.Is(c.err, errLocked) {
			return c.err
		}
		if time.Since(start) > maxLockWait {
			return errLocked
		}
		time.Sleep(pause)
	}
}

func (d *db) explain(err error) error { return explain(d.path, err) }

// noRoom holds the ways in which SQLite reports a full disk or an exhausted quota.
var noRoom = []int{sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_FSYNC, sqlite3.SQLITE_IOERR_SHMOPEN, sqlite3.SQLITE_IOERR_SHMSIZE}

// explain adds the file and the remedy to an error of SQLite's, and leaves others alone.
func explain(path string, err error) error {
	switch c := code(err); {
	case c == sqlite3.SQLITE_BUSY || errors.Is(err, errLocked):
		return fmt.Errorf("%w: %s: %w; try again", store.ErrUnavailable, path, err)
	case c == sqlite3.SQLITE_READONLY || c == sqlite3.SQLITE_CANTOPEN || errors.Is(err, errReadOnly):
		return fmt.Errorf("%w: %s: %w; check that you may write to it and to its folder", store.ErrReadOnly, path, err)
	case slices.Contains(noRoom, extendedCode(err)):
		return fmt.Errorf("%w: %s: %w; check that its disk has free space", store.ErrFull, path, err)
	case errors.Is(err, errStrayLog):
		return fmt.Errorf("refusing to apply the log %s: %w. Stop every pleat that uses the store. If the log is still there, remove it and %s",
			path+logSuffix, err, path+indexSuffix)
	case c == sqlite3.SQLITE_CORRUPT:
		return fmt.Errorf("store %s: %w; restore it from a backup, or move it aside to start a new one", path, err)
	case c != sqlite3.SQLITE_OK:
		return fmt.Errorf("store %s: %w", path, err)
	}
	return err
}
