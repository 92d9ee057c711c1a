package main

import (
	"context"
	"errors"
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

func (c *simPlayCmd) Run(ctx context.Context, con *console) error {
	switch s := c.Scenarios; {
	case c.Audit.Agent == "" && (c.Audit.Resume != "" || c.Audit.Capture != ""):
		return usageError{errors.New("--resume and --capture are for an audit: add --agent 'COMMAND'")}
	case c.Audit.Agent == "":
		return s.play(ctx, con, c.Format)
	case s.List || s.Scenario != nil || s.Seed != nil || s.Steps != nil || s.Trace != "":
		return usageError{errors.New("--agent plays no scenario: leave out --list, --scenario, --seed, --steps and --trace")}
	}
	return c.Audit.auditAgent(ctx, con, c.reportFlags)
}
