package engine

import (
	"testing"

	"github.com/pleat/pleat/internal/line"
)

// Replies of calls without ids share a key, so after a rewind the branch that was left is found too.
func TestAnotherReplyInANotesPlaceIsASibling(t *testing.T) {
	noted := &forerunner{change: &line.Change{ReplyAt: 51, Rewritten: []int{7, 51}, Older: 1, Notes: 1}}
	for name, c := range map[string]struct {
		later line.Change
		want  bool
	}{
		"another reply":     {line.Change{Rewritten: []int{51, 52}, Older: 1, Edits: 1}, false},
		"an older edit":     {line.Change{Rewritten: []int{7}, Older: 1, Edits: 1}, true},
		"a shortened reply": {line.Change{Rewritten: []int{51}, Shortened: []int{51}, Older: 1}, true},
	} {
		if got := noted.explains(&forerunner{change: &c.later}); got != c.want {
			t.Errorf("%s: explained is %t", name, got)
		}
	}
}
