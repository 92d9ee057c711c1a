package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/stores"
)

// storeFlags say where conversations are kept.
type storeFlags struct {
	Store  string `placeholder:"PATH|URL" help:"A SQLite file, a postgres:// URL, or :memory: to keep nothing. The default is a file in your data folder."`
	Tenant string `placeholder:"NAME" help:"The part of the store to use."`
}

func (f *storeFlags) open(ctx context.Context) (store.Store, error) {
	s, err := stores.Open(ctx, f.Store)
	if err != nil {
		return nil, err
	}
	return s.Tenant(f.Tenant), nil
}

// withExisting runs a command that has no use for a new store.
func (f *storeFlags) withExisting(ctx context.Context, do func(store.Store) error) error {
	s, err := stores.OpenExisting(ctx, f.Store)
	if err != nil {
		return err
	}
	return errors.Join(do(s.Tenant(f.Tenant)), s.Close())
}

// foldFlags choose the strategy and shape the pyramid.
type foldFlags struct {
	Strategy string `group:"Folding" enum:"pyramid,tiered" default:"pyramid" help:"pyramid, or tiered to only shorten old tool results. Tiered takes --budget as its effective window, and may exceed it."`
	pyramidFlags
}

func (f *foldFlags) config() engine.Config {
	return engine.Config{Strategy: engine.Strategy(f.Strategy), Settings: f.settings(), Wait: f.Wait}
}

type pyramidFlags struct {
	Chunk          int      `group:"Folding" placeholder:"TOKENS" help:"History under one level 1 node (default: a tenth of the budget)."`
	Summary        int      `group:"Folding" placeholder:"TOKENS" help:"The most that a summary may take (default: a fortieth)."`
	Head           *int     `group:"Folding" placeholder:"TOKENS" help:"Room for the messages before the first reply; with 0 they fold too (default: a quarter)."`
	Recent         int      `group:"Folding" placeholder:"TOKENS" help:"Raw history that a refold leaves (default: a sixth)."`
	MergeThreshold int      `group:"Folding" placeholder:"N" help:"Nodes of one level that make a merge (default: 6)."`
	LowWater       float64  `group:"Folding" placeholder:"SHARE" help:"How full a refold leaves the view (default: 0.45)."`
	Shadow         float64  `group:"Folding" placeholder:"SHARE" help:"How full the view is when summaries are begun (default: 0.75)."`
	Pin            []string `group:"Folding" placeholder:"TEXT" sep:"none" help:"Keep every message in view in which the user typed this text. Repeatable."`
	Wait           bool     `group:"Folding" help:"Let a refold wait for its summaries."`
}

func (f *pyramidFlags) settings() fold.Settings {
	s := fold.Settings{
		Chunk: f.Chunk, Summary: f.Summary, Recent: f.Recent, MergeThreshold: f.MergeThreshold,
		LowWater: f.LowWater, Shadow: f.Shadow, Pins: f.Pin,
	}
	if f.Head != nil {
		s.Head = cmp.Or(*f.Head, -1)
	}
	return s
}

// Validate is called by the flag parser.
func (f *pyramidFlags) Validate() error {
	if f.Head != nil && *f.Head < 0 {
		return errors.New("--head cannot be negative: give 0 to fold the opening messages too")
	}
	return f.settings().Validate()
}
