package fold

import (
	"slices"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
)

// An Appearance is how a view shows one message of the history.
type Appearance struct {
	Index  int
	Place  Place
	Change Change
	// Shown is what the view has of it. It is nil if the Change is Retold or Dropped.
	Shown *message.Message
	// Position is that of the view's message which is it or, if Joined, holds it among others.
	Position int
	Joined   bool
}

// A Place says why a message is in a view.
type Place string

// The places.
const (
	InTail    Place = "tail"
	InHead    Place = "head"
	AsPin     Place = "pin"
	AsRequest Place = "request"
	AsCarried Place = "carried"
)

// A Change says what a view has done to a message.
type Change string

// The changes. Of several, a message has the last.
const (
	Whole     Change = "whole"
	Stripped  Change = "stripped" // of its thinking
	WordsOnly Change = "words"    // without the results beside them
	Clipped   Change = "clipped"
	Retold    Change = "retold" // by an aside
	Dropped   Change = "dropped"
)

// Appearances accounts for the view that l rendered of h. It lists the head, what is kept and the
// tail in the history's order, and gives the position of the record, or -1.
func (l Layout) Appearances(h *History, view []*message.Message) (all []Appearance, record int) {
	add := func(place Place, indexes []int) {
		for _, i := range indexes {
			all = append(all, l.appearance(h, i, place))
		}
	}
	if c := l.Cut; c != nil {
		add(InHead, c.opening())
		add(AsCarried, c.Anchor.indexes())
		add(AsPin, c.Pins)
		add(AsRequest, c.Requests)
		add(AsCarried, c.Carried)
	}
	add(InTail, l.tail(h).indexes())

	unclaimed := claimPositions(all, view)
	first := func(is func(*message.Message) bool) int {
		if n := slices.IndexFunc(unclaimed, func(n int) bool { return is(view[n]) }); n >= 0 {
			return unclaimed[n]
		}
		return -1
	}
	record = -1
	if l.Cut != nil {
		record = first(func(m *message.Message) bool { return m.Role == message.User })
	}
	for n := range all {
		switch a := &all[n]; {
		case !a.Joined:
		case a.Change == Retold:
			aside := l.inserted(h, l.asideAt(a.Index).Index)
			a.Position = first(func(m *message.Message) bool { return len(aside) > 0 && m.ID == aside[0].ID })
		case a.Shown != nil && message.IsSystem(a.Shown):
			a.Position = first(message.IsSystem)
		default:
			a.Position = record
		}
	}
	slices.SortFunc(all, func(a, b Appearance) int { return a.Index - b.Index })
	return all, record
}

func (l Layout) appearance(h *History, i int, place Place) Appearance {
	shown := l.show(h, i)
	a := Appearance{Index: i, Place: place, Change: Whole, Shown: shown}
	if shown != nil && (place == AsPin || place == AsRequest) {
		a.Shown = shown.UserWords()
	}
	switch aside := l.asideAt(i); {
	case aside != nil && i < aside.end():
		a.Change = Retold
	case a.Shown == nil:
		a.Change = Dropped
	case l.Clips[i] != nil:
		a.Change = Clipped
	case a.Shown != shown:
		a.Change = WordsOnly
	case h.At(i).Has(message.Thinking) && shown.ID != h.At(i).ID:
		a.Change = Stripped
	}
	return a
}

// claimPositions finds the appearances that are messages of their own, marks the rest as joined,
// and returns the positions that are left.
func claimPositions(all []Appearance, view []*message.Message) (unclaimed []int) {
	free := map[ident.ID][]int{}
	for n, m := range view {
		free[m.ID] = append(free[m.ID], n)
	}
	// From the end, because the earlier of two equal messages may have been joined to the record.
	for n, a := range slices.Backward(all) {
		if a.Shown == nil || len(free[a.Shown.ID]) == 0 {
			all[n].Joined = true
			continue
		}
		positions := free[a.Shown.ID]
		last := len(positions) - 1
		all[n].Position = positions[last]
		free[a.Shown.ID] = positions[:last]
	}
	for _, positions := range free {
		unclaimed = append(unclaimed, positions...)
	}
	slices.Sort(unclaimed)
	return unclaimed
}
