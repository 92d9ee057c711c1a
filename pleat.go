// Package pleat keeps an LLM agent's conversation inside its context window,
// however long it runs. It folds old messages into a pyramid of summaries that
// can be unfolded again.
//
// An [Engine] serves an agent in any of three ways: as an HTTP transport under
// a provider's SDK ([Engine.Transport]), by folding a whole history
// ([Engine.Fold]), or by holding a named [Conversation] that the agent appends
// to. Messages are JSON in the form of OpenAI Chat Completions, OpenAI
// Responses, Anthropic Messages or Gemini.
//
// Every view fits its budget, is as valid as its history, has a handle for all
// that it leaves out, and only grows at its end until the next refold. Taking
// one does not wait for a summarizer unless [Config.Wait] is set.
package pleat

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/pleat/pleat/internal/core"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/store/stores"
)

// Config holds an Engine's settings. The zero value is good.
type Config struct {
	// Store is the path of a SQLite file, a postgres:// URL, or ":memory:" to
	// keep nothing. Empty means a file in the user's data folder.
	Store string
	// Tenant names a part of the store that no other tenant can reach.
	Tenant string
	// Strategy is Pyramid if it is empty. Settings, Summarizer and Wait serve only that one.
	Strategy Strategy
	// Hooks run in order before each view is made, each on the result of the last.
	Hooks    []Hook
	Settings Settings
	// Summarizer writes summaries in the background. If it is nil, slow or
	// failing, digests that are extracted without a model stand in.
	Summarizer Summarizer
	// Wait lets a refold wait for the summaries that it needs.
	Wait bool
	// Logger is told of refolds in a Transport and of failures in the background. Nil logs nothing.
	Logger *slog.Logger
}

// A Strategy is how an Engine makes views.
type Strategy string

// The strategies.
const (
	// Pyramid folds old messages into summaries, and keeps the package's promises.
	Pyramid Strategy = "pyramid"
	// Tiered shortens old tool results as the budget fills, as many agents do.
	// Its views are valid, but may be over the budget and hold no handles.
	Tiered Strategy = "tiered"
)

// Settings shape the pyramid. Sizes are in tokens, and a zero field takes a
// default that follows from the budget.
type Settings struct {
	// Chunk is about how much history one summary stands for, before any are merged.
	Chunk int
	// Summary is the most that a summary may take.
	Summary int
	// Head is the room for the messages before the first reply, which stay in
	// view. Below 0 they fold like any others.
	Head int
	// Recent is about how much raw history a refold leaves, where LowWater allows it.
	Recent int
	// MergeThreshold is how many neighbouring summaries of one level are merged when nothing is pressing.
	MergeThreshold int
	// LowWater is how full a refold leaves the view, as a share of the room behind its opening messages.
	LowWater float64
	// Shadow is the share of the budget from which summaries are made ahead of need.
	Shadow float64
	// Pins keep every message in view in which the user typed one of these texts.
	Pins []string
}

// An Engine folds conversations and stores them. It is safe for concurrent use,
// and any number of them, in any number of processes, can share a store.
type Engine struct {
	core   *core.Core
	config Config
}

// Open returns an Engine, and creates its store if need be. Close it when done.
func Open(ctx context.Context, c Config) (*Engine, error) {
	s := c.Settings
	settings := fold.Settings{
		Chunk: s.Chunk, Summary: s.Summary, Head: s.Head, Recent: s.Recent, MergeThreshold: s.MergeThreshold,
		LowWater: s.LowWater, Shadow: s.Shadow, Pins: append([]string(nil), s.Pins...),
	}
	e := &Engine{config: c}
	config := engine.Config{Strategy: engine.Strategy(c.Strategy), Settings: settings, Wait: c.Wait, Logger: c.Logger}
	for _, hook := range c.Hooks {
		if hook == nil {
			return nil, fmt.Errorf("%w: a hook is nil; leave it out of Config.Hooks", ErrInvalid)
		}
		config.Hooks = append(config.Hooks, e.adapt(hook))
	}
	if err := config.Validate(); err != nil {
		return nil, err
	}
	all, err := stores.Open(ctx, c.Store)
	if err != nil {
		return nil, err
	}
	if e.core, err = core.Start(all.Tenant(c.Tenant), config); err != nil {
		_ = all.Close() // nothing was written
		return nil, err
	}
	return e, nil
}

// Close cancels the summaries in flight and closes the store. A later Engine
// takes that work up again at each conversation's next view.
func (e *Engine) Close() error {
	e.core.Close()
	return e.core.Store().Close()
}
