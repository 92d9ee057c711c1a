package recall

import (
	"context"
	"fmt"
	"io"

	"github.com/pleat/pleat/internal/dialect"
)

// WriteRaw writes every message that a handle stands for, one to a line.
func (r *Recall) WriteRaw(ctx context.Context, w io.Writer, handle string) error {
	t, err := r.resolve(ctx, handle)
	if err != nil {
		return err
	}
	ids, err := r.messagesOf(ctx, t)
	if err != nil {
		return err
	}
	format, err := dialect.ParseFormat(t.format)
	if err != nil {
		return err
	}
	for m, err := range readMessages(ctx, r.store, ids) {
		if err != nil {
			return err
		}
		message, err := dialect.Parse(m.Raw)
		if err != nil {
			return fmt.Errorf("message %s: %w", m.ID, err)
		}
		if t.whole() { // a node or a message may be shared between APIs
			message = message.In(format)
		}
		if _, err := w.Write(append(message.AppendLine(nil), '\n')); err != nil {
			return err
		}
	}
	return nil
}
