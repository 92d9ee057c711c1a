package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"
	"text/tabwriter"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/runner"
	"github.com/pleat/pleat/internal/lab/sim/scenario"
)

const scenarioHelp = `Each seed of a scenario makes a case, which is played against pleat's own code in virtual time while every invariant is checked. A failure is shrunk to the fewest steps that show it, and comes with the command that replays it. The exit status is 1 if an invariant breaks, or if the seeds do not reach a case that the scenario is there for.

Examples:

  pleat sim --seeds 500
  pleat sim --scenario pyramid.tight_budget_never_wedges --seed 7 --trace trace.jsonl`

const defaultSeeds = 10

// scenarioFlags are the flags of pleat sim that play its own scenarios.
type scenarioFlags struct {
	List     bool              `help:"Print each scenario's id, layer and story."`
	Scenario []string          `placeholder:"ID" help:"Play only this one, or a family such as harness. Repeatable."`
	Seed     *uint64           `placeholder:"S" help:"Play this seed, or with --seeds start from it."`
	Seeds    *int              `env:"PLEAT_SEEDS,DST_SEEDS" placeholder:"N" help:"How many seeds to play of each scenario (10)."`
	API      *fake.API         `enum:"anthropic,chat,responses,gemini" env:"-" placeholder:"API" help:"Play only the seeds that choose this one: anthropic, chat, responses or gemini."`
	Steps    *runner.Selection `placeholder:"LIST" help:"Play only these steps of one case, such as 0-3,7."`
	Trace    string            `type:"path" placeholder:"FILE" help:"Write every event to this file as JSONL."`
}

func (f *scenarioFlags) play(ctx context.Context, con *console, format string) (err error) {
	scenarios, err := f.scenarios()
	if err != nil {
		return err
	}
	if f.List {
		table := tabwriter.NewWriter(con.out, 0, 0, 2, ' ', 0)
		for _, s := range scenarios {
			fmt.Fprintf(table, "%s\tlayer %d\t%s\n", s.ID, s.Layer, s.Story)
		}
		return table.Flush()
	}
	options, err := f.options(len(scenarios))
	if err != nil {
		return err
	}
	if f.Trace != "" {
		file, failure := os.Create(f.Trace)
		if failure != nil {
			return fmt.Errorf("--trace: %w; name a file that you can write", failure)
		}
		defer func() { err = cmp.Or(file.Close(), err) }()
		options.Trace = file
	}

	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	debug.SetGCPercent(runner.GCPercent)
	printer, failed := runner.NewWriter(con.out, format), false
	for _, s := range scenarios {
		report, err := s.Run(ctx, options)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(options.Only, func(step int) bool { return step >= report.CaseSteps }) {
			return usageError{fmt.Errorf("--steps: seed %d has %d steps, numbered from 0", options.First, report.CaseSteps)}
		}
		if err := printer.Print(report); err != nil {
			return err
		}
		failed = failed || report.Failed()
	}
	if err := printer.Finish(); err != nil || !failed {
		return err
	}
	return exitStatus(exitFailure)
}

func (f *scenarioFlags) scenarios() (chosen []*runner.Scenario, err error) {
	if f.Scenario == nil {
		chosen = scenario.All
	}
	for _, id := range f.Scenario {
		found := scenario.Find(id)
		if len(found) == 0 {
			return nil, usageError{fmt.Errorf("there is no scenario %q: pleat sim --list names them", id)}
		}
		chosen = append(chosen, found...)
	}
	chosen = slices.DeleteFunc(slices.Clone(scenario.All), func(s *runner.Scenario) bool {
		return !slices.Contains(chosen, s) || f.API != nil && !s.PlaysOn(*f.API)
	})
	if len(chosen) == 0 {
		return nil, usageError{fmt.Errorf("those scenarios never play on %s: pleat sim --list --api %[1]s names those that do", *f.API)}
	}
	return chosen, nil
}

func (f *scenarioFlags) options(scenarios int) (runner.Options, error) {
	o := runner.Options{First: 1, Seeds: defaultSeeds, Replay: func(id string, seed uint64, only runner.Selection) string {
		return fmt.Sprintf("pleat sim --scenario %s --seed %d --steps %v --trace trace.jsonl", id, seed, only)
	}}
	if f.API != nil {
		o.API = *f.API
	}
	if f.Seed != nil {
		o.First, o.Seeds = *f.Seed, 1
	}
	if f.Seeds != nil {
		o.Seeds = *f.Seeds
	}
	if o.Seeds < 1 {
		return o, usageError{errors.New("--seeds, or DST_SEEDS, must be 1 or more")}
	}
	if f.Steps != nil {
		if o.Only, o.Seeds = *f.Steps, 1; scenarios > 1 || f.Seed == nil {
			return o, usageError{errors.New("--steps selects from one case: give one --scenario and a --seed")}
		}
		if f.API != nil {
			return o, usageError{errors.New("--steps selects from one case, whose seed chooses its API: leave out --api")}
		}
	}
	return o, nil
}
