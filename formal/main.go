// Formal checks the Quint model of pleat's concurrent core, and holds the Go
// code to it. docs/dev/model.md describes both.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"

	"github.com/alecthomas/kong"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

type commands struct {
	Check checkCommand `cmd:"" help:"Check the model, and replay its traces through the Go code."`
	Cost  costCommand  `cmd:"" help:"Run the checks, then measure what the witness monitor costs and print a report."`
	Keep  keepCommand  `cmd:"" help:"Write afresh the traces that go test replays, after a change to the model."`
}

func main() {
	parser := kong.Must(&commands{}, kong.Name("go run ./formal"), kong.Vars{"seed": fmt.Sprint(pinnedSeed)},
		kong.Description("Hold pleat to its formal model. This needs Node.js, and installs Quint on first use."))
	command, err := parser.Parse(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "formal:", err)
		os.Exit(exitUsage)
	}
	if err := run(command); err != nil {
		fmt.Fprintln(os.Stderr, "formal:", err)
		os.Exit(exitFailure)
	}
}

func run(command *kong.Context) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	w, err := newWorkspace(ctx, os.Stderr)
	if err != nil {
		return err
	}
	command.BindTo(ctx, (*context.Context)(nil))
	if err := command.Run(w); err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w\nthe traces and mutants are in %s", err, w.scratch)
	}
	if err := os.RemoveAll(w.scratch); err != nil {
		return err
	}
	return context.Cause(ctx)
}
