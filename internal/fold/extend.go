package fold

import (
	"iter"
	"maps"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
)

// Input is what one step is decided from.
type Input struct {
	// Settings must be resolved.
	Settings Settings
	History  *History
	// Budget is for the whole request. Fixed is the part of it that the system
	// prompt and the tools take, and Preamble identifies them.
	Budget, Fixed int
	Preamble      ident.ID

	// Previous is the layout of the last step, whose history had Seen messages.
	Previous Layout
	Seen     int
	// Written lists the views that were sent for each history of Seen messages or more, by length.
	Written map[int][]Sent
	// KeepThinking is set for providers that need their reasoning back.
	KeepThinking bool
	// Summarizing is set when demands will be worked on.
	Summarizing bool
}

func (in *Input) room() int { return in.Budget - in.Fixed }

// A message over oversized tokens is clipped before anything is folded for it.
func (in *Input) oversized() int { return in.Budget / 2 }

// clipTokens is the most that is left of an oversized message.
func (in *Input) clipTokens() int { return in.Budget / 3 }

// Extend returns the previous layout with the new messages at its end, clipped
// if they are oversized and that is what it takes, and whether it fits. If it
// does not, nothing new is clipped.
func (in *Input) Extend() (Layout, bool) {
	h, room := in.History, in.room()
	l := in.vet(in.Previous)
	if l.Cut != nil && l.Cut.Format != h.dialect() {
		// A history of plain text has just shown its API, which has the record in another form.
		return l, false
	}
	if l.measure(h, room) <= room {
		return l, true
	}

	var giants []int
	rest := 0
	if l.Cut != nil {
		rest = l.front(h).tokens
	}
	for i := h.Len() - 1; i >= l.TailStart() && rest <= room; i-- {
		if tokens := l.tokens(h, i); i >= in.Seen && tokens > in.oversized() && in.clippable(i) {
			giants = append(giants, i)
		} else {
			rest += tokens
		}
	}
	// A sliver of a result is worth less than the cache that it would save, and
	// a view that is full at once is refolded at the next step anyway.
	spare := min((room-rest)*3/4, len(giants)*in.clipTokens())
	if len(giants) == 0 || spare < len(giants)*in.Budget/10 {
		return l, false
	}
	clipped := in.clipWithin(l, giants, spare)
	clipped.Stale = in.Previous.Stale
	if clipped = in.vet(clipped); clipped.measure(h, room) > room {
		return l, false
	}
	return clipped, true
}

func (in *Input) clippable(i int) bool {
	return !in.History.At(i).Has(message.Lasting) && !in.pinned(i)
}

// Edit returns the layout that folds nothing and gives those messages new
// texts, by piece, and whether that changes the view that was last sent. It is
// for a policy that decides anew at each step. The previous layout has no cut.
func (in *Input) Edit(edits iter.Seq2[int, map[int]string]) (l Layout, changed bool) {
	h, previous := in.History, in.Previous
	l = Layout{Clips: map[int]*Clip{}, Stale: previous.Stale}
	first := in.Seen
	for i, texts := range edits {
		if old := previous.Clips[i]; old != nil && maps.Equal(old.Texts, texts) {
			l.Clips[i] = old
		} else {
			l.Clips[i], first = newClip(i, h.At(i).ID, texts), min(first, i)
		}
	}
	for i := range previous.Clips {
		if l.Clips[i] == nil {
			first = min(first, i)
		}
	}
	if changed = first < in.Seen; changed && !in.KeepThinking {
		l = l.Strip(h, first)
	}
	return in.vet(l), changed
}
