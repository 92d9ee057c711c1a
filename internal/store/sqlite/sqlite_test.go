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
	return storetest.Opened(t, s, err)
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store { return openFixture(t, tempPath(t)).Store })
}

func BenchmarkStore(b *testing.B) {
	storetest.Benchmark(b, func(b *testing.B) store.Store { return openFixture(b, tempPath(b)).Store })
}
