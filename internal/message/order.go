package message

import (
	"cmp"
	"slices"

	"github.com/pleat/pleat/internal/jsontree"
)

// Answering returns the message with its results in the order of a reply's calls.
// It is for the formats that have [Placement.OrderedResults], where a result is one block and one piece.
func (m *Message) Answering(reply *Message) *Message {
	order := map[string]int{}
	for _, p := range reply.Pieces() {
		if p.Kind == CallPiece {
			order[p.CallID] = len(order)
		}
	}
	s := m.shape()
	defer s.release()
	type result struct {
		block jsontree.Value
		call  int
	}
	var results []result
	pieces := slices.DeleteFunc(slices.Clone(s.Parts), func(p Part) bool { return p.Kind != ResultPiece })
	for block := range s.Content.Children() {
		if block.Is(ResultBlock) && len(results) < len(pieces) {
			results = append(results, result{block, order[pieces[len(results)].pairKey()]})
		}
	}
	byCall := func(a, b result) int { return cmp.Compare(a.call, b.call) }
	if slices.IsSortedFunc(results, byCall) {
		return m
	}
	e := jsontree.Edits{}
	for i, r := range slices.SortedStableFunc(slices.Values(results), byCall) {
		e[&results[i].block[0]] = r.block.Raw()
	}
	return m.edited(s, e)
}
