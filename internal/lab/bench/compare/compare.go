// Package compare plays the same conversations under pleat and under the
// policies that agents use instead, with one scripted summarizer, one set of
// prices and virtual time. Equal input gives equal figures.
package compare

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/replay"
)

// A Policy is one way to keep a conversation within its budget.
type Policy string

// The policies.
const (
	Pleat         Policy = "pleat"
	PleatExcerpts Policy = "pleat-excerpts"
	PleatDigests  Policy = "pleat-digests"
	Tiered        Policy = "tiered"
	Window        Policy = "window"
	WindowHalved  Policy = "window-halved"
	Summary       Policy = "summary"
)

// Config is what all runs have in common.
type Config struct {
	Budgets  []int         `json:"budgets"`
	Policies []Policy      `json:"policies"`
	Prices   replay.Prices `json:"prices"`
	// OutputPrice is that of a summary's tokens, as a multiple of the input price.
	OutputPrice float64 `json:"output_price"`
	// StepSeconds pass between two requests. The summarizer writes SummarySpeed tokens a second.
	StepSeconds  float64 `json:"step_seconds"`
	SummarySpeed float64 `json:"summary_speed"`
	// Settings and Wait are pleat's.
	Settings fold.Settings `json:"settings"`
	Wait     bool          `json:"wait"`
}

// A Conversation is a recording, and what to call it.
type Conversation struct {
	Name string
	*api.Document
}

// A viewer is a policy at work on one conversation. It gets ever longer
// histories, and returns its best view even if that is over the budget.
type viewer interface {
	view(ctx context.Context, history []*message.Message) ([]*message.Message, error)
	close()
}

// A run is one conversation under one policy and budget.
type run struct {
	Config
	Conversation
	budget int
	// fixed is the size of the preamble.
	fixed   int
	clock   *produce.Manual
	figures Figures
}

// Run plays every conversation under every policy and budget, and calls done after each.
func Run(ctx context.Context, c Config, conversations []Conversation, done func()) (*Report, error) {
	report := &Report{Config: c}
	for _, budget := range c.Budgets {
		for _, policy := range c.Policies {
			report.Rows = append(report.Rows, Row{Budget: budget, Policy: policy, Each: make([]Result, len(conversations))})
		}
	}
	runs, ctx := errgroup.WithContext(ctx)
	runs.SetLimit(runtime.GOMAXPROCS(0))
	for _, row := range report.Rows {
		for i, conversation := range conversations {
			runs.Go(func() error {
				defer done()
				r := &run{Config: c, Conversation: conversation, budget: row.Budget, fixed: message.Tokens(conversation.Preamble), clock: produce.NewManual(time.Unix(0, 0))}
				if err := r.play(ctx, row.Policy); err != nil {
					return fmt.Errorf("%s, under %s: %w", conversation.Name, row.Policy, err)
				}
				row.Each[i] = Result{conversation.Name, r.figures}
				return nil
			})
		}
	}
	if err := runs.Wait(); err != nil {
		return nil, err
	}
	for i, row := range report.Rows {
		report.Rows[i].Total = total(row.Each)
	}
	return report, nil
}

func (r *run) start(policy Policy) (viewer, error) {
	switch policy {
	case Pleat:
		return r.newFolder(engine.Config{Settings: r.Settings, Wait: r.Wait}, ownModel{excerpts{r}})
	case PleatExcerpts:
		return r.newFolder(engine.Config{Settings: r.Settings, Wait: r.Wait}, excerpts{r})
	case PleatDigests:
		return r.newFolder(engine.Config{Settings: r.Settings}, nil)
	case Tiered:
		return r.newFolder(engine.Config{Strategy: engine.Tiered}, nil)
	case Window:
		return &baseline{run: r, tailShare: 1}, nil
	case WindowHalved:
		return &baseline{run: r, tailShare: halvedTailShare}, nil
	case Summary:
		return &baseline{run: r, tailShare: summaryTailShare, summarizes: true}, nil
	}
	return nil, fmt.Errorf("there is no policy %q", policy)
}

func (r *run) play(ctx context.Context, policy Policy) error {
	v, err := r.start(policy)
	if err != nil {
		return err
	}
	defer v.close()
	f, meter, names := &r.figures, replay.NewMeter(r.budget, r.Preamble, r.Prices), newNameCheck()
	for _, at := range replay.Points(r.Messages) {
		if err := ctx.Err(); err != nil {
			return err
		}
		asked := r.clock.Now()
		view, err := v.view(ctx, r.Messages[:at])
		if err != nil {
			return fmt.Errorf("before message %d: %w", at, err)
		}
		if waited := r.clock.Now().Sub(asked); waited > 0 {
			f.Stalls++
			f.StallSeconds += waited.Seconds()
		}
		if !r.fits(view) {
			f.Failed++
		}
		meter.Add(r.Messages[:at], view)
		needed, missed := names.check(r.Messages, at, slices.Concat(r.Preamble, view))
		f.NamesNeeded, f.NamesMissed = f.NamesNeeded+needed, f.NamesMissed+missed
		r.clock.Advance(seconds(r.StepSeconds))
	}
	r.clock.Drain() // what was asked for is paid for, whether or not a view came to use it
	f.take(meter.Figures())
	return nil
}

func (r *run) fits(view []*message.Message) bool { return r.fixed+message.Tokens(view) <= r.budget }

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
