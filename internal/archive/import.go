package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/stores"
)

// batchBytes is how much of an archive goes into one transaction, during which other writers may wait.
const batchBytes = 4 << 20

// An Archive is one that has been read through and found sound.
type Archive struct {
	// Tenants lists those that it holds.
	Tenants []string

	// intact checks the messages of a format 1 archive, whose export did not.
	intact  func(store.Message) bool
	content *io.SectionReader
	// spool holds a copy of a stream that cannot be read twice.
	spool *os.File
}

// Open checks an archive from end to end, so that a damaged one changes no store.
func Open(r io.Reader) (*Archive, error) {
	a := &Archive{intact: stores.Intact}
	if err := a.check(r); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

func (a *Archive) check(r io.Reader) (err error) {
	file, ok := r.(*os.File)
	var start int64
	if ok {
		start, err = file.Seek(0, io.SeekCurrent)
		info, _ := file.Stat()
		ok = err == nil && info != nil && info.Mode().IsRegular()
	}
	if !ok {
		if a.spool, err = os.CreateTemp("", "pleat-import-"); err != nil {
			return err
		}
		// Where an open file can be removed, not even a kill leaves the copy behind.
		_ = os.Remove(a.spool.Name())
		file, start, r = a.spool, 0, io.TeeReader(r, a.spool)
	}
	err = read(r, func(e *entry, _ int) error {
		if e.Tenant != nil {
			a.Tenants = append(a.Tenants, *e.Tenant)
		}
		return nil
	})
	if err != nil {
		return err
	}
	end, err := file.Seek(0, io.SeekCurrent)
	a.content = io.NewSectionReader(file, start, end-start)
	return err
}

// Close removes the temporary copy, if there is one.
func (a *Archive) Close() error {
	if a.spool == nil {
		return nil
	}
	defer func() { _ = os.Remove(a.spool.Name()) }() // It may be gone already.
	return a.spool.Close()
}

// Imported is what Import did.
type Imported struct {
	Totals
	// Taken lists the names that the store already gave to other histories, and still does.
	Taken []string
}

// Import adds the records of some of the archive's tenants to a store. What the
// store has already stays as it is, unless it is known to be damaged, so an import can be run again.
func (a *Archive) Import(ctx context.Context, s store.Store, tenants []string) (Imported, error) {
	im := importer{ctx: ctx}
	err := read(io.NewSectionReader(a.content, 0, a.content.Size()), func(e *entry, size int) error {
		if e.Tenant != nil || im.size >= batchBytes {
			if err := im.flush(); err != nil {
				return err
			}
		}
		if e.Tenant != nil {
			if im.tenant = nil; slices.Contains(tenants, *e.Tenant) {
				im.tenant = s.Tenant(*e.Tenant)
				found, err := im.tenant.Find(ctx, nil)
				if err != nil {
					return err
				}
				im.epoch = found.Epoch
			}
		}
		if im.tenant != nil {
			if e.Message != nil && e.version == 1 {
				e.Message.Damaged = !a.intact(*e.Message)
			}
			im.count(e)
			e.addTo(&im.batch)
			im.size += size
		}
		return nil
	})
	if err == nil {
		err = im.flush()
	}
	if err != nil {
		err = fmt.Errorf("the import stopped part of the way; run it again to finish it: %w", err)
	}
	return im.Imported, err
}

type importer struct {
	Imported
	ctx context.Context
	// tenant is nil while records are passed over.
	tenant store.Store
	// epoch guards the messages of earlier batches, which a Forget would take for strays.
	epoch int64
	batch store.Records
	size  int
}

func (im *importer) flush() error {
	if im.tenant == nil {
		return nil
	}
	batch := im.batch
	im.batch, im.size = store.Records{}, 0
	if err := im.tenant.Restore(im.ctx, im.epoch, &batch); err != nil {
		return err
	}
	for _, n := range batch.Named {
		stored, err := im.tenant.Named(im.ctx, n.Name)
		if err != nil {
			return err
		}
		if stored.History != n.History {
			im.Taken = append(im.Taken, n.Name)
		}
	}
	return nil
}
