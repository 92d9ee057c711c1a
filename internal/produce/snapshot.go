package produce

import (
	"maps"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// A Snapshot is a copy of a Producer's state, to compare with a model of it.
type Snapshot struct {
	Flights map[ident.ID]FlightSnapshot
	Memory  map[ident.ID]store.Node
}

// A FlightSnapshot describes an unfinished flight.
type FlightSnapshot struct {
	Phase string
	// Callers counts the open calls that demanded it.
	Callers int
	// Demanded means that it has a summarizer, and so can go on without them.
	Demanded bool
}

// Snapshot copies the Producer's state.
func (p *Producer) Snapshot() Snapshot {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := Snapshot{Flights: map[ident.ID]FlightSnapshot{}, Memory: map[ident.ID]store.Node{}}
	for id, f := range p.m.flights {
		s.Flights[id] = FlightSnapshot{string(f.phase), len(f.callers), f.summarizer != nil}
	}
	for _, n := range p.m.memory.Values() {
		s.Memory[n.ID] = n
	}
	return s
}

// Snapshot copies the call's memo, and the set of nodes that Wait would wait for.
func (c *Call) Snapshot() (memo map[ident.ID]store.Node, pending map[ident.ID]bool) {
	c.p.mu.Lock()
	defer c.p.mu.Unlock()
	pending = map[ident.ID]bool{}
	for f := range c.pending {
		pending[f.node.ID] = true
	}
	return maps.Clone(c.p.m.memo(&c.call)), pending
}
