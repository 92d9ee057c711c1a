package produce

import (
	"context"
	"slices"
	"sort"
	"sync"
	"time"
)

// Manual is a Driver in virtual time. Work happens only inside Advance, Drain
// and Await (so a Call's Wait and a Producer's Close), on the caller's
// goroutine and in a fixed order: the same calls give the same run.
//
// One goroutine at a time may drive it, while any may use the Producers.
type Manual struct {
	mu     sync.Mutex
	now    time.Time
	agenda []*appointment // by time, then by arrival
	spent  time.Duration  // by the task that is running
}

type appointment struct {
	at time.Time
	do func()
}

// NewManual returns a Manual whose clock stands at start.
func NewManual(start time.Time) *Manual { return &Manual{now: start} }

// Now returns the virtual time.
func (m *Manual) Now() time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.now
}

// Spend is how a summarizer or a store is slow. It returns at once, and the
// Producer learns the result of the running task that much later.
func (m *Manual) Spend(d time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.spent += d
}

// Go puts a task on the agenda for now.
func (m *Manual) Go(t Task) {
	m.At(time.Time{}, func() {
		m.takeSpent()
		report := t.Run()
		m.At(m.Now().Add(m.takeSpent()), report)
	})
}

func (m *Manual) takeSpent() (spent time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	spent, m.spent = m.spent, 0
	return spent
}

// At puts a function on the agenda.
func (m *Manual) At(t time.Time, ring func()) (stop func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	a := &appointment{later(t, m.now), ring}
	m.agenda = slices.Insert(m.agenda, sort.Search(len(m.agenda), func(i int) bool { return m.agenda[i].at.After(a.at) }), a)
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.agenda = without(m.agenda, a)
	}
}

// Advance moves the clock on by d, doing all that falls due. Advance(0) does
// the work that takes no time.
func (m *Manual) Advance(d time.Duration) {
	end := m.Now().Add(d)
	m.At(end, func() {}) // brings the clock there
	for m.runNext(func(at time.Time) bool { return !at.After(end) }) {
	}
}

// Drain moves the clock on until no work is left.
func (m *Manual) Drain() {
	for m.runNext(anyTime) {
	}
}

// Await moves the clock on until done is closed.
func (m *Manual) Await(ctx context.Context, done <-chan struct{}) error {
	for {
		select {
		case <-done:
			return nil
		default:
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if !m.runNext(anyTime) {
			panic("produce: waiting with nothing on the agenda")
		}
	}
}

func anyTime(time.Time) bool { return true }

// runNext keeps the first appointment, if there is one and it is due.
func (m *Manual) runNext(due func(time.Time) bool) bool {
	m.mu.Lock()
	if len(m.agenda) == 0 || !due(m.agenda[0].at) {
		m.mu.Unlock()
		return false
	}
	a := m.agenda[0]
	m.agenda, m.now = slices.Delete(m.agenda, 0, 1), a.at
	m.mu.Unlock()
	a.do()
	return true
}

// Process returns a Driver for one of several Producers that share the clock.
// After kill nothing more of its work happens and its leases stay held, as when
// a process dies. That Producer must then be discarded, not closed.
func (m *Manual) Process() (d Driver, kill func()) {
	p := &process{Manual: m}
	return p, func() { p.dead = true }
}

type process struct {
	*Manual
	dead bool
}

func (p *process) unlessDead(do func()) func() {
	return func() {
		if !p.dead {
			do()
		}
	}
}

func (p *process) Go(t Task) {
	run := t.Run
	t.Run = func() func() {
		if p.dead {
			return func() {}
		}
		return p.unlessDead(run())
	}
	p.Manual.Go(t)
}

func (p *process) At(t time.Time, ring func()) func() { return p.Manual.At(t, p.unlessDead(ring)) }
