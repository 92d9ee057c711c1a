package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/replay"
	"github.com/pleat/pleat/internal/store"
)

type replayCmd struct {
	Last   bool `env:"-" help:"Replay the newest session that Claude Code, Codex, opencode, pi or Gemini CLI ran in this folder."`
	Budget *int `placeholder:"TOKENS" help:"The most input tokens that a request may have. It is required, except with --last, whose default is 64000."`
	conversationFlags
	priceFlags
	JSON  bool   `xor:"output" help:"Print the figures as JSON."`
	Views bool   `xor:"output" help:"Print each step's view as a line {\"at\":I,\"messages\":[…]}, and the report on standard error."`
	HTML  string `name:"html" placeholder:"FILE" help:"Also write the inspector's page for this replay, as one file that holds the conversation."`
}

// priceFlags are what input costs.
type priceFlags struct {
	Price      float64 `group:"Prices" default:"3" help:"The price of a million input tokens."`
	CacheWrite float64 `group:"Prices" default:"1.25" help:"What a cache write costs, as a multiple of that."`
	CacheRead  float64 `group:"Prices" default:"0.1" help:"What a cache read costs, as a multiple of that."`
}

// prices also checks a command's own.
func (f *priceFlags) prices(others ...float64) (replay.Prices, error) {
	for _, price := range append(others, f.Price, f.CacheWrite, f.CacheRead) {
		if !(price >= 0 && price < 1e12) {
			return replay.Prices{}, usageError{errors.New("a price must be a number from 0 up")}
		}
	}
	return replay.Prices{Input: f.Price, CacheWrite: f.CacheWrite, CacheRead: f.CacheRead}, nil
}

func (*replayCmd) Help() string {
	return `A view is taken wherever the agent called its model. Its handles can be
expanded afterwards, but live requests never pick up a replay's views.

Examples:
  pleat replay --last
  pleat replay session.jsonl --budget 16000
  pleat replay session.jsonl --budget 16000 --html replay.html`
}

func (c *replayCmd) Run(ctx context.Context, con *console) error {
	prices, err := c.prices()
	if err != nil {
		return err
	}
	budget := *cmp.Or(c.Budget, new(trialBudget))
	if err := checkBudget(budget); err != nil {
		return err
	}
	doc, err := c.read(ctx, con)
	if err != nil {
		return err
	}
	c.rehearsed = true
	return c.withEngine(ctx, con, doc, budget, func(e *engine.Engine, r engine.Request) error {
		if err := checkPagePath(c.HTML, c.File); err != nil {
			return err
		}
		bar := newProgressBar(con.err, len(replay.Points(doc.Messages)))
		out := bufio.NewWriter(con.out)
		var line []byte
		var steps []store.StepKey
		report, err := replay.Run(ctx, e, r, prices, func(at int, view *engine.View) error {
			_ = bar.Add(1) // progress is not worth failing for
			if c.HTML != "" && !view.Step.History.IsZero() {
				steps = append(steps, view.Step)
			}
			if !c.Views {
				return nil
			}
			line = replay.AppendView(line[:0], at, view.Messages)
			_, err := out.Write(line)
			return err
		})
		_ = bar.Clear()
		switch {
		case err != nil:
		case c.JSON:
			err = json.MarshalWrite(out, report)
			fmt.Fprintln(out)
		case c.Views:
			fmt.Fprint(con.err, report)
		case c.Last:
			explain(out, doc, report)
		default:
			fmt.Fprint(out, report)
		}
		if err = errors.Join(err, out.Flush()); err != nil || c.HTML == "" {
			return err
		}
		return writePage(ctx, c.HTML, e.Store(), steps, prices)
	})
}

func (c *replayCmd) read(ctx context.Context, con *console) (*conversation, error) {
	switch {
	case c.Last && c.File != "-":
		return nil, usageError{errors.New("give a file or --last, not both")}
	case c.Last:
		return readLast(ctx, con)
	case c.Budget == nil:
		return nil, usageError{errors.New("missing flags: --budget=TOKENS, or --last for your agent's newest session")}
	}
	return readConversation(ctx, c.File, con)
}

// newProgressBar draws only on a terminal, so that logs stay clean.
func newProgressBar(w io.Writer, steps int) *progressbar.ProgressBar {
	file, ok := w.(*os.File)
	return progressbar.NewOptions(steps,
		progressbar.OptionSetWriter(w),
		progressbar.OptionSetVisibility(ok && term.IsTerminal(int(file.Fd()))),
		progressbar.OptionSetDescription("replaying"),
		progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(),
	)
}
