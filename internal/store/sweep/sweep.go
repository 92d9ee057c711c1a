// Package sweep decides what goes when conversations are forgotten. It has no
// I/O, so every store forgets by the same rule.
package sweep

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// Garbage is what to remove.
type Garbage struct {
	// Records are in the order given to Plan, but for nodes, which are by level.
	store.Records
	// Conversations are those that go. If there are none, there is nothing else.
	Conversations []store.Conversation
}

// Forgotten counts the garbage.
func (g *Garbage) Forgotten() store.Forgotten {
	return store.Forgotten{Conversations: len(g.Conversations), Messages: len(g.Messages), Nodes: len(g.Nodes)}
}

// Plan returns those of the records that nothing needs once the conversations
// are gone. It reads only IDs, names, levels and times: the records may come
// without their text. A record that is referred to but not given counts as kept.
func Plan(all *store.Records, conversations []store.Conversation) *Garbage {
	p := newPlanner(all)
	for _, c := range conversations {
		p.condemn(c)
	}
	p.spare()

	gone := slices.Collect(maps.Values(p.names))
	for id, c := range p.tips {
		if p.doomed[id] {
			gone = append(gone, c)
		}
	}
	if len(gone) == 0 {
		return &Garbage{}
	}
	store.SortConversations(gone)
	return &Garbage{Records: p.collect(), Conversations: gone}
}

type planner struct {
	all       *store.Records
	histories map[ident.ID]*store.History
	named     map[string]*store.Named

	// The conversations to forget, with and without a name.
	names map[string]store.Conversation
	tips  map[ident.ID]store.Conversation
	// doomed holds the histories to remove.
	doomed map[ident.ID]bool
	// walked holds, for each history, the latest time for which its bases were condemned.
	walked map[ident.ID]time.Time
}

func newPlanner(all *store.Records) *planner {
	p := &planner{
		all:       all,
		histories: make(map[ident.ID]*store.History, len(all.Histories)),
		named:     make(map[string]*store.Named, len(all.Named)),
		names:     map[string]store.Conversation{},
		tips:      map[ident.ID]store.Conversation{},
		doomed:    map[ident.ID]bool{},
		walked:    map[ident.ID]time.Time{},
	}
	for i := range all.Histories {
		p.histories[all.Histories[i].ID] = &all.Histories[i]
	}
	for i := range all.Named {
		p.named[all.Named[i].Name] = &all.Named[i]
	}
	return p
}

// condemn dooms a conversation's line, down to the first base that was used after it.
func (p *planner) condemn(c store.Conversation) {
	tip := p.histories[c.History]
	if tip != nil && tip.Used.After(c.Used) {
		return
	}
	if c.Name == "" {
		p.tips[c.History] = c
	} else if n := p.named[c.Name]; n != nil && n.History == c.History && !n.Used.After(c.Used) {
		p.names[c.Name] = c
	} else {
		return
	}
	for h := tip; h != nil && !h.Used.After(c.Used); h = p.histories[h.Base] {
		if at, ok := p.walked[h.ID]; ok && !c.Used.After(at) {
			break
		}
		p.doomed[h.ID], p.walked[h.ID] = true, c.Used
	}
}

// spare takes back every history that a surviving history or name needs: as
// its base, or because a view that it was given holds that history's cut.
func (p *planner) spare() {
	cutAt := make(map[ident.ID]ident.ID, len(p.all.Cuts))
	for _, c := range p.all.Cuts {
		cutAt[c.ID] = c.History
	}
	var needed []ident.ID
	need := func(id ident.ID) {
		if p.doomed[id] {
			needed = append(needed, id)
		}
	}
	cutsOf := map[ident.ID][]ident.ID{}
	for i := range p.all.Steps {
		if s := &p.all.Steps[i]; p.doomed[s.History] {
			cutsOf[s.History] = append(cutsOf[s.History], cutAt[s.Cut])
		} else {
			need(cutAt[s.Cut])
		}
	}
	for id, h := range p.histories {
		if !p.doomed[id] {
			need(h.Base)
		}
	}
	for name, n := range p.named {
		if _, gone := p.names[name]; !gone {
			need(n.History)
			need(n.Viewed)
		}
	}
	for len(needed) > 0 {
		id := needed[0]
		if needed = needed[1:]; p.doomed[id] {
			delete(p.doomed, id)
			need(p.histories[id].Base)
			for _, at := range cutsOf[id] {
				need(at)
			}
		}
	}
}

// collect gathers the doomed histories and names, and all that only they refer to.
func (p *planner) collect() store.Records {
	messages := idSet(p.all.Messages, func(m *store.Message) ident.ID { return m.ID })
	blobs := idSet(p.all.Blobs, func(b *store.Blob) ident.ID { return b.ID })
	cuts := idSet(p.all.Cuts, func(c *store.Cut) ident.ID { return c.ID })

	var g store.Records
	for _, h := range p.all.Histories {
		if p.doomed[h.ID] {
			g.Histories = append(g.Histories, h)
			continue
		}
		messages.remove(h.Appended...)
		messages.remove(h.Lead...)
		for _, r := range h.Rewritten {
			messages.remove(r.Message)
		}
	}
	for _, s := range p.all.Steps {
		if p.doomed[s.History] {
			g.Steps = append(g.Steps, s)
			continue
		}
		messages.remove(s.Lead...)
		blobs.remove(s.Blobs...)
		cuts.remove(s.Cut)
	}
	for _, n := range p.all.Named {
		if _, gone := p.names[n.Name]; gone {
			g.Named = append(g.Named, n)
			continue
		}
		messages.remove(n.Lead...)
	}
	g.Messages = filter(p.all.Messages, func(m *store.Message) bool { return messages.has(m.ID) })
	g.Blobs = filter(p.all.Blobs, func(b *store.Blob) bool { return blobs.has(b.ID) })
	g.Cuts = filter(p.all.Cuts, func(c *store.Cut) bool { return cuts.has(c.ID) })

	// Members are of a lower level than their node, so one pass upwards is enough.
	members := messages
	byLevel := func(a, b store.Node) int { return cmp.Compare(a.Level, b.Level) }
	for _, n := range slices.SortedStableFunc(slices.Values(p.all.Nodes), byLevel) {
		if p.doomed[n.History] || slices.ContainsFunc(n.Members, members.has) {
			members[n.ID] = struct{}{}
			g.Nodes = append(g.Nodes, n)
		}
	}
	return g
}

type set map[ident.ID]struct{}

func idSet[T any](records []T, id func(*T) ident.ID) set {
	s := make(set, len(records))
	for i := range records {
		s[id(&records[i])] = struct{}{}
	}
	return s
}

func (s set) has(id ident.ID) bool {
	_, ok := s[id]
	return ok
}

func (s set) remove(ids ...ident.ID) {
	for _, id := range ids {
		delete(s, id)
	}
}

func filter[T any](records []T, keep func(*T) bool) []T {
	var kept []T
	for i := range records {
		if keep(&records[i]) {
			kept = append(kept, records[i])
		}
	}
	return kept
}
