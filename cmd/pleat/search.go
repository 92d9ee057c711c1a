package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/store"
)

type searchCmd struct {
	Query        []string `arg:"" help:"What to look for. It is plain text: no word or character is an operator."`
	Limit        int      `help:"The most hits to print (default: 10)." default:"10" placeholder:"K"`
	Handle       string   `help:"Search only the messages behind this handle." placeholder:"H" xor:"scope"`
	Conversation string   `help:"Search only the conversation of this name." placeholder:"NAME" xor:"scope"`
	Exact        bool     `help:"Find the query exactly as written, even inside a word."`
	Regexp       bool     `help:"Read the query as an RE2 regular expression."`
	JSON         bool     `help:"Print a line of JSON for each hit: index, handle, role, score and snippet."`
	storeFlags
}

func (*searchCmd) Help() string {
	return `The best hits come first. Pass a hit's handle to "pleat expand" to read the whole
message. Put -- before a query that starts with a hyphen.

Examples:

  pleat search why did the migration fail --limit 5
  pleat search --regexp 'ERR_[A-Z]+' --json`
}

// slowBacklog is about how many messages take a second to index.
const slowBacklog = 10_000

func (c *searchCmd) Run(ctx context.Context, con *console) error {
	return asUsage(c.withExisting(ctx, func(s store.Store) error { return c.search(ctx, s, con) }))
}

func (c *searchCmd) search(ctx context.Context, s store.Store, con *console) error {
	match, err := recall.MatchOf(c.Exact, c.Regexp)
	if err != nil {
		return err
	}
	index, err := s.Catalog(ctx, slowBacklog)
	if err != nil {
		return err
	}
	if len(index.Backlog) == slowBacklog {
		fmt.Fprintln(con.err, "Indexing new messages first. Later searches will be quick.")
	}
	hits, err := recall.New(s).Search(ctx, recall.Query{
		Text: strings.Join(c.Query, " "), Match: match, Handle: c.Handle, Conversation: c.Conversation, Limit: c.Limit,
	})
	switch {
	case err != nil:
		return err
	case len(hits) == 0 && len(index.Backlog)+len(index.Segments) == 0:
		return explainEmpty(ctx, s, c.Tenant, con)
	case len(hits) == 0:
		fmt.Fprintln(con.err, "No message matches. Try other words, or --exact for part of a word.")
	}
	lines := jsontext.NewEncoder(con.out)
	for i := 0; i < len(hits) && err == nil; i++ {
		if c.JSON {
			err = json.MarshalEncode(lines, &hits[i])
		} else {
			_, err = fmt.Fprintln(con.out, hits[i])
		}
	}
	return err
}
