package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/pleat/pleat/internal/lab/audit"
)

// reportFlags are shared by the commands that audit an agent.
type reportFlags struct {
	Format           string  `enum:"text,json,junit" default:"text" help:"Form of the report: text, json or junit."`
	MaxAmplification float64 `default:"4" placeholder:"X" help:"Most uncached input tokens for each token of new content (${default})."`
}

// print writes the reports, and fails if any of them did.
func (f reportFlags) print(con *console, reports ...*audit.Report) error {
	printer := audit.NewWriter(con.out, f.Format)
	failed := false
	for _, report := range reports {
		if err := printer.Print(report); err != nil {
			return err
		}
		failed = failed || len(report.Failed()) > 0
	}
	if err := printer.Finish(); err != nil || !failed {
		return err
	}
	return exitStatus(exitFailure)
}

func (f reportFlags) limits(window int) (audit.Limits, error) {
	if window < 0 {
		return audit.Limits{}, usageError{errors.New("--window must be a positive number of tokens")}
	}
	if !(f.MaxAmplification >= 1) {
		return audit.Limits{}, usageError{errors.New("--max-amplification must be 1 or more")}
	}
	return audit.Limits{Window: window, MaxAmplification: f.MaxAmplification}, nil
}

type checkCmd struct {
	Files  []string `arg:"" name:"file" help:"Captured requests, or - for standard input."`
	Window int      `placeholder:"N" help:"The model's window in tokens. Without it, sizes are not judged."`
	reportFlags
}

func (*checkCmd) Help() string {
	return `Each line of a file is one request: {"path":…,"headers":{…},"body":{…}}. The report covers overflow, broken tool pairs, a lost system prompt or task, stale thinking, cache misses and loops. The exit status is 1 if an invariant fails.

Example:

  pleat check requests.jsonl --window 200000`
}

func (c *checkCmd) Run(_ context.Context, con *console) error {
	limits, err := c.limits(c.Window)
	if err != nil {
		return err
	}
	reports := make([]*audit.Report, len(c.Files))
	for i, name := range c.Files {
		if name == "-" {
			name = "standard input"
			reports[i], err = audit.Check(name, con.in, limits)
		} else {
			reports[i], err = checkFile(name, limits)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return c.print(con, reports...)
}

func checkFile(name string, limits audit.Limits) (*audit.Report, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("%w; name a file of captured requests", errors.Unwrap(err))
	}
	defer file.Close() //nolint:errcheck // It was only read.
	return audit.Check(name, file, limits)
}
