package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/pleat/pleat/formal/internal/conform"
	"github.com/pleat/pleat/formal/internal/quint"
	"github.com/pleat/pleat/internal/lab/mutate"
)

// mutantChecks show that the other checks can fail. pinned holds the histories' traces.
func (w *workspace) mutantChecks(pinned string) (checks []check) {
	for _, f := range codeFaults {
		checks = append(checks, w.codeFaultCheck(f, pinned))
	}
	checks = append(checks, check{"sample the wedge of merging on cadence only", w.sampleWedge})
	for _, f := range kernelFaults {
		checks = append(checks, w.modelFaultCheck(f, productionHistories))
	}
	for _, f := range plannerFaults {
		checks = append(checks, w.modelFaultCheck(f, foldingHistories))
	}
	for _, f := range asideFaults {
		checks = append(checks, w.modelFaultCheck(f, recallingHistories))
	}
	for _, c := range controls {
		checks = append(checks, w.controlCheck(c))
	}
	return checks
}

// playMutant returns the trace of one run under a mutant, which must typecheck and must not crash.
func (w *workspace) playMutant(ctx context.Context, m mutate.Mutant, file, name string) ([]byte, error) {
	dir, err := w.plant(m)
	if err != nil {
		return nil, err
	}
	result := w.quint.Test(ctx, filepath.Join(dir, file), name, dir)
	trace, err := os.ReadFile(quint.TestTrace(dir, name))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the mutant could not play %s", name), result.Err())
	}
	return trace, nil
}

func (w *workspace) modelFaultCheck(f fault, histories string) check {
	return check{"catch in the model: " + f.name, func(ctx context.Context) error {
		trace, err := w.playMutant(ctx, f.mutant, histories, f.history)
		if err != nil {
			return err
		}
		states, err := conform.ReadTrace(trace)
		if err != nil {
			return err
		}
		return f.shownBy(states)
	}}
}

func (f fault) shownBy(states []conform.State) error {
	switch step, broken := firstBroken(states); {
	case step < 0:
		return fmt.Errorf("it breaks no property in %s", f.history)
	case step != f.step || !slices.Equal(broken, []string{f.property}):
		return fmt.Errorf("it breaks %v at step %d of %s, not [%s] at step %d", broken, step, f.history, f.property, f.step)
	}
	return nil
}

func (w *workspace) controlCheck(c control) check {
	return check{"catch in the monitor: " + c.name, func(ctx context.Context) error {
		trace, err := w.playMutant(ctx, c.mutant, controlsFile, c.name)
		if err != nil {
			return err
		}
		if passed, err := quint.Passed(trace); err != nil || !passed {
			return err
		}
		return errors.New("the control passes on the mutant that it targets")
	}}
}

// sampleWedge shows that sampling finds a fault without a history to lead it there.
func (w *workspace) sampleWedge(ctx context.Context) error {
	dir, err := w.plant(cadenceOnly)
	if err != nil {
		return err
	}
	if result := w.quint.Simulate(ctx, summaries.simulation(dir, pinnedSeed, summaries.samples)); result.Ending != quint.Violation {
		return errors.Join(errors.New("sampling found no violation"), result.Err())
	}
	return nil
}

func (w *workspace) codeFaultCheck(f fault, pinned string) check {
	return check{"catch in the Go code: " + f.name, func(ctx context.Context) error {
		overlay, err := f.mutant.Overlay(w.root, w.scratch)
		if err != nil {
			return err
		}
		log, err := w.replay(ctx, pinned, "-overlay="+overlay, "-run=^"+replayTest+"$/^memory$/^"+f.history+"Test$")
		departure := regexp.MustCompile(fmt.Sprintf(`step %d, .*: %v`, f.step, conform.ErrDeparted))
		if err == nil || !departure.MatchString(log.output) {
			return fmt.Errorf("the replay of %s did not depart at step %d\n%s", f.history, f.step, log.output)
		}
		return nil
	}}
}
