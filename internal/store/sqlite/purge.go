package sqlite

import (
	"context"
	"errors"
)

// Purge leaves no deleted byte in the file or its log.
func (d *db) Purge(ctx context.Context) error {
	return d.emptyLog(ctx)
}

// emptyLog moves the log into the file and truncates it. That takes a moment
// when no one is reading an older state; requests go on between the attempts.
func (d *db) emptyLog(ctx context.Context) error {
	c, err := connect(ctx, d.path, []string{"busy_timeout = 50"})
	if err != nil {
		return d.explain(err)
	}
	err = c.whenFree(ctx, func() {
		if busy := c.integer("PRAGMA wal_checkpoint(TRUNCATE)"); busy != 0 {
			c.err = errLocked
		}
	})
	return d.explain(errors.Join(err, c.close()))
}
