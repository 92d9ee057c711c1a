package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/pleat/pleat/internal/agentlog"
	"github.com/pleat/pleat/internal/archive"
	"github.com/pleat/pleat/internal/engine"
)

type importCmd struct {
	File string `arg:"" optional:"" default:"-" help:"What \"pleat export\" wrote, or an agent's session log. The default, -, is standard input."`
	storeFlags
}

func (*importCmd) Help() string {
	return `Handles stay the same, and what the store has already stays as it is. A damaged
archive changes nothing. With --tenant, only that tenant's records are added.

A session log of Claude Code, Codex, opencode, pi or Gemini CLI is stored whole,
to be searched and expanded.

Examples:
  pleat import rollout.jsonl
  pleat export | pleat import --store postgres://pleat@db.example.com/pleat`
}

func (c *importCmd) Run(ctx context.Context, con *console) (err error) {
	name, in, done, err := openInput(c.File, con.in)
	if err != nil {
		return err
	}
	defer done()
	start, in, err := peek(in, archive.StartBytes)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if !archive.Recognize(start) {
		return c.importLog(ctx, name, in, con)
	}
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

// importLog stores a session unfolded, with its own date, where no live request picks up its step.
func (c *importCmd) importLog(ctx context.Context, name string, in io.Reader, con *console) (err error) {
	log, _, err := readLog(ctx, c.File, in)
	if errors.Is(err, agentlog.ErrNotLog) {
		return fmt.Errorf(`%s: it is not an archive, which "pleat export" writes, uncompressed, when given no conversation, and %w. `+
			`To store another conversation, use "pleat fold"`, name, err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	r := fromLog(name, log, con).request(math.MaxInt32)
	r.Mode = engine.Rehearsal
	var config engine.Config
	if !log.Time.IsZero() && log.Time.Before(time.Now()) {
		config.Now = func() time.Time { return log.Time }
	}

	s, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	e, err := engine.New(s, config)
	if err != nil {
		return err
	}
	defer e.Close()
	view, err := e.Fold(ctx, r)
	if err == nil {
		fmt.Fprintf(con.err, "Imported %s as %s: %s.\n", plural(len(r.Messages), "message", "messages"), view.History, describeLog(log))
	}
	return err
}

// peek returns the start of an input, and all of it again. A file stays a file, which can be read twice.
func peek(in io.Reader, size int64) (start []byte, whole io.Reader, err error) {
	if start, err = io.ReadAll(io.LimitReader(in, size)); err != nil {
		return nil, nil, err
	}
	if file, ok := in.(io.Seeker); ok {
		if _, err := file.Seek(-int64(len(start)), io.SeekCurrent); err == nil {
			return start, in, nil
		}
	}
	return start, io.MultiReader(bytes.NewReader(start), in), nil
}
