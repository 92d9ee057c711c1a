package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/pleat/pleat"
	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/resident"
)

type stdioCmd struct {
	Budget    int    `placeholder:"TOKENS" help:"The budget of the requests that give none."`
	Model     string `placeholder:"MODEL" help:"The model of the requests that give none."`
	MaxLineMB int    `name:"max-line-mb" default:"64" help:"The longest request, in MiB."`

	summarizerFlags
	foldFlags
	storeFlags
}

func (*stdioCmd) Help() string {
	return `The operations are append, view, fold, usage, overflow, search, expand, tools, call,
forget and rank. A bad line gets an error and the process goes on, until its input ends.
docs/reference/protocol.md describes them, and docs/your-agent.md the clients.

Example:

  pleat stdio --budget 16000 <<'END'
  {"id":1,"op":"append","conversation":"demo","messages":[{"role":"user","content":"Hi"}]}
  {"id":2,"op":"view","conversation":"demo"}
  END`
}

func (c *stdioCmd) Run(ctx context.Context, con *console) error {
	if most := dialect.MaxDocumentBytes >> 20; c.MaxLineMB < 1 || c.MaxLineMB > most {
		return usageError{fmt.Errorf("--max-line-mb must be from 1 to %d", most)}
	}
	if c.Budget < 0 {
		return usageError{errors.New("--budget must be a positive number of tokens")}
	}
	s := c.config().Settings
	config := pleat.Config{
		Store: c.Store, Tenant: c.Tenant, Strategy: pleat.Strategy(c.Strategy), Wait: c.Wait,
		Settings: pleat.Settings{
			Chunk: s.Chunk, Summary: s.Summary, Head: s.Head, Recent: s.Recent, MergeThreshold: s.MergeThreshold,
			LowWater: s.LowWater, Shadow: s.Shadow, Pins: s.Pins,
		},
		Logger: slog.New(slog.NewTextHandler(con.err, &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
	summarizer, err := c.summarizer(c.Model)
	if err != nil {
		return err
	}
	if summarizer != nil {
		config.Summarizer = librarySummarizer{summarizer}
	}
	engine, err := pleat.Open(ctx, config)
	if err != nil {
		return err
	}
	server := resident.New(engine, resident.Config{Budget: c.Budget, Model: c.Model, MaxLineBytes: c.MaxLineMB << 20})
	return errors.Join(server.Serve(ctx, con.in, con.out), engine.Close())
}

// A librarySummarizer is the flags' summarizer as package pleat takes one.
type librarySummarizer struct{ inner produce.Summarizer }

func (s librarySummarizer) Summarize(ctx context.Context, r pleat.SummaryRequest) (string, error) {
	return s.inner.Summarize(ctx, produce.Request{Level: r.Level, Text: r.Text, MaxTokens: r.MaxTokens})
}
