package inspect

import (
	"context"
	"slices"

	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/replay"
	"github.com/pleat/pleat/internal/store"
)

// An overview is all that the chart needs of a run.
type overview struct {
	History  ident.ID  `json:"history"`
	Opening  string    `json:"opening"`
	Format   string    `json:"format"`
	Messages int       `json:"messages"`
	Profile  ident.ID  `json:"profile,omitzero"`
	Profiles []profile `json:"profiles"`
	Steps    []point   `json:"steps"`
	// Successor is the history that a hook last replaced this one with.
	Successor ident.ID `json:"successor,omitzero"`
	// Pyramid holds the nodes of the last cut, and all those below them.
	Pyramid []node        `json:"pyramid"`
	Prices  replay.Prices `json:"prices"`
	// CostUnfolded is that of sending the whole history each time, with a cache that never expires.
	CostUnfolded float64 `json:"costUnfolded"`
	// PageMessages is how many messages come at once.
	PageMessages int `json:"pageMessages"`
}

// A point is a step's figures.
type point struct {
	// At is the length of its history, and Time is in Unix milliseconds.
	At   int   `json:"at"`
	Time int64 `json:"time"`
	// Budget is 0 where a strategy knew of none.
	Budget  int `json:"budget"`
	History int `json:"history"`
	// Tokens is the size of the request. Read and Written are the parts of it
	// that came from the cache and went into it. All three are pleat's
	// estimates, unless Reported.
	Tokens   int     `json:"tokens"`
	Read     int     `json:"read"`
	Written  int     `json:"written"`
	Reported bool    `json:"reported,omitzero"`
	Output   int     `json:"output,omitzero"`
	Cost     float64 `json:"cost"`
	Refold   bool    `json:"refold,omitzero"`
	// Refused is why the provider turned the request down.
	Refused string `json:"refused,omitzero"`
}

var refusals = map[store.Refusal]string{store.TooLong: "too long", store.StaleThinking: "stale thinking"}

func (r *run) overview(ctx context.Context, prices replay.Prices) (*overview, error) {
	o := &overview{
		History: r.tip.ID, Format: r.tip.Format, Messages: len(r.messages), Profile: r.profile, Profiles: r.profiles,
		Steps: make([]point, len(r.steps)), Prices: prices, PageMessages: pageMessages, Successor: r.successor,
	}
	var last point // that was accepted
	for i, step := range r.steps {
		p := r.point(step, prices)
		// Nothing is cached of a request that was refused.
		if !p.Reported && i > 0 && o.Steps[i-1].Refused != "" && p.Refused == "" {
			p.Read, p.Written, p.Cost = 0, p.Tokens, prices.Cost(p.Tokens, 0)
		}
		if o.Steps[i] = p; p.Refused == "" {
			cached := min(last.History, p.History)
			o.CostUnfolded += prices.Cost(p.History-cached, cached)
			last = p
		}
	}
	var err error
	if o.Opening, err = catalog.Opening(ctx, r.store, r.messages[r.lead():]); err != nil {
		return nil, err
	}
	for _, step := range slices.Backward(r.steps) {
		if !step.Cut.IsZero() {
			o.Pyramid, err = r.pyramid(ctx, step.Cut)
			break
		}
	}
	return o, err
}

func (r *run) point(step *engine.Step, prices replay.Prices) point {
	outcome := step.Outcome
	p := point{
		At: r.lead() + step.Length, Time: step.At.UnixMilli(), Budget: step.Budget,
		Tokens: step.Tokens, Read: step.Shared, Written: step.Tokens - step.Shared,
		Output: outcome.Output, Refold: step.Plan != "", Refused: refusals[outcome.Refusal],
	}
	if outcome.Input > 0 {
		p.Tokens, p.Read, p.Written, p.Reported = outcome.Input, outcome.CacheRead, outcome.CacheWrite, true
	}
	// The history is scaled as the view was, so that the two agree while nothing is folded.
	p.History = int(float64(step.Unfolded) * float64(p.Tokens) / float64(max(step.Counted, 1)))
	if p.Refused != "" {
		p.Read, p.Written = 0, 0
		return p
	}
	p.Cost = prices.Cost(p.Written, p.Read) + prices.Input*float64(max(p.Tokens-p.Read-p.Written, 0))/1e6
	return p
}
