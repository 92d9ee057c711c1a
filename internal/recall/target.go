package recall

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// A target is what a handle or a name stands for: a message, a node, or a
// history with its lead. A cut also stands for the history that it was made at.
type target struct {
	message ident.ID
	node    *store.Node
	cut     *store.Cut
	history ident.ID
	length  int // of the history
	lead    []ident.ID
	format  string
}

// whole reports whether t's messages are a conversation from its start.
func (t *target) whole() bool { return t.message.IsZero() && t.node == nil }

// key is the same for histories that have the same messages.
func (t *target) key() ident.ID { return ident.Sum("scope", t.history[:], ident.Pack(t.lead)) }

// resolve finds what a handle names.
func (r *Recall) resolve(ctx context.Context, handle string) (*target, error) {
	id, err := ident.Parse(handle)
	if err != nil {
		return nil, RequestError{err}
	}
	for _, find := range []func(context.Context, ident.ID) (*target, error){r.findCut, r.findNode, r.findHistory, r.findMessage} {
		if t, err := find(ctx, id); !errors.Is(err, store.ErrNotFound) {
			return t, err
		}
	}
	return nil, fmt.Errorf("%v is %w: check that it was copied exactly; otherwise it has been forgotten, or belongs to another store or tenant",
		id, store.ErrNotFound)
}

func (r *Recall) findCut(ctx context.Context, id ident.ID) (*target, error) {
	cut, err := r.store.Cut(ctx, id)
	if err != nil {
		return nil, err
	}
	t, err := r.findHistory(ctx, cut.History)
	t.cut = &cut
	return t, err
}

func (r *Recall) findNode(ctx context.Context, id ident.ID) (*target, error) {
	nodes, err := store.NodesInOrder(ctx, r.store, []ident.ID{id})
	if err != nil {
		return nil, err
	}
	return &target{node: &nodes[0]}, nil
}

func (r *Recall) findHistory(ctx context.Context, id ident.ID) (*target, error) {
	history, _, err := r.store.Transcript(ctx, id, math.MaxInt32)
	return &target{history: id, length: history.Length, lead: history.Lead, format: history.Format}, err
}

func (r *Recall) findMessage(ctx context.Context, id ident.ID) (*target, error) {
	_, err := r.store.Messages(ctx, []ident.ID{id})
	return &target{message: id}, err
}

func (r *Recall) findNamed(ctx context.Context, name string) (*target, error) {
	named, err := r.store.Named(ctx, name)
	t := new(target)
	if err == nil && !named.History.IsZero() {
		t, err = r.findHistory(ctx, named.History)
	}
	t.lead = named.Lead
	return t, err
}

// messagesOf lists, in order, the messages that t stands for.
func (r *Recall) messagesOf(ctx context.Context, t *target) ([]ident.ID, error) {
	switch {
	case !t.message.IsZero():
		return []ident.ID{t.message}, nil
	case t.node != nil:
		return r.appendLeaves(ctx, nil, t.node)
	case t.history.IsZero():
		return t.lead, nil
	}
	_, ids, err := r.store.Transcript(ctx, t.history, 0)
	return slices.Concat(t.lead, ids), err
}

func (r *Recall) appendLeaves(ctx context.Context, leaves []ident.ID, node *store.Node) ([]ident.ID, error) {
	if node.Level <= 1 {
		return append(leaves, node.Members...), nil
	}
	members, err := store.NodesInOrder(ctx, r.store, node.Members)
	for i := 0; i < len(members) && err == nil; i++ {
		leaves, err = r.appendLeaves(ctx, leaves, &members[i])
	}
	return leaves, err
}
