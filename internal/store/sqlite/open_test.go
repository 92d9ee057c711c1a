package sqlite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/storetest"
)

// rawConn runs statements as another program would, and leaves the connection open.
func rawConn(t *testing.T, path string, statements ...string) *conn {
	t.Helper()
	c, err := dial(uri(path, ""))
	if err != nil {
		t.Fatal(err)
	}
	for _, sql := range statements {
		c.Exec(sql)
	}
	if c.err != nil {
		t.Fatal(c.err)
	}
	return c
}

// files returns the contents of a folder's files, by name.
func files(f *storetest.Fixture, folder string) map[string]string {
	f.Helper()
	entries, err := os.ReadDir(folder)
	f.OK(err)
	contents := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		f.OK(err)
		contents[entry.Name()] = string(content)
	}
	return contents
}

func TestRefusedUntouched(t *testing.T) {
	const foreign, newer = "not a pleat store", "upgrade pleat"
	ours := fmt.Sprint("PRAGMA application_id = ", applicationID)
	for _, test := range []struct {
		name, advice string
		statements   []string
		// crashed keeps the log, as if the file's program had been killed.
		crashed bool
	}{
		{name: "text", advice: foreign},
		{name: "another program's", advice: foreign, statements: []string{"CREATE TABLE t (n)"}},
		{name: "another program's with a log", advice: foreign, statements: []string{"PRAGMA journal_mode = WAL", "CREATE TABLE t (n)"}},
		{name: "crashed", advice: foreign, statements: []string{"PRAGMA journal_mode = WAL", "CREATE TABLE t (n)"}, crashed: true},
		{name: "another program's, empty", advice: foreign, statements: []string{"PRAGMA application_id = 7"}},
		{name: "newer", advice: newer, statements: []string{"PRAGMA journal_mode = WAL", ours, "PRAGMA user_version = 999"}},
		{name: "newer, crashed", advice: newer, statements: []string{"PRAGMA journal_mode = WAL", ours, "PRAGMA user_version = 999"}, crashed: true},
	} {
		t.Run(test.name, func(t *testing.T) {
			f, source, path := &storetest.Fixture{TB: t}, tempPath(t), tempPath(t)
			contents := map[string]string{"pleat.db": `{"role":"user","content":"a conversation, given as the store by mistake"}`}
			if test.statements != nil {
				c := rawConn(t, source, test.statements...)
				contents = files(f, filepath.Dir(source))
				if f.OK(c.close()); !test.crashed {
					contents = files(f, filepath.Dir(source))
				}
			}
			for name, content := range contents {
				f.OK(os.WriteFile(filepath.Join(filepath.Dir(path), name), []byte(content), 0o600))
			}
			if _, err := Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), test.advice) {
				t.Fatalf("got %v, want an error that says %q", err, test.advice)
			}
			after := files(f, filepath.Dir(path))
			if test.crashed {
				after["pleat.db-shm"] = contents["pleat.db-shm"] // It is a cache of the log, which every reader rebuilds.
			}
			f.Equal(after, contents)
		})
	}
}

func TestShortOrDamagedFiles(t *testing.T) {
	path := tempPath(t)
	f := openFixture(t, path)
	storetest.NewAgent(f).Fill(100)
	f.OK(f.Store.Close())
	whole := files(f, filepath.Dir(path))["pleat.db"]
	path = tempPath(t) // The first may have a reserve beside it.
	for content, advice := range map[string]string{"\n": "not a pleat store", whole[:len(whole)/2]: "backup"} {
		f.OK(os.WriteFile(path, []byte(content), 0o600))
		if _, err := Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("%d bytes: got %v, want an error that says %q", len(content), err, advice)
		}
		f.Equal(files(f, filepath.Dir(path)), map[string]string{"pleat.db": content})
	}
	if _, err := Open(t.Context(), t.TempDir()); err == nil || !strings.Contains(err.Error(), "not a file") {
		t.Errorf("a folder: got %v", err)
	}
}

func TestMigration(t *testing.T) {
	path := tempPath(t)
	old := openFixture(t, path)
	h := old.Say(store.History{}, 0, "kept")
	old.OK(old.Store.Close())

	known := migrations
	defer func() { migrations = known }()
	migrations = slices.Concat(known, []string{"CREATE TABLE later (n)", "not SQL"})
	if _, err := Open(t.Context(), path); err == nil {
		t.Fatal("a migration that fails was taken for done")
	}
	migrations = migrations[:len(known)+1]
	for range 2 {
		f := openFixture(t, path)
		f.Equal(f.Conversations(), []store.Conversation{h.Conversation()})
	}
	old.OK(rawConn(t, path, "SELECT n FROM later").close())
}

func TestPathsAndPermissions(t *testing.T) {
	names := []string{"with space", "100%25 #1", "折り目", "&mode=memory"}
	if runtime.GOOS != "windows" {
		names = append(names, "what?mode=ro", "file:x", `back\slash`, "new\nline")
	}
	for _, name := range names {
		folder := filepath.Join(t.TempDir(), name)
		f := openFixture(t, filepath.Join(folder, name))
		f.Say(store.History{}, 0, "private")
		for _, file := range []string{".", name, name + "-wal", name + "-shm"} {
			wantPrivate(f, filepath.Join(folder, file))
		}
	}

	touched := tempPath(t)
	f := &storetest.Fixture{TB: t}
	f.OK(os.WriteFile(touched, nil, 0o644))
	openFixture(t, touched)
	wantPrivate(f, touched)
	wantPrivate(f, touched+"-wal")
}

func wantPrivate(f *storetest.Fixture, path string) {
	f.Helper()
	info, err := os.Stat(path)
	f.OK(err)
	if info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
		f.Errorf("%q has mode %v", path, info.Mode())
	}
}

func TestClosed(t *testing.T) {
	f := openFixture(t, tempPath(t))
	f.OK(f.Store.Close())
	for _, err := range []error{f.Store.Ping(t.Context()), f.Store.Commit(t.Context(), &store.Batch{})} {
		if !errors.Is(err, fs.ErrClosed) {
			t.Errorf("got %v from a closed store", err)
		}
	}
}
