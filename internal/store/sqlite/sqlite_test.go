package sqlite

import (
	"path/filepath"
	"testing"

	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/storetest"
)

func tempPath(t testing.TB) string { return filepath.Join(t.TempDir(), "pleat.db") }

// openFixture opens a store until the test ends.
func openFixture(t testing.TB, path string) *storetest.Fixture {
	t.Helper()
	s, err := Open(t.Context(), path)
	f := &storetest.Fixture{TB: t, Store: s}
	f.OK(err)
	t.Cleanup(func() { f.OK(s.Close()) })
	return f
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store { return openFixture(t, tempPath(t)).Store })
}
