package recall

import (
	"context"
	"maps"
	"slices"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/recall/segment"
)

// maxGrowth is how many messages a history may have gained since a scope was
// made, for it to be worth checking that the one extends the other.
const maxGrowth = 4096

// A scope is a list of messages that a search keeps to.
type scope struct {
	of *target
	// messages has a zero ID in the place of each repeat.
	messages []ident.ID
	// places gives each message the index at which it first appears.
	places map[ident.ID]int32
	// placements are by segment. The index's turn guards them.
	placements map[ident.ID]placement
}

func (r *Recall) scopeOf(ctx context.Context, t *target) (*scope, error) {
	key := t.key()
	if s, ok := r.scopes.Get(key); ok {
		return s, nil
	}
	earlier, ids, err := r.earlierScope(ctx, t)
	s := &scope{of: t}
	if earlier != nil {
		s.messages, s.places = slices.Clip(earlier.messages), maps.Clone(earlier.places)
		r.scopes.Remove(earlier.of.key()) // Its conversation has moved on.
	} else if err == nil {
		ids, err = r.messagesOf(ctx, t)
		s.places = make(map[ident.ID]int32, len(ids))
	}
	if err != nil {
		return nil, err
	}
	s.messages = slices.Grow(s.messages, len(ids))
	for _, id := range ids {
		if _, repeated := s.places[id]; repeated {
			id = ident.ID{}
		} else {
			s.places[id] = int32(len(s.messages))
		}
		s.messages = append(s.messages, id)
	}
	r.scopes.Add(key, s)
	return s, nil
}

// earlierScope returns a remembered scope that t extends, if there is one, and
// the messages that t adds. That spares a growing conversation its whole transcript.
func (r *Recall) earlierScope(ctx context.Context, t *target) (*scope, []ident.ID, error) {
	for _, s := range slices.Backward(r.scopes.Values()) {
		length := len(s.messages) - len(s.of.lead)
		if s.of.history.IsZero() || t.history.IsZero() || !slices.Equal(s.of.lead, t.lead) || t.length <= length || t.length > length+maxGrowth {
			continue
		}
		_, added, err := r.store.Transcript(ctx, t.history, length)
		if err != nil {
			return nil, nil, err
		}
		chain := s.of.history
		for _, id := range added {
			chain = chain.Chain(id)
		}
		if chain == t.history {
			return s, added, nil
		}
	}
	return nil, nil, nil
}

// layOut places the scope's messages at their indexes, and no others.
func (s *scope) layOut(volumes []*volume) *layout {
	l := layout{length: len(s.messages)}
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
	var next int32
	for i := range documents {
		d, place, within := &documents[i], next, true
		// Messages are mostly stored in order, and comparing is quicker than looking up.
		if int(next) >= len(s.messages) || s.messages[next] != d.Message {
			place, within = s.places[d.Message]
		}
		if !within {
			p.places[i] = outside
			continue
		}
		p.places[i], next = place, place+1
		p.messages++
		p.tokens += int(d.Length)
	}
	if p.messages == 0 {
		return placement{}
	}
	return p
}
