package dialect

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// List reads messages that come one by one, and remembers them as Request does.
// The result keeps none of the caller's bytes.
func List[Raw ~[]byte](r *Reader, raws []Raw) ([]*message.Message, error) {
	messages := make([]*message.Message, len(raws))
	last := &entry{}
	for i, raw := range raws {
		var err error
		if last, err = r.whole(raw, "", last); err != nil {
			err = cmp.Or(refuseForeign(raw, nil), err)
		} else if !last.vetted.Load() {
			err = refuseForeign(raw, last.message)
			last.vetted.Store(err == nil)
		}
		if err != nil {
			return nil, fmt.Errorf("message %d: %w", i, err)
		}
		messages[i] = last.message
	}
	return messages, nil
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
