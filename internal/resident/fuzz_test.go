package resident

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/lab/messagetest"
)

// FuzzOperations edits the JSON of one request. Its answer has its id and blames
// no fault of the server's, and a request that is refused changes nothing.
func FuzzOperations(f *testing.F) {
	var donors []string
	for _, e := range exchanges {
		if len(e.line) < 500 && json.Valid([]byte(e.line)) {
			donors = append(donors, e.line)
			f.Add(e.line, []byte{})
		}
	}
	for _, s := range messagetest.Shapes {
		donors = append(donors, `{"messages":[`+s.Raw+`]}`)
	}
	grafter := messagetest.NewGrafter(donors...)
	f.Fuzz(func(t *testing.T, stock string, script []byte) {
		const (
			setup = `{"op":"append","conversation":"c","messages":` + hello + "}\n"
			view  = `{"op":"view","conversation":"c","budget":100}` + "\n"
		)
		line := strings.ReplaceAll(grafter.Edit(stock, script), "\n", " ")
		replies := serve(t, newServer(t, Config{}), setup+view+line+"\n"+view)
		before, answer, after := replies[1], replies[2], replies[3]
		if answer.Error.Code == codeInternal || after.Error.Code == codeInternal {
			t.Fatalf("%q: %s%s", line, answer.Error.Message, after.Error.Message)
		}
		if answer.Error.Code != "" && member(before.Result, "messages") != member(after.Result, "messages") {
			t.Fatalf("%q was refused, but changed the view to %s", line, after.Result)
		}
		if sent := member([]byte(line), "id"); answer.Error.Code == "" && sent != "" && !reflect.DeepEqual(value(sent), value(string(answer.ID))) {
			t.Fatalf("%q was answered with the id %s", line, answer.ID)
		}
	})
}

func member(object []byte, name string) string {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(object, &members) // anything else has no members
	return string(members[name])
}

func value(text string) (v any) {
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	_ = d.Decode(&v) // it has been read as JSON
	return v
}
