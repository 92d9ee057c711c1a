package store

import (
	"context"

	"github.com/pleat/pleat/internal/ident"
)

// NodesInOrder returns the nodes in the order asked, or ErrNotFound if one is missing.
func NodesInOrder(ctx context.Context, s Store, ids []ident.ID) ([]Node, error) {
	found, err := s.Nodes(ctx, ids)
	if err != nil {
		return nil, err
	}
	byID := make(map[ident.ID]Node, len(found))
	for _, n := range found {
		byID[n.ID] = n
	}
	nodes := make([]Node, len(ids))
	for i, id := range ids {
		var ok bool
		if nodes[i], ok = byID[id]; !ok {
			return nil, Missing("node", id)
		}
	}
	return nodes, nil
}
