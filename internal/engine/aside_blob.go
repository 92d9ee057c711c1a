package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// A placedAside is a [fold.Aside] as the blob that later steps list. It is stored as JSON.
type placedAside struct {
	Index    int      `json:"index"`
	Replaces int      `json:"replaces"`
	Messages [][]byte `json:"messages"`
}

// addAsides lists a layout's asides and tools with a step, and adds the new ones to batch.
func (w *writer) addAsides(batch *store.Batch, step *store.Step, l fold.Layout) error {
	listed := func(id ident.ID) bool {
		step.Blobs = append(step.Blobs, id)
		return w.past.step != nil && w.past.lost == nil && slices.Contains(w.past.step.Blobs, id)
	}
	for _, a := range l.Asides {
		if listed(a.ID) {
			continue
		}
		data, err := pack(placedAside{a.Index, a.Replaces, rawAll(a.Messages)})
		if err != nil {
			return err
		}
		batch.Blobs = append(batch.Blobs, store.Blob{ID: a.ID, Data: data})
	}
	if l.Tools != nil && !listed(l.Tools.ID) {
		batch.Blobs = append(batch.Blobs, store.Blob{ID: l.Tools.ID, Data: l.Tools.Raw})
	}
	return nil
}

// loadAdded returns a layout with a step's asides and tools, and loads only what known does not hold.
func loadAdded(ctx context.Context, s store.Store, step *Step, l, known fold.Layout) (fold.Layout, error) {
	ids := step.Blobs[len(step.Blobs)-step.added():]
	for n, id := range ids {
		isTools := n == step.Asides
		if isTools && known.Tools != nil && known.Tools.ID == id {
			l.Tools = known.Tools
			continue
		}
		if at := slices.IndexFunc(known.Asides, func(a *fold.Aside) bool { return a.ID == id }); at >= 0 {
			l = l.With(known.Asides[at])
			continue
		}
		blobs, err := s.Blobs(ctx, []ident.ID{id})
		if err != nil {
			return l, err
		}
		if isTools {
			l.Tools, err = dialect.Parse(blobs[0].Data)
		} else {
			l, err = withPlaced(l, blobs[0])
		}
		if err != nil {
			return l, fmt.Errorf("the record %s is %w: %w", id, store.ErrDamaged, err)
		}
	}
	return l, nil
}

func withPlaced(l fold.Layout, blob store.Blob) (fold.Layout, error) {
	placed, err := unpack[placedAside](blob.ID, blob.Data)
	if err != nil {
		return l, err
	}
	messages, err := parseAll(placed.Messages)
	if err != nil {
		return l, err
	}
	aside := fold.NewAside(placed.Index, placed.Replaces, messages)
	if aside.ID != blob.ID {
		return l, errors.New("it has another's name")
	}
	return l.With(aside), nil
}

// added counts the last of a step's blobs, which are its asides and then its tools.
func (s *Step) added() int {
	if s.Tools {
		return s.Asides + 1
	}
	return s.Asides
}
