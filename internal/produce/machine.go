package produce

import (
	"cmp"
	"container/list"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// A machine holds all of a Producer's state and makes all its decisions. Its
// runner sets now, applies one event, calls dispatch and carries out the
// effects. Events share their names with the actions of formal/model/kernel.qnt.
type machine struct {
	config Config
	now    time.Time
	// epoch counts invalidations.
	epoch  int
	closed bool
	memory *simplelru.LRU[ident.ID, store.Node]

	// flights registers every unfinished flight.
	flights map[ident.ID]*flight
	serial  int
	// unsurveyed is the flights whose nodes are yet to be read, oldest first.
	unsurveyed []*flight
	surveying  bool
	// turns is the lanes that may have work, the next to be served first.
	turns list.List
	// running is the flights that hold a slot, and watching those that wait
	// for another instance.
	running, watching []*flight
	health            health

	effects
}

// effects is what the runner must do after an event.
type effects struct {
	jobs []job
	// cancel is the flights whose summarizer call is no longer wanted.
	cancel []*flight
	ended  []Event
	// settled is the calls that have nothing left to wait for.
	settled []*call
}

// A job is I/O that the machine wants done. It copies what the work needs,
// since a flight may only be touched during an event.
type job struct {
	action Action
	flight *flight
	node   ident.ID
	fence  store.Fence
	// at is when a claimed lease ends, or a released node may be tried again.
	at time.Time

	batch      []*flight   // Survey
	nodes      []ident.ID  // Survey
	maxTokens  int         // Claim
	summarizer Summarizer  // Summarize
	source     source      // Summarize
	summary    string      // Publish
	byproducts []byproduct // Publish
	note       *Note       // Claim
}

// A call is one request's dealings with the machine.
type call struct {
	summarizer Summarizer
	// note, unless nil, is how its one demand is made.
	note   *Note
	closed bool
	// memo holds the nodes that the call has seen in epoch.
	memo  map[ident.ID]store.Node
	epoch int
	// pending is the unfinished flights that it demanded.
	pending map[*flight]struct{}
	lane    *lane
}

func newMachine(c Config) *machine {
	memory, err := simplelru.NewLRU[ident.ID, store.Node](c.MemoryNodes, nil)
	if err != nil {
		panic(err) // the size is positive
	}
	return &machine{config: c, memory: memory, flights: map[ident.ID]*flight{}}
}

// memo returns a call's memo, without what it read before the fence.
func (m *machine) memo(c *call) map[ident.ID]store.Node {
	if c.epoch != m.epoch {
		c.memo, c.epoch = nil, m.epoch
	}
	return c.memo
}

func (m *machine) memoize(c *call, n store.Node) {
	if c.closed {
		return
	}
	if m.memo(c) == nil {
		c.memo = map[ident.ID]store.Node{}
	}
	c.memo[n.ID] = n
}

// lookup answers from the call's memo and then from process memory.
func (m *machine) lookup(c *call, id ident.ID) (store.Node, bool) {
	n, ok := m.memo(c)[id]
	if !ok {
		if n, ok = m.memory.Get(id); ok {
			m.memoize(c, n)
		}
	}
	return n, ok
}

// fetched keeps what a call read from the store, in a query begun in epoch.
func (m *machine) fetched(c *call, epoch int, nodes []store.Node) {
	if epoch != m.epoch {
		return
	}
	for _, n := range nodes {
		// A flight may have delivered the summary during the query.
		if m.memo(c)[n.ID].Summary == "" {
			m.memoize(c, n)
		}
		if n.Summary != "" {
			m.memory.Add(n.ID, n)
		}
	}
}

// refresh makes a call look again at the nodes that it saw without a summary.
func (m *machine) refresh(c *call) {
	maps.DeleteFunc(m.memo(c), func(_ ident.ID, n store.Node) bool { return n.Summary == "" })
}

// demand joins each node's flight, registering one where there is none.
func (m *machine) demand(c *call, ids []ident.ID, maxTokens int) {
	if c.summarizer == nil || maxTokens <= 0 {
		return
	}
	admitting := !m.closed && !m.paused()
	for _, id := range ids {
		f := m.flights[id]
		if f == nil {
			if !admitting || !m.wanting(c, id) {
				continue
			}
			l := m.laneOf(c, ids)
			if admitting = m.makeRoom(l); !admitting {
				continue
			}
			f = m.register(id, l, c.summarizer, maxTokens)
			f.note = c.note
			m.enqueue(f, &l.rest, l.rest.PushBack)
		}
		if _, joined := c.pending[f]; !joined {
			if c.pending == nil {
				c.pending = map[*flight]struct{}{}
			}
			c.pending[f] = struct{}{}
			f.callers = append(f.callers, c)
		}
	}
}

// wanting reports whether a node is worth a flight, as far as is known without I/O.
func (m *machine) wanting(c *call, id ident.ID) bool {
	if n, ok := m.memory.Peek(id); ok {
		m.memoize(c, n)
		return false
	}
	n := m.memo(c)[id]
	return n.Summary == "" && !m.backingOff(n)
}

// backingOff reports whether a node has failed and may not yet be tried again.
func (m *machine) backingOff(n store.Node) bool {
	return !n.Leased && n.Busy.After(m.now)
}

// closeCall drops all that a call holds. Its demands stay registered.
func (m *machine) closeCall(c *call) {
	for f := range c.pending {
		f.callers = without(f.callers, c)
	}
	*c = call{closed: true}
	m.settled = append(m.settled, c)
}

// invalidate raises the fence.
func (m *machine) invalidate() {
	m.abandon(Fenced, func(*flight) bool { return true })
	m.memory.Purge()
	m.epoch++
}

// close ends all work, except that a summary which has been paid for is stored.
func (m *machine) close() {
	m.closed = true
	m.abandon(Dropped, func(f *flight) bool { return f.phase != publishing && f.phase != releasing })
}

// abandon ends the flights that match, and frees their leases.
func (m *machine) abandon(outcome Outcome, match func(*flight) bool) {
	doomed := slices.DeleteFunc(slices.Collect(maps.Values(m.flights)), func(f *flight) bool { return !match(f) })
	slices.SortFunc(doomed, func(a, b *flight) int { return cmp.Compare(a.serial, b.serial) })
	for _, f := range doomed {
		f.parents = nil // they wait for it, so they are doomed too
	}
	for _, f := range doomed {
		if f.phase == summarizing || f.phase == retrying {
			m.release(f, time.Time{})
		}
		m.finish(f, outcome)
	}
}

// tick acts on the passing of time.
func (m *machine) tick() {
	for _, f := range slices.Concat(m.running, m.watching) {
		if !f.due.IsZero() && !m.now.Before(f.due) {
			m.expire(f)
		}
	}
}

// alarm returns when tick or dispatch next has something to do, or zero.
func (m *machine) alarm() time.Time {
	var first time.Time
	consider := func(t time.Time) {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	for _, f := range m.running {
		consider(f.due)
	}
	for _, f := range m.watching {
		consider(f.due)
	}
	if len(m.flights) > 0 && m.now.Before(m.health.heldUntil) {
		consider(m.health.heldUntil)
	}
	return first
}

func without[T comparable](s []T, v T) []T {
	return slices.DeleteFunc(s, func(e T) bool { return e == v })
}
