package postgres

import (
	"net/url"
	"os"
	"testing"

	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/postgres/pgtest"
	"github.com/pleat/pleat/internal/store/storetest"
)

func TestReplacedTables(t *testing.T) {
	ctx, location := t.Context(), pgtest.URL(t)
	u, err := url.Parse(location)
	f := openFixture(t, location)
	f.OK(err)
	f.Say(store.History{}, 0, "a")
	f.Forget(f.Conversations()...)
	batch := storetest.Extend(store.History{}, 1, "b")
	batch.Epoch = f.Find().Epoch

	schema := u.Query().Get("search_path")
	pgtest.Exec(t, location, "DROP SCHEMA "+schema+" CASCADE; CREATE SCHEMA "+schema)
	f.Is(f.Store.Ping(ctx), store.ErrUnavailable)

	// The new tables come to the same stored epoch.
	restored := openFixture(t, location)
	restored.Say(store.History{}, 0, "a")
	restored.Forget(restored.Conversations()...)
	f.Is(f.Store.Commit(ctx, batch), store.ErrConflict)
	epoch := f.Find().Epoch
	f.Equal(epoch > batch.Epoch, true)
	batch.Epoch = epoch
	f.Commit(batch)
}

func TestPingFailsOnAStandby(t *testing.T) {
	location := pgtest.URL(t)
	openFixture(t, location)
	f := openFixture(t, location+"&default_transaction_read_only=on")
	f.Is(f.Store.Ping(t.Context()), store.ErrReadOnly)
}

// poolerVariable holds the URL of a database behind PgBouncer in transaction mode.
const poolerVariable = "PLEAT_TEST_PGBOUNCER"

func TestBehindPgBouncer(t *testing.T) {
	location := os.Getenv(poolerVariable)
	if location == "" {
		t.Skipf("needs PgBouncer: set %s", poolerVariable)
	}
	storetest.Run(t, func(t *testing.T) store.Store {
		// PgBouncer passes no search_path on, so this takes the schema that comes first by default.
		pgtest.Exec(t, location, "CREATE SCHEMA AUTHORIZATION CURRENT_USER")
		t.Cleanup(func() {
			pgtest.Exec(t, location, `DO $$ BEGIN EXECUTE format('DROP SCHEMA %I CASCADE', current_user); END $$`)
		})
		return openFixture(t, location).Store
	})
}

func TestAlteredNodeTextIsWrittenAnew(t *testing.T) {
	location := pgtest.URL(t)
	f := openFixture(t, location)
	f.OK(f.Store.Restore(t.Context(), 0, storetest.Sample()))
	pgtest.Exec(t, location, `UPDATE nodes SET digest = 'X' WHERE length(digest) > 0; UPDATE nodes SET summary = 'X' WHERE length(summary) > 0`)
	f.RewriteNodes()
}
