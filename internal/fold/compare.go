package fold

import (
	"slices"

	"github.com/pleat/pleat/internal/message"
)

// SharedTokens sizes the start that two views share, and reports whether that is all of the first.
func SharedTokens(previous, view []*message.Message) (shared int, whole bool) {
	for i, old := range previous {
		if i == len(view) {
			return shared, false
		}
		if view[i].ID == old.ID {
			shared += old.Tokens()
			continue
		}
		oldPieces := old.Pieces()
		for n, piece := range view[i].Pieces() {
			if n == len(oldPieces) {
				break
			}
			a, b := piece.Text, oldPieces[n].Text
			same := 0
			for same < min(len(a), len(b)) && a[same] == b[same] {
				same++
			}
			shared += piece.Tokens() * same / max(len(a), 1)
			if a != b {
				break
			}
		}
		return shared, false
	}
	return shared, true
}

// Origins gives each message of a view the index of the one that it shows, or
// -1 if it was made of others. The view is the latest that l rendered of h.
func (l Layout) Origins(h *History, view []*message.Message) []int {
	indexes := l.tail(h).indexes()
	if l.Cut != nil {
		indexes = slices.Concat(l.Cut.Kept(), indexes)
	}
	places := map[*message.Message][]int{}
	for _, i := range indexes {
		m := l.show(h, i)
		places[m] = append(places[m], i)
	}
	origins := make([]int, len(view))
	// From the end, because the earlier of two equal messages may have been joined to the record.
	for n, m := range slices.Backward(view) {
		origins[n] = -1
		if last := len(places[m]) - 1; last >= 0 {
			origins[n] = places[m][last]
			places[m] = places[m][:last]
		}
	}
	return origins
}
