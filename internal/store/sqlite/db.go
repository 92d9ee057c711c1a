package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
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

	mu      sync.Mutex
	readers []*conn
	closed  bool
}

func (d *db) Transact(ctx context.Context, mode sqlstore.Mode, _ []byte, work func(sqlstore.Tx) error) error {
	if mode >= sqlstore.Write {
		return d.write(ctx, func(c *conn) error { return c.transact(ctx, "BEGIN IMMEDIATE", work) })
	}
	if mode == sqlstore.Lookup {
		// Every commit empties the other connections' caches, so the writer reads fastest.
		select {
		case c, open := <-d.writer:
			if open {
				defer func() { d.writer <- c }()
				return d.explain(c.transact(ctx, "BEGIN", work))
			}
		default:
		}
	}
	c, err := d.takeReader(ctx)
	if err != nil {
		return d.explain(err)
	}
	defer d.putReader(c)
	return d.explain(c.transact(ctx, "BEGIN", work))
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
	c, open := <-d.writer
	if !open {
		return nil
	}
	close(d.writer)
	d.mu.Lock()
	defer d.mu.Unlock()
	var errs []error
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

// explain adds the file and the remedy to an error of SQLite's, and leaves others alone.
func (d *db) explain(err error) error {
	if err == nil {
		return nil
	}
	var remedy string
	switch c := code(err); {
	case c == sqlite3.SQLITE_BUSY || errors.Is(err, errLocked):
		return fmt.Errorf("%w: %s: %w; try again", store.ErrUnavailable, d.path, err)
	case c == sqlite3.SQLITE_OK:
		return err
	case c == sqlite3.SQLITE_FULL || c == sqlite3.SQLITE_IOERR:
		remedy = "; check that its disk has free space"
	case c == sqlite3.SQLITE_CORRUPT:
		remedy = "; restore it from a backup, or move it aside to start a new one"
	case c == sqlite3.SQLITE_READONLY || c == sqlite3.SQLITE_CANTOPEN:
		remedy = "; check that you may write to it and to its folder"
	}
	return fmt.Errorf("store %s: %w%s", d.path, err, remedy)
}
