package fold

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/token"
)

// A recordForm says how much of the record is written.
type recordForm uint8

const (
	wholeRecord recordForm = iota
	bareRecord             // only the cut's handle
)

// write returns the draft's layout with the cut's texts.
func (p *planner) write(d draft, form recordForm) Layout {
	h, l := p.in.History, d.layout
	kept := l.Cut.Kept()
	l = l.WithoutAsides(func(a *Aside) bool { return a.Index < l.TailStart() })
	l.Clips = maps.Clone(l.Clips)
	maps.DeleteFunc(l.Clips, func(i int, _ *Clip) bool { return i < l.TailStart() && !slices.Contains(kept, i) })
	if len(d.shown) == 0 && p.keep.Anchor == (Span{}) {
		return p.unfolded(l.Clips)
	}

	cut := &Cut{Length: h.Len(), Format: h.Format.Style(), keep: l.Cut.keep, Ahead: d.ahead, Folded: l.Cut.Folded, Ledger: d.ledger}
	for _, i := range kept {
		cut.KeptIDs = append(cut.KeptIDs, h.At(i).ID)
	}
	cut.Recall = p.in.Recall
	cut.Blocks = needsBlocks(h, cut)
	cut.Nodes = cutNodes(d.shown, h.Lead+p.start, form)
	cut.Brief = p.briefer.at(cut.Folded.To)
	l.Cut = cut
	if form == bareRecord {
		cut.ID = p.identify(cut)
		cut.Intro = record.Bare(cut.ID, cut.Recall)
		return p.in.pointBack(l, 0)
	}
	cut.Intro = record.Intro
	brief := p.briefText(d)
	cut.BriefTokens = token.Count(brief)
	names := ""
	if tokens := min(d.ledgerTokens, ledgerToRest.of(sizeOf(d.shown)+cut.BriefTokens)); tokens > 0 {
		names = d.ledger.Text(tokens, l.visible(h, brief, strings.Join(p.briefer.at(h.Len()).Changed, " ")))
	}
	cut.ID = p.identify(cut, brief, names)
	cut.Outro = record.Outro(cut.ID, brief, names, cut.requestPlace(), cut.Recall)
	cut.Stable = p.pyramid.stable(d.shown, d.free-d.target, d.nodeTokens)
	return p.in.pointBack(l, 0)
}

// cutNodes frames the nodes, of which the first begins at the message of that number.
func cutNodes(shown []*node, first int, form recordForm) []CutNode {
	var nodes []CutNode
	for _, n := range shown {
		c := CutNode{ID: n.ID, Level: n.Level, Length: n.Length, Weight: n.Weight, Summarized: n.summarized, Partial: n.partial}
		if form == wholeRecord {
			c.Text = record.Node(n.ID, first, n.Length, n.summarized, n.text)
		}
		nodes = append(nodes, c)
		first += n.Length
	}
	return nodes
}

func needsBlocks(h *History, cut *Cut) bool {
	inBlocks := func(i int) bool { return h.At(i).Role == message.User && h.At(i).InBlocks() }
	// A Chat client may use blocks only where it puts a cache mark. The record needs them for its own.
	marked := func(m *message.Message) bool { return m.Has(message.CacheMark) }
	return slices.ContainsFunc(append(cut.Kept(), cut.Folded.To), inBlocks) ||
		h.Format != message.Unknown && !h.Format.Blocks() && slices.ContainsFunc(h.from(cut.Folded.To), marked)
}

// visible returns what a view under the cut shows, with those texts, so that the ledger need not repeat it.
func (l Layout) visible(h *History, texts ...string) []*message.Message {
	visible := []*message.Message{message.UserText(h.Format, append(l.Cut.texts(), texts...)...)}
	for _, i := range append(l.Cut.Kept(), l.tail(h).indexes()...) {
		if m := l.show(h, i); m != nil && (i >= l.TailStart() || !m.Has(message.Result)) {
			visible = append(visible, m)
		}
	}
	return visible
}

// identify hashes all that decides the view under a cut.
func (p *planner) identify(cut *Cut, texts ...string) ident.ID {
	parts := [][]byte{p.stored.History[:], fmt.Append(nil, cut.Blocks, p.in.History.Format, cut.keep, cut.Ahead, cut.Recall)}
	for _, n := range cut.Nodes {
		parts = append(parts, n.ID[:], []byte(n.Text))
	}
	for _, text := range texts {
		parts = append(parts, []byte(text))
	}
	return ident.Sum("cut", parts...)
}

func (c *Cut) requestPlace() record.RequestPlace {
	switch {
	case c.Ahead > 0 && c.Ahead < len(c.Requests):
		return record.RequestAround
	case c.Ahead > 0:
		return record.RequestAhead
	case len(c.Requests) > 0:
		return record.RequestBehind
	}
	return record.RequestElsewhere
}

// unfolded returns the last layout with other clips. Thinking before the first change stays.
func (p *planner) unfolded(clips map[int]*Clip) Layout {
	in := p.in
	l := p.base
	l.Clips = clips
	for _, i := range slices.Sorted(maps.Keys(clips)) {
		if clips[i] != p.base.Clips[i] && !in.KeepThinking {
			l = l.Strip(in.History, i)
			break
		}
	}
	if !in.KeepThinking && l.measure(in.History, p.room) > p.room {
		l = l.Strip(in.History, 0)
	}
	return l
}
