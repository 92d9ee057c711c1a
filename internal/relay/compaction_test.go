package relay

import (
	"encoding/json"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
)

func TestAsksForCompaction(t *testing.T) {
	const (
		cue    = `"You are performing a CONTEXT CHECKPOINT COMPACTION. Create a summary."`
		asks   = `{"role":"user","content":` + cue + `}`
		result = `{"type":"tool_result","tool_use_id":"a","content":` + cue + `}`
	)
	for history, want := range map[string]bool{
		``:   false,
		asks: true,
		asks + `,{"role":"system","content":"A reminder."}`:                               true,
		asks + `,{"role":"assistant","content":"So."},{"role":"user","content":"Go on."}`: false,
		`{"role":"assistant","content":` + cue + `}`:                                      false,
		`{"role":"user","content":[` + result + `,{"type":"text","text":"Go on."}]}`:      false,
		`{"role":"user","content":[` + result + `,{"type":"text","text":` + cue + `}]}`:   true,
	} {
		var raws []json.RawMessage
		if err := json.Unmarshal([]byte("["+history+"]"), &raws); err != nil {
			t.Fatal(err)
		}
		messages, err := dialect.List(dialect.NewReader(0), raws)
		if err != nil {
			t.Fatal(err)
		}
		if got := asksForCompaction(messages); got != want {
			t.Errorf("%s: got %v", history, got)
		}
	}
}
