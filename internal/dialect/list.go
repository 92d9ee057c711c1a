package dialect

import (
	"bytes"
	"cmp"
	"fmt"
	"runtime"
	"sync"

	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// List reads messages that come one by one, and remembers them as Request does.
// The result keeps none of the caller's bytes.
func List[Raw ~[]byte](r *Reader, raws []Raw) ([]*message.Message, error) {
	messages := make([]*message.Message, len(raws))
	// A long list is shared among the cores. The first share is this goroutine's.
	shares := max(1, min(runtime.GOMAXPROCS(0), len(raws)/batchMessages))
	errs := make([]error, shares)
	read := func(share int) {
		last := &entry{}
		for i := share * len(raws) / shares; i < (share+1)*len(raws)/shares; i++ {
			var err error
			if last, err = r.listed(raws[i], last); err != nil {
				errs[share] = fmt.Errorf("message %d: %w", i, err)
				return
			}
			messages[i] = last.message
		}
	}
	var workers sync.WaitGroup
	for share := 1; share < shares; share++ {
		workers.Go(func() { read(share) })
	}
	read(0)
	workers.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return messages, nil
}

// listed reads the message that follows last in a list.
func (r *Reader) listed(raw []byte, last *entry) (*entry, error) {
	e, err := r.whole(raw, "", last)
	if err != nil {
		return nil, cmp.Or(refuseForeign(raw, nil), err)
	}
	if !e.vetted.Load() {
		err = refuseForeign(raw, e.message)
		e.vetted.Store(err == nil)
	}
	return e, err
}

// Preamble reads one of the fields that Document.Preamble lists. It returns nil
// if the value is absent, or the model would read nothing of it.
func (r *Reader) Preamble(field string, value []byte) (*message.Message, error) {
	if len(value) == 0 {
		return nil, nil
	}
	r.mu.RLock()
	root := r.roots[field]
	r.mu.RUnlock()
	e, err := r.whole(value, field, root)
	if err != nil {
		return nil, err
	}
	return e.message, nil
}

// whole is next for input that is one value and no more.
func (r *Reader) whole(raw []byte, field string, last *entry) (*entry, error) {
	c := &jsontree.Cursor{Data: bytes.TrimSpace(raw)}
	e, err := r.next(c, field, last)
	if err != nil {
		return nil, err
	}
	return e, c.Finish()
}
