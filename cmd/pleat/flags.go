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
	Strategy string `group:"Folding" enum:"pyramid,tiered" default:"pyramid" help:"pyramid folds old messages into summaries. tiered only shortens old tool results, and may exceed --budget."`
	pyramidFlags
}

func (f *foldFlags) config() engine.Config {
	return engine.Config{Strategy: engine.Strategy(f.Strategy), Settings: f.settings(), Wait: f.Wait}
}

type pyramidFlags struct {
	Chunk          int      `group:"Folding" placeholder:"TOKENS" help:"How much history one summary stands for (default: a tenth of the budget)."`
	Summary        int      `group:"Folding" placeholder:"TOKENS" help:"The most that a summary may take (default: a fortieth)."`
	Head           *int     `group:"Folding" placeholder:"TOKENS" help:"Room for the messages before the first reply; with 0 they fold too (default: a quarter)."`
	Recent         int      `group:"Folding" placeholder:"TOKENS" help:"Recent history that folding leaves word for word (default: a sixth)."`
	MergeThreshold int      `group:"Folding" placeholder:"N" help:"How many summaries are merged into a shorter one (default: 6)."`
	LowWater       float64  `group:"Folding" placeholder:"SHARE" help:"How full a request is just after folding (default: 0.45, or 0.5 if the conversation's own model writes summaries)."`
	Shadow         float64  `group:"Folding" placeholder:"SHARE" help:"How full a request is when summaries are begun (default: 0.75, or 0.85 if the conversation's own model writes them)."`
	Pin            []string `group:"Folding" placeholder:"TEXT" sep:"none" help:"Never fold a message in which the user typed this text, as a line #pin does. Repeatable."`
	Wait           bool     `group:"Folding" help:"Have a request wait for its summaries, rather than go with digests in their place."`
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
