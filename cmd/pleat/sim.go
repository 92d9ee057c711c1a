package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/alecthomas/kong"
)

type simCmd struct {
	Play  simPlayCmd  `cmd:"" name:"run" default:"withargs" help:"Play pleat's scenarios, or audit an agent. This is the default."`
	Serve simServeCmd `cmd:"" help:"Serve the fake provider on loopback."`
}

func (*simCmd) Help() string {
	return `"pleat sim run --help" lists the flags.

Examples:

  pleat sim --seeds 100
  pleat sim --agent 'python agent.py "$PLEAT_SIM_TASK"'`
}

type simPlayCmd struct {
	Scenarios scenarioFlags `embed:"" group:"Scenarios"`
	Audit     agentFlags    `embed:"" group:"Audit"`
	reportFlags
}

func (*simPlayCmd) Help() string { return scenarioHelp + "\n\n" + agentHelp }

func (c *simPlayCmd) Run(ctx context.Context, con *console, line *kong.Context) error {
	audit := given(line, "resume", "capture", "windows", "timeout", "verbose", "window", "listen", "max-amplification")
	playing := given(line, "seed", "seeds", "steps", "trace")
	switch s := c.Scenarios; {
	case c.Audit.Agent == "" && audit != "":
		return usageError{fmt.Errorf("%s is for an audit: add --agent 'COMMAND'", audit)}
	case c.Audit.Agent == "" && (c.Audit.Resume != "" || c.Audit.Capture != ""):
		return usageError{errors.New("$PLEAT_RESUME and $PLEAT_CAPTURE are for an audit: add --agent 'COMMAND'")}
	case c.Audit.Agent != "" && (playing != "" || s.List || s.Scenario != nil || s.Seed != nil || s.API != nil || s.Steps != nil || s.Trace != ""):
		return usageError{errors.New("--agent plays no scenario: leave out --list, --scenario, --seed, --seeds, --api, --steps and --trace")}
	case c.Audit.Agent != "":
		return c.Audit.auditAgent(ctx, con, c.reportFlags)
	case s.List && playing != "":
		return usageError{fmt.Errorf("--list plays no scenario: leave out %s", playing)}
	case s.List && c.Format != "text" && given(line, "format") != "":
		return usageError{errors.New("--list prints only text: leave out --format")}
	}
	return c.Scenarios.play(ctx, con, c.Format)
}

// given returns the first of those flags that is on the command line, or "". A variable may be meant for another command.
func given(line *kong.Context, names ...string) string {
	for _, p := range line.Path {
		if p.Flag != nil && !p.Resolved && slices.Contains(names, p.Flag.Name) {
			return "--" + p.Flag.Name
		}
	}
	return ""
}
