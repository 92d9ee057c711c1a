package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/pleat/pleat/internal/archive"
)

type importCmd struct {
	File string `arg:"" optional:"" default:"-" help:"What \"pleat export\" wrote. The default, -, is standard input."`
	storeFlags
}

func (*importCmd) Help() string {
	return `Handles stay the same, and what the store has already stays as it is. A damaged
archive changes nothing. With --tenant, only that tenant's records are added.

Example:
  pleat export | pleat import --store postgres://pleat@db.example.com/pleat`
}

func (c *importCmd) Run(ctx context.Context, con *console) (err error) {
	name, in, done, err := openInput(c.File, con.in)
	if err != nil {
		return err
	}
	defer done()
	a, err := archive.Open(in)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	defer func() { err = errors.Join(err, a.Close()) }()
	tenants, err := c.choose(a.Tenants, "archive")
	if err != nil {
		return err
	}

	s, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	imported, err := a.Import(ctx, s, tenants)
	if err != nil {
		return err
	}
	fmt.Fprintf(con.err, "Imported %s.\n", describeTotals(imported.Totals))
	for _, name := range imported.Taken {
		fmt.Fprintf(con.err, "The store has its own conversation named %q, which keeps the name. The archive's was added without it.\n", name)
	}
	return damageIn(imported.Totals)
}
