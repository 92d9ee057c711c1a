package engine

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/store"
)

// InContext is what a conversation's own model was asked to write, and no cut has
// yet taken. Each step hands it to the next, so it is found only on that line.
type InContext struct {
	// Note is for the next refold, or nil.
	Note *fold.Note `json:"note,omitempty"`
	// LateMerge is the merge of the last refold's note, if that was not ready in time.
	LateMerge ident.ID `json:"late_merge,omitzero"`
}

// after returns what is left once a decision has been made with a note, which may be nil.
func (c InContext) after(d decision) InContext {
	if d.note != nil {
		c.Note = d.note
	}
	cut := d.view.Layout.Cut
	if !d.view.Refolded || cut == nil {
		return c
	}
	if c.Note == nil || slices.ContainsFunc(cut.Nodes, func(n fold.CutNode) bool { return n.ID == c.Note.Merge }) {
		return InContext{}
	}
	return InContext{LateMerge: c.Note.Merge}
}

// A noteDemand is a note to ask for once a view has been answered: then the
// provider's cache holds it, and the agent does not queue behind the call.
type noteDemand struct {
	produce.Note
	writer produce.Summarizer
	spent  atomic.Bool
}

// make demands the note, at most once. Like drop, it does nothing to nil.
func (n *noteDemand) make(p *produce.Producer) {
	if n != nil && !n.spent.Swap(true) {
		p.DemandNote(n.Note, n.writer)
		n.writer = nil // it holds a request and its credentials
	}
}

func (n *noteDemand) drop() {
	if n != nil && !n.spent.Swap(true) {
		n.writer = nil
	}
}

// noting reports whether the request's summaries are written in context, under a budget in uncalibrated tokens.
func (s *situation) noting(budget int) bool {
	repeater, ok := s.Summarizer.(produce.Repeater)
	return ok && budget-message.Tokens(s.Preamble, s.lead) >= fold.MinNoteRoom && repeater.Repeats()
}

// anticipateNote plans the note for the next refold, when the view is near it.
func (s *situation) anticipateNote(ctx context.Context, fx effects, in *fold.Input, l fold.Layout, shown fold.View) (d decision, err error) {
	if l.Cut != nil {
		d.work = work{demands: l.Cut.Unsummarized(), summaryTokens: in.Settings.Summary}
	}
	// A request that is sent again repeats its step, and so only the note that this has.
	due := in.Note == nil
	if resent := s.past.step != nil && s.past.step.History == s.id(); resent {
		due = in.Note != nil && in.Note.History == s.id()
	}
	if !due || !in.NearNote(shown) {
		return d, nil
	}
	w, ok := s.witness(in, l, s.history.Len(), shown)
	if !ok {
		if w, ok = s.earlierWitness(in); !ok {
			return d, nil
		}
	}
	w.sight.Growth = in.Growth(shown)
	plan, demand, err := s.planNote(ctx, fx, in, l, w)
	if plan != nil {
		d.note, d.demand, d.work.nodes = &plan.Note, demand, plan.New
	}
	return d, err
}

// noteForRefold returns the note that a refold builds on, or nil, and its demand if that is yet to be made.
// If the view has leapt over the shadow mark, or the note failed, the last request is repeated for a new one.
func (p pyramid) noteForRefold(ctx context.Context, s *situation, fx effects, in *fold.Input, l fold.Layout) (note *fold.Note, demand *noteDemand, err error) {
	if note = in.Note; note != nil {
		n, err := nodeOf(ctx, fx, note)
		if err != nil || n.Summary != "" {
			return note, nil, err
		}
		if underWay := fx.producer.InFlight(n.ID) || n.Leased && n.Busy.After(s.now); !underWay {
			note = nil
		}
	}
	if s.Summarizer == nil || s.Mode == Counting {
		return note, nil, nil
	}
	if note == nil {
		w, ok := s.earlierWitness(in)
		if !in.Noting || !ok {
			return nil, nil, nil
		}
		var plan *fold.NotePlan
		if plan, demand, err = s.planNote(ctx, fx, in, l, w); plan == nil {
			return nil, nil, err
		}
		if err := fx.writer.commit(ctx, fx.writer.batch(plan.New)); err != nil {
			return nil, nil, err
		}
		note = &plan.Note
	}
	if !p.wait {
		return note, demand, nil
	}
	demand.make(fx.producer)
	fx.summaries.Demand([]ident.ID{note.Node}, in.Settings.Summary)
	if err := fx.summaries.Wait(ctx); err != nil {
		return nil, nil, err
	}
	if n, err := nodeOf(ctx, fx, note); err != nil || n.Summary == "" {
		return nil, nil, err
	}
	return note, nil, nil
}

// nodeOf returns a note's node, which is zero if the store has lost it.
func nodeOf(ctx context.Context, fx effects, note *fold.Note) (store.Node, error) {
	nodes, err := fx.summaries.Nodes(ctx, []ident.ID{note.Node})
	if len(nodes) == 0 {
		return store.Node{}, err
	}
	return nodes[0], nil
}

// A witness is a view to which the instruction for a note can be added.
type witness struct {
	shown produce.Shown
	sight fold.Sight
}

func (s *situation) witness(in *fold.Input, l fold.Layout, length int, shown fold.View) (witness, bool) {
	spare := in.Budget - message.Tokens(s.Preamble, s.lead) - shown.Tokens
	if l.Tools != nil {
		spare -= l.Tools.Tokens()
	}
	if spare < record.NotePromptTokens || !message.TakesUserText(shown.Messages) {
		return witness{}, false
	}
	w := witness{
		shown: produce.Shown{Messages: slices.Concat(s.lead, shown.Messages), Tools: l.Tools, StableMessage: -1},
		sight: fold.Sight{Length: length, Spare: spare},
	}
	if shown.Stable.Message >= 0 {
		w.shown.StableMessage, w.shown.StableBlock = len(s.lead)+shown.Stable.Message, shown.Stable.Block
	}
	return w, true
}

// earlierWitness rebuilds the view that drew the last reply.
func (s *situation) earlierWitness(in *fold.Input) (witness, bool) {
	past := s.past
	if past.step == nil || past.lost != nil || past.step.Outcome.Refusal != store.NotRefused ||
		past.replyAt >= s.history.Len() || past.replyAt <= in.Previous.TailStart() {
		return witness{}, false
	}
	before := *s.history
	before.Messages = before.Messages[:past.replyAt-before.Offset]
	w, ok := s.witness(in, in.Previous, past.replyAt, in.Previous.Render(&before))
	w.shown.Earlier = true
	return w, ok
}

// planNote returns nil if the witness sees nothing to fold.
func (s *situation) planNote(ctx context.Context, fx effects, last *fold.Input, l fold.Layout, w witness) (*fold.NotePlan, *noteDemand, error) {
	in, l := s.atRefold(last, l, true)
	in.Note, in.Inherited = nil, nil
	refold := s.withoutNotes(in, l).Refold(l)
	stored, err := lookUp(ctx, s, fx, refold.Wanted())
	if err != nil {
		return nil, nil, err
	}
	plan, err := refold.Note(stored, w.sight)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil, errLostNode
	} else if plan == nil {
		return nil, nil, err
	}
	return plan, &noteDemand{
		Note:   produce.Note{Node: plan.Note.Node, Merge: plan.Note.Merge, State: plan.Note.State, Request: plan.Request},
		writer: fx.account.charge(s.Summarizer.(produce.Repeater).Repeat(w.shown)),
	}, nil
}
