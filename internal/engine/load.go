package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/store"
)

// loadLayout returns a step's layout, and loads only what known does not hold.
func loadLayout(ctx context.Context, s store.Store, step *Step, known fold.Layout) (fold.Layout, error) {
	l := fold.Layout{Stale: step.Stale}
	if step.Cut == cutID(known) {
		l.Cut = known.Cut
	} else if !step.Cut.IsZero() {
		record, err := s.Cut(ctx, step.Cut)
		if err != nil {
			return l, err
		}
		if l.Cut, err = DecodeCut(record); err != nil {
			return l, err
		}
		if l.Cut.Length > step.Length {
			return l, fmt.Errorf("the step at %s is %w: it is shorter than its cut", step.History, store.ErrDamaged)
		}
	}

	l, err := loadAdded(ctx, s, step, l, known)
	if err != nil {
		return l, err
	}

	ids := step.Blobs[step.Preamble : len(step.Blobs)-step.added()]
	if slices.EqualFunc(ids, clipsInOrder(known), func(id ident.ID, c *fold.Clip) bool { return id == c.ID }) {
		l.Clips = known.Clips
		return l, nil
	}
	blobs, err := s.Blobs(ctx, ids)
	if err != nil {
		return l, err
	}
	l.Clips = map[int]*fold.Clip{}
	for _, blob := range blobs {
		clip, err := unpack[fold.Clip](blob.ID, blob.Data)
		if err != nil {
			return l, err
		}
		if clip.ID != blob.ID {
			return l, fmt.Errorf("the clip %s is %w: it has another's name", blob.ID, store.ErrDamaged)
		}
		l.Clips[clip.Index] = clip
	}
	return l, nil
}

type loader func(context.Context, []ident.ID) ([]*message.Message, error)

// loadMessages loads and parses stored messages.
func loadMessages(ctx context.Context, s store.Store, ids []ident.ID) ([]*message.Message, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	records, err := s.Messages(ctx, ids)
	if err != nil {
		return nil, err
	}
	messages := make([]*message.Message, len(records))
	for i, record := range records {
		if messages[i], err = dialect.Parse(record.Raw); err != nil {
			return nil, fmt.Errorf("the message %s is %w: %w", record.ID, store.ErrDamaged, err)
		}
	}
	return messages, nil
}

// loadHistory loads as much of a stored history as views under a step's cut need. Both may be nil.
func loadHistory(ctx context.Context, s store.Store, id ident.ID, step *Step, cut *fold.Cut, load loader) (*fold.History, error) {
	h := &fold.History{}
	if id.IsZero() {
		return h, nil
	}
	if cut != nil {
		h.Offset, h.Earlier = cut.Resume(), map[int]*message.Message{}
	}
	record, ids, err := s.Transcript(ctx, id, h.Offset)
	if err != nil {
		return nil, err
	}
	if h.Format, err = dialect.ParseFormat(record.Format); err != nil {
		return nil, err
	}
	if cut != nil {
		keptIDs := cut.KeptIDs
		if len(step.KeptIDs) == len(keptIDs) {
			keptIDs = step.KeptIDs
		}
		kept, err := load(ctx, keptIDs)
		if err != nil {
			return nil, err
		}
		for n, i := range cut.Kept() {
			h.Earlier[i] = kept[n].In(h.Format)
		}
	}
	h.Messages, err = load(ctx, ids)
	for i, m := range h.Messages {
		h.Messages[i] = m.In(h.Format)
	}
	return h, err
}
