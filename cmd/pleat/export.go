package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/pleat/pleat/internal/archive"
	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/store"
)

type exportCmd struct {
	// A pointer, so that an empty shell variable does not export everything.
	Conversation *string `arg:"" optional:"" help:"A conversation's name, or the handle of anything in it."`
	storeFlags
}

func (*exportCmd) Help() string {
	return `Given a conversation, it prints the original messages as JSONL. Given none, it
prints an archive for "pleat import": of every tenant, or of the one that --tenant names.

Examples:
  pleat export my-agent > session.jsonl
  pleat export > backup.jsonl`
}

func (c *exportCmd) Run(ctx context.Context, con *console) error {
	if c.Conversation != nil {
		return c.withCatalog(ctx, func(_ store.Store, all *catalog.Catalog) error {
			found, err := all.FindAny(ctx, *c.Conversation)
			if err != nil {
				return err
			}
			return all.Write(ctx, found, con.out)
		})
	}
	return c.withExisting(ctx, func(s store.Store) error {
		tenants, err := s.Tenants(ctx)
		if err == nil {
			tenants, err = c.choose(tenants, "store")
		}
		if err != nil {
			return err
		}
		totals, err := archive.Export(ctx, s, tenants, con.out)
		if err != nil {
			return err
		}
		fmt.Fprintf(con.err, "Exported %s.\n", describeTotals(totals))
		return damageIn(totals)
	})
}

// damageIn returns an error if an archive holds damaged text.
func damageIn(t archive.Totals) error {
	if len(t.Damaged) == 0 {
		return nil
	}
	return fmt.Errorf("the archive is complete, but has %s, such as %v. To repair the store, send those conversations again or import an earlier backup",
		plural(len(t.Damaged), "record marked as damaged", "records marked as damaged"), t.Damaged[0])
}

// choose returns the tenant that --tenant names, or else all that the holder has.
func (f *storeFlags) choose(tenants []string, holder string) ([]string, error) {
	switch {
	case f.Tenant == "":
		return tenants, nil
	case slices.Contains(tenants, f.Tenant):
		return []string{f.Tenant}, nil
	}
	return nil, fmt.Errorf("the %s has no tenant %q: leave --tenant out, or choose one of %q", holder, f.Tenant, tenants)
}

func describeTotals(t archive.Totals) string {
	return fmt.Sprintf("%s, %s and %s of %s", plural(t.Messages, "message", "messages"), plural(t.Summaries, "summary", "summaries"),
		plural(t.Steps, "step", "steps"), plural(t.Tenants, "tenant", "tenants"))
}

func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}
