package bounded

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"
)

// ErrBusy means that others held the room for too long. A later try may succeed.
var ErrBusy = errors.New("no room for now")

const (
	// A claim is small up to this fraction of the limit. Small ones have some
	// room beyond the limit, so that large ones cannot hold them up.
	smallFraction, spareFraction = 32, 8
	// maxWait is how long a claim may queue in all: well short of clients' and load balancers' timeouts.
	maxWait = 30 * time.Second
)

// A Gate limits the bytes that are claimed at once. Whoever fits goes first.
type Gate struct {
	limit int64

	mu      sync.Mutex
	claimed int64
	// stuck is the part of claimed whose holders have found no room since the last release.
	stuck int64
	// released is closed by the next release. It is nil while no one waits.
	released chan struct{}
}

// NewGate returns a Gate for a limit in bytes.
func NewGate(limit int64) *Gate { return &Gate{limit: limit} }

// Limit returns the most that one claim can have.
func (g *Gate) Limit() int64 { return g.limit }

// A Claim is one request's share of a Gate.
type Claim struct {
	gate *Gate
	ctx  context.Context
	// stop ends the watch on ctx.
	stop     func() bool
	deadline time.Time
	// bytes is guarded by the gate.
	bytes int64
}

// Claim returns an empty claim, which is released when ctx ends if not before.
func (g *Gate) Claim(ctx context.Context) *Claim {
	c := &Claim{gate: g, ctx: ctx}
	c.stop = context.AfterFunc(ctx, c.giveBack)
	return c
}

// Grow waits for room for n more bytes. It fails with ErrTooLarge if there can never be any.
func (c *Claim) Grow(n int64) error {
	for {
		released, err := c.tryGrow(n)
		if released == nil {
			return err
		}
		if c.deadline.IsZero() {
			c.deadline = time.Now().Add(maxWait)
		}
		select {
		case <-released:
		case <-c.ctx.Done():
			return c.ctx.Err()
		case <-time.After(time.Until(c.deadline)):
			return ErrBusy
		}
	}
}

// tryGrow returns what to wait for, or nil if the matter is decided.
func (c *Claim) tryGrow(n int64) (released <-chan struct{}, err error) {
	g := c.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	room := g.limit
	if c.bytes+n <= g.limit/smallFraction {
		room += g.limit / spareFraction
	}
	switch {
	case c.ctx.Err() != nil:
		return nil, c.ctx.Err()
	case c.bytes+n > g.limit:
		return nil, ErrTooLarge
	case g.claimed+n <= room:
		g.claimed += n
		c.bytes += n
		return nil, nil
	case c.bytes > 0 && g.stuck+c.bytes == g.claimed:
		return nil, ErrBusy // All the other holders are waiting too, so one has to give way.
	}
	g.stuck += c.bytes
	if g.released == nil {
		g.released = make(chan struct{})
	}
	return g.released, nil
}

// Release ends the claim. It may be called again.
func (c *Claim) Release() {
	c.stop()
	c.giveBack()
}

func (c *Claim) giveBack() {
	g := c.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	g.claimed -= c.bytes
	c.bytes = 0
	if g.released != nil {
		close(g.released)
		g.released, g.stuck = nil, 0
	}
}

// Reader returns a reader that grows the claim by what it reads.
func (c *Claim) Reader(r io.Reader) io.Reader { return claimingReader{r, c} }

type claimingReader struct {
	r     io.Reader
	claim *Claim
}

func (r claimingReader) Read(p []byte) (int, error) {
	n, err := r.r.Read(p)
	if n > 0 {
		if err := r.claim.Grow(int64(n)); err != nil {
			return 0, err
		}
	}
	return n, err
}
