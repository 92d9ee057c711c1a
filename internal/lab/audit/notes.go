package audit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/trace"
)

const (
	// noteCue opens pleat's instruction to write notes.
	noteCue = "This message is from pleat"
	// noteMark opens the model's notes, so that they can be found in a later record.
	noteMark = "The agent read the log"
)

var errNoRepeat = errors.New("it repeats no request that was answered")

// asksForNotes reports whether r repeats a request, with pleat's instruction at its end.
func asksForNotes(r *fake.Request) bool {
	parts := trace.Parts(r.Messages)
	if len(parts) < 2 {
		return false
	}
	last := parts[len(parts)-1]
	return last.Role == fake.User && last.Kind == fake.Text && strings.Contains(last.Text, noteCue)
}

// noteReply has every part that pleat may ask for. It leaves the planted fact out.
func noteReply(partsRead int) string {
	return fmt.Sprintf("<notes>%[1]s up to part %[2]d.</notes>\n<merged>%[1]s from its start.</merged>\n<state>%[2]d parts were read.</state>",
		noteMark, partsRead)
}

// A notebook judges the notes that pleat has the conversation's own model write.
type notebook struct {
	// answered has the conversation's calls, by their last block.
	answered map[uint64]*fake.Call
	record   string

	asked, refolds int
	// due is set once a record has been written after a note, and used once one has held a note.
	due, used bool
	failure   Result
}

// observeTurn takes one of the conversation's own calls.
func (b *notebook) observeTurn(c *fake.Call) {
	if c.Verdict != fake.Accepted || len(c.Messages) == 0 {
		return
	}
	if b.answered == nil {
		b.answered = map[uint64]*fake.Call{}
	}
	b.answered[sumFromEnd(c.Request, 0)] = c
	if record := trace.Parts(c.Messages).Record(); record != "" && record != b.record {
		b.record = record
		b.refolds++
		b.due = b.due || b.asked > 0
		b.used = b.used || strings.Contains(record, noteMark)
	}
}

// observeNote takes a call that asks for notes, whose number in the report is n.
func (b *notebook) observeNote(n int, c *fake.Call) {
	b.asked++
	err := errNoRepeat
	if repeated := b.answered[sumFromEnd(c.Request, 1)]; repeated != nil {
		err = readsFromCache(repeated, c)
	}
	if err != nil {
		b.failure.fail(NotesCached, n, err)
	}
}

// sumFromEnd returns the hash of the block that so many follow, or 0.
func sumFromEnd(r *fake.Request, following int) uint64 {
	for _, m := range slices.Backward(r.Messages) {
		if following < len(m.Blocks) {
			return m.Blocks[len(m.Blocks)-1-following].Sum()
		}
		following -= len(m.Blocks)
	}
	return 0
}

// results returns none if no notes were asked for.
func (b *notebook) results() []Result {
	if b.asked == 0 {
		return nil
	}
	cached := b.failure
	if cached.Count == 0 {
		cached = Result{Invariant: NotesCached, Status: Pass, Detail: fmt.Sprintf("%d calls for %d refolds", b.asked, b.refolds)}
	}
	used := Result{Invariant: NotesUsed, Status: Pass}
	if !b.due {
		used.Status, used.Detail = Skip, "no refold followed the notes"
	} else if !b.used {
		used.Status, used.Detail = Fail, "no record held what the model had written"
	}
	return []Result{cached, used}
}
