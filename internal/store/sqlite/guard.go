package sqlite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/sqlstore"
)

// SQLite notices neither that its file was deleted nor that another was put in
// its place, and it applies whatever log it finds to whatever file is there. So
// the file carries a stamp, which the first write to an empty log advances.

// addStamp is part of format 2.
const addStamp = `
CREATE TABLE stamp (
	store      bigint NOT NULL, -- tells stores apart
	generation bigint NOT NULL
);
INSERT INTO stamp VALUES (random(), 1);
`

const advanceStamp = `UPDATE stamp SET generation = generation + 1`

// A stamp is zero in a file that has none.
type stamp struct {
	store, generation int64
	// schema is SQLite's count of changes to it, which starts again in what its backup command writes.
	schema int64
}

// reached reports whether s is the earlier stamp, or came after it in the same store.
func (s stamp) reached(earlier stamp) bool {
	return earlier == stamp{} || s.store == earlier.store && s.generation >= earlier.generation && s.schema >= earlier.schema
}

// continues reports whether a log that ends in s was begun on a file that is now at base.
func (s stamp) continues(base stamp) bool {
	return s.reached(base) && s.generation <= base.generation+1
}

func (c *conn) stamp() (s stamp) {
	if c.integer(`SELECT count(*) FROM sqlite_schema WHERE name = 'stamp'`) > 0 {
		c.Query(`SELECT store, generation, schema_version FROM stamp, pragma_schema_version`, func(r *sqlstore.Row) error {
			s = stamp{store: r.Int64(), generation: r.Int64(), schema: r.Int64()}
			return nil
		})
	}
	return s
}

// fileStamp reads the stamp from the file alone, without its log.
func fileStamp(path string) (stamp, error) {
	c, err := dial(uri(path, "immutable=1"))
	if err != nil {
		return stamp{}, err
	}
	// In the middle of a checkpoint the file is shorter than its header says. This has SQLite read on.
	c.Exec("PRAGMA writable_schema = ON")
	// VACUUM INTO copies the stamp but moves the pages. Its header tells that it takes no log.
	var s stamp
	if takesLog := c.integer(`SELECT substr(data, 19, 1) = x'02' FROM sqlite_dbpage WHERE pgno = 1`); takesLog == 1 {
		s = c.stamp()
	}
	return s, errors.Join(c.err, c.close())
}

func unreadable(err error) bool {
	return code(err) == sqlite3.SQLITE_CORRUPT || code(err) == sqlite3.SQLITE_NOTADB
}

var errStrayLog = errors.New("it was written for another copy of the store, as when a backup has been restored")

// checkLog fails c with errStrayLog unless its log belongs to its file. It must
// be in a transaction, which keeps checkpoints from passing what it has read.
func (c *conn) checkLog(path string) {
	logged := c.stamp()
	if c.err != nil && !unreadable(c.err) {
		return
	}
	switch base, err := fileStamp(path); {
	case unreadable(err): // A checkpoint was cut short, and the log will finish it.
	case err != nil:
		c.err = err
	case c.err != nil || !logged.continues(base):
		c.err = errStrayLog
	}
}

// A guard watches for the files to be deleted or replaced. From then on the
// store is lost to this process, which knows things that are no longer true.
type guard struct {
	path string
	// log is open so that it can be emptied even after it is unlinked. The other
	// files must never be opened here: closing one drops SQLite's locks on it.
	log *os.File
	// opened holds the files as they were then, by suffix.
	opened map[string]fs.FileInfo

	mu sync.Mutex
	// seen was the file's stamp when the file was as in looked.
	seen   stamp
	looked fs.FileInfo
	lost   error
	closed bool
}

const logSuffix, indexSuffix = "-wal", "-shm"

// newGuard needs a connection to be open, so that the log exists and stays.
func newGuard(path string) (*guard, error) {
	g := &guard{path: path, opened: map[string]fs.FileInfo{}}
	var err error
	for _, suffix := range []string{"", logSuffix, indexSuffix} {
		if g.opened[suffix], err = os.Stat(path + suffix); err != nil {
			return nil, err
		}
	}
	if _, err := g.check(); err != nil {
		return nil, err
	}
	g.log, err = os.OpenFile(path+logSuffix, os.O_WRONLY, 0)
	return g, err
}

var errGone = errors.New("gone")

// stat returns errGone unless the path still leads to the file that was opened.
func (g *guard) stat(suffix string) (fs.FileInfo, error) {
	info, err := os.Stat(g.path + suffix)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(info, g.opened[suffix]) {
		return nil, errGone
	}
	return info, err
}

// check returns an error if the store is lost, and otherwise whether its log is empty.
func (g *guard) check() (emptyLog bool, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.lost != nil {
		return false, g.lost
	}
	if g.closed {
		return false, errClosed
	}
	file, fileErr := g.stat("")
	log, logErr := g.stat(logSuffix)
	if err := errors.Join(fileErr, logErr); errors.Is(err, errGone) {
		g.discardLog()
		return false, g.lose()
	} else if err != nil {
		return false, err
	}
	if g.looked == nil || !file.ModTime().Equal(g.looked.ModTime()) || file.Size() != g.looked.Size() {
		if err := g.look(); err != nil {
			return false, err
		}
		g.looked = file
	}
	return log.Size() == 0, nil
}

// secondLookPause lets a checkpoint that is rewriting the whole file get past the stamp.
const secondLookPause = 50 * time.Millisecond

// look tells a checkpoint from a backup that was copied over the file.
func (g *guard) look() error {
	for _, pause := range []time.Duration{0, secondLookPause} {
		time.Sleep(pause)
		current, err := fileStamp(g.path)
		if err != nil && !unreadable(err) {
			return err
		}
		if current.reached(g.seen) {
			g.seen = current
			return nil
		}
	}
	// SQLite's own restore command writes the backup to the log, which must then stay.
	if !g.logHoldsBackup() {
		g.discardLog()
	}
	return g.lose()
}

func (g *guard) logHoldsBackup() bool {
	c, err := dial(uri(g.path, "mode=ro"))
	if err != nil {
		return false
	}
	c.Exec("BEGIN")
	c.checkLog(g.path)
	wentBack := !c.stamp().reached(g.seen)
	return errors.Join(c.err, c.close()) == nil && wentBack
}

// discardLog keeps the log from being applied to another file, by this process as it closes or by the next to open it.
func (g *guard) discardLog() {
	// If any of this fails, the next pleat to open the store still refuses the log.
	_ = g.log.Truncate(0)
	for _, suffix := range []string{logSuffix, indexSuffix} {
		if _, err := g.stat(suffix); err == nil {
			_ = os.Remove(g.path + suffix)
		}
	}
}

func (g *guard) lose() error {
	g.lost = fmt.Errorf("%w: %s was deleted or replaced while it was open: restart pleat to use what is there now", store.ErrUnavailable, g.path)
	return g.lost
}

// isLost reports what check has found so far.
func (g *guard) isLost() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.lost != nil
}

// close takes a last look, since closing the connections moves the log into the file.
func (g *guard) close() error {
	_, _ = g.check() // A store that is lost can still be closed.
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
	return g.log.Close()
}
