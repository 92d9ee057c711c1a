package recall

import (
	"context"
	"maps"
	"slices"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/recall/segment"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/store"
)

// maxGrowth is how many messages a history may have gained since a scope was
// made, for it to be worth checking that the one extends the other.
const maxGrowth = 4096

// A scope is a list of messages that a search keeps to.
type scope struct {
	of       *target
	messages []ident.ID
	// places gives each message the index at which it first appears. It has
	// those that the client has since rewritten too.
	places map[ident.ID]int32
	// latest gives each message that repeats the index at which it last does.
	latest map[ident.ID]int32
	// originals has, by index, what was there before the client first rewrote it.
	originals map[int]ident.ID
	// lineage lists the stored histories that led to this one, and itself.
	lineage []ident.ID
	// placements are by segment. The index's turn guards them.
	placements map[ident.ID]placement
}

func newScope(t *target, messages []ident.ID) *scope {
	s := &scope{of: t, places: make(map[ident.ID]int32, t.length), latest: map[ident.ID]int32{}, originals: map[int]ident.ID{}}
	s.append(messages)
	return s
}

func (s *scope) append(messages []ident.ID) {
	for _, id := range messages {
		if _, repeated := s.places[id]; repeated {
			s.latest[id] = int32(len(s.messages))
		} else {
			s.places[id] = int32(len(s.messages))
		}
		s.messages = append(s.messages, id)
	}
}

// advance takes a scope from h's base to h.
func (s *scope) advance(h *store.History) {
	for _, r := range h.Rewritten {
		place := len(s.of.lead) + r.Index
		if _, again := s.originals[place]; !again {
			s.originals[place] = s.messages[place]
		}
		s.messages[place] = r.Message
		if _, known := s.places[r.Message]; !known {
			s.places[r.Message] = int32(place)
		}
	}
	s.append(h.Appended)
	s.lineage = append(s.lineage, h.ID)
}

func (r *Recall) scopeOf(ctx context.Context, t *target) (*scope, error) {
	if t.history.IsZero() {
		messages, err := r.messagesOf(ctx, t)
		return newScope(t, messages), err
	}
	if s, ok := r.scopes.Get(t.key()); ok {
		return s, nil
	}
	s, steps, err := r.earlierScope(ctx, t)
	if s == nil && err == nil {
		s = newScope(t, t.lead)
		steps, err = r.store.Lineage(ctx, t.history)
	}
	if err != nil {
		return nil, err
	}
	for i := range steps {
		s.advance(&steps[i])
	}
	r.scopes.Add(t.key(), s)
	return s, nil
}

// earlierScope returns a copy of a remembered scope that t extends, if there is
// one, and the histories since. That spares a growing conversation its whole lineage.
func (r *Recall) earlierScope(ctx context.Context, t *target) (*scope, []store.History, error) {
	near, shortest := map[ident.ID]*scope{}, t.length
	for _, s := range r.scopes.Values() {
		if growth := t.length - s.of.length; 0 <= growth && growth <= maxGrowth && slices.Equal(s.of.lead, t.lead) {
			near[s.of.history] = s
			shortest = min(shortest, s.of.length)
		}
	}
	if len(near) == 0 {
		return nil, nil, nil
	}
	steps, err := r.store.LineageFrom(ctx, t.history, shortest)
	if err != nil {
		return nil, nil, err
	}
	for i, step := range slices.Backward(steps) {
		if s := near[step.Base]; s != nil {
			r.scopes.Remove(s.of.key()) // Its conversation has moved on.
			return &scope{
				of: t, messages: slices.Grow(slices.Clip(s.messages), 1+t.length-s.of.length), lineage: slices.Clip(s.lineage),
				places: maps.Clone(s.places), latest: maps.Clone(s.latest), originals: maps.Clone(s.originals),
			}, steps[i:], nil
		}
	}
	return nil, nil, nil
}

// read returns the messages at some places. Where the client has cleared a
// result, it gives the message that still had it.
func (s *scope) read(ctx context.Context, from store.Store, places []int) ([]store.Message, error) {
	ids := make([]ident.ID, len(places))
	var rewritten []int
	for i, place := range places {
		ids[i] = s.messages[place]
		if original, ok := s.originals[place]; ok {
			ids, rewritten = append(ids, original), append(rewritten, i)
		}
	}
	stored, err := forgiving{from}.Messages(ctx, ids)
	if err != nil {
		return nil, err
	}
	messages := slices.Clone(stored[:len(places)])
	for i, original := range stored[len(places):] {
		if current := &messages[rewritten[i]]; wasCleared(original, *current) {
			*current = original
		}
	}
	return messages, nil
}

// wasCleared tells a result that was dropped to save room from any other edit,
// whose earlier text the user may well have meant to withdraw.
func wasCleared(original, current store.Message) bool {
	if len(current.Raw) >= len(original.Raw) {
		return false
	}
	before, after := read(original.Raw).sayings(), read(current.Raw).sayings()
	fromTool := func(s record.Saying) bool { return s.Speaker == record.FromTool }
	if !slices.ContainsFunc(before, fromTool) {
		return false
	}
	isWithdrawn := func(s record.Saying) bool {
		return s.Speaker == record.FromUser && !slices.ContainsFunc(after, func(kept record.Saying) bool { return kept.Text == s.Text })
	}
	return !slices.ContainsFunc(before, isWithdrawn)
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
		placements[v.id] = p
		if p.messages > 0 {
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
		if int(next) >= len(s.messages) || s.messages[next] != d.Message || s.repeats(d.Message) {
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

func (s *scope) repeats(id ident.ID) bool {
	_, ok := s.latest[id]
	return ok
}
