package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pleat/pleat/internal/lab/bench/resident"
)

type benchResidentCmd struct {
	Out        string   `placeholder:"DIR" help:"A new folder for the plans and the results. Default: a temporary one."`
	Plans      []string `default:"rank,echo,stdio" enum:"rank,echo,stdio" help:"The plans to freeze."`
	Binary     string   `placeholder:"FILE" xor:"binary" help:"The pleat to measure. Default: this one."`
	Requests   string   `placeholder:"FILE" xor:"requests" help:"Ranking requests, one on each line. Default: 72 built in."`
	FreezeOnly bool     `xor:"freeze" help:"Freeze the plans, print their folder and stop."`
	Frozen     string   `placeholder:"DIR" xor:"binary,requests,freeze" help:"Run the plans frozen in this folder."`

	Role string `hidden:"" env:"-"`
}

func (*benchResidentCmd) Help() string {
	return `Freezes the binary, the requests and the expected responses, runs exactly those
bytes, and prints Markdown tables. The status is 1 if a row failed.
docs/dev/figures.md has the method.

Example:

  CGO_ENABLED=0 go build -trimpath ./cmd/pleat
  ./pleat bench resident --out run-1`
}

func (c *benchResidentCmd) Run(ctx context.Context, con *console) (err error) {
	if c.Role != "" {
		return resident.Play(ctx, c.Role, con.in, con.out)
	}
	if c.Out == "" {
		if c.Out, err = os.MkdirTemp("", "pleat-bench-"); err != nil {
			return err
		}
	}
	if c.Frozen == "" {
		c.Frozen = filepath.Join(c.Out, "frozen")
		if err := c.freeze(ctx); err != nil {
			return err
		}
	}
	if c.FreezeOnly {
		_, err := fmt.Fprintln(con.out, c.Frozen)
		return err
	}

	bar := newProgressBar(con.err, 1)
	bar.Describe("rows")
	folder := filepath.Join(c.Out, "results")
	results, err := resident.Run(ctx, c.Frozen, folder, func(done, all int) {
		bar.ChangeMax(all)
		_ = bar.Set(done)
	})
	if err != nil {
		return err
	}
	if _, err := fmt.Fprint(con.out, results.Markdown()); err != nil {
		return err
	}
	for _, plan := range results.Plans {
		if plan.FailedRows > 0 {
			return fmt.Errorf("%d rows of the %s plan failed: see their codes above, and the figures in %s", plan.FailedRows, plan.Child, folder)
		}
	}
	fmt.Fprintln(con.err, "The results are in", folder)
	return nil
}

func (c *benchResidentCmd) freeze(ctx context.Context) (err error) {
	setup := resident.Setup{Children: c.Plans, Binary: c.Binary, Limits: resident.Standard}
	if c.Requests != "" {
		if setup.Requests, err = os.ReadFile(c.Requests); err != nil {
			return fmt.Errorf("--requests: %w; name a file of ranking requests", err)
		}
	}
	return resident.Freeze(ctx, setup, c.Frozen)
}
