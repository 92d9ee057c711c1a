package record

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
)

// isStub reports whether a result only points at an earlier one: "unchanged since you last read it".
func isStub(result string) bool {
	return len(result) <= phraseBytes && resultPhrase.of(result) == unchanged
}

// MayHaveStub is a quick test that fails for nearly all messages in which [Brief.Pointers] would find nothing.
func MayHaveStub(m *message.Message) bool {
	return m.Has(message.Result) && bytes.Contains(m.Raw, []byte("changed since"))
}

// Pointers returns texts for Replace on the last message of a raw tail. They add
// a handle to each result that points at one before the tail. The brief is that
// of the history before the tail, and all names the whole of that.
func (b Brief) Pointers(tail []*message.Message, all ident.ID, recall Recall) map[int]string {
	last := tail[len(tail)-1]
	r := reader{calls: map[string]*action{}}
	r.read(tail, 0)
	var texts map[int]string
	for i, p := range last.Pieces() {
		a := r.calls[p.CallID]
		if output, _ := trailingNotices(p.Text); p.Kind != message.ResultPiece || !isStub(output) || a.purpose != viewing {
			continue
		}
		inView := func(e event) bool {
			return e.kind == agentActed && e.action.purpose == viewing && e.action.status == succeeded && !e.action.stub && e.action.files[0] == a.files[0]
		}
		if slices.ContainsFunc(r.events, inView) {
			continue
		}
		handle := all
		if at := slices.IndexFunc(b.Reads, func(read Loaded) bool { return read.Name == a.files[0] }); at >= 0 {
			handle = b.Reads[at].Handle
		}
		if texts == nil {
			texts = map[int]string{}
		}
		texts[i] = fmt.Sprintf("%s\n[That earlier result is no longer in view; %s. Or read the file another way.]", p.Text, recall.pointer(handle))
	}
	return texts
}
