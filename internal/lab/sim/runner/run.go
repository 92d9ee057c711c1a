// Package runner plays scenarios from seeds, shrinks the cases that fail, and reports.
package runner

import (
	"context"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"reflect"
	"runtime/debug"
	"time"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/invariant"
	"github.com/pleat/pleat/internal/lab/sim/trace"
	"github.com/pleat/pleat/internal/lab/sim/witness"
)

// NoPanic is the invariant that a run breaks by panicking.
const NoPanic = "no_panic"

// A Scenario makes a Case from a seed.
type Scenario struct {
	// ID never changes.
	ID string
	// Layer is 0 for pure policy, 1 for an agent's loop, 2 for the launcher and 3 for a real child process.
	Layer   int
	Subject trace.Subject
	Story   string
	// Witnesses have to be reached by the seeds together, and Rare ones too once there are ManySeeds.
	Witnesses, Rare []witness.Label
	Case            func(*rand.Rand) Case
	// Invariants, unless nil, takes the place of invariant.All.
	Invariants []invariant.Invariant
}

// A Case is a setup and a list of steps, any of which may be left out.
type Case struct {
	// Setup goes into the trace.
	Setup any
	// API is the one that its requests go to, if it makes any.
	API fake.API
	// Steps is how many there are. Play asks [Run.Begin] about each.
	Steps int
	// Play's error says that the simulation could not be run. It is no finding.
	Play func(context.Context, *Run) error
}

// A Run is one case being played. It is not safe for concurrent use.
type Run struct {
	// Rand is seeded anew for each step, so that a step does not change when others are left out.
	Rand *rand.Rand
	// Elapsed, unless nil, tells the virtual time.
	Elapsed func() time.Duration

	Result
	only    Selection
	tracing bool
	events  int
	stream  uint64
	source  rand.PCG
	checker *invariant.Checker
	monitor witness.Monitor
}

// A Result is what came of one seed.
type Result struct {
	Seed uint64
	// Violation is the first, or nil.
	Violation *invariant.Violation
	Witnesses []witness.Label
	// Played lists the steps that were begun, out of Total.
	Played Selection
	Total  int
	// Steps counts requests and launches.
	Steps int
	// Trace is nil unless it was asked for.
	Trace []byte
}

// stream sets the scenario's random numbers apart from another's of the same seed.
func (s *Scenario) stream() uint64 {
	id := fnv.New64a()
	_, _ = id.Write([]byte(s.ID)) // a hash does not fail
	return id.Sum64()
}

// Play plays the case of one seed, or if only is not nil those of its steps.
func (s *Scenario) Play(ctx context.Context, seed uint64, only Selection, tracing bool) (*Result, error) {
	r := &Run{Result: Result{Seed: seed, Played: Selection{}}, only: only, tracing: tracing, stream: s.stream()}
	r.source.Seed(seed, r.stream)
	r.Rand = rand.New(&r.source)
	if r.checker = invariant.NewChecker(invariant.All); s.Invariants != nil {
		r.checker = invariant.NewChecker(s.Invariants)
	}

	c := s.Case(r.Rand)
	r.Total = c.Steps
	r.Emit(&trace.ScenarioStart{Scenario: s.ID, Seed: seed, Layer: s.Layer, Subject: s.Subject, Setup: c.Setup})
	err := r.play(ctx, c)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, fmt.Errorf("%s, seed %d: %w", s.ID, seed, err)
	}

	end := &trace.ScenarioEnd{}
	if v := r.Violation; v != nil {
		end.Failed, end.Detail = v.Invariant, v.Detail
	}
	r.Witnesses = r.monitor.Labels()
	for _, label := range r.Witnesses {
		end.Witnesses = append(end.Witnesses, string(label))
	}
	r.write(end)
	return &r.Result, nil
}

func (r *Run) play(ctx context.Context, c Case) error {
	defer func() {
		if cause := recover(); cause != nil && r.Violation == nil {
			r.Violation = &invariant.Violation{Invariant: NoPanic, Detail: fmt.Sprintf("%v\n%s", cause, debug.Stack())}
		}
	}()
	return c.Play(ctx, r)
}

// Emit records an event and judges it. After a violation it does nothing.
func (r *Run) Emit(e trace.Event) {
	if r.Violation != nil {
		return
	}
	r.write(e)
	r.monitor = witness.Advance(r.monitor, e)
	if broken := r.checker.Advance(e); broken != nil {
		r.Violation = broken[0]
	}
}

func (r *Run) write(e trace.Event) {
	if r.events++; !r.tracing {
		return
	}
	var at time.Duration
	if r.Elapsed != nil {
		at = r.Elapsed()
	}
	r.Trace = trace.AppendLine(r.Trace, r.events, at, e)
}

// Begin reports whether the step at an index is to be played, and if so starts it.
func (r *Run) Begin(index int, step any) bool {
	if r.Violation != nil || !r.only.has(index) {
		return false
	}
	r.Played = append(r.Played, index)
	r.source.Seed(r.Seed, r.stream+uint64(index)+1)
	r.Emit(&trace.StepStarted{Index: index, Step: reflect.TypeOf(step).Name(), With: step})
	return true
}
