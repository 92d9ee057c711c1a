package sqlite

import (
	"context"
	"errors"
	"fmt"

	"github.com/pleat/pleat/internal/store/sqlstore"
)

// OpenReadOnly opens a store of any known format, and neither changes nor
// creates a file. Each write fails with refusal, which should say why.
func OpenReadOnly(ctx context.Context, path string, refusal error) (*sqlstore.Store, error) {
	path, err := resolve(path)
	if err != nil {
		return nil, fmt.Errorf("cannot open the store: %w", err)
	}
	d := readOnlyDB(path)
	var version int
	err = d.Transact(ctx, sqlstore.Snapshot, nil, func(tx sqlstore.Tx) error {
		version = tx.(*conn).version(path)
		if sizeOf(path+logSuffix) > 0 {
			tx.(*conn).checkLog(path)
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case version == 0:
		return nil, refusal
	}
	return sqlstore.NewReadOnly(d, version, refusal), nil
}

// A readOnlyDB is a file's path. It connects for each transaction, since the way
// to read the file depends on whether another process is writing it just then.
type readOnlyDB string

func (d readOnlyDB) Transact(ctx context.Context, _ sqlstore.Mode, _ []byte, work func(sqlstore.Tx) error) error {
	c, err := d.connect(ctx)
	if err == nil {
		err = c.transact(ctx, "BEGIN", work)
		err = errors.Join(err, c.close())
	}
	return explain(string(d), err)
}

func (d readOnlyDB) connect(ctx context.Context) (*conn, error) {
	path := string(d)
	switch {
	case sizeOf(path+indexSuffix) > 0:
		return connectTo(ctx, uri(path, "mode=ro"), commonSettings)
	case sizeOf(path+logSuffix) > 0:
		// The log has no index, so no process has it open. This way SQLite builds one in memory.
		return connectTo(ctx, uri(path, "mode=ro&vfs=unix-none"), append([]string{"locking_mode = EXCLUSIVE"}, commonSettings...))
	}
	return connectTo(ctx, uri(path, "immutable=1"), commonSettings)
}

func (readOnlyDB) Close() error { return nil }
