package recall

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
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
	for m, err := range readMessages(ctx, r.store, ids) {
		if err != nil {
			return err
		}
		line, err := oneLine(m.Raw)
		if err != nil {
			return err
		}
		if _, err := w.Write(append(slices.Clip(line), '\n')); err != nil {
			return err
		}
	}
	return nil
}

// oneLine returns a message's bytes, less their layout if it takes several lines.
func oneLine(raw []byte) ([]byte, error) {
	if !bytes.ContainsAny(raw, "\r\n") {
		return raw, nil
	}
	line := jsontext.Value(raw).Clone()
	err := line.Compact()
	return line, err
}
