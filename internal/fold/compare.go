package fold

import (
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
