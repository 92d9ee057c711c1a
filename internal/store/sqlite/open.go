// Package sqlite keeps the store in one file, which processes on one machine can share.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/sqlstore"
)

// applicationID marks a file as pleat's. It spells "plea".
const applicationID = 0x706c6561

// migrations take a file from each format version to the next, and its
// user_version counts those that it has run. Append to the list; never edit it.
var migrations = []string{
	sqlstore.Tables + keepKeys,
	sqlstore.Format2 + dropCalls + addStamp,
}

// FormatVersion is the newest format that this build reads, and the one that it writes.
func FormatVersion() int { return len(migrations) }

// keepKeys leaves an empty row, of no tenant, in the place of the last message,
// so that its key is not given out again. AUTOINCREMENT would cost each commit a page.
const keepKeys = `
CREATE TRIGGER keep_keys AFTER DELETE ON messages WHEN NOT EXISTS (SELECT 1 FROM messages WHERE key > old.key)
BEGIN
	INSERT OR REPLACE INTO messages (key, tenant, id, place, raw) VALUES (old.key, 0, 0, 0, x'');
END;
`

// dropCalls deletes a history's calls with it, also for a process that knows of no calls.
const dropCalls = `
CREATE TRIGGER drop_calls AFTER DELETE ON histories
BEGIN
	DELETE FROM calls WHERE history_key = old.key;
END;
`

// Settings for every connection, and for those that read and write.
var (
	commonSettings = []string{
		// Others hold up a reader only briefly: to recover the log, or to remove it.
		"busy_timeout = 10000",
		// No text goes into a temporary file, where Forget could not reach it.
		"temp_store = MEMORY",
	}
	readerSettings = []string{"query_only = ON"}
	writerSettings = []string{
		// A commit survives the process at once, and the machine after the next checkpoint: see checkpointer.
		"synchronous = NORMAL",
		"secure_delete = ON",
		// In KiB. It holds the inner pages of the indexes over millions of messages.
		"cache_size = -8192",
		// In bytes. A large import leaves no large log behind.
		"journal_size_limit = 16777216",
	}
)

// pageBytes weighs the bytes that each commit writes against the room left over in a page.
const pageBytes = 4096

// Open opens the store at path, and creates it if it is missing or empty. A file
// that is not a store, or is in a newer format, is refused and left as it is.
func Open(ctx context.Context, path string) (*sqlstore.Store, error) {
	d, err := open(ctx, path)
	if err != nil {
		return nil, err
	}
	return sqlstore.New(d), nil
}

func open(ctx context.Context, path string) (*db, error) {
	err := create(path)
	if err == nil {
		path, err = resolve(path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the store: %w", err)
	}
	d := &db{path: path, writer: make(chan *conn, 1), reserve: reserve{path: path + reserveSuffix}}
	d.checkpointer.run = d.checkpoint
	err = d.explain(d.start(ctx))
	if errors.Is(err, store.ErrFull) && makeRoomToOpen(path) {
		err = d.explain(d.start(ctx))
	}
	if err != nil {
		return nil, err
	}
	return d, nil
}

// resolve returns the path of the file itself, which is where its log is.
func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// start connects the writer.
func (d *db) start(ctx context.Context) error {
	if err := d.inspect(ctx); err != nil {
		return err
	}
	c, err := connect(ctx, d.path, writerSettings)
	if err != nil {
		return err
	}
	if err = d.migrate(ctx, c); err == nil {
		d.guard, err = newGuard(d.path)
	}
	if err != nil {
		return errors.Join(err, c.close())
	}
	d.writer <- c
	return nil
}

// create makes the file, if it is missing, for its owner alone. SQLite gives
// the log the same permissions.
func create(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// Closing a file drops all this process's locks on it, so one that exists is
	// never opened here, and no connection is made between this open and close.
	creating.Lock()
	defer creating.Unlock()
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		return f.Close()
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a file: name one, such as pleat.db", path)
	}
	return nil
}

var creating sync.Mutex

func uri(path, query string) string {
	path = filepath.ToSlash(path)
	if !strings.HasPrefix(path, "/") {
		path = "/" + path // before a drive letter
	}
	return (&url.URL{Scheme: "file", Path: path, RawQuery: query}).String()
}

