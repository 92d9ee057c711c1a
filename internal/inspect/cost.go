package inspect

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/stats"
	"github.com/pleat/pleat/internal/store"
)

// A point is a step's figures.
type point struct {
	// At is the length of its history, and Time is in Unix milliseconds.
	At   int   `json:"at"`
	Time int64 `json:"time"`
	// Budget is 0 where a strategy knew of none.
	Budget  int `json:"budget"`
	History int `json:"history"`
	// Tokens is the size of the request. Read and Written are the parts of it that came from the
	// cache and went into it, when it was first served. All three are pleat's estimates, unless Reported.
	Tokens   int  `json:"tokens"`
	Read     int  `json:"read"`
	Written  int  `json:"written"`
	Reported bool `json:"reported,omitzero"`
	Output   int  `json:"output,omitzero"`
	// Cost is that of all its calls.
	Cost   float64 `json:"cost"`
	Refold bool    `json:"refold,omitzero"`
	// Recall and Summary tell that its reply used pleat's tools, and that it asked for a summary.
	Recall  bool `json:"recall,omitzero"`
	Summary bool `json:"summary,omitzero"`
	// Refused is why the provider never served the request.
	Refused string `json:"refused,omitzero"`

	calls []call
}

// A call is one request upstream. Its usage is zero unless it was served.
type call struct {
	Purpose store.Purpose `json:"purpose"`
	// Failure is empty if it was served.
	Failure   string      `json:"failure,omitzero"`
	Usage     stats.Usage `json:"usage"`
	Estimated bool        `json:"estimated,omitzero"`
	Cost      float64     `json:"cost"`

	id ident.ID
}

// A total sums up a run's calls.
type total struct {
	stats.Figures `json:",inline"`
	// RecallCost and SummaryCost are parts of Cost.
	RecallCost  float64 `json:"recall_cost"`
	SummaryCost float64 `json:"summary_cost"`
}

var refusals = map[store.Refusal]string{store.TooLong: "too long", store.StaleThinking: "stale thinking"}

// measure prices the steps as "pleat stats" does.
func (r *run) measure(calls map[store.StepKey][]store.Call, prices stats.Prices) {
	meter := stats.NewMeter(prices)
	for i, step := range r.steps {
		if i > 0 && r.points[i-1].Refused != "" {
			step.Shared = 0 // Nothing is cached of a request that was refused.
		}
		p := point{At: r.lead() + step.Length, Time: step.At.UnixMilli(), Budget: step.Budget, Refold: step.Plan != ""}
		for stored, figures := range meter.Step(step, calls[step.StepKey]) {
			c := describeCall(stored, figures)
			p.calls = append(p.calls, c)
			p.Cost += c.Cost
			p.Recall = p.Recall || figures.Recalls > 0
			p.Summary = p.Summary || c.Purpose == store.Summary
			r.total.add(c, figures)
		}
		p.nameRefusal(step)
		p.size(step)
		r.points = append(r.points, p)
	}
}

func describeCall(stored store.Call, f stats.Figures) call {
	c := call{Purpose: stored.Purpose, Usage: cmp.Or(f.Replies, f.Recall, f.Summaries), Estimated: f.Estimated > 0, Cost: f.Cost, id: stored.ID}
	switch {
	case stats.Served(stored):
	case stored.Status == 0:
		c.Failure = "no answer"
	default:
		c.Failure = cmp.Or(refusals[stored.Outcome.Refusal], fmt.Sprint("status ", stored.Status))
	}
	return c
}

func (t *total) add(c call, f stats.Figures) {
	t.Add(f)
	switch c.Purpose {
	case store.Recall:
		t.RecallCost += c.Cost
	case store.Summary:
		t.SummaryCost += c.Cost
	}
}

// nameRefusal gives the last reply that failed the cause that the step has for it.
func (p *point) nameRefusal(step *engine.Step) {
	for i, c := range slices.Backward(p.calls) {
		if c.Purpose == store.Reply && c.Failure != "" {
			p.calls[i].Failure = cmp.Or(refusals[step.Outcome.Refusal], c.Failure)
			return
		}
	}
}

// size takes the request's size from the first reply that was served.
func (p *point) size(step *engine.Step) {
	p.Tokens = cmp.Or(step.Outcome.Input, step.Tokens)
	for _, c := range p.calls {
		if c.Purpose != store.Reply {
			continue
		}
		if c.Failure != "" {
			p.Refused = c.Failure
			continue
		}
		p.Tokens, p.Read, p.Written, p.Output = c.Usage.Input, c.Usage.CacheRead, c.Usage.CacheWrite, c.Usage.Output
		p.Refused, p.Reported = "", !c.Estimated
		if p.Reported {
			break
		}
	}
	// The history is scaled as the view was, so that the two agree while nothing is folded.
	p.History = int(float64(step.Unfolded) * float64(p.Tokens) / float64(max(step.Counted, 1)))
}
