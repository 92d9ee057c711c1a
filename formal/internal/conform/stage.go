package conform

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pleat/pleat/internal/produce"
)

// tick is the model's unit of time. It is the grace of a lease, and longer than
// any wait between two looks at another instance's.
const tick = produce.LeaseGrace

// never is a bound that no trace reaches, for what the model leaves out.
const never = 1000

var (
	epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

	errBlocked = errors.New("it would have to wait")
	errStopped = errors.New("the process is gone")
)

func ticks(t time.Time) int {
	if t.IsZero() {
		return 0
	}
	return int(t.Sub(epoch) / tick)
}

// A stage is a [produce.Driver] under which a process does nothing until a trace says so.
type stage struct {
	now *time.Time
	// arrived holds the tasks that nobody has looked at, oldest first.
	arrived []produce.Task
	alarm   *alarm
}

type alarm struct {
	at   time.Time
	ring func()
}

func (s *stage) Now() time.Time { return *s.now }

func (s *stage) Go(t produce.Task) { s.arrived = append(s.arrived, t) }

func (s *stage) At(at time.Time, ring func()) func() {
	a := &alarm{at, ring}
	s.alarm = a
	return func() {
		if s.alarm == a {
			s.alarm = nil
		}
	}
}

func (s *stage) Await(_ context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	default:
		return errBlocked
	}
}

// settle runs the tasks that have arrived and those that follow from them,
// except the ones that hold takes.
func (s *stage) settle(hold func(produce.Task) bool) {
	for len(s.arrived) > 0 {
		t := s.arrived[0]
		if s.arrived = slices.Delete(s.arrived, 0, 1); !hold(t) {
			t.Run()()
		}
	}
}

// ring sounds the alarm, and reports whether it was due.
func (s *stage) ring() bool {
	a := s.alarm
	if a == nil || a.at.After(*s.now) {
		return false
	}
	s.alarm = nil
	a.ring()
	return true
}

type summarizer func(produce.Request) (string, error)

func (s summarizer) Summarize(_ context.Context, r produce.Request) (string, error) { return s(r) }
