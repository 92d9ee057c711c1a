package fold

import (
	"iter"
	"maps"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/record"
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
	// Splicing is set where replies may have lost their reasoning along with pleat's calls.
	Splicing bool
	// Summarizing is set when demands will be worked on.
	Summarizing bool
	// Noting is set when summaries are written in context. Note, unless nil, is the
	// one for the next refold, and LateMerge, unless zero, the last one's merge.
	Noting    bool
	Note      *Note
	LateMerge ident.ID
	// Inherited, unless nil, is a cut that other settings made of this history. A first refold begins with its nodes.
	Inherited *Cut
	// Recall words new cuts and clips. Those already made keep their wording.
	Recall record.Recall

	heard map[[2]*message.Message]heard
	// clipMarked lets the messages that the user pinned with a line be clipped.
	clipMarked bool
}

func (in *Input) room() int { return in.Budget - in.Fixed }

// Extend returns the previous layout with the new messages at its end, clipped
// if they are oversized and that is what it takes, and whether it fits. If it
// does not, nothing new is clipped.
func (in *Input) Extend() (Layout, bool) {
	h, room := in.History, in.room()
	l := in.dropStale(in.pointBack(in.Previous, in.Seen))
	if l.Cut != nil && l.Cut.Format != h.Format.Style() {
		// A history of plain text has just shown its API, which has the record in another form.
		return l, false
	}
	if l.measure(h, room) <= room {
		return l, true
	}

	giants, rest := in.newGiants(l)
	spare := min(clipsMayFill.of(room-rest), len(giants)*clippedSize.of(in.Budget))
	if len(giants) == 0 || spare < leastClipped.of(len(giants)*in.Budget) {
		return l, false
	}
	clipped := in.pointBack(in.clipWithin(l, giants, spare), in.Seen)
	clipped.Stale = in.Previous.Stale
	clipped = in.dropStale(clipped)
	if clipped.measure(h, room) > room {
		return l, false
	}
	return clipped, true
}

// newGiants finds the new messages that are oversized, and sizes the rest of the view until that is too large.
func (in *Input) newGiants(l Layout) (giants []int, rest int) {
	h := in.History
	if l.Cut != nil {
		rest = l.beforeTail(h).tokens
	}
	for i := h.Len() - 1; i >= l.TailStart() && rest <= in.room(); i-- {
		if tokens := l.tokens(h, i); i >= in.Seen && tokens > oversized.of(in.Budget) && in.clippable(i) {
			giants = append(giants, i)
		} else {
			rest += tokens
		}
	}
	return giants, rest
}

func (in *Input) clippable(i int) bool {
	return !in.History.At(i).Has(message.Lasting) && (!in.pinned(i) || in.clipMarked && !in.hear(i).pinned)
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
			l.Clips[i] = newClip(i, h.At(i).ID, texts)
			first = min(first, i)
		}
	}
	for i := range previous.Clips {
		if l.Clips[i] == nil {
			first = min(first, i)
		}
	}
	changed = first < in.Seen
	if changed && !in.KeepThinking {
		l = l.Strip(h, first)
	}
	return in.dropStale(l), changed
}
