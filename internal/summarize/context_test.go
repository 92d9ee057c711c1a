package summarize

import (
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/message"
)

func TestAnInstructionLeavesTheUsersLastTextAsItWas(t *testing.T) {
	const want = `{"role":"user","content":[{"type":"text","text":"Go on."},{"type":"text","text":"Write notes."}]}`
	last, err := dialect.Parse([]byte(`{"role":"user","content":"Go on."}`))
	if err != nil {
		t.Fatal(err)
	}
	for _, format := range []message.Format{dialect.Chat, dialect.Anthropic} {
		got := withUserText(format, []*message.Message{last}, "Write notes.")
		if len(got) != 1 || string(got[0].Raw) != want {
			t.Errorf("%s: got %d messages, of which the first is %s", format, len(got), got[0].Raw)
		}
	}
}
