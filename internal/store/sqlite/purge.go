package sqlite

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/pleat/pleat/internal/store/sqlstore"
)

// Purge leaves no deleted text in the file or its log.
//
// secure_delete zeroes a row where it lies. But when SQLite rebalances a tree
// it can leave a copy of a row in the unused middle of the page that it came
// from. VACUUM would drop those, and hold every writer up while it rewrites the
// file. Purge finds them on a snapshot, and zeroes them a few pages at a time.
func (d *db) Purge(ctx context.Context) error {
	for range maxScrubPasses {
		settled, err := d.scrub(ctx)
		if err != nil {
			return err
		}
		if settled {
			break
		}
	}
	return d.emptyLog(ctx)
}

const (
	// A writer that splits a page can renumber it between a pass's finding it and
	// zeroing it. To be missed, it must be renumbered in every pass.
	maxScrubPasses = 3
	// scrubPages is how many pages one transaction zeroes.
	scrubPages = 256
	// maxScrubbedPages keeps the first byte of a page number, with which all
	// pages but a tree's begin, below any tree's type.
	maxScrubbedPages = 2<<24 - 1
)

// scrub zeroes the unused middle of every page, and reports whether no writer got in between.
func (d *db) scrub(ctx context.Context) (settled bool, err error) {
	type page struct {
		number int64
		sum    uint32
	}
	var littered []page
	var plain bool
	err = d.Transact(ctx, sqlstore.Snapshot, nil, func(tx sqlstore.Tx) error {
		if plain = tx.(*conn).hasPlainPages(); plain {
			// The first page holds only the schema.
			tx.Query("SELECT pgno, data FROM sqlite_dbpage WHERE pgno > 1", func(r *sqlstore.Row) error {
				if number, data := r.Int64(), r.Bytes(); len(litter(data)) > 0 {
					littered = append(littered, page{number, crc32.ChecksumIEEE(data)})
				}
				return nil
			})
		}
		return nil
	})
	if err != nil {
		return false, err
	}
	if !plain {
		return true, d.write(ctx, func(c *conn) error { return c.whenFree(ctx, func() { c.Exec("VACUUM") }) })
	}

	settled = true
	for pages := range slices.Chunk(littered, scrubPages) {
		err := d.Transact(ctx, sqlstore.Write, nil, func(tx sqlstore.Tx) error {
			for _, p := range pages {
				var data []byte
				tx.Query("SELECT data FROM sqlite_dbpage WHERE pgno = $1", func(r *sqlstore.Row) error {
					data = r.Bytes()
					return nil
				}, p.number)
				settled = settled && crc32.ChecksumIEEE(data) == p.sum
				if unused := litter(data); len(unused) > 0 && tx.(*conn).hasPlainPages() {
					clear(unused)
					tx.Exec("UPDATE sqlite_dbpage SET data = $2 WHERE pgno = $1", p.number, data)
				}
			}
			return nil
		})
		if err != nil {
			return false, err
		}
	}
	return settled, nil
}

// hasPlainPages reports whether a page's first byte tells if it is a tree's.
// It does unless the file is vast, or someone has given it auto_vacuum's maps.
func (c *conn) hasPlainPages() bool {
	return c.integer("PRAGMA auto_vacuum") == 0 && c.integer("PRAGMA page_count") <= maxScrubbedPages
}

// litter returns the part of a tree's page between its cell pointers and its
// cells, unless that is all zero. See https://sqlite.org/fileformat2.html#b_tree_pages.
func litter(page []byte) []byte {
	const interiorIndex, interiorTable, leafIndex, leafTable = 2, 5, 10, 13
	if len(page) == 0 {
		return nil
	}
	var header int
	switch page[0] {
	case interiorIndex, interiorTable:
		header = 12
	case leafIndex, leafTable:
		header = 8
	default:
		return nil
	}
	start := header + 2*int(binary.BigEndian.Uint16(page[3:]))
	end := int(binary.BigEndian.Uint16(page[5:])-1) + 1 // 0 stands for 65,536.
	if start >= end || end > len(page) || bytes.Count(page[start:end], []byte{0}) == end-start {
		return nil
	}
	return page[start:end]
}

// emptyLog moves the log into the file and truncates it. That takes a moment
// when no one is reading an older state; requests go on between the attempts.
func (d *db) emptyLog(ctx context.Context) error {
	if _, err := d.guard.check(); err != nil {
		return err
	}
	c, err := connect(ctx, d.path, []string{"busy_timeout = 2"})
	if err != nil {
		return d.explain(err)
	}
	err = c.whenFree(ctx, func() {
		if busy := c.integer("PRAGMA wal_checkpoint(TRUNCATE)"); busy != 0 {
			c.err = errLocked
		}
	})
	_, _ = d.guard.check() // It has to see the new stamp.
	return d.explain(errors.Join(err, c.close()))
}
