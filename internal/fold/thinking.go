package fold

import (
	"maps"
	"slices"
	"sort"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
)

// Sent describes a view well enough to tell later whether thinking that was
// written under it still has the same things before it.
type Sent struct {
	// Basis is zero for the raw history.
	Basis ident.ID `json:"basis,omitzero"`
	// LastThinking is the last message that kept its thinking, or -1. A
	// provider checks that each block follows the one it was written after.
	LastThinking int `json:"last_thinking"`
}

// Sent describes the view of the whole history, under that system prompt and tools.
func (l Layout) Sent(h *History, preamble ident.ID) Sent {
	kept, _ := l.lastThinking(h, h.Len())
	return Sent{l.basis(h.Len(), h.Len(), preamble), kept}
}

// basis identifies what the layout makes of the messages before an index, for a reply that starts at another.
func (l Layout) basis(reply, before int, preamble ident.ID) ident.ID {
	var ids []ident.ID
	if l.Cut != nil {
		ids = append(ids, l.Cut.ID)
	}
	for _, i := range slices.Sorted(maps.Keys(l.Clips)) {
		if i < before {
			ids = append(ids, l.Clips[i].ID)
		}
	}
	for _, a := range l.Asides {
		if a.Index < reply {
			ids = append(ids, a.ID)
		}
	}
	if l.Tools != nil {
		ids = append(ids, l.Tools.ID)
	}
	if ids == nil {
		return ident.ID{}
	}
	return ident.Sum("view", preamble[:], ident.Pack(ids))
}

// lastThinking finds the last message before an index that keeps its thinking,
// and the last that has any. Each is -1 if the tail holds none.
func (l Layout) lastThinking(h *History, before int) (kept, written int) {
	written = -1
	for i := before - 1; i >= l.TailStart(); i-- {
		if l.thinks(h, i) {
			written = max(written, i)
			if !l.stale(i) {
				return i, written
			}
		}
	}
	return -1, written
}

func (l Layout) stale(i int) bool {
	at := sort.Search(len(l.Stale), func(n int) bool { return l.Stale[n].To > i })
	return at < len(l.Stale) && l.Stale[at].holds(i)
}

// Strip returns the layout without the thinking from an index to the end of the
// history. Thinking that comes later is judged by itself.
func (l Layout) Strip(h *History, from int) Layout {
	found := l.thinksFrom(h, max(from, l.TailStart()))
	if l.Cut != nil && from == 0 {
		found = found || slices.ContainsFunc(l.Cut.Kept(), func(i int) bool { return message.Thinks(h.At(i)) })
	}
	if found {
		l.Stale = withSpan(l.Stale, Span{from, h.Len()})
	}
	return l
}

// withSpan adds a span, and joins to it all that do not end before it.
func withSpan(spans []Span, s Span) []Span {
	n := len(spans)
	for ; n > 0 && spans[n-1].To >= s.From; n-- {
		s = Span{min(s.From, spans[n-1].From), max(s.To, spans[n-1].To)}
	}
	return append(spans[:n:n], s)
}

// dropStale returns the layout without the new thinking that was written under another view.
func (in *Input) dropStale(l Layout) Layout {
	h := in.History
	from := max(in.Seen, l.TailStart())
	if in.KeepThinking || !in.Splicing && !l.thinksFrom(h, from) {
		return l
	}
	// continues reports whether message i follows the one before it with no request between.
	continues := func(i int) bool { return i > from && i < h.Len() && len(in.Written[i]) == 0 }
	sameReply := func(i int) bool {
		return continues(i) && h.At(i).Role == message.Assistant && h.At(i-1).Role == message.Assistant
	}
	// Some clients put each result behind its call, so later calls can belong to one reasoning item.
	lastItem := func(i int) int {
		for continues(i+1) && h.At(i+1).Role != message.User && !l.thinks(h, i+1) {
			i++
		}
		return i
	}
	kept, written := l.lastThinking(h, from)
	for i := from; i < h.Len(); i++ {
		if !l.thinks(h, i) {
			if in.Splicing && len(in.Written[i]) > 0 {
				l = in.dropStrayIDs(l, Span{i, lastItem(i) + 1})
			}
			continue
		}
		start, last := i, i
		for sameReply(start) {
			start--
		}
		for ; sameReply(i + 1); i++ {
			if l.thinks(h, i+1) {
				last = i + 1
			}
		}
		if !l.stale(last) && in.stillBound(l, start, last, kept, written) {
			kept = last
		} else {
			i = lastItem(i)
			l.Stale = withSpan(l.Stale, Span{start, i + 1})
		}
		written = last
	}
	return l
}

// dropStrayIDs returns the layout without the item ids of a reply that has no thinking, if it was written
// under another view. They may point to reasoning that was withheld, and that only that view's aside has.
func (in *Input) dropStrayIDs(l Layout, reply Span) Layout {
	items := in.History.from(reply.From)[:reply.To-reply.From]
	if !slices.ContainsFunc(items, func(m *message.Message) bool { return m.Has(message.BoundID) }) {
		return l
	}
	own := l.basis(reply.From, reply.From, in.Preamble)
	if !slices.ContainsFunc(in.Written[reply.From], func(s Sent) bool { return s.Basis != own }) {
		return l
	}
	return l.Unbound(reply)
}

// stillBound reports whether the reply at start, with thinking up to last, has
// before it what it was written after. If several views were sent, any of them
// may have drawn the reply, so all must agree.
func (in *Input) stillBound(l Layout, start, last, kept, written int) bool {
	views := in.Written[start]
	if len(views) == 0 {
		views = []Sent{{LastThinking: written}}
	}
	basis := l.basis(start, last+1, in.Preamble)
	return !slices.ContainsFunc(views, func(s Sent) bool {
		return s.Basis != basis || kept >= 0 && s.LastThinking != kept
	})
}
