package engine

import (
	"slices"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/line"
	"github.com/pleat/pleat/internal/message"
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

func TestAHistoryThatOutgrowsALeftBranchGoesOnFromItsOwnStep(t *testing.T) {
	r := newRig(t, dialect.Gemini, window, Config{})
	grow := func(history []*message.Message, rounds int) []*message.Message {
		for range rounds {
			reply := messagetest.Reply{Calls: []messagetest.Call{{Name: "shell", Arguments: map[string]string{"command": r.prose(8)}}}}
			result := messagetest.Result{Tool: "shell", Text: r.prose(20)}
			history = slices.Concat(history, reply.Messages(dialect.Gemini), messagetest.Results(dialect.Gemini, result))
		}
		return history
	}
	shared := grow(r.user(task), 30)
	r.view(grow(shared, 5))
	own := grow(shared, 2)
	r.view(own)

	previous := r.takeCache(grow(own, 6), false).previous
	if !slices.Equal(previous.ids, idsOf(own)) {
		t.Errorf("it goes on from a history of %d messages, not from its own %d", len(previous.ids), len(own))
	}
}
