package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/pleat/pleat/formal/internal/conform"
	"github.com/pleat/pleat/formal/internal/quint"
)

type checkCommand struct {
	Seed uint64 `default:"${seed}" help:"Sample other runs than the pinned ones."`
}

func (checkCommand) Help() string {
	return "Traces are replayed on PostgreSQL too if PLEAT_TEST_POSTGRES holds a server's URL.\n\nExample:\n\n  go run ./formal check --seed 7"
}

// Run goes through stages, each of which needs the one before to have passed.
func (c checkCommand) Run(ctx context.Context, w *workspace) error {
	pinned, sampled := filepath.Join(w.scratch, "pinned"), filepath.Join(w.scratch, "sampled")
	if err := errors.Join(emptyFolder(pinned), emptyFolder(sampled)); err != nil {
		return err
	}
	for _, stage := range [][]check{
		w.staticChecks(),
		slices.Concat(w.samplingChecks(c.Seed, sampled), w.historyChecks(pinned), []check{w.controlsCheck()}),
		{w.keptCheck(pinned), w.reachCheck(pinned, sampled)},
		{w.replayCheck("the sampled traces", sampled), w.replayCheck("the pinned histories", pinned)},
		w.mutantChecks(pinned),
	} {
		if err := w.runAll(ctx, stage...); err != nil {
			return err
		}
	}
	return nil
}

func (w *workspace) staticChecks() []check {
	checks := []check{{"lint the monitor", func(context.Context) error { return lint(os.DirFS(w.model(""))) }}}
	for _, file := range slices.Concat(historyFiles, []string{controlsFile, inventoryFile}) {
		checks = append(checks, check{"typecheck " + file, func(ctx context.Context) error {
			return w.quint.Typecheck(ctx, w.model(file))
		}})
	}
	return checks
}

// simulation samples a view of the model in a folder, under its properties.
func (v view) simulation(model string, seed uint64, samples int) quint.Simulation {
	return quint.Simulation{
		File: filepath.Join(model, v.file), View: v.name, Invariant: invariant, Seed: seed, Samples: samples, Steps: v.steps,
	}
}

func (w *workspace) samplingChecks(seed uint64, dir string) (checks []check) {
	for _, v := range views {
		s := v.simulation(w.model(""), seed, v.samples)
		s.Traces, s.Dir = v.traces, dir
		checks = append(checks, check{fmt.Sprintf("sample %s, %d runs of %d steps", v.name, v.samples, v.steps), func(ctx context.Context) error {
			if err := w.quint.Simulate(ctx, s).Err(); err != nil {
				return err
			}
			_, err := fingerprint(s)
			return err
		}})
	}
	return checks
}

// historyChecks write the traces of the pinned histories to dir, and that of the witnesses to the scratch folder.
func (w *workspace) historyChecks(dir string) (checks []check) {
	for _, file := range historyFiles {
		checks = append(checks, check{"play " + file, func(ctx context.Context) error {
			names, err := w.passAll(ctx, file, dir)
			for _, name := range names {
				states, unread := readTrace(quint.TestTrace(dir, name))
				if step, broken := firstBroken(states); step >= 0 {
					err = errors.Join(err, fmt.Errorf("%s breaks %v at step %d", name, broken, step))
				}
				err = errors.Join(err, unread)
			}
			return err
		}})
	}
	return append(checks, check{"list the witnesses", func(ctx context.Context) error {
		_, err := w.passAll(ctx, inventoryFile, w.scratch)
		return err
	}})
}

func (w *workspace) controlsCheck() check {
	return check{"pass the monitor's controls", func(ctx context.Context) error {
		_, err := w.passAll(ctx, controlsFile, w.scratch)
		return err
	}}
}

// passAll plays every run of a file, and returns their names if they all passed.
// Quint itself is content when it skips one.
func (w *workspace) passAll(ctx context.Context, file, dir string) ([]string, error) {
	names, err := runsOf(w.model(file))
	if err != nil {
		return nil, err
	}
	if err := w.quint.Test(ctx, w.model(file), "", dir).Err(); err != nil {
		return nil, err
	}
	for _, name := range names {
		if _, err := os.Stat(quint.TestTrace(dir, name)); err != nil {
			return nil, fmt.Errorf("%s was not played: %w", name, err)
		}
	}
	return names, nil
}

// reachCheck makes sure that the runs which passed had met the cases that matter.
// Chance all but never follows a script, so those are asked of the histories alone.
func (w *workspace) reachCheck(pinned, sampled string) check {
	return check{"reach every witness", func(context.Context) error {
		data, err := os.ReadFile(quint.TestTrace(w.scratch, witnessesRun))
		if err != nil {
			return err
		}
		witnesses, err := conform.ReadWitnesses(data)
		if err != nil {
			return err
		}
		return errors.Join(
			reach(sampled, witnesses.CueLabels()),
			reach(pinned, slices.Concat(witnesses.CueLabels(), witnesses.ScriptLabels())))
	}}
}
