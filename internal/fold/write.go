package fold

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
)

// write returns the layout with the cut's texts. A bare cut has only its handle.
func (d *draft) write(bare bool) Layout {
	in, h, l := d.in, d.in.History, d.layout
	kept := l.Cut.Kept()
	l.Clips = maps.Clone(l.Clips)
	maps.DeleteFunc(l.Clips, func(i int, _ *Clip) bool { return i < l.TailStart() && !slices.Contains(kept, i) })
	if len(d.shown) == 0 && d.keep.Anchor == (Span{}) {
		return d.unfolded(l.Clips)
	}

	cut := &Cut{Length: h.Len(), Format: h.dialect(), keep: l.Cut.keep, Ahead: d.ahead, Folded: l.Cut.Folded, Ledger: d.ledger}
	for _, i := range kept {
		cut.KeptIDs = append(cut.KeptIDs, h.At(i).ID)
	}
	cut.Blocks = slices.ContainsFunc(append(kept, cut.Folded.To), func(i int) bool {
		return h.At(i).Role == message.User && h.At(i).InBlocks()
	})
	// A Chat client may use blocks only where it puts a cache mark. The record needs them for its own.
	cut.Blocks = cut.Blocks || h.Format == dialect.Chat && slices.ContainsFunc(h.from(cut.Folded.To), func(m *message.Message) bool { return m.Has(message.CacheMark) })
	identity := [][]byte{d.history[:], fmt.Append(nil, cut.Blocks, h.Format, cut.keep, cut.Ahead)}
	first := h.Lead + d.start
	for _, n := range d.shown {
		tile := Tile{ID: n.ID, Level: n.Level, Length: n.Length, Weight: n.Weight, Summarized: n.summarized, Partial: n.partial}
		if !bare {
			tile.Text = frameNode(n.ID, first, n.Length, n.summarized, n.text)
		}
		cut.Nodes, identity, first = append(cut.Nodes, tile), append(identity, n.ID[:], []byte(tile.Text)), first+n.Length
	}
	names := ""
	if !bare && d.ledgerTokens > 0 {
		visible := []*message.Message{message.UserText(h.Format, append(cut.texts(), intro)...)}
		for _, i := range append(kept, d.tail().indexes()...) {
			if m := l.show(h, i); m != nil && (i >= cut.Folded.To || !m.Has(message.Result)) {
				visible = append(visible, m)
			}
		}
		names = d.ledger.Text(d.ledgerTokens, visible)
	}
	cut.ID = ident.Sum("cut", append(identity, []byte(names))...)
	if bare {
		cut.Intro = frameBare(cut.ID)
	} else {
		cut.Intro, cut.Outro = intro, frameOutro(cut.ID, names)+cut.requestLabel()
		cut.Stable = d.pyramid.stable(d.shown, d.free-d.target, d.nodeTokens, in.Summarizing)
	}
	l.Cut = cut
	return l
}

// unfolded returns the last layout with other clips. Thinking before the first change stays.
func (d *draft) unfolded(clips map[int]*Clip) Layout {
	in := d.in
	l := Layout{Cut: d.base.Cut, Clips: clips, Stale: d.base.Stale}
	for _, i := range slices.Sorted(maps.Keys(clips)) {
		if clips[i] != d.base.Clips[i] && !in.KeepThinking {
			l = l.Strip(in.History, i)
			break
		}
	}
	if !in.KeepThinking && l.measure(in.History, d.room) > d.room {
		l = l.Strip(in.History, 0)
	}
	return l
}
