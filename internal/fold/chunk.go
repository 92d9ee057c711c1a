package fold

import (
	"encoding/binary"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// chunks groups whole rounds into chunks of about the target size, and leaves
// out the last rounds if they do not end one.
//
// Past half the target, each round ends its chunk with a chance that follows
// its weight and is drawn from its hash. So boundaries depend on content alone,
// and fall back into step soon after a message that was rewritten.
func (h *History) chunks(rounds []Span, target int) []Span {
	var chunks []Span
	size, first := 0, 0
	for n, round := range rounds {
		weight := h.weight(round)
		size += weight
		id := h.At(round.From).ID
		draw := int(binary.BigEndian.Uint32(id[:]) % uint32(max(target*2/3, 1)))
		drawn := size >= target/2 && draw < min(weight, size-target/2)
		if drawn || size >= target*3/2 {
			chunks = append(chunks, Span{rounds[first].From, round.To})
			size, first = 0, n+1
		}
	}
	return chunks
}

func (h *History) weight(s Span) (weight int) {
	for _, m := range h.slice(s) {
		weight += m.Weight
	}
	return weight
}

// chunkNode returns the level 1 node over a span, without its digest.
func (h *History) chunkNode(s Span) store.Node {
	members := make([]ident.ID, 0, s.To-s.From)
	for _, m := range h.slice(s) {
		members = append(members, m.ID)
	}
	return store.Node{
		ID: ident.Sum("chunk", ident.Pack(members)), Level: 1,
		Members: members, Length: len(members), Weight: h.weight(s),
	}
}
