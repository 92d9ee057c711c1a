package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/store"
)

type expandCmd struct {
	Handle    string `arg:"" help:"A handle from a view, a search or the list of conversations."`
	Raw       bool   `help:"Print all the original messages as JSON, one per line." xor:"depth,order,page,cursor"`
	Originals bool   `help:"Print all the original messages as readable text." xor:"depth"`
	Query     string `help:"Put first what best matches these words." placeholder:"WORDS" xor:"order"`
	MaxTokens int    `help:"Print one page of at most this many tokens." placeholder:"N" xor:"page"`
	Cursor    string `help:"Print the page that the last one pointed to." xor:"cursor"`
	storeFlags
}

func (*expandCmd) Help() string {
	return `It opens one level: a view's record or a merged summary into its summaries,
and a summary or a conversation into its messages. Each has a handle of its own.

Example:

  pleat expand pleat:k3v7q2m5x4c6z2n7b5t3w4ya --raw > original.jsonl`
}

func (c *expandCmd) Run(ctx context.Context, con *console) error {
	return asUsage(c.withExisting(ctx, func(s store.Store) error {
		out := bufio.NewWriter(con.out)
		return errors.Join(c.print(ctx, recall.New(s), out), out.Flush())
	}))
}

func (c *expandCmd) print(ctx context.Context, r *recall.Recall, out io.Writer) error {
	if c.Raw {
		return r.WriteRaw(ctx, out, c.Handle)
	}
	x := recall.Expansion{Handle: c.Handle, Depth: recall.DepthOf(c.Originals, false), Query: c.Query, MaxTokens: c.MaxTokens, Cursor: c.Cursor}
	if c.MaxTokens != 0 || c.Cursor != "" {
		page, err := r.Expand(ctx, x)
		fmt.Fprint(out, page)
		return err
	}
	for entry, err := range r.Entries(ctx, x) {
		if err == nil {
			_, err = fmt.Fprintln(out, entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// asUsage marks a mistake in a search or an expansion as wrong use.
func asUsage(err error) error {
	if _, ok := errors.AsType[recall.RequestError](err); ok {
		return usageError{err}
	}
	return err
}
