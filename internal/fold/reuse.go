package fold

import (
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// reuse has the refold begin with the stored nodes that it is given, each in the
// place of a chunk, and returns the rounds that are left to be made into chunks.
func (r *Refold) reuse(rounds []Span) []Span {
	take := func(id ident.ID, span Span) bool {
		rest := roundsFrom(rounds, span.To)
		if len(rounds) == 0 || rounds[0].From != span.From || len(rest) == len(rounds) || rounds[len(rounds)-len(rest)-1].To != span.To {
			return false
		}
		r.chunks = append(r.chunks, span)
		r.chunkNodes = append(r.chunkNodes, store.Node{ID: id})
		rounds = rest
		return true
	}
	if other := r.in.Inherited; other != nil && r.base.Cut == nil {
		from := other.Folded.From
		for _, n := range other.Nodes {
			if n.Partial || !take(n.ID, Span{from, from + n.Length}) {
				break
			}
			from += n.Length
		}
	}
	if note := r.in.Note; note != nil && len(r.chunks) == 0 {
		r.hasNote = take(note.Node, note.Span)
	}
	r.reused = len(r.chunks)
	return rounds
}
