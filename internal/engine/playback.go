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

// A Playback rebuilds what stored steps sent. It keeps what the last one
// needed, so a step that follows it costs little. It is for one goroutine.
type Playback struct {
	store  store.Store
	layout fold.Layout
	// parsed holds the messages of this step, and before those of the last.
	parsed, before map[ident.ID]*message.Message
}

// NewPlayback returns a Playback that only reads s.
func NewPlayback(s store.Store) *Playback { return &Playback{store: s} }

// Sent is what a step gave its model to read. Each message has the layout and
// the cache marks with which it first arrived.
type Sent struct {
	// Preamble and Lead go ahead of Messages.
	Preamble, Lead, Messages []*message.Message
	// Layout made Messages out of History, which holds no more than that takes.
	Layout  fold.Layout
	History *fold.History
}

// Sent rebuilds a step's request.
func (p *Playback) Sent(ctx context.Context, step *Step) (*Sent, error) {
	p.before, p.parsed = p.parsed, make(map[ident.ID]*message.Message, len(p.parsed))
	l, err := loadLayout(ctx, p.store, step, p.layout)
	if err != nil {
		return nil, err
	}
	p.layout = l
	sent := &Sent{Layout: l}
	if sent.History, err = loadHistory(ctx, p.store, step.History, step, l.Cut, p.cached(p.messages)); err != nil {
		return nil, err
	}
	if sent.Lead, err = p.cached(p.messages)(ctx, step.Lead); err != nil {
		return nil, err
	}
	if sent.Preamble, err = p.cached(p.preamble)(ctx, step.Blobs[:step.Preamble]); err != nil {
		return nil, err
	}
	if l.Tools != nil {
		sent.Preamble = append(sent.Preamble, l.Tools)
	}
	for i, m := range sent.Lead {
		sent.Lead[i] = m.In(sent.History.Format)
	}
	sent.Messages = l.Render(sent.History).Messages
	return sent, nil
}

// cached returns a loader that leaves to load only what the last step did not have.
func (p *Playback) cached(load loader) loader {
	return func(ctx context.Context, ids []ident.ID) ([]*message.Message, error) {
		missing := slices.DeleteFunc(slices.Clone(ids), func(id ident.ID) bool {
			if m := p.before[id]; m != nil {
				p.parsed[id] = m
			}
			return p.parsed[id] != nil
		})
		if len(missing) > 0 {
			loaded, err := load(ctx, missing)
			if err != nil {
				return nil, err
			}
			for i, id := range missing {
				p.parsed[id] = loaded[i]
			}
		}
		messages := make([]*message.Message, len(ids))
		for i, id := range ids {
			messages[i] = p.parsed[id]
		}
		return messages, nil
	}
}

func (p *Playback) messages(ctx context.Context, ids []ident.ID) ([]*message.Message, error) {
	return loadMessages(ctx, p.store, ids)
}

func (p *Playback) preamble(ctx context.Context, ids []ident.ID) ([]*message.Message, error) {
	blobs, err := p.store.Blobs(ctx, ids)
	if err != nil {
		return nil, err
	}
	messages := make([]*message.Message, len(blobs))
	for i, blob := range blobs {
		if messages[i], err = dialect.Parse(blob.Data); err != nil {
			return nil, fmt.Errorf("the stored system prompt or tools %s is damaged: %w", blob.ID, err)
		}
	}
	return messages, nil
}
