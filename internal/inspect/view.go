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
	"github.com/pleat/pleat/internal/token"
)

// A view is what one step sent, and why.
type view struct {
	selection `json:",inline"`
	Cut       ident.ID `json:"cut,omitzero"`
	// Bands says what the request's tokens went on, in its order.
	Bands []band `json:"bands"`
	// Clipped and Stripped count the messages that were shortened, and that lost their thinking.
	Clipped  int `json:"clipped"`
	Stripped int `json:"stripped"`
	// Refold made the layout in force. Shadow is the latest plan for the next one.
	Refold *plan `json:"refold,omitzero"`
	Shadow *plan `json:"shadow,omitzero"`
	// Queue is what those two demanded.
	Queue []demand `json:"queue"`
}

type plan struct {
	Step int    `json:"step"`
	Text string `json:"text"`
}

// A band is a share of a request.
type band struct {
	// Kind is "fixed", "head", "node", "ledger", "carried" or "raw".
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
	v := &view{Cut: step.Cut}
	origins := sent.Layout.Origins(sent.History, sent.Messages)
	r.list(v, sent, origins)
	v.Bands = r.bands(sent, origins)
	v.Queue, err = r.queue(ctx, r.findPlans(v, index), now)
	return v, err
}

// list adds each message to v, as a reference to the history where it is unchanged.
func (r *run) list(v *view, sent *engine.Sent, origins []int) {
	for _, m := range sent.Preamble {
		v.addOther(m, -1, preamble)
	}
	for i, m := range sent.Lead {
		if r.holds(i, m.ID) {
			v.addOriginal(i)
		} else {
			v.addOther(m, i, otherPrompt)
		}
	}
	cut := sent.Layout.Cut
	if cut != nil {
		v.tiles = cut.Nodes
	}
	recorded := false
	for n, m := range sent.Messages {
		switch origin, index := origins[n], r.lead()+origins[n]; {
		case origin < 0 && !recorded && holdsRecord(m, cut):
			recorded = true
			v.addOther(m, -1, theRecord)
		case origin < 0:
			v.addOther(m, -1, carried)
		case r.holds(index, m.ID):
			v.addOriginal(index)
		case sent.Layout.Clips[origin] != nil:
			v.addOther(m, index, clipped)
			v.Clipped++
		case sent.History.At(origin).ID != m.ID:
			v.addOther(m, index, stripped)
			v.Stripped++
		default:
			v.addOther(m, index, sinceRewritten)
		}
	}
}

func holdsRecord(m *message.Message, cut *fold.Cut) bool {
	return cut != nil && m.Role == message.User && slices.ContainsFunc(m.Pieces(), func(p message.Piece) bool { return strings.Contains(p.Text, cut.Outro) })
}

func (r *run) bands(sent *engine.Sent, origins []int) []band {
	l, lead := sent.Layout, r.lead()
	fixed := band{Kind: "fixed", To: lead}
	for _, m := range slices.Concat(sent.Preamble, sent.Lead) {
		fixed.Tokens += m.Weight
	}
	raw := band{Kind: "raw", From: lead + l.TailStart(), To: lead + sent.History.Len()}
	front := 0
	for n, m := range sent.Messages {
		if origins[n] >= l.TailStart() {
			raw.Tokens += m.Weight
		} else {
			front += m.Weight
		}
	}
	bands := []band{fixed}
	if cut := l.Cut; cut != nil {
		folded := []band{{Kind: "ledger", Tokens: token.Estimate(cut.Intro) + token.Estimate(cut.Outro)}}
		front -= folded[0].Tokens
		for i, n := range r.tiles(cut) {
			b := band{Kind: "node", Tokens: token.Estimate(cut.Nodes[i].Text), From: n.From, To: n.From + n.Length, Node: &n}
			folded, front = slices.Insert(folded, i, b), front-b.Tokens
		}
		// What is left of the front was joined to the record, or stands beside it.
		take := func(indexes []int) (tokens int) {
			for _, i := range indexes {
				tokens += sent.History.At(i).Weight
			}
			tokens = min(tokens, max(front, 0))
			front -= tokens
			return tokens
		}
		kept := cut.Kept()
		head := band{Kind: "head", Tokens: take(kept[:cut.Opening]), From: lead, To: lead + cut.Opening}
		bands = slices.Concat(bands, []band{head}, folded, []band{{Kind: "carried", Tokens: take(kept[cut.Opening:])}})
		raw.Tokens += max(front, 0)
	}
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
		}
		queued = append(slices.Clone(step.Queued), slices.DeleteFunc(queued, func(id ident.ID) bool { return slices.Contains(step.Queued, id) })...)
	}
	return queued
}
