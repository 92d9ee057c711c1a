// Package pgtest gives a test a PostgreSQL schema of its own.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Variable names the environment variable that holds the URL of a server for tests.
const Variable = "PLEAT_TEST_POSTGRES"

// URL returns the location of an empty schema, which is dropped when the test
// ends. Without a server it skips the test.
func URL(t testing.TB) string {
	t.Helper()
	server := os.Getenv(Variable)
	if server == "" {
		t.Skipf("needs PostgreSQL: export %s=$(.ci/postgres start)", Variable)
	}
	u, err := url.Parse(server)
	if err != nil {
		t.Fatalf("%s is not a URL", Variable)
	}
	schema := "test_" + strings.ToLower(rand.Text())
	Exec(t, server, "CREATE SCHEMA "+schema)
	t.Cleanup(func() { Exec(t, server, "DROP SCHEMA "+schema+" CASCADE") })
	options := u.Query()
	options.Set("search_path", schema)
	u.RawQuery = options.Encode()
	return u.String()
}

// Exec runs statements on a connection of their own.
func Exec(t testing.TB, location, sql string) {
	t.Helper()
	ctx := context.Background() // The test's own has ended by the time it cleans up.
	conn, err := pgx.Connect(ctx, location)
	if err == nil {
		_, err = conn.Exec(ctx, sql)
		err = errors.Join(err, conn.Close(ctx))
	}
	if err != nil {
		t.Fatal(err)
	}
}
