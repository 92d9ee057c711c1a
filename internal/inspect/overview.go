package inspect

import (
	"context"
	"slices"

	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/stats"
)

// An overview is all that the chart needs of a run.
type overview struct {
	History ident.ID `json:"history"`
	// Name is set only by a server.
	Name    string `json:"name,omitzero"`
	Opening string `json:"opening"`
	Format  string `json:"format"`
	// List is the field in which a request of that format has its messages.
	List     string `json:"list"`
	Messages int    `json:"messages"`
	// Run is one of Runs. The page asks for it as a profile.
	Run     ident.ID `json:"profile,omitzero"`
	Runs    []choice `json:"profiles"`
	Edition int      `json:"edition"`
	Steps   []point  `json:"steps"`
	// Successor is the history that a hook last replaced this one with.
	Successor ident.ID `json:"successor,omitzero"`
	// Pyramid holds the nodes of the last cut, and all those below them.
	Pyramid []node       `json:"pyramid"`
	Total   total        `json:"total"`
	Prices  stats.Prices `json:"prices"`
	// CostUnfolded is that of sending the whole history each time.
	CostUnfolded float64 `json:"costUnfolded"`
	// PageMessages is how many messages come at once.
	PageMessages int `json:"pageMessages"`
}

func (r *run) overview(ctx context.Context, prices stats.Prices) (*overview, error) {
	format, err := dialect.ParseFormat(r.tip.Format)
	if err != nil {
		return nil, err
	}
	o := &overview{
		History: r.tip.ID, Format: r.tip.Format, List: dialect.Of(format).Fields().List, Messages: len(r.messages), Run: r.id, Runs: r.choices,
		Edition: r.edition, Steps: r.points, Total: r.total, CostUnfolded: r.total.CostUnfolded,
		Prices: prices, PageMessages: pageMessages, Successor: r.successor,
	}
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
