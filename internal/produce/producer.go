package produce

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// A Producer makes one tenant's summaries. It is safe for concurrent use, and
// has no goroutine or timer while it has no work.
type Producer struct {
	store  store.Store
	config Config

	mu sync.Mutex
	m  *machine
	// cancels ends the summarizer calls under way.
	cancels map[*flight]context.CancelCauseFunc
	// waiters has a channel for each call in Wait.
	waiters map[*call]chan struct{}
	// storeJobs counts the jobs that use the store, and idle, unless nil, is
	// closed when none is left.
	storeJobs int
	idle      chan struct{}
	alarm     time.Time
	stopAlarm func()
	// lastCause is why the last flight to fail did so, until one succeeds.
	lastCause atomic.Value
}

// New returns a Producer for the nodes of a store.
func New(s store.Store, c Config) *Producer {
	c = c.withDefaults()
	return &Producer{
		store: s, config: c, m: newMachine(c),
		cancels: map[*flight]context.CancelCauseFunc{},
		waiters: map[*call]chan struct{}{},
	}
}

// Invalidate is the fence, for use after a Forget on any instance. Flights end,
// no reply to one is accepted any more, and memory and memos are dropped. A
// write already on its way is left to the store, which refuses it if the node
// was forgotten.
func (p *Producer) Invalidate() { p.step((*machine).invalidate) }

// Pending returns the number of unfinished flights.
func (p *Producer) Pending() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.m.flights)
}

// Close cancels the flights and releases their leases. It returns once the
// store is no longer in use, and does not wait for a summarizer.
func (p *Producer) Close() {
	var idle chan struct{}
	p.step(func(m *machine) {
		m.close()
		if p.idle == nil {
			p.idle = make(chan struct{})
		}
		idle = p.idle
	})
	_ = p.config.Driver.Await(context.Background(), idle) // only the context could fail it
}

// A Call is one request's use of a Producer.
type Call struct {
	p *Producer
	call
}

// Begin starts a call. With a nil summarizer its demands are ignored. The
// summarizer may hold the caller's credentials: it is used only for the nodes
// that this call demands and those under them, and dropped when they are done.
func (p *Producer) Begin(s Summarizer) *Call {
	return &Call{p: p, call: call{summarizer: s}}
}

// Nodes returns those of the nodes that exist, in the order asked. It looks in
// the call's memo, then process memory, then makes one store query. A node that
// the call has seen changes only through its own Demand or Wait.
func (c *Call) Nodes(ctx context.Context, ids []ident.ID) ([]store.Node, error) {
	var (
		known  = make(map[ident.ID]store.Node, len(ids))
		absent []ident.ID
		epoch  int
	)
	c.p.step(func(m *machine) {
		epoch = m.epoch
		for _, id := range ids {
			if n, ok := m.lookup(&c.call, id); ok {
				known[id] = n
			} else {
				absent = append(absent, id)
			}
		}
	})
	if len(absent) > 0 {
		stored, err := c.p.store.Nodes(ctx, absent)
		if err != nil {
			return nil, err
		}
		c.p.step(func(m *machine) { m.fetched(&c.call, epoch, stored) })
		for _, n := range stored {
			known[n.ID] = n
		}
	}
	nodes := make([]store.Node, 0, len(known))
	for _, id := range ids {
		if n, ok := known[id]; ok {
			nodes = append(nodes, n)
		}
	}
	return nodes, nil
}

// Demand asks for summaries of at most maxTokens for stored nodes, the most
// wanted first. Whatever under them lacks a summary is made before them. It
// does no I/O and never blocks, and repeating it costs a map look-up per node.
func (c *Call) Demand(nodes []ident.ID, maxTokens int) {
	c.p.step(func(m *machine) { m.demand(&c.call, nodes, maxTokens) })
}

// Wait returns when all that the call demanded has been published, here or by
// another instance, or has failed. Nodes then sees the summaries. The only
// error is the context's.
func (c *Call) Wait(ctx context.Context) error {
	var settled chan struct{}
	c.p.step(func(*machine) {
		if len(c.pending) > 0 && c.p.waiters[&c.call] == nil {
			c.p.waiters[&c.call] = make(chan struct{})
		}
		settled = c.p.waiters[&c.call]
	})
	defer c.p.step(func(m *machine) { m.refresh(&c.call) })
	if settled == nil {
		return nil
	}
	return c.p.config.Driver.Await(ctx, settled)
}

// Close drops the call's memo. Its demands go on.
func (c *Call) Close() {
	c.p.step(func(m *machine) { m.closeCall(&c.call) })
}
