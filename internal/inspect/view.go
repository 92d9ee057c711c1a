package inspect

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/token"
)

// A view is what one step sent, and why.
type view struct {
	selection `json:",inline"`
	Cut       ident.ID `json:"cut,omitzero"`
	// CutBefore is the one that Cut replaced.
	CutBefore ident.ID `json:"cutBefore,omitzero"`
	// Fates covers the step's history, in order.
	Fates []fate `json:"fates"`
	// Clipped and Stripped count the messages that were shortened, and that lost their thinking.
	Clipped  int `json:"clipped"`
	Stripped int `json:"stripped"`
	// Bands says what the request's tokens went on, in its order.
	Bands []band `json:"bands"`
	// Calls went upstream for this step. Said is the rounds in which its reply used pleat's tools.
	Calls []call    `json:"calls"`
	Said  selection `json:"said"`
	// Refold made the layout in force. Shadow is the latest plan for the next one.
	Refold *plan `json:"refold,omitzero"`
	Shadow *plan `json:"shadow,omitzero"`
	// Queue is what those two demanded, or the start of that if it GoesOn.
	Queue       []demand `json:"queue"`
	QueueGoesOn bool     `json:"queueGoesOn,omitzero"`
}

type plan struct {
	Step int    `json:"step"`
	Text string `json:"text"`
}

// A band is a share of a request.
type band struct {
	// Kind is "fixed", "head", "node", "brief", "ledger", "carried" or "raw".
	Kind string `json:"kind"`
	// Tokens is an estimate. From and To are the span of history behind it, if there is one.
	Tokens int   `json:"tokens"`
	From   int   `json:"from"`
	To     int   `json:"to"`
	Node   *node `json:"node,omitzero"`
}

func (r *run) view(ctx context.Context, playback *engine.Playback, index int, now time.Time) (*view, error) {
	step := r.steps[index]
	sent, err := playback.Sent(ctx, step)
	if err != nil {
		return nil, err
	}
	v := &view{Cut: step.Cut, CutBefore: r.cutBefore(index), Calls: r.points[index].calls}
	if cut := sent.Layout.Cut; cut != nil {
		v.nodes = cut.Nodes
	}
	appearances, recordAt := sent.Layout.Appearances(sent.History, sent.Messages)
	r.account(v, sent, appearances, recordAt)
	if err := r.markNotes(ctx, v, sent.History); err != nil {
		return nil, err
	}
	rendered := sent.Layout.Render(sent.History)
	v.Clipped, v.Stripped = rendered.Clipped, rendered.Stripped
	v.Bands = r.bands(sent, appearances)
	if step.HasAsides {
		if v.Said, err = r.said(ctx, step, v.Calls); err != nil {
			return nil, err
		}
	}
	v.Queue, v.QueueGoesOn, err = r.queue(ctx, r.findPlans(v, index), now)
	return v, err
}

func (r *run) cutBefore(index int) ident.ID {
	for _, step := range slices.Backward(r.steps[:index]) {
		if step.Cut != r.steps[index].Cut {
			return step.Cut
		}
	}
	return ident.ID{}
}

// said lists the asides of a step's calls. One is stored again as it grows, and listed once.
func (r *run) said(ctx context.Context, step *engine.Step, calls []call) (s selection, err error) {
	stored, err := r.store.Calls(ctx, []ident.ID{step.History})
	if err != nil {
		return s, err
	}
	own := func(c store.Call) bool {
		return slices.ContainsFunc(calls, func(shown call) bool { return shown.id == c.ID })
	}
	var last []*message.Message
	for _, c := range stored {
		if !own(c) || c.Aside == nil {
			continue
		}
		messages, err := engine.Said(c)
		if err != nil {
			return s, err
		}
		listed := 0
		for listed < min(len(last), len(messages)) && last[listed].ID == messages[listed].ID {
			listed++
		}
		for _, m := range messages[listed:] {
			s.addOther(m, -1, aside)
		}
		last = messages
	}
	return s, nil
}

// brief returns a cut's, as the model read it.
func (r *run) brief(ctx context.Context, id ident.ID) (string, error) {
	cut, err := r.cut(ctx, id)
	if err != nil {
		return "", err
	}
	return record.BriefIn(cut.Outro), nil
}

func (r *run) bands(sent *engine.Sent, appearances []fold.Appearance) []band {
	l, lead := sent.Layout, r.lead()
	fixed := band{Kind: "fixed", To: lead}
	for _, m := range slices.Concat(sent.Preamble, sent.Lead) {
		fixed.Tokens += m.Weight
	}
	raw := band{Kind: "raw", From: lead + l.TailStart(), To: lead + sent.History.Len()}
	for _, m := range sent.Messages {
		raw.Tokens += m.Weight
	}
	bands := []band{fixed}
	if cut := l.Cut; cut != nil {
		weights := map[fold.Place]int{}
		for _, a := range appearances {
			if a.Shown != nil {
				weights[a.Place] += a.Shown.Weight
			}
		}
		bands = append(bands, band{Kind: "head", Tokens: weights[fold.InHead], From: lead, To: lead + cut.Opening})
		for i, n := range r.place(cut) {
			bands = append(bands, band{Kind: "node", Tokens: token.Estimate(cut.Nodes[i].Text), From: n.From, To: n.From + n.Length, Node: &n})
		}
		brief := record.BriefIn(cut.Outro)
		bands = append(bands,
			band{Kind: "brief", Tokens: token.Estimate(brief)},
			band{Kind: "ledger", Tokens: token.Estimate(cut.Intro + cut.Outro[len(brief):])},
			band{Kind: "carried", Tokens: weights[fold.AsPin] + weights[fold.AsRequest] + weights[fold.AsCarried]})
	}
	for _, b := range bands[1:] {
		raw.Tokens -= b.Tokens
	}
	raw.Tokens = max(raw.Tokens, 1)
	return slices.DeleteFunc(append(bands, raw), func(b band) bool { return b.Tokens == 0 && b.Node == nil })
}

// findPlans gives v the plans that bear on a step, and returns what they demanded.
func (r *run) findPlans(v *view, index int) (queued []ident.ID) {
	for i := index; i >= 0 && r.steps[i].Cut == v.Cut && v.Refold == nil; i-- {
		step := r.steps[i]
		switch {
		case step.Plan != "":
			v.Refold = &plan{i, step.Plan}
		case step.Shadow != "" && v.Shadow == nil:
			v.Shadow = &plan{i, step.Shadow}
			// Format 1 gave such a plan a size, which was always 0.
			if rest, ok := strings.CutPrefix(step.Shadow, "0 of "); ok {
				v.Shadow.Text = "within " + rest
			}
		}
		queued = append(slices.Clone(step.Queued), slices.DeleteFunc(queued, func(id ident.ID) bool { return slices.Contains(step.Queued, id) })...)
	}
	return queued
}
