package main

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/pleat/pleat/internal/engine"
)

// foldGCPercent keeps memory near the file's size. The file is most of the heap
// and holds no pointers, so collecting more often costs little.
const foldGCPercent = 20

type foldCmd struct {
	Budget int `required:"" placeholder:"TOKENS" help:"The most input tokens that a request may have."`
	conversationFlags
}

func (*foldCmd) Help() string {
	return `The view comes out in the form that the conversation came in, and that of an
agent's log as JSONL. Folding a longer version of it later adds to the end of that
view for as long as it fits.

Example:
  pleat fold session.jsonl --budget 16000 > view.jsonl`
}

func (c *foldCmd) Run(ctx context.Context, con *console) error {
	debug.SetGCPercent(foldGCPercent)
	if err := checkBudget(c.Budget); err != nil {
		return err
	}
	doc, err := readConversation(ctx, c.File, con)
	if err != nil {
		return err
	}
	return c.withEngine(ctx, con, doc, c.Budget, func(e *engine.Engine, r engine.Request) error {
		view, err := e.Fold(ctx, r)
		if err != nil {
			return err
		}
		if _, err := con.out.Write(doc.Render(view.Messages)); err != nil {
			return err
		}
		fmt.Fprintf(con.err, "%s of about %d tokens; the view has %d of %d tokens.",
			plural(len(doc.Messages), "message", "messages"), view.HistoryTokens, view.Tokens, view.Budget)
		if !view.History.IsZero() {
			fmt.Fprintf(con.err, " Stored as %s", view.History)
		}
		fmt.Fprintln(con.err)
		if view.Tiered != nil {
			fmt.Fprintln(con.err, view.Tiered)
		}
		return nil
	})
}
