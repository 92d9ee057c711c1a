// Package replay plays a recorded conversation step by step, and measures what
// its views would have cost.
package replay

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"golang.org/x/text/language"
	localized "golang.org/x/text/message"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
)

// Points lists the history lengths at which an agent called its model.
func Points(messages []*message.Message) []int {
	var points []int
	for i := 1; i < len(messages); i++ {
		if messages[i].Role == message.Assistant && messages[i-1].Role != message.Assistant {
			points = append(points, i)
		}
	}
	return points
}

// A Report is the outcome of a replay.
type Report struct {
	Messages int `json:"messages"`
	Figures  `json:",inline"`
	Prices   Prices `json:"prices"`
	// Pyramid lists the last view's nodes, oldest first.
	Pyramid []Node `json:"pyramid"`
	// Handle names the last step's history.
	Handle ident.ID `json:"handle,omitzero"`
}

// A Node is one of a view's.
type Node struct {
	Handle     ident.ID `json:"handle"`
	Level      int      `json:"level"`
	Messages   int      `json:"messages"`
	Summarized bool     `json:"summarized"`
}

// Run rehearses r.Messages, and calls each with the view of the messages before every reply.
func Run(ctx context.Context, e *engine.Engine, r engine.Request, prices Prices, each func(at int, view *engine.View) error) (*Report, error) {
	r.Mode = engine.Rehearsal
	points, meter, last := Points(r.Messages), NewMeter(r.Budget, r.Preamble, prices), &engine.View{}
	step := 0
	for view, err := range e.Play(ctx, r, points) {
		at := points[step]
		if err != nil {
			return nil, fmt.Errorf("before message %d: %w", at, err)
		}
		meter.Add(r.Messages[:at], view.Messages)
		if err := errors.Join(each(at, view), ctx.Err()); err != nil {
			return nil, err
		}
		step, last = step+1, view
	}
	report := &Report{Messages: len(r.Messages), Figures: meter.Figures(), Prices: prices, Handle: last.History}
	if cut := last.Layout.Cut; cut != nil {
		for _, t := range cut.Nodes {
			report.Pyramid = append(report.Pyramid, Node{t.ID, t.Level, t.Length, t.Summarized})
		}
	}
	return report, nil
}

// AppendView appends one step as a line of JSON.
func AppendView(line []byte, at int, view []*message.Message) []byte {
	line = fmt.Appendf(line, `{"at":%d,"messages":[`, at)
	for i, m := range view {
		if i > 0 {
			line = append(line, ',')
		}
		line = m.AppendLine(line)
	}
	return append(line, "]}\n"...)
}

// String returns the report for a person.
func (r *Report) String() string {
	if r.Steps == 0 {
		return "No assistant message follows another kind, so there is no step to replay. Use \"pleat fold\" for the view of the whole.\n"
	}
	var b strings.Builder
	w, p := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0), localized.NewPrinter(language.English)
	row := func(name, format string, args ...any) { fmt.Fprintf(w, "%s\t%s\n", name, p.Sprintf(format, args...)) }

	row("History", "%d messages, %d tokens, %d steps", r.Messages, r.HistoryTokens, r.Steps)
	row("Largest view", "%d tokens of a budget of %d", r.PeakTokens, r.Budget)
	row("Refolds", "%d", r.Refolds)
	if r.OverBudget > 0 {
		row("Fill", "%.0f%% of the budget, in the %d steps that would not have fitted", 100*r.Fill, r.OverBudget)
	}
	row("Amplification", "%.2f tokens written to the cache for each token of history", r.Amplification)
	row("Input cost", "%.3f with pleat, %.3f without (at %v a million tokens; cache writes ×%v, reads ×%v)",
		r.Cost, r.CostUnfolded, r.Prices.Input, r.Prices.CacheWrite, r.Prices.CacheRead)
	name := "Pyramid"
	for _, n := range r.Pyramid {
		kind := "digest "
		if n.Summarized {
			kind = "summary"
		}
		row(name, "level %-2d %s %7d messages  %s", n.Level, kind, n.Messages, n.Handle)
		name = ""
	}
	if name != "" {
		row(name, "nothing was folded")
	}
	_ = w.Flush() // a Builder cannot fail
	return b.String()
}
