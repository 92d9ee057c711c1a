package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/pleat/pleat/internal/lab/audit"
)

const agentHelp = `With --agent, a scripted model has the agent read several windows of text with its own shell or read tool, and the report says which invariants held. The command gets the provider's URL in PLEAT_SIM_URL, ANTHROPIC_BASE_URL, OPENAI_BASE_URL and GOOGLE_GEMINI_BASE_URL, and a prompt in PLEAT_SIM_TASK.

Example:

  pleat sim --agent 'python agent.py "$PLEAT_SIM_TASK"' --window 32000`

// The bounds of a driven task. The largest writes some 250 MB of files.
const (
	minSimWindowTokens = 1000
	maxSimTaskTokens   = 50_000_000
)

// agentFlags are the flags of pleat sim that audit another program.
type agentFlags struct {
	Agent   string        `placeholder:"COMMAND" help:"Audit the agent that this shell command starts."`
	Resume  string        `placeholder:"COMMAND" help:"Run this once if the agent ends with work left."`
	Windows float64       `default:"3" placeholder:"X" help:"How many windows of text the agent must read (${default})."`
	Timeout time.Duration `default:"10m" help:"Stop the agent after this long."`
	Verbose bool          `help:"Show the agent's output on standard error."`
	providerFlags
}

func (f *agentFlags) auditAgent(ctx context.Context, con *console, reporting reportFlags) error {
	limits, err := reporting.limits(f.Window)
	if err != nil {
		return err
	}
	if f.Window < minSimWindowTokens || !(f.Windows > 0) || f.Windows*float64(f.Window) > maxSimTaskTokens || f.Timeout <= 0 {
		return usageError{fmt.Errorf("give a --window of at least %d, --windows above 0 and at most %d tokens in all, and a positive --timeout",
			minSimWindowTokens, maxSimTaskTokens)}
	}
	var output io.Writer
	if f.Verbose {
		output = con.err
	}
	options := audit.Options{Limits: limits, Windows: f.Windows, Timeout: f.Timeout, Listen: f.Listen}
	if f.Resume != "" {
		options.Resume = audit.Command(f.Resume, output)
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	return f.capturing(func(capture io.Writer) error {
		options.Capture = capture
		fmt.Fprintf(con.err, "Driving the agent through %g windows of %d tokens.\n", f.Windows, f.Window)
		report, err := audit.Drive(ctx, f.Agent, audit.Command(f.Agent, output), options)
		if err != nil {
			return err
		}
		return reporting.print(con, report)
	})
}
