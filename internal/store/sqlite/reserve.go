package sqlite

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Deleting takes room on the disk, since every page that is zeroed goes through
// the log. So once room is scarce, a file beside the store holds some back, to
// give up when the disk is full.

const (
	reserveSuffix = "-reserve"
	// scarceBytes is the free room under which the reserve is kept.
	scarceBytes = 1 << 30
	// The reserve is larger than what is stored by one to two steps, and at most maxReserveBytes.
	reserveStepBytes = 256 << 10
	maxReserveBytes  = 32 << 20
	// openingBytes is room for the log's index, and for a migration.
	openingBytes = 128 << 10
	// reservePause is how long the reserve is left alone once it was given up, or could not grow.
	reservePause = time.Minute
)

// A reserve is used only by the holder of the writer.
type reserve struct {
	path string
	// size is what it had when last seen.
	size        int64
	pausedUntil time.Time
}

func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// keep makes the reserve grow with the store, as far as the disk lets it.
func (r *reserve) keep(c *conn) {
	if free, err := freeBytes(filepath.Dir(r.path)); err == nil && free >= scarceBytes {
		return
	}
	before := r.size
	r.size = sizeOf(r.path)
	if r.size < before {
		r.pause() // Another process is forgetting.
	}
	if r.size >= maxReserveBytes || time.Now().Before(r.pausedUntil) {
		return
	}
	defer c.reset(context.Background())
	used := pageBytes * (c.integer("PRAGMA page_count") - c.integer("PRAGMA freelist_count"))
	if r.size < used+reserveStepBytes && r.grow(min(used+2*reserveStepBytes, maxReserveBytes)) != nil {
		r.pause()
	}
}

func (r *reserve) grow(size int64) error {
	f, err := os.OpenFile(r.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// Zeros would take no room on a file system that compresses.
	written, err := io.CopyN(io.NewOffsetWriter(f, r.size), rand.Reader, size-r.size)
	r.size += written
	return errors.Join(err, f.Close())
}

func (r *reserve) pause() { r.pausedUntil = time.Now().Add(reservePause) }

// MakeRoom gives up the reserve, and the room that the log takes.
func (d *db) MakeRoom(ctx context.Context) error {
	err := d.write(ctx, func(*conn) error {
		d.reserve.pause()
		return os.Remove(d.reserve.path)
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return d.emptyLog(ctx)
}

// makeRoomToOpen gives up a little of a store's reserve, and reports whether there was any.
func makeRoomToOpen(path string) bool {
	size := sizeOf(path + reserveSuffix)
	return size > 0 && os.Truncate(path+reserveSuffix, max(size-openingBytes, 0)) == nil
}
