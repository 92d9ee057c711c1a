package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/store"
)

type searchCmd struct {
	Query        []string `arg:"" help:"What to look for. It is plain text: no word or character is an operator."`
	Limit        int      `help:"The most hits to print (default: 10)." default:"10" placeholder:"K"`
	Handle       string   `help:"Search only the messages behind this handle." placeholder:"H" xor:"scope,since,project"`
	Conversation string   `help:"Search only the conversation of this name." placeholder:"NAME" xor:"scope,since,project"`
	Exact        bool     `help:"Find the query exactly as written, even inside a word."`
	Regexp       bool     `help:"Read the query as an RE2 regular expression."`
	JSON         bool     `help:"Print a line of JSON for each hit: index, handle, role, score, snippet, conversation, name, used, project, model and side."`
	All          bool     `help:"Show hits in an agent's one-off side requests too, as --json does."`
	filterFlags
	storeFlags
}

func (*searchCmd) Help() string {
	return `The best hits come first. Pass a hit's handle to "pleat expand" to read the whole
message, or to "pleat inspect" for its conversation. Put -- before a query that
starts with a hyphen.

Examples:

  pleat search why did the migration fail --limit 5
  pleat search flaky test --project . --since 7d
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
	hits, hidden, err := c.find(ctx, s, recall.Query{
		Text: strings.Join(c.Query, " "), Match: match, Handle: c.Handle, Conversation: c.Conversation, Limit: c.Limit,
	})
	switch {
	case err != nil:
		return err
	case len(hits) == 0 && hidden:
		fmt.Fprintln(con.err, "Only side requests match, such as those for titles. --all shows them.")
	case len(hits) == 0 && len(index.Backlog)+len(index.Segments) == 0:
		return explainEmpty(ctx, s, c.Tenant, con)
	case len(hits) == 0 && c.chooses():
		fmt.Fprintln(con.err, "No message matches within --since and --project.")
	case len(hits) == 0:
		fmt.Fprintln(con.err, "No message matches. Try other words, or --exact for part of a word.")
	case c.JSON:
		return printLines(con.out, hits)
	}
	for i := 0; i < len(hits) && err == nil; i++ {
		_, err = fmt.Fprintln(con.out, hits[i])
	}
	return err
}

// find searches the conversations that the flags choose, and tells which one
// each hit is in, and whether it left out any that are in side requests.
func (c *searchCmd) find(ctx context.Context, s store.Store, q recall.Query) (_ []placedHit, hidden bool, _ error) {
	all, err := catalog.Open(ctx, s)
	if err != nil {
		return nil, false, err
	}
	entries, err := all.Entries(ctx)
	if err != nil {
		return nil, false, err
	}
	if c.chooses() {
		entries = c.filter().Choose(entries)
		if q.Among, err = all.Messages(ctx, entries, time.Time(c.Since)); err != nil || len(q.Among) == 0 {
			return nil, false, err
		}
	}
	scope := cmp.Or(c.Handle, c.Conversation)
	if scope != "" {
		// The search reports a scope that is wrong.
		if v, err := all.FindAny(ctx, scope); err == nil {
			entries = catalog.WithFirst(entries, v)
		}
	}

	limit := cmp.Or(q.Limit, recall.DefaultLimit)
	for searcher := recall.New(s); ; q.Limit = min(2*cmp.Or(q.Limit, limit), recall.MaxLimit) {
		hits, err := searcher.Search(ctx, q)
		if err != nil {
			return nil, false, err
		}
		placed, err := place(ctx, all, entries, hits)
		if !c.JSON && !c.All && scope == "" {
			placed = slices.DeleteFunc(placed, func(h placedHit) bool { return h.Side })
			hidden = len(placed) < len(hits)
		}
		if err != nil || len(placed) >= limit || len(hits) < max(q.Limit, limit) || q.Limit == recall.MaxLimit {
			return placed[:min(len(placed), limit)], hidden, err
		}
	}
}

// A placedHit is a hit with the latest used conversation that has it.
type placedHit struct {
	recall.Hit   `json:",inline"`
	Conversation ident.ID `json:"conversation,omitzero"`
	Name         string   `json:"name,omitzero"`
	// Used is when the message came, as near as the store knows.
	Used    time.Time `json:"used,omitzero"`
	Project string    `json:"project,omitzero"`
	Model   string    `json:"model,omitzero"`
	Side    bool      `json:"side,omitzero"`
}

func place(ctx context.Context, all *catalog.Catalog, entries []*catalog.Entry, hits []recall.Hit) ([]placedHit, error) {
	ids := make([]ident.ID, len(hits))
	for i, hit := range hits {
		ids[i], _ = ident.Parse(hit.Handle) // it was printed from an ID
	}
	holders, err := all.Holders(ctx, entries, ids)
	placed := make([]placedHit, len(hits))
	for i, hit := range hits {
		placed[i].Hit = hit
		if h, ok := holders[ids[i]]; ok {
			placed[i] = placedHit{hit, h.History, h.Name, h.At, h.Project, h.Model, h.Side}
		}
	}
	return placed, err
}

func (h placedHit) String() string {
	if h.Used.IsZero() {
		return h.Hit.String()
	}
	label := catalog.Label(store.Conversation{Name: h.Name, History: h.Conversation})
	facts := []string{label, h.Used.Local().Format(minuteLayout), shortFolder(h.Project), catalog.Shorten(h.Model)}
	facts = slices.DeleteFunc(facts, func(fact string) bool { return fact == "" })
	return h.Hit.String() + "  in " + strings.Join(facts, ", ") + "\n"
}
