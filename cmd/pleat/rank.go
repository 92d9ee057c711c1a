package main

import (
	"context"

	"github.com/pleat/pleat/internal/rank"
)

type rankCmd struct {
	Baseline rank.Baseline `default:"bm25" enum:"fixed_order,bm25,lexical_ordered,narrow_rule" help:"The ranker: ${enum}."`
	Stream   bool          `help:"Answer one request on each line until the input ends."`
}

func (*rankCmd) Help() string {
	return `Reads a request from standard input. The first bad request ends the process with
status 1 and a fixed code. docs/reference/protocol.md has the limits and the formulas.

Example:

  echo '{"schema":"riido-short-behavior-claim-v1","request":"keep the order",
    "candidates":[{"id":"a","text":"reverse it"},{"id":"b","text":"keepOrder"}],
    "provenance":"demo"}' | pleat rank`
}

func (c *rankCmd) Run(_ context.Context, con *console) error {
	if c.Stream {
		return rank.ServeStream(con.in, con.out, c.Baseline)
	}
	return rank.ServeOne(con.in, con.out, c.Baseline)
}
