package resident

import (
	"encoding/json"
	"fmt"
	"testing"
)

// FuzzSplitMessages holds the two parts to what a decoder makes of the whole line.
func FuzzSplitMessages(f *testing.F) {
	for _, line := range []string{
		`{"a":1, "messages" : [ {"b":"]"} , 2 ],"c":{"messages":[3]}}`,
		`{"messages":[1],"messages":[2]}`, `{"messages":[1],"messages":null}`, `{"messages":[1],"messages":[]}`,
		`{"messages":[1],"m\u0065ssages":[2]}`, `{"messages":[1]} x`, `{"messages":[1,]}`, `{"messages":[{"a":tru}]}`,
		`{"messages":["\x"]}`, `{"messages":[1 2]}`, `{"messages":[1]`, `[1]`,
	} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		rest, messages := splitMessages([]byte(line))
		if json.Valid(rest) != json.Valid([]byte(line)) {
			t.Fatalf("%q became %q", line, rest)
		}
		var want, got map[string]json.RawMessage
		if messages == nil || json.Unmarshal([]byte(line), &want) != nil {
			return
		}
		var listed []json.RawMessage
		_ = json.Unmarshal(want["messages"], &listed) // anything else lists nothing
		_ = json.Unmarshal(rest, &got)                // it is valid
		want["messages"] = json.RawMessage("[]")
		if fmt.Sprintf("%s %s", got, messages) != fmt.Sprintf("%s %s", want, listed) {
			t.Errorf("%q became %q and %q", line, rest, messages)
		}
	})
}
