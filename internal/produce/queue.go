package produce

import (
	"container/list"
	"slices"

	"github.com/pleat/pleat/internal/ident"
)

// A lane is one conversation's backlog. Lanes take turns at the free slots.
type lane struct {
	// merges have all their members, and go first.
	merges list.List
	// rest is in the order demanded, with a merge's members put before it.
	rest list.List
	// turn is its place in machine.turns, or nil.
	turn *list.Element
}

func (l *lane) len() int { return l.merges.Len() + l.rest.Len() }

// laneOf returns the lane for a call's demands. Requests carry no
// conversation's name, but those of one conversation demand the same nodes.
func (m *machine) laneOf(c *call, ids []ident.ID) *lane {
	if c.lane == nil {
		c.lane = new(lane)
		if i := slices.IndexFunc(ids, func(id ident.ID) bool { return m.flights[id] != nil }); i >= 0 {
			c.lane = m.flights[ids[i]].lane
		}
	}
	return c.lane
}

// makeRoom reports whether a lane may have another flight. In a full queue it
// may at the cost of a longer lane's last.
func (m *machine) makeRoom(l *lane) bool {
	if len(m.flights) < m.config.QueueNodes {
		return true
	}
	longest := l
	for e := m.turns.Front(); e != nil; e = e.Next() {
		if other := e.Value.(*lane); other.len() > longest.len() {
			longest = other
		}
	}
	if longest.len() <= l.len()+1 {
		return false
	}
	last := longest.rest.Back()
	if last == nil {
		last = longest.merges.Back()
	}
	m.finish(last.Value.(*flight), Dropped)
	return true
}

// enqueue puts a flight in a queue of its lane, by one of the queue's methods.
func (m *machine) enqueue(f *flight, queue *list.List, push func(any) *list.Element) {
	m.vacate(f)
	f.queue, f.place = queue, push(f)
	if f.lane.turn == nil {
		f.lane.turn = m.turns.PushBack(f.lane)
	}
}

// vacate takes a flight out of its queue, slot or watch.
func (m *machine) vacate(f *flight) {
	if f.queue != nil {
		f.queue.Remove(f.place)
		f.queue, f.place = nil, nil
		return
	}
	m.running, m.watching = without(m.running, f), without(m.watching, f)
}

// gather makes a flight wait for the members that lack a summary, if any. Those
// without a flight get one only when the merge's turn comes, so the walk down a
// large pyramid holds just one path through it.
func (m *machine) gather(f *flight, missing []ident.ID) {
	f.phase = gathering
	f.missing = slices.DeleteFunc(missing, func(id ident.ID) bool { return m.await(f, id) })
	m.advance(f)
}

// await reports whether a member is done or under way, and has the merge wait for it.
func (m *machine) await(merge *flight, id ident.ID) bool {
	member := m.flights[id]
	if member == nil {
		return m.memory.Contains(id)
	}
	member.parents = append(member.parents, merge)
	merge.awaited++
	return true
}

// advance puts a gathering flight where it now belongs.
func (m *machine) advance(f *flight) {
	l := f.lane
	switch {
	case len(f.missing) > 0:
	case f.awaited > 0:
		m.vacate(f)
		return
	case f.blocked:
		m.finish(f, Deferred)
		return
	case f.event.Level > 1:
		f.phase = ready
		m.enqueue(f, &l.merges, l.merges.PushBack)
	default:
		f.phase = ready
	}
	if f.queue == nil {
		m.enqueue(f, &l.rest, l.rest.PushFront)
	}
}

// unfold gives flights to a merge's next few members, ahead of it.
func (m *machine) unfold(merge *flight) {
	l, n := merge.lane, min(len(merge.missing), unfoldNodesMax)
	for _, id := range merge.missing[:n] {
		if !m.await(merge, id) {
			member := m.register(id, l, merge.summarizer, merge.maxTokens)
			m.enqueue(member, &l.rest, func(v any) *list.Element { return l.rest.InsertBefore(v, merge.place) })
			m.await(merge, id)
		}
	}
	merge.missing = merge.missing[n:]
	m.advance(merge)
}

// next returns the flight that a lane would run now, or nil.
func (m *machine) next(l *lane) *flight {
	for l.len() > 0 {
		if e := l.merges.Front(); e != nil {
			return e.Value.(*flight)
		}
		switch f := l.rest.Front().Value.(*flight); f.phase {
		case ready:
			return f
		case gathering:
			m.unfold(f)
		default:
			return nil // its survey is under way
		}
	}
	return nil
}

// dispatch starts whatever can start.
func (m *machine) dispatch() {
	if m.paused() && len(m.flights) > len(m.running) {
		m.abandon(Dropped, func(f *flight) bool { return !slices.Contains(m.running, f) })
	}
	for e := m.turns.Front(); e != nil && len(m.running) < m.slots(); {
		l := e.Value.(*lane)
		if f := m.next(l); f != nil {
			m.claim(f)
			m.turns.MoveToBack(e)
			e = m.turns.Front()
			continue
		}
		following := e.Next()
		if l.len() == 0 {
			m.turns.Remove(e)
			l.turn = nil
		}
		e = following
	}
	for !m.surveying && len(m.unsurveyed) > 0 {
		n := min(len(m.unsurveyed), surveyNodesMax)
		j := job{action: Survey}
		for _, f := range m.unsurveyed[:n] {
			if f.phase == surveying {
				j.batch, j.nodes = append(j.batch, f), append(j.nodes, f.node.ID)
			}
		}
		m.unsurveyed = slices.Delete(m.unsurveyed, 0, n)
		if m.surveying = len(j.batch) > 0; m.surveying {
			m.jobs = append(m.jobs, j)
		}
	}
}
