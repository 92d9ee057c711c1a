package inspect

import (
	"cmp"
	"context"
	"errors"

	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/store"
)

// nodeBatch is how many nodes' texts are held at once.
const nodeBatch = 1024

// A node is a stored node in its place over the history.
type node struct {
	ID         ident.ID `json:"id"`
	Level      int      `json:"level"`
	From       int      `json:"from"`
	Length     int      `json:"length"`
	Summarized bool     `json:"summarized,omitzero"`
}

// place places a cut's nodes, each as the kind that its views show.
func (r *run) place(cut *fold.Cut) []node {
	nodes, from := make([]node, len(cut.Nodes)), r.lead()+cut.Folded.From
	for i, t := range cut.Nodes {
		nodes[i] = node{t.ID, t.Level, from, t.Length, t.Summarized}
		from += t.Length
	}
	return nodes
}

func (r *run) cut(ctx context.Context, id ident.ID) (*fold.Cut, error) {
	stored, err := r.store.Cut(ctx, id)
	if err != nil {
		return nil, err
	}
	return engine.DecodeCut(stored)
}

// pyramid returns a cut's nodes and all below them, each as it is stored now.
func (r *run) pyramid(ctx context.Context, id ident.ID) ([]node, error) {
	cut, err := r.cut(ctx, id)
	if err != nil {
		return nil, err
	}
	type group struct {
		from int
		ids  []ident.ID
	}
	var pending []group
	for _, t := range r.place(cut) {
		pending = append(pending, group{t.From, []ident.ID{t.ID}})
	}
	var nodes []node
	for len(pending) > 0 {
		var ids []ident.ID
		taken := 0
		for ; taken < len(pending) && len(ids) < nodeBatch; taken++ {
			ids = append(ids, pending[taken].ids...)
		}
		records, err := store.NodesInOrder(ctx, r.store, ids)
		if err != nil {
			return nil, err
		}
		for _, g := range pending[:taken] {
			for i, n := range sideBySide(records[:len(g.ids)], g.from) {
				if nodes = append(nodes, n); n.Level > 1 {
					pending = append(pending, group{n.From, records[i].Members})
				}
			}
			records = records[len(g.ids):]
		}
		pending = pending[taken:]
	}
	return nodes, nil
}

// sideBySide places neighbouring nodes.
func sideBySide(records []store.Node, from int) []node {
	nodes := make([]node, len(records))
	for i, n := range records {
		nodes[i] = node{n.ID, n.Level, from, n.Length, n.Summary != ""}
		from += n.Length
	}
	return nodes
}

// An unfolding is a node's texts, and what lies one level below it.
type unfolding struct {
	Node    node   `json:"node"`
	Summary string `json:"summary,omitzero"`
	Digest  string `json:"digest"`
	// Members is for a merge, and the selection for a node of level 1.
	Members   []member `json:"members"`
	selection `json:",inline"`
}

type member struct {
	node    `json:",inline"`
	Opening string `json:"opening"`
}

// locate returns the index of a node's first message, by where the first chunk below it fits best.
func (r *run) locate(ctx context.Context, id ident.ID) (int, error) {
	records, err := store.NodesInOrder(ctx, r.store, []ident.ID{id})
	if err != nil {
		return 0, err
	}
	members := records[0].Members
	if records[0].Level > 1 {
		return r.locate(ctx, members[0])
	}
	best, most := 0, 0
	for from := range r.messages {
		held := 0
		for i, member := range members {
			if r.holds(from+i, member) {
				held++
			}
		}
		if held > most {
			best, most = from, held
		}
	}
	if most == 0 {
		return 0, queryError{errors.New("that node belongs to another conversation")}
	}
	return best, nil
}

func (r *run) unfold(ctx context.Context, id ident.ID, from int) (*unfolding, error) {
	records, err := store.NodesInOrder(ctx, r.store, []ident.ID{id})
	if err != nil {
		return nil, err
	}
	stored := records[0]
	u := &unfolding{Node: sideBySide(records, from)[0], Summary: stored.Summary, Digest: record.DigestText(stored.Digest)}
	if stored.Level > 1 {
		members, err := store.NodesInOrder(ctx, r.store, stored.Members)
		for i, n := range sideBySide(members, from) {
			u.Members = append(u.Members, member{n, catalog.Shorten(cmp.Or(members[i].Summary, record.DigestText(members[i].Digest)))})
		}
		return u, err
	}
	for i, id := range stored.Members {
		if r.holds(from+i, id) {
			u.addOriginal(from + i)
			continue
		}
		original, err := catalog.Parsed(ctx, r.store, []ident.ID{id})
		if err != nil {
			return nil, err
		}
		u.addOther(original[0], from+i, reason(rewritten))
	}
	return u, nil
}
