package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/store"
)

type forgetCmd struct {
	Conversations []string `arg:"" optional:"" sep:"none" name:"conversation" help:"A conversation's name or handle, or the handle at the end of the record in one of its views."`
	// It has no variable: what is removed must be on the command line.
	Idle *period `placeholder:"DURATION" env:"-" help:"Forget every conversation that has not been used for this long, such as 30d."`
	storeFlags
}

func (*forgetCmd) Help() string {
	return `Their messages, summaries and views go, and so do their words in the search index.
What other conversations share with them stays. It is safe while a proxy is running.

Examples:
  pleat forget my-agent
  pleat forget --idle 30d`
}

// Validate is called by the flag parser.
func (c *forgetCmd) Validate() error {
	if (c.Idle == nil) == (len(c.Conversations) == 0) {
		return errors.New(`give either conversations, as "pleat list" shows them, or --idle`)
	}
	return nil
}

func (c *forgetCmd) Run(ctx context.Context, con *console) error {
	return c.withCatalog(ctx, func(_ store.Store, all *catalog.Catalog) error {
		if c.Idle != nil {
			forgotten, err := all.ForgetIdle(ctx, time.Now().Add(-time.Duration(*c.Idle)))
			return reportForgotten(con, forgotten, err)
		}
		chosen := make([]store.Conversation, len(c.Conversations))
		for i, nameOrHandle := range c.Conversations {
			var err error
			if chosen[i], err = all.Find(ctx, nameOrHandle); err != nil {
				return fmt.Errorf("nothing was forgotten: %w", err)
			}
		}
		forgotten, left, err := all.Forget(ctx, chosen)
		if err := reportForgotten(con, forgotten, err); err != nil {
			return err
		}
		if left.Messages > 0 {
			fmt.Fprintf(con.err, "Kept %s that other conversations hold too, most of all %s.\n", plural(left.Messages, "message", "messages"), catalog.Label(left.Holder))
		}
		for _, v := range left.Spared {
			fmt.Fprintln(con.err, "pleat:", catalog.Spared(v))
		}
		if len(left.Spared) > 0 {
			return exitStatus(exitFailure)
		}
		return nil
	})
}

func reportForgotten(con *console, f store.Forgotten, err error) error {
	if err == nil || f.Conversations > 0 {
		fmt.Fprintf(con.err, "Forgot %s, with %s and %s.\n",
			plural(f.Conversations, "conversation", "conversations"), plural(f.Messages, "message", "messages"), plural(f.Nodes, "summary", "summaries"))
	}
	return err
}
