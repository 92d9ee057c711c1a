package sqlite

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	modernc "modernc.org/sqlite"

	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/storetest"
)

// awaitEmptyLog waits for the checkpoint that follows a write.
func awaitEmptyLog(f *storetest.Fixture, path string) {
	f.Helper()
	for start := time.Now(); sizeOf(path+logSuffix) > 0; time.Sleep(time.Millisecond) {
		if time.Since(start) > time.Minute {
			f.Fatal("the log is never emptied")
		}
	}
}

func read(f *storetest.Fixture, path string) []byte {
	f.Helper()
	content, err := os.ReadFile(path)
	f.OK(err)
	return content
}

// outgrown returns an open store that is past a backup of it, in its file and in its log.
func outgrown(t *testing.T) (f *storetest.Fixture, path string, backup []byte) {
	path = tempPath(t)
	f = openFixture(t, path)
	f.Say(store.History{}, 0, "in the backup")
	f.OK(f.Store.Close())
	backup = read(f, path)

	f = openFixture(t, path)
	f.Say(store.History{}, 1, strings.Repeat("in the file ", 3000))
	awaitEmptyLog(f, path)
	f.Say(store.History{}, 2, strings.Repeat("in the log ", 3000))
	return f, path, backup
}

func removeAll(path string, suffixes ...string) (err error) {
	for _, suffix := range suffixes {
		err = errors.Join(err, os.Remove(path+suffix))
	}
	return err
}

func TestARestoredBackupIsNeverWrittenOver(t *testing.T) {
	if os.PathSeparator == '\\' {
		t.Skip("Windows does not let an open file be replaced")
	}
	copyOver := func(path string, backup []byte) error { return os.WriteFile(path, backup, 0o600) }
	for name, restore := range map[string]func(path string, backup []byte) error{
		"copied over": copyOver,
		"moved over": func(path string, backup []byte) error {
			return errors.Join(copyOver(path+".new", backup), os.Rename(path+".new", path))
		},
		"log removed first": func(path string, backup []byte) error {
			return errors.Join(removeAll(path, logSuffix, indexSuffix), copyOver(path, backup))
		},
		"all removed first": func(path string, backup []byte) error {
			return errors.Join(removeAll(path, "", logSuffix, indexSuffix), copyOver(path, backup))
		},
	} {
		for _, used := range []bool{true, false} {
			t.Run(name, func(t *testing.T) {
				f, path, backup := outgrown(t)
				f.OK(restore(path, backup))
				if used {
					wantLost(f)
				}
				f.OK(f.Store.Close())
				f.Equal(bytes.Equal(read(f, path), backup), true)
				f = openFixture(t, path)
				f.Equal(len(f.Conversations()), 1)
				wantWhole(f, path)
			})
		}
	}
}

func wantLost(f *storetest.Fixture) {
	f.Helper()
	ctx := f.Context()
	_, found := f.Store.Find(ctx, nil)
	_, listed := f.Store.Conversations(ctx)
	for _, err := range []error{found, listed, f.Store.Ping(ctx), f.Store.Commit(ctx, storetest.Extend(store.History{}, 9, "lost"))} {
		f.Is(err, store.ErrUnavailable)
		f.Equal(strings.Contains(err.Error(), "deleted or replaced"), true)
	}
}

// A backup that SQLite made of the open store can have the very stamp of the file that it replaces.
func TestABackupOfTheSameGeneration(t *testing.T) {
	for name, backUp := range map[string]func(c *conn, to string) error{
		"VACUUM INTO": func(c *conn, to string) error {
			c.Exec("VACUUM INTO $1", to)
			return c.err
		},
		"the backup command": func(c *conn, to string) error {
			b, err := c.driver.(interface {
				NewBackup(string) (*modernc.Backup, error)
			}).NewBackup(to)
			if err != nil {
				return err
			}
			_, err = b.Step(-1)
			return errors.Join(err, b.Finish())
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, path, _ := outgrown(t)
			copied, c := tempPath(t), rawConn(t, path, "PRAGMA busy_timeout = 10000")
			f.OK(errors.Join(backUp(c, copied), c.close()))
			f.Say(store.History{}, 3, "after the backup")
			f.OK(rawConn(t, path, "PRAGMA busy_timeout = 10000", "PRAGMA wal_checkpoint(TRUNCATE)").close())
			awaitEmptyLog(f, path)
			f.OK(f.Store.Ping(t.Context()))

			f.OK(os.WriteFile(path, read(f, copied), 0o600))
			wantLost(f)
			f.Equal(bytes.Equal(read(f, path), read(f, copied)), true)
			f.Equal(len(openFixture(t, path).Conversations()), 3)
		})
	}
}

