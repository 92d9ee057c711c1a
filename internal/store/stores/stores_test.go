package stores

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/postgres/pgtest"
	"github.com/pleat/pleat/internal/store/storetest"
)

// isolate makes an empty folder the user's home and the working folder.
func isolate(t *testing.T) string {
	home := t.TempDir()
	t.Chdir(home)
	for _, name := range []string{"HOME", "USERPROFILE", "LocalAppData"} {
		t.Setenv(name, home)
	}
	t.Setenv("XDG_DATA_HOME", "")
	return home
}

// keeps reports whether what is stored at one location is then found at another.
func keeps(t *testing.T, written, read string) bool {
	t.Helper()
	s, err := Open(t.Context(), written)
	h := storetest.Opened(t, s, err).Say(store.History{}, 0, written)
	s, err = OpenExisting(t.Context(), read)
	return len(storetest.Opened(t, s, err).Find(h.ID).Steps) == 1
}

func TestFiles(t *testing.T) {
	home := isolate(t)
	standard, err := DefaultPath()
	if err != nil || !strings.HasPrefix(standard, home) {
		t.Fatalf("the default is %q, %v", standard, err)
	}
	for written, read := range map[string]string{"": standard, "~/a/b.db": "a/b.db", "c.db": filepath.Join(home, "c.db")} {
		if !keeps(t, written, read) {
			t.Errorf("%q is not %q", written, read)
		}
	}
	t.Setenv("XDG_DATA_HOME", filepath.Join(home, "data"))
	if !keeps(t, "", "data/pleat/pleat.db") {
		t.Error("XDG_DATA_HOME is ignored")
	}
	if keeps(t, Memory, Memory) {
		t.Error("two stores in memory are one")
	}
}

func TestPostgres(t *testing.T) {
	location := pgtest.URL(t)
	_, rest, _ := strings.Cut(location, "://")
	if !keeps(t, location, " PostgreSQL://"+rest+"\n") {
		t.Error("the URL names another store when it is typed another way")
	}
}

func TestMistakes(t *testing.T) {
	home := isolate(t)
	for _, location := range []string{"mysql://me:SECRET@host/db", "postgres:/me:SECRET@host/db", "host=db password=SECRET"} {
		if _, err := Open(t.Context(), location); err != errLocation { //nolint:errorlint // Nothing may be added to it.
			t.Errorf("%s: got %v", location, err)
		}
	}
	if _, err := OpenExisting(t.Context(), "typo.db"); err == nil || !strings.Contains(err.Error(), "no store at typo.db") {
		t.Errorf("a missing file: got %v", err)
	}
	if made, err := os.ReadDir(home); len(made) > 0 || err != nil {
		t.Errorf("the mistakes made %v, %v", made, err)
	}
}
