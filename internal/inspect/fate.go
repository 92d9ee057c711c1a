package inspect

import (
	"context"
	"slices"

	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
)

// A fate is what became of the history's messages from From up to To, in one view.
type fate struct {
	From int `json:"from"`
	To   int `json:"to"`
	// Change is one of the planner's, or folded or rewritten. Place is empty for what the view lacks.
	Change fold.Change `json:"change"`
	Place  fold.Place  `json:"place,omitzero"`
	// Position is that of the first in the view's selection. The others follow it.
	Position int `json:"position,omitzero"`
	// Other is the message as it was sent, if that differs.
	Other ident.ID `json:"other,omitzero"`
	// Node stands for messages that are folded. Of those that are dropped it is out of sight.
	Node *node `json:"node,omitzero"`
}

const (
	folded fold.Change = "folded"
	// rewritten is for a message that the client had otherwise at that step.
	rewritten fold.Change = "rewritten"
)

// account gives v the request's messages, and the fate of each of the history's.
func (r *run) account(v *view, sent *engine.Sent, appearances []fold.Appearance, record int) {
	for _, m := range sent.Preamble {
		if m == sent.Layout.Tools {
			v.addOther(m, -1, ownTools)
		} else {
			v.addOther(m, -1, preamble)
		}
	}
	for i, m := range sent.Lead {
		if r.holds(i, m.ID) {
			v.addOriginal(i)
		} else {
			v.addOther(m, -1, otherPrompt)
		}
		if i < r.lead() {
			r.addShown(v, i, m, fold.Appearance{Place: fold.InHead, Change: fold.Whole, Shown: m, Position: len(sent.Preamble) + i})
		}
	}

	own := map[int]fate{}
	for _, a := range appearances {
		index, position := r.lead()+a.Index, a.Position
		a.Position += len(sent.Preamble) + len(sent.Lead)
		r.addUnseen(v, sent.Layout.Cut, index)
		if f := r.addShown(v, index, sent.History.At(a.Index), a); !a.Joined {
			own[position] = f
		}
	}
	for position, m := range sent.Messages {
		switch f, isOwn := own[position]; {
		case position == record:
			v.addOther(m, -1, theRecord)
		case !isOwn && m.Role == message.System:
			v.addOther(m, -1, carried)
		case !isOwn:
			v.addOther(m, -1, aside)
		case r.holds(f.From, m.ID):
			v.addOriginal(f.From)
		case f.Change == fold.Whole && m.Role == message.Assistant:
			v.addOther(m, f.From, reason(fold.Stripped)) // It has lost only its link to thinking.
		case f.Change == fold.Whole:
			v.addOther(m, f.From, afterAside)
		default:
			v.addOther(m, f.From, reason(f.Change))
		}
	}
}

// markNotes sets apart what ended a request and was not kept. The history has the
// step's reply in its place, which that step has not seen in any form.
func (r *run) markNotes(ctx context.Context, v *view, h *fold.History) error {
	end := r.lead() + h.Len()
	from := end
	for from > r.lead()+h.Offset && h.At(from-1-r.lead()).Role != message.Assistant && !r.holds(from-1, h.At(from-1-r.lead()).ID) {
		from--
	}
	if from == end {
		return nil
	}
	kept, err := catalog.Parsed(ctx, r.store, window(r.messages, from, end-from))
	if err != nil {
		return err
	}
	if reply := slices.IndexFunc(kept, message.IsReply); reply >= 0 {
		kept = kept[:reply]
	}
	from += len(kept)
	v.Fates = slices.DeleteFunc(v.Fates, func(f fate) bool { return f.From >= from })
	for i, p := range v.Parts {
		if p.From >= from {
			v.Parts[i].From, v.Parts[i].Why = -1, note
		}
	}
	return nil
}

// addShown adds the fate of a message that the step's history had as original, and returns it.
func (r *run) addShown(v *view, index int, original *message.Message, a fold.Appearance) fate {
	f := fate{From: index, To: index + 1, Change: a.Change, Place: a.Place, Position: a.Position}
	switch {
	case a.Change == fold.Dropped:
		f.Place, f.Position = "", 0
	case !r.holds(index, original.ID):
		f.Change = rewritten
	}
	if f.Change != fold.Whole && a.Shown != nil {
		f.Other = a.Shown.ID
		v.undescribed = append(v.undescribed, a.Shown)
	}
	if n := len(v.Fates); n > 0 && v.Fates[n-1].leadsTo(f) {
		v.Fates[n-1].To++
	} else {
		v.Fates = append(v.Fates, f)
	}
	return f
}

func (f fate) leadsTo(next fate) bool {
	return f.Change == fold.Whole && next.Change == fold.Whole && f.Place == next.Place &&
		f.To == next.From && f.Position+f.To-f.From == next.Position
}

// addUnseen adds the fates of the messages between the last fate and an index. The cut may be nil.
func (r *run) addUnseen(v *view, cut *fold.Cut, index int) {
	from := 0
	if n := len(v.Fates); n > 0 {
		from = v.Fates[n-1].To
	}
	var nodes []node
	if cut != nil && from < index {
		nodes = r.place(cut)
	}
	for from < index {
		f := fate{From: from, To: index, Change: fold.Dropped}
		switch n := slices.IndexFunc(nodes, func(n node) bool { return n.From+n.Length > from }); {
		case n < 0:
		case nodes[n].From > from:
			f.To = min(index, nodes[n].From)
		default:
			f.To, f.Node = min(index, nodes[n].From+nodes[n].Length), &nodes[n]
			if cut.Nodes[n].Text != "" {
				f.Change = folded
			}
		}
		v.Fates = append(v.Fates, f)
		from = f.To
	}
}