func TestADeletedStoreLeavesItsSuccessorAlone(t *testing.T) {
	if os.PathSeparator == '\\' {
		t.Skip("Windows does not let an open file be deleted")
	}
	old, path, _ := outgrown(t)
	old.OK(removeAll(path, "", logSuffix, indexSuffix))
	f := openFixture(t, path)
	h := f.Say(store.History{}, 0, "new")
	wantLost(old)
	old.OK(old.Store.Close())
	f.Say(h, 1, "newer")
	f.Equal(len(openFixture(t, path).Dump().Messages), 2)
}

// A killed process leaves its log, which belongs to its file and to no other.
func TestAStrayLogIsRefused(t *testing.T) {
	f, path, backup := outgrown(t)
	reader := rawConn(t, path, "BEGIN", "SELECT count(*) FROM messages") // It keeps the log as it is.
	f.Say(store.History{}, 3, "surely in the log")
	log, file := read(f, path+logSuffix), read(f, path)
	f.OK(reader.close())
	crashed := func(file []byte) string {
		path := tempPath(t)
		f.OK(errors.Join(os.WriteFile(path, file, 0o600), os.WriteFile(path+logSuffix, log, 0o600)))
		return path
	}
	f.Equal(len(openFixture(t, crashed(file)).Conversations()), 4)

	unwritten := crashed(file)
	before := files(f, filepath.Dir(unwritten))
	s, err := OpenReadOnly(t.Context(), unwritten, store.ErrReadOnly)
	f.Equal(len(storetest.Opened(t, s, err).Conversations()), 4)
	f.Equal(files(f, filepath.Dir(unwritten)), before)

	restored := crashed(backup)
	if _, err := Open(t.Context(), restored); err == nil || !strings.Contains(err.Error(), "another copy") {
		t.Fatalf("got %v, want the log refused", err)
	}
	f.Equal(bytes.Equal(read(f, restored), backup), true)
}

// Neither another process's checkpoints nor a rewriting of the file is a replacement.
func TestOrdinaryChangesAreNoLoss(t *testing.T) {
	f, path, _ := outgrown(t)
	other := openFixture(t, path)
	for i, statement := range []string{"PRAGMA wal_checkpoint(TRUNCATE)", "VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"} {
		other.Say(store.History{}, i, statement)
		f.OK(rawConn(t, path, "PRAGMA busy_timeout = 10000", statement).close())
		f.OK(os.Chtimes(path, time.Time{}, storetest.Time(i)))
		f.OK(f.Store.Ping(t.Context()))
		f.OK(openFixture(t, path).Store.Close())
	}
}

func TestAlteredTextIsRefused(t *testing.T) {
	path := tempPath(t)
	f := openFixture(t, path)
	f.OK(f.Store.Restore(t.Context(), 0, storetest.Sample()))
	f.OK(f.Store.Close())
	content := read(f, path)
	for _, start := range []string{"a", "blob", "cut"} {
		content = bytes.ReplaceAll(content, []byte(start+storetest.Awkward), []byte(strings.ToUpper(start)+storetest.Awkward))
	}
	f.OK(os.WriteFile(path, content, 0o600))
	openFixture(t, path).RepairSample()
}

func TestAlteredNodeTextIsWrittenAnew(t *testing.T) {
	path := tempPath(t)
	f := openFixture(t, path)
	f.OK(f.Store.Restore(t.Context(), 0, storetest.Sample()))
	f.OK(rawConn(t, path, `UPDATE nodes SET digest = x'58' WHERE length(digest) > 0`, `UPDATE nodes SET summary = x'58' WHERE length(summary) > 0`).close())
	f.RewriteNodes()
}