func connect(ctx context.Context, path string, settings []string) (*conn, error) {
	return connectTo(ctx, uri(path, "mode=rw"), slices.Concat(commonSettings, settings))
}

func connectTo(ctx context.Context, uri string, settings []string) (*conn, error) {
	c, err := dial(uri)
	if err != nil {
		return nil, err
	}
	err = c.whenFree(ctx, func() {
		for _, setting := range settings {
			c.Exec("PRAGMA " + setting)
		}
	})
	if err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

// inspect refuses a file that is not ours to open, without changing it. Opening
// it in the ordinary way could roll its journal back or fold its log into it.
func (d *db) inspect(ctx context.Context) error {
	if sizeOf(d.path) == 1 {
		return foreign(d.path) // SQLite would take it for empty.
	}
	if err := checkWritable(d.path); err != nil {
		return err
	}
	if sizeOf(d.path+logSuffix) > 0 {
		return d.inspectWithLog(ctx)
	}
	// Without a log all is in the file itself, and reading it as immutable makes none.
	c, err := dial(uri(d.path, "immutable=1"))
	if err != nil {
		return err
	}
	err = c.whenFree(ctx, func() { c.version(d.path) })
	if code(err) == sqlite3.SQLITE_CORRUPT {
		err = nil // It was read without a lock, perhaps in the middle of a checkpoint.
	}
	return errors.Join(err, c.close())
}

func (d *db) inspectWithLog(ctx context.Context) error {
	c, err := dial(uri(d.path, "mode=ro"))
	if err != nil {
		return err
	}
	c.Exec("BEGIN")
	err = c.whenFree(ctx, func() {
		c.version(d.path)
		c.checkLog(d.path)
	})
	return errors.Join(err, c.close())
}

var errReadOnly = errors.New("the file is read-only")

// checkWritable reads nothing, and so makes no log.
func checkWritable(path string) error {
	c, err := dial(uri(path, "mode=rw"))
	if err != nil {
		return err
	}
	readOnly, err := c.readOnly()
	if readOnly {
		err = errReadOnly
	}
	return errors.Join(err, c.close())
}

// version returns the file's format version, 0 if it is empty, and fails c if it is not ours to open.
func (c *conn) version(path string) (version int) {
	c.Query(`SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version`,
		func(r *sqlstore.Row) error {
			application := r.Int()
			version = r.Int()
			switch empty := application == 0 && version == 0 && r.Int() == 0; {
			case !empty && (application != applicationID || version < 1):
				return foreign(path)
			case version > len(migrations):
				return sqlstore.TooNew(path, version, len(migrations))
			}
			return nil
		})
	if code(c.err) == sqlite3.SQLITE_NOTADB {
		c.err = foreign(path)
	}
	return version
}

func foreign(path string) error {
	return fmt.Errorf("%s is not a pleat store, and was left as it is: name another file", path)
}

// migrate brings the file up to date. Other processes may be doing the same.
func (d *db) migrate(ctx context.Context, c *conn) error {
	var version int
	err := c.whenFree(ctx, func() {
		if version = c.version(d.path); version == 0 {
			c.Exec(fmt.Sprint("PRAGMA page_size = ", pageBytes))
		}
		c.Exec("PRAGMA busy_timeout = 0") // From here on, whenFree does the waiting.
		c.Exec("PRAGMA journal_mode = WAL")
		c.integer("PRAGMA schema_version") // The first read in that mode opens the log.
	})
	if err != nil || version == len(migrations) {
		return err
	}
	if version == 0 {
		// It may be an empty file that someone else made, as mktemp and touch do.
		for _, suffix := range []string{"", logSuffix, indexSuffix} {
			_ = os.Chmod(d.path+suffix, 0o600) // Some file systems have no permissions.
		}
	}
	return c.transact(ctx, "BEGIN IMMEDIATE", func(sqlstore.Tx) error {
		if version = c.version(d.path); c.err != nil {
			return c.err
		}
		for _, migration := range migrations[version:] {
			c.Exec(migration)
		}
		c.Exec(fmt.Sprint("PRAGMA application_id = ", applicationID))
		c.Exec(fmt.Sprint("PRAGMA user_version = ", len(migrations)))
		return nil
	})
}
