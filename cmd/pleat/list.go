package main

import (
	"context"
	"errors"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

type listCmd struct {
	JSON bool `help:"Print a line for each, with handle, name, messages, format, used and opening."`
	storeFlags
}

func (*listCmd) Help() string {
	return `The latest used comes first. Each branch of a conversation is listed by itself.

Example:
  pleat list --json | head -1`
}

type listing struct {
	Handle   ident.ID  `json:"handle,omitzero"`
	Name     string    `json:"name,omitzero"`
	Messages int       `json:"messages"`
	Format   string    `json:"format,omitzero"`
	Used     time.Time `json:"used"`
	Opening  string    `json:"opening"`
}

func (c *listCmd) Run(ctx context.Context, con *console) error {
	return c.withCatalog(ctx, func(s store.Store, all *catalog.Catalog) error {
		if len(all.Conversations) == 0 {
			return explainEmpty(ctx, s, c.Tenant, con)
		}
		lines, table := jsontext.NewEncoder(con.out, jsontext.AllowInvalidUTF8(true)), tabwriter.NewWriter(con.out, 0, 0, 2, ' ', 0)
		if !c.JSON {
			fmt.Fprintln(table, "HANDLE\tNAME\tMESSAGES\tLAST USED\tOPENING")
		}
		for _, v := range all.Conversations {
			l := listing{Handle: v.History, Name: v.Name, Messages: len(v.Lead) + v.Length, Format: v.Format, Used: v.Used}
			var err error
			switch l.Opening, err = all.Opening(ctx, v); {
			case errors.Is(err, store.ErrNotFound):
				continue // It has just been forgotten.
			case err == nil && c.JSON:
				err = json.MarshalEncode(lines, l)
			case err == nil:
				_, err = fmt.Fprintln(table, l.row())
			}
			if err != nil {
				return err
			}
		}
		return table.Flush()
	})
}

func (l *listing) row() string {
	handle, name := "-", "-"
	if !l.Handle.IsZero() {
		handle = l.Handle.String()
	}
	if l.Name != "" {
		name = catalog.Shorten(l.Name)
	}
	return fmt.Sprintf("%s\t%s\t%d\t%s\t%s", handle, name, l.Messages, l.Used.Local().Format("2006-01-02 15:04"), l.Opening)
}

func explainEmpty(ctx context.Context, s store.Store, tenant string, con *console) error {
	tenants, err := s.Tenants(ctx)
	if len(tenants) > 1 || len(tenants) == 1 && tenants[0] != tenant {
		fmt.Fprintf(con.err, "This tenant has no conversations. Choose one with --tenant: %q\n", tenants)
	} else if err == nil {
		fmt.Fprintln(con.err, `No conversations are stored. "pleat fold" and "pleat proxy" store them.`)
	}
	return err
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
