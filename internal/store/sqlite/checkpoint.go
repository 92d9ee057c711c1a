package sqlite

import (
	"context"
	"sync"
	"time"
)

// checkpointInterval is the least time between two checkpoints in the background.
const checkpointInterval = time.Second

// A checkpointer runs a checkpoint soon after each write. SQLite would wait for
// megabytes of log. With the log empty, a power cut loses nothing, a copy of the
// file is whole, and nothing is left to be applied to a backup put in its place.
type checkpointer struct {
	// run reports whether it emptied the log.
	run func() bool

	mu      sync.Mutex
	last    time.Time
	timer   *time.Timer // nil unless a run is due
	stopped bool
	running sync.WaitGroup
}

func (p *checkpointer) schedule() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer != nil || p.stopped {
		return
	}
	p.running.Add(1)
	p.timer = time.AfterFunc(time.Until(p.last.Add(checkpointInterval)), func() {
		defer p.running.Done()
		p.mu.Lock()
		p.timer, p.last = nil, time.Now()
		p.mu.Unlock()
		if !p.run() {
			p.schedule()
		}
	})
}

// stop waits for a run in progress.
func (p *checkpointer) stop() {
	p.mu.Lock()
	p.stopped = true
	if p.timer != nil && p.timer.Stop() {
		p.running.Done()
	}
	p.mu.Unlock()
	p.running.Wait()
}

// checkpoint makes one attempt to move the log into the file, and reports whether there is no need of another.
func (d *db) checkpoint() (done bool) {
	ctx := context.Background()
	// A reader does the bulk of it, which holds up no write.
	err := d.read(ctx, func(c *conn) error {
		defer c.reset(ctx)
		c.integer("PRAGMA wal_checkpoint(PASSIVE)")
		return c.err
	})
	if err == nil {
		err = d.write(ctx, func(c *conn) error {
			defer c.reset(ctx)
			if _, err := d.guard.check(); err != nil {
				return err
			}
			done = c.integer("PRAGMA wal_checkpoint(TRUNCATE)") == 0
			return c.err
		})
	}
	// The guard has to see the new stamp, to notice if the file goes back to the old one.
	_, _ = d.guard.check()
	return done && err == nil || d.guard.isLost()
}
