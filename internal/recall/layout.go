package recall

import (
	"context"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/recall/segment"
)

// A layout puts the messages that a search may return on one line, at places
// from 0, so that neighbours in a conversation are neighbours on the line.
type layout struct {
	parts []part
	// length is past the last place. Places may be vacant.
	length int
	// messages and tokens are the totals of the parts.
	messages, tokens int
}

// A part is one volume's share of a layout.
type part struct {
	*volume
	placement
	// base is added to each place.
	base int
}

// A placement gives the documents of one volume their places.
type placement struct {
	places           []int32 // by document, or outside
	messages, tokens int     // of those that are not outside
}

const outside = -1

func (l *layout) add(p part) {
	l.parts = append(l.parts, p)
	l.messages += p.messages
	l.tokens += p.tokens
}

// layOutAll places every message in the order stored.
func layOutAll(volumes []*volume) *layout {
	var l layout
	for i, v := range volumes {
		base := 0
		if i > 0 {
			before := volumes[i-1].Documents
			base = l.length - 1 + int(distance(before[len(before)-1], v.Documents[0]))
		}
		l.add(part{v, v.whole, base})
		l.length = base + int(v.whole.places[len(v.Documents)-1]) + 1
	}
	return &l
}

func placeAsStored(documents []segment.Document) placement {
	p := placement{places: make([]int32, len(documents)), messages: len(documents)}
	for i, d := range documents {
		if i > 0 {
			p.places[i] = p.places[i-1] + distance(documents[i-1], d)
		}
		p.tokens += int(d.Length)
	}
	return p
}

// distance tells how far apart to place two messages that were stored one after
// the other. Unless their indexes run on, they are from different conversations.
func distance(a, b segment.Document) int32 {
	if d := b.Index - a.Index; 0 < d && d <= reach {
		return d
	}
	return reach + 1
}

// A scope is a list of messages that a search keeps to.
type scope struct {
	// places gives each message the index at which it first appears.
	places map[ident.ID]int32
	length int
	// placements are by segment. The index's turn guards them.
	placements map[ident.ID]placement
}

func (r *Recall) scopeOf(ctx context.Context, t *target) (*scope, error) {
	key := t.key()
	if s, ok := r.scopes.Get(key); ok {
		return s, nil
	}
	ids, err := r.messagesOf(ctx, t)
	if err != nil {
		return nil, err
	}
	s := &scope{places: make(map[ident.ID]int32, len(ids)), length: len(ids)}
	for i := len(ids) - 1; i >= 0; i-- {
		s.places[ids[i]] = int32(i)
	}
	r.scopes.Add(key, s)
	return s, nil
}

// layOut places the scope's messages at their indexes, and no others.
func (s *scope) layOut(volumes []*volume) *layout {
	l := layout{length: s.length}
	placements := make(map[ident.ID]placement, len(volumes))
	for _, v := range volumes {
		p, known := s.placements[v.id]
		if !known {
			p = s.place(v.Documents)
		}
		if placements[v.id] = p; p.messages > 0 {
			l.add(part{volume: v, placement: p})
		}
	}
	s.placements = placements
	return &l
}

func (s *scope) place(documents []segment.Document) placement {
	p := placement{places: make([]int32, len(documents))}
	for i, d := range documents {
		place, within := s.places[d.Message]
		if !within {
			p.places[i] = outside
			continue
		}
		p.places[i] = place
		p.messages++
		p.tokens += int(d.Length)
	}
	if p.messages == 0 {
		return placement{}
	}
	return p
}
