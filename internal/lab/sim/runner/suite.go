package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/witness"
)

const (
	// ManySeeds is the number from which rare witnesses are required.
	ManySeeds = 40
	// seedsPerChild is how many seeds layer 3 counts for each that it plays, since it starts a process.
	seedsPerChild = 10
	childLayer    = 3
	// maxSkipped is how many seeds in a row on other APIs show that a scenario never chooses this one.
	maxSkipped = 400
	// GCPercent suits a program that only plays scenarios, which keep little and make much garbage.
	GCPercent = 400
)

var errExited = errors.New("a run ended its goroutine, as t.Fatal does: return an error instead")

// Options say what to play of a scenario.
type Options struct {
	// Seeds are played from First on.
	First uint64
	Seeds int
	// API, unless empty, skips the seeds whose case is on another. They do not count.
	API fake.API
	// Only, unless nil, selects steps. No witness is then required.
	Only Selection
	// Trace, unless nil, gets the trace of each seed in turn.
	Trace io.Writer
	// Serial plays one seed at a time, in place of one for each core.
	Serial bool
	// Replay returns the command that plays those steps again.
	Replay func(id string, seed uint64, only Selection) string
}

// PlaysOn reports whether any of the scenario's seeds choose an API.
func (s *Scenario) PlaysOn(api fake.API) bool {
	_, found := s.seedOn(api, 1)
	return found
}

// seedOn returns the first seed from that one whose case is on an API, which may be empty.
func (s *Scenario) seedOn(api fake.API, from uint64) (seed uint64, found bool) {
	for skipped := range uint64(maxSkipped) {
		seed = from + skipped
		if api == "" || s.Case(rand.New(rand.NewPCG(seed, s.stream()))).API == api {
			return seed, true
		}
	}
	return from, false
}

// Run plays seeds until one fails.
func (s *Scenario) Run(ctx context.Context, o Options) (*Report, error) {
	if s.Layer == childLayer {
		o.Seeds = (o.Seeds + seedsPerChild - 1) / seedsPerChild
	}
	report := &Report{Scenario: s.ID, Layer: s.Layer, Witnesses: map[witness.Label]int{}}
	var failed *Result
	err := s.playInOrder(ctx, o, func(r *Result) (more bool, err error) {
		report.Seeds++
		report.Steps, report.CaseSteps = report.Steps+r.Steps, r.Total
		for _, label := range r.Witnesses {
			report.Witnesses[label]++
		}
		if o.Trace != nil {
			_, err = o.Trace.Write(r.Trace)
		}
		if r.Violation != nil {
			failed = r
		}
		return failed == nil, err
	})
	switch {
	case err != nil:
		return nil, err
	case failed != nil:
		if failed, err = s.Shrink(ctx, failed); err != nil {
			return nil, err
		}
		report.Failure = newFailure(failed, o.Replay(s.ID, failed.Seed, failed.Played))
	case o.Only == nil:
		required := s.Witnesses
		if o.Seeds >= ManySeeds {
			required = slices.Concat(required, s.Rare)
		}
		report.Missing = slices.DeleteFunc(slices.Clone(required), func(l witness.Label) bool {
			return report.Witnesses[l] > 0 || !reachable(l, o.API)
		})
	}
	return report, nil
}

// reachable rules out stale thinking on the APIs that do not bind thinking to its history.
func reachable(l witness.Label, api fake.API) bool {
	return l != witness.ThinkingStripped || api != fake.Google && api != fake.Chat
}

// playInOrder plays seeds side by side, and hands their results to take in order.
func (s *Scenario) playInOrder(ctx context.Context, o Options, take func(*Result) (more bool, err error)) error {
	type outcome struct {
		result *Result
		err    error
	}
	ahead := 2 * runtime.GOMAXPROCS(0)
	if o.Serial {
		ahead = 1
	}
	var playing []chan outcome
	// A run cleans up after itself, so none is left behind.
	defer func() {
		for _, done := range playing {
			<-done
		}
	}()
	next := o.First
	for begun := 0; begun < o.Seeds || len(playing) > 0; {
		if begun < o.Seeds && len(playing) < ahead {
			seed, found := s.seedOn(o.API, next)
			if !found {
				return fmt.Errorf("%s is never played on %s", s.ID, o.API)
			}
			next = seed + 1
			done := make(chan outcome, 1)
			go func() {
				var end outcome
				defer func() { done <- end }()
				end.err = errExited
				end.result, end.err = s.Play(ctx, seed, o.Only, o.Trace != nil)
			}()
			playing, begun = append(playing, done), begun+1
			continue
		}
		end := <-playing[0]
		if playing = playing[1:]; end.err != nil {
			return end.err
		}
		if more, err := take(end.result); !more || err != nil {
			return err
		}
	}
	return nil
}
