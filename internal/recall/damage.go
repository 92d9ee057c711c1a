package recall

import (
	"context"
	"errors"
	"slices"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// A forgiving store gives a damaged message without its Raw, so that it does not
// keep the others from being indexed, found and read.
type forgiving struct{ store.Store }

func (s forgiving) Messages(ctx context.Context, ids []ident.ID) ([]store.Message, error) {
	messages, err := s.Store.Messages(ctx, ids)
	if !errors.Is(err, store.ErrDamaged) {
		return messages, err
	}
	if len(ids) == 1 {
		return []store.Message{{ID: ids[0]}}, nil
	}
	first, err := s.Messages(ctx, ids[:len(ids)/2])
	if err != nil {
		return nil, err
	}
	rest, err := s.Messages(ctx, ids[len(ids)/2:])
	return slices.Concat(first, rest), err
}
