package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/lab/bench/compare"
	"github.com/pleat/pleat/internal/replay"
)

type benchCompareCmd struct {
	Files        []string         `arg:"" name:"file" help:"Conversations, in any form that replay reads. - is standard input."`
	Budget       []int            `default:"16000" placeholder:"TOKENS" help:"The budgets to compare at (default: ${default})."`
	Policies     []compare.Policy `default:"pleat,pleat-digests,tiered,window,window-halved,summary" enum:"pleat,pleat-excerpts,pleat-digests,tiered,window,window-halved,summary" help:"The policies to run."`
	StepTime     time.Duration    `default:"10s" help:"The virtual time between two requests."`
	SummarySpeed float64          `default:"50" help:"The tokens that the summarizer writes in a second."`
	Each         bool             `xor:"output" help:"Print a table for each conversation too."`
	JSON         bool             `xor:"output" help:"Print all figures as JSON."`

	priceFlags
	OutputPrice float64 `group:"Prices" default:"5" help:"What a token of a summary costs, as a multiple of the input price."`
	pyramidFlags
}

func (*benchCompareCmd) Help() string {
	return `Plays each conversation under pleat (with summaries, and with no model), the
tiered strategy, two sliding windows and single-summary compaction. All share a
scripted summarizer, the prices and a virtual clock, so no model is called,
nothing is stored, and every run gives the same figures. docs/dev/figures.md has
the method.

Example:

  pleat bench compare sessions/*.jsonl --budget 16000,64000`
}

func (c *benchCompareCmd) Run(ctx context.Context, con *console) error {
	config, err := c.comparison()
	if err != nil {
		return err
	}
	var conversations []compare.Conversation
	for _, file := range c.Files {
		doc, err := readConversation(ctx, file, con)
		if err != nil {
			return err
		}
		if len(replay.Points(doc.Messages)) == 0 {
			return fmt.Errorf("%s: no assistant message follows another kind, so there is no step to compare; leave it out", file)
		}
		conversations = append(conversations, compare.Conversation{Name: file, Document: doc.Document})
	}

	bar := newProgressBar(con.err, len(conversations)*len(c.Budget)*len(c.Policies))
	report, err := compare.Run(ctx, config, conversations, func() { _ = bar.Add(1) })
	_ = bar.Clear()
	switch {
	case err != nil:
	case c.JSON:
		err = json.MarshalEncode(jsontext.NewEncoder(con.out, jsontext.AllowInvalidUTF8(true)), report)
	default:
		_, err = fmt.Fprint(con.out, report.Markdown(c.Each))
	}
	return err
}

func (c *benchCompareCmd) comparison() (compare.Config, error) {
	prices, err := c.prices(c.OutputPrice)
	switch {
	case err != nil:
	case len(c.Budget) == 0 || slices.Min(c.Budget) <= 0:
		err = usageError{errors.New("--budget must be positive numbers of tokens, such as 16000,64000")}
	case len(c.Policies) == 0:
		err = usageError{errors.New("--policies must name at least one, such as pleat,summary")}
	case c.StepTime < 0 || c.StepTime > 24*time.Hour:
		err = usageError{errors.New("--step-time must be from 0 to 24h")}
	case !(c.SummarySpeed >= 1 && c.SummarySpeed <= 1e6):
		err = usageError{errors.New("--summary-speed must be from 1 to 1000000 tokens a second")}
	}
	return compare.Config{
		Budgets: c.Budget, Policies: c.Policies, Prices: prices, OutputPrice: c.OutputPrice,
		StepSeconds: c.StepTime.Seconds(), SummarySpeed: c.SummarySpeed, Settings: c.settings(), Wait: c.Wait,
	}, err
}
