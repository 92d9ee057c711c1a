package main

import (
	"context"
	"errors"

	"github.com/alecthomas/kong"
)

func init() {
	commands = append(commands, kong.DynamicCommand("sim", "Test an agent against a strict fake provider.", "", &simCmd{}))
}

type simCmd struct {
	Play  simPlayCmd  `cmd:"" name:"run" default:"withargs" help:"Run a simulation. This is the default."`
	Serve simServeCmd `cmd:"" help:"Serve the fake provider on loopback."`
}

type simPlayCmd struct {
	agentFlags
}

func (*simPlayCmd) Help() string { return agentHelp }

func (c *simPlayCmd) Run(ctx context.Context, con *console) error {
	if c.Agent == "" {
		return usageError{errors.New("give --agent 'COMMAND', the agent to audit")}
	}
	return c.auditAgent(ctx, con)
}
