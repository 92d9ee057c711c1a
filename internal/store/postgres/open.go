// Package postgres keeps the store in a PostgreSQL database, which any number
// of machines can share. Its tables are in the first schema of the search path.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pleat/pleat/internal/store/sqlstore"
)

// migrations take a schema from each format version to the next, and the table
// pleat_format counts those that it has run. Append to the list; never edit it.
var migrations = []string{
	sqlstore.Tables + `CREATE SEQUENCE lines AS integer;` + listAtOnce,
	sqlstore.Format2 + dropCalls,
}

// FormatVersion is the newest format that this build reads, and the one that it writes.
func FormatVersion() int { return len(migrations) }

// listAtOnce puts each message in the search index's backlog as it is stored.
// Writers commit in any order here, so no key marks how far the index has come.
const listAtOnce = `
CREATE FUNCTION list_message() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	INSERT INTO backlog (tenant, key, id) VALUES (new.tenant, new.key, new.id);
	RETURN NULL;
END $$;
CREATE TRIGGER list_message AFTER INSERT ON messages FOR EACH ROW EXECUTE FUNCTION list_message();
UPDATE listed SET key = 9223372036854775807;
`

// dropCalls deletes a history's calls with it, also for a replica that knows of no calls.
const dropCalls = `ALTER TABLE calls ADD FOREIGN KEY (history_key) REFERENCES histories ON DELETE CASCADE;`

// Defaults for what the URL leaves out.
const (
	connectTimeout = 3 * time.Second
	// maxConnections is more than pgx's one for each processor, as these mostly wait for the server's disk.
	maxConnections = 16
)

// Open connects to the database at a postgres:// URL, and creates or migrates
// its tables. A schema in a newer format, or where another program has a table
// by one of the same names, is refused and left as it is.
func Open(ctx context.Context, location string) (*sqlstore.Store, error) {
	d, err := connect(ctx, location, (*db).migrate)
	if err != nil {
		return nil, err
	}
	return sqlstore.New(d), nil
}

// OpenReadOnly opens a store of any known format without migrating it. Each
// write fails with refusal, which should say why.
func OpenReadOnly(ctx context.Context, location string, refusal error) (*sqlstore.Store, error) {
	var version int
	d, err := connect(ctx, location, func(d *db, ctx context.Context, tx pgx.Tx) (err error) {
		if _, version, err = d.version(ctx, tx); err == nil && version == 0 {
			return refusal
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return sqlstore.NewReadOnly(d, version, refusal), nil
}

// connect makes the pool, and runs a first transaction.
func connect(ctx context.Context, location string, first func(*db, context.Context, pgx.Tx) error) (*db, error) {
	config, err := configure(location)
	if err != nil {
		return nil, err
	}
	c := config.ConnConfig
	d := &db{name: fmt.Sprintf("PostgreSQL database %s/%s", net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))), c.Database)}
	if d.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, err
	}
	pooled, err := behindPooler(ctx, d.pool)
	if pooled && c.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
		// The next transaction may get a server connection that lacks this one's prepared statements.
		d.pool.Close()
		c.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
		if d.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
			return nil, err
		}
	}
	if err == nil {
		err = pgx.BeginTxFunc(ctx, d.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error { return first(d, ctx, tx) })
	}
	if err != nil {
		defer d.pool.Close()
		return nil, d.explain(ctx, err)
	}
	return d, nil
}

// behindPooler reports whether connections end at a pooler such as PgBouncer,
// which greets them with a process ID of its own making.
func behindPooler(ctx context.Context, pool *pgxpool.Pool) (pooled bool, err error) {
	err = pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		var pid int64
		err := conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeExec).Scan(&pid)
		pooled = err == nil && pid != int64(conn.Conn().PgConn().PID())
		return err
	})
	return pooled, err
}

// errBadURL repeats nothing of the URL: in one that is malformed, any part may be the password.
var errBadURL = errors.New("the store's URL is malformed: write postgres://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE, " +
	"with any of @ : / ? # % & in the password percent-encoded, or leave the password to PGPASSWORD")

func configure(location string) (*pgxpool.Config, error) {
	u, err := url.Parse(location)
	if err != nil {
		return nil, errBadURL
	}
	// An @ after the host means that an unescaped character ended the password early.
	if option, _, _ := strings.Cut(u.RawQuery, "="); strings.Contains(u.Path+option+u.Fragment, "@") {
		return nil, errBadURL
	}
	config, err := pgxpool.ParseConfig(location)
	if err != nil {
		// The parser's errors quote the URL, so have it say what is wrong without the secrets.
		options := u.Query()
		options.Del("password")
		options.Del("sslpassword")
		u.User, u.RawQuery = nil, options.Encode()
		if _, err = pgxpool.ParseConfig(u.String()); err == nil {
			err = errBadURL
		}
		return nil, err
	}
	if !u.Query().Has("pool_max_conns") {
		config.MaxConns = maxConnections
	}
	c := config.ConnConfig
	if c.ConnectTimeout == 0 {
		c.ConnectTimeout = connectTimeout
	}
	if c.RuntimeParams["application_name"] == "" {
		c.RuntimeParams["application_name"] = "pleat"
	}
	return config, nil
}

// version returns the schema and its format version, which is 0 if it has no
// tables of pleat's. Replicas that start together take turns from here on.
func (d *db) version(ctx context.Context, tx pgx.Tx) (schema string, version int, err error) {
	if err := tx.QueryRow(ctx, `SELECT coalesce(current_schema(), '') FROM pg_advisory_xact_lock(hashtext(current_schema()), 0)`).Scan(&schema); err != nil {
		return "", 0, err
	}
	if schema == "" {
		return "", 0, fmt.Errorf("%s has no schema on the search_path that this user may use: create one, or name another with ?search_path=NAME", d.name)
	}
	var ours bool
	err = tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'pleat_format')`, schema).Scan(&ours)
	if ours {
		err = tx.QueryRow(ctx, `SELECT version FROM pleat_format`).Scan(&version)
	}
	if version > len(migrations) {
		err = sqlstore.TooNew(d.name, version, len(migrations))
	}
	return schema, version, err
}

// migrate brings the schema up to date.
func (d *db) migrate(ctx context.Context, tx pgx.Tx) error {
	schema, version, err := d.version(ctx, tx)
	if err != nil || version == len(migrations) {
		return err
	}
	var script string
	if version == 0 {
		script = `CREATE TABLE pleat_format (version bigint NOT NULL); INSERT INTO pleat_format VALUES (0);`
	}
	script += dialect.Replace(strings.Join(migrations[version:], ";"))
	_, err = tx.Exec(ctx, fmt.Sprintf(`%s; UPDATE pleat_format SET version = %d`, script, len(migrations)))
	const duplicateTable = "42P07"
	if sqlState(err) == duplicateTable {
		return fmt.Errorf("schema %s holds another program's tables, and was left as it is: create one for pleat, and name it with ?search_path=NAME (%w)", schema, err)
	}
	return err
}
