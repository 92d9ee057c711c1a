package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/formal/internal/quint"
)

type costCommand struct {
	Shrink int `default:"1" help:"Take this many times fewer samples and traces, for a quick look."`
}

func (costCommand) Help() string {
	return "The report is JSON, on standard output.\n\nExample:\n\n  go run ./formal cost > cost.json"
}

func (c costCommand) Validate() error {
	if c.Shrink < 1 || c.Shrink > costTraces {
		return fmt.Errorf("--shrink must be from 1 to %d", costTraces)
	}
	return nil
}

// Run lets no cost stop it. The report is judged last, when all evidence of correctness is in.
func (c costCommand) Run(ctx context.Context, w *workspace) error {
	if err := (checkCommand{Seed: pinnedSeed}).Run(ctx, w); err != nil {
		return err
	}
	frozen, err := w.plant(frozenMonitor)
	if err != nil {
		return err
	}
	b := benchmark{workspace: w, frozen: frozen, shrink: c.Shrink, report: newReport()}
	if b.report.Node, err = w.quint.Runtime(ctx); err != nil {
		return err
	}
	for _, v := range views {
		if v.costSamples == 0 {
			continue
		}
		if err := b.measure(ctx, v); err != nil {
			return err
		}
	}
	verdict := b.report.judge()
	if err := json.MarshalWrite(os.Stdout, b.report, jsontext.WithIndent("  ")); err != nil {
		return errors.Join(verdict, err)
	}
	fmt.Println()
	return verdict
}

// A benchmark fills in a report.
type benchmark struct {
	*workspace
	// frozen is the folder of the model whose monitor stands still.
	frozen string
	shrink int
	report *report
}

func (b *benchmark) measure(ctx context.Context, v view) (err error) {
	samples, traces := v.costSamples/b.shrink, costTraces/b.shrink
	cost := viewCost{View: v.name, Steps: v.steps}
	if cost.Generation, err = b.generate(ctx, v, traces); err != nil {
		return err
	}
	live, frozen := v.simulation(b.model(""), pinnedSeed, samples), v.simulation(b.frozen, pinnedSeed, samples)
	if cost.Sampling, err = b.compare(ctx, "sampling", live, frozen); err != nil {
		return err
	}
	live.Invariant, frozen.Invariant = "", ""
	if cost.SamplingWithoutProperties, err = b.compare(ctx, "sampling without properties", live, frozen); err != nil {
		return err
	}
	b.report.Views = append(b.report.Views, cost)
	return nil
}

// generate compares the generation of traces, and then makes sure that they are worth having.
func (b *benchmark) generate(ctx context.Context, v view, traces int) (comparison, error) {
	live, frozen := v.simulation(b.model(""), pinnedSeed, traces), v.simulation(b.frozen, pinnedSeed, traces)
	live.Traces, frozen.Traces = traces, traces
	live.Dir, frozen.Dir = filepath.Join(b.scratch, v.name), filepath.Join(b.scratch, v.name+"-frozen")
	c, err := b.compare(ctx, "generation", live, frozen)
	if err != nil || !c.completed() {
		return c, err
	}
	unsteered := check{"find that the monitor did not steer " + v.name, func(context.Context) error { return sameRuns(live, frozen) }}
	if err := b.runAll(ctx, unsteered, b.replayCheck(fmt.Sprintf("%d traces of %s", traces, v.name), live.Dir)); err != nil {
		b.report.Errors = append(b.report.Errors, err.Error())
	}
	return c, nil
}

func sameRuns(a, b quint.Simulation) error {
	first, err := fingerprint(a)
	if err != nil {
		return err
	}
	second, err := fingerprint(b)
	if err == nil && first != second {
		err = fmt.Errorf("the traces in %s and %s differ in more than the monitor", a.Dir, b.Dir)
	}
	return err
}

// compare runs two simulations by turns, one at a time, so that a slow spell of the machine meets both.
func (b *benchmark) compare(ctx context.Context, what string, live, frozen quint.Simulation) (comparison, error) {
	c := comparison{Samples: live.Samples}
	for range costRounds {
		for _, side := range []struct {
			name       string
			simulation quint.Simulation
			runs       *[]measurement
		}{{"live", live, &c.Live}, {"frozen", frozen, &c.Frozen}} {
			m, err := b.simulate(ctx, side.simulation)
			if err != nil {
				return c, err
			}
			b.say("%s, %s, monitor %s: %s in %.1f s, %.1f s of CPU", live.View, what, side.name, m.Ending, m.Seconds, m.CPUSeconds)
			if m.Ending != quint.Completed {
				b.say("%v", m.Err())
			}
			*side.runs = append(*side.runs, m)
		}
	}
	return c, nil
}

func (b *benchmark) simulate(ctx context.Context, s quint.Simulation) (measurement, error) {
	if s.Traces > 0 {
		if err := emptyFolder(s.Dir); err != nil {
			return measurement{}, err
		}
	}
	m := measurement{Result: b.quint.Simulate(ctx, s)}
	if ctx.Err() != nil || s.Traces == 0 {
		return m, context.Cause(ctx)
	}
	paths, err := tracesIn(s.Dir, s.View)
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return m, err
		}
		m.Traces, m.Bytes = m.Traces+1, m.Bytes+info.Size()
	}
	return m, err
}
