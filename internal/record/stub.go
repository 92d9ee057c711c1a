package record

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
)

// A stub is a result that only points at an earlier one: "unchanged since you last read it".
type stub struct {
	at, piece int
	text      string
}

func isStub(result string) bool {
	return len(result) <= phraseBytes && resultPhrase.of(result) == unchanged
}

// MayHaveStub is a quick test that fails for nearly all messages in which [Brief.Pointers] would find nothing.
func MayHaveStub(m *message.Message) bool {
	return m.Has(message.Result) && slices.ContainsFunc(bySign[resultPhrase], func(c convention) bool {
		return c.meaning == unchanged && bytes.Contains(m.Raw, []byte(strings.TrimPrefix(c.text, "n'"))) // JSON may escape the apostrophe
	})
}

// Pointers returns texts for Replace, by message, that add a handle to each result
// in a raw tail that points at one before the tail. The tail begins at the index
// first, the brief is that of the history before it, and all names that history.
func (b Brief) Pointers(tail []*message.Message, first int, all ident.ID, recall Recall) map[int]map[int]string {
	pointers := map[int]map[int]string{}
	inView := map[string]bool{}
	for _, e := range Read(tail, first) {
		a := e.action
		if e.kind != agentActed || a.purpose != viewing || a.status != succeeded || inView[a.files[0]] {
			continue
		}
		if a.stub == nil {
			inView[a.files[0]] = true
			continue
		}
		handle := all
		if i := slices.IndexFunc(b.Reads, func(read Loaded) bool { return read.Name == a.files[0] }); i >= 0 {
			handle = b.Reads[i].Handle
		}
		if pointers[a.stub.at] == nil {
			pointers[a.stub.at] = map[int]string{}
		}
		pointers[a.stub.at][a.stub.piece] = fmt.Sprintf("%s\n[That earlier result is no longer in view; %s. Or read the file another way.]", a.stub.text, recall.pointer(handle))
	}
	return pointers
}
