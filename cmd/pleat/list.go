package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

type listCmd struct {
	JSON bool `help:"Print a line for each, with handle, name, messages, format, used, opening, project, model and side."`
	All  bool `help:"Show an agent's one-off side requests too, such as those for titles, as --json does."`
	filterFlags
	storeFlags
}

func (*listCmd) Help() string {
	return `The latest used comes first. Each branch of a conversation is listed by itself.

Examples:
  pleat list --project . --since 7d
  pleat list --json | head -1`
}

type listing struct {
	Handle   ident.ID  `json:"handle,omitzero"`
	Name     string    `json:"name,omitzero"`
	Messages int       `json:"messages"`
	Format   string    `json:"format,omitzero"`
	Used     time.Time `json:"used"`
	Opening  string    `json:"opening"`
	Project  string    `json:"project,omitzero"`
	Model    string    `json:"model,omitzero"`
	Side     bool      `json:"side,omitzero"`
}

func (c *listCmd) Run(ctx context.Context, con *console) error {
	return c.withCatalog(ctx, func(s store.Store, all *catalog.Catalog) error {
		if len(all.Conversations) == 0 {
			return explainEmpty(ctx, s, c.Tenant, con)
		}
		listings, hidden, err := c.listings(ctx, all)
		switch {
		case err != nil:
		case len(listings)+hidden == 0:
			fmt.Fprintln(con.err, "No conversation matches --since and --project.")
		case c.JSON:
			err = printLines(con.out, listings)
		default:
			err = printListings(con.out, listings)
		}
		if hidden > 0 {
			fmt.Fprintf(con.err, "Left out %s, such as for a title. --all shows everything.\n", plural(hidden, "side request", "side requests"))
		}
		return err
	})
}

// listings returns what is to be shown, and the number of side requests that are not.
func (c *listCmd) listings(ctx context.Context, all *catalog.Catalog) (listings []listing, hidden int, err error) {
	entries, err := all.Entries(ctx)
	if err != nil {
		return nil, 0, err
	}
	for _, e := range c.filter().Choose(entries) {
		if e.Side && !c.JSON && !c.All {
			hidden++
			continue
		}
		opening, err := all.Opening(ctx, e.Conversation)
		if errors.Is(err, store.ErrNotFound) {
			continue // It has just been forgotten.
		} else if err != nil && !errors.Is(err, store.ErrDamaged) {
			return nil, 0, err
		}
		listings = append(listings, listing{
			Handle: e.History, Name: e.Name, Messages: len(e.Lead) + e.Length, Format: e.Format, Used: e.Used,
			Opening: opening, Project: e.Project, Model: e.Model, Side: e.Side,
		})
	}
	return listings, hidden, nil
}

// printLines prints a line of JSON for each value.
func printLines[T any](out io.Writer, values []T) error {
	lines := jsontext.NewEncoder(out, jsontext.AllowInvalidUTF8(true))
	for i := range values {
		if err := json.MarshalEncode(lines, &values[i]); err != nil {
			return err
		}
	}
	return nil
}

// printListings has columns for the folder and the model only if it knows one of them.
func printListings(out io.Writer, listings []listing) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	known := slices.ContainsFunc(listings, func(l listing) bool { return l.Project != "" || l.Model != "" })
	row := func(handle, name, messages, used, folder, model, opening string) {
		cells := []string{handle, name, messages, used}
		if known {
			cells = append(cells, folder, model)
		}
		for _, cell := range cells {
			fmt.Fprint(table, cmp.Or(cell, "-"), "\t")
		}
		fmt.Fprintln(table, opening)
	}
	row("HANDLE", "NAME", "MESSAGES", "LAST USED", "FOLDER", "MODEL", "OPENING")
	for _, l := range listings {
		handle := ""
		if !l.Handle.IsZero() {
			handle = l.Handle.String()
		}
		row(handle, catalog.Shorten(l.Name), strconv.Itoa(l.Messages), l.Used.Local().Format(minuteLayout),
			shortFolder(l.Project), catalog.Shorten(l.Model), l.Opening)
	}
	return table.Flush()
}

func explainEmpty(ctx context.Context, s store.Store, tenant string, con *console) error {
	tenants, err := s.Tenants(ctx)
	if len(tenants) > 1 || len(tenants) == 1 && tenants[0] != tenant {
		fmt.Fprintf(con.err, "This tenant has no conversations. Try %s.\n", tenantChoices(tenants, tenant))
	} else if err == nil {
		fmt.Fprintln(con.err, `No conversations are stored. "pleat fold" and "pleat proxy" store them.`)
	}
	return err
}

// tenantChoices words the ways to reach the other tenants.
func tenantChoices(tenants []string, own string) string {
	var choices []string
	for _, name := range tenants {
		switch name {
		case own:
		case "":
			choices = append(choices, "leaving out --tenant")
		default:
			choices = append(choices, fmt.Sprintf("--tenant %q", name))
		}
	}
	return strings.Join(choices, ", or ")
}

func (f *storeFlags) withCatalog(ctx context.Context, do func(store.Store, *catalog.Catalog) error) error {
	return f.withExisting(ctx, func(s store.Store) error {
		all, err := catalog.Open(ctx, s)
		if err != nil {
			return err
		}
		return do(s, all)
	})
}
