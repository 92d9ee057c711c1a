package dialect_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
)

func knownMessages() (known []string) {
	for _, s := range messagetest.Shapes {
		known = append(known, s.Raw)
	}
	for _, r := range replacements {
		known = append(known, strings.ReplaceAll(r.raw, "BIG", strings.Repeat("a b ", 110)))
	}
	return known
}

// blamesSyntax reports whether an error says that the input is not JSON.
func blamesSyntax(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "not valid JSON") || strings.Contains(err.Error(), "JSON ends too soon"))
}

// checkSyntax wants a reader to agree with encoding/json on what is JSON.
func checkSyntax(t *testing.T, input []byte, err error) {
	t.Helper()
	if valid := json.Valid(input); !valid && err == nil || valid && blamesSyntax(err) && bytes.TrimSpace(input)[0] == '{' {
		t.Fatalf("%q: got %v, but encoding/json says that its validity is %t", input, err, valid)
	}
}

// meaning returns a message as encoding/json reads it, without what an ID may ignore.
func meaning(raw []byte) any {
	var value any
	d := json.NewDecoder(bytes.NewReader(raw))
	d.UseNumber()
	_ = d.Decode(&value) // it has been parsed
	return bare(value)
}

func bare(value any) any {
	switch v := value.(type) {
	case []any:
		for i := range v {
			v[i] = bare(v[i])
		}
		if len(v) == 1 {
			if block, _ := v[0].(map[string]any); len(block) == 2 && block["text"] != nil && strings.HasSuffix(fmt.Sprint(block["type"]), "text") {
				return block["text"]
			}
		}
	case map[string]any:
		delete(v, "cache_control")
		delete(v, "prompt_cache_breakpoint")
		for name := range v {
			v[name] = bare(v[name])
		}
	}
	return value
}

// checkGraft checks an edited message, and that it has its stock's ID only if it means the same.
func checkGraft(t *testing.T, stock, graft string) (accepted bool) {
	t.Helper()
	m, err := dialect.Parse([]byte(graft))
	if checkSyntax(t, []byte(graft), err); err != nil {
		return false
	}
	checkMessage(t, m)
	var indented bytes.Buffer
	_ = json.Indent(&indented, m.Raw, "", "\t") // it is valid
	if line := parse(indented.String()).AppendLine(nil); bytes.ContainsAny(line, "\r\n") || parse(string(line)).ID != m.ID {
		t.Fatalf("%q, indented and put on a line again, is %q", graft, line)
	}
	if original, err := dialect.Parse([]byte(stock)); err == nil && original.ID == m.ID && !reflect.DeepEqual(meaning(original.Raw), meaning(m.Raw)) {
		t.Fatalf("%q and %q have one ID", stock, graft)
	}
	return true
}

func TestGraftedMessages(t *testing.T) {
	known := knownMessages()
	grafter, r, accepted := messagetest.NewGrafter(known...), rand.New(rand.NewPCG(1, 0)), 0
	const trials = 2000
	for range trials {
		if stock := known[r.IntN(len(known))]; checkGraft(t, stock, grafter.Edit(stock, messagetest.Script(r, 1+r.IntN(2)))) {
			accepted++
		}
	}
	if accepted < trials/2 {
		t.Errorf("only %d of %d grafts were messages", accepted, trials)
	}
}

func FuzzParse(f *testing.F) {
	for _, raw := range knownMessages() {
		f.Add(raw, []byte{})
	}
	grafter := messagetest.NewGrafter(knownMessages()...)
	f.Fuzz(func(t *testing.T, stock string, script []byte) { checkGraft(t, stock, grafter.Edit(stock, script)) })
}

// checkList wants the messages to be the entries that encoding/json finds in a list.
func checkList(t *testing.T, list []byte, messages []*message.Message) {
	t.Helper()
	var want []json.RawMessage
	if err := json.Unmarshal(list, &want); err != nil ||
		!slices.EqualFunc(want, messages, func(raw json.RawMessage, m *message.Message) bool { return bytes.Equal(raw, m.Raw) }) {
		t.Fatalf("%q reads as %q: %v", list, messagetest.Lines(messages), err)
	}
}

func fieldsOf(t *testing.T, body []byte) (fields map[string]json.RawMessage) {
	t.Helper()
	if err := json.Unmarshal(body, &fields); err != nil {
		t.Fatalf("%q: %v", body, err)
	}
	return fields
}

// checkBody wants a body's messages to be found, and rendering others to change nothing else.
func checkBody(t *testing.T, body []byte, d *api.Document, list string) {
	t.Helper()
	before, view := fieldsOf(t, body), []*message.Message{parse(answer)}
	if bytes.HasPrefix(before[list], []byte("[")) {
		checkList(t, before[list], d.Messages)
		after := fieldsOf(t, d.Render(view))
		checkList(t, after[list], view)
		if after[list] = before[list]; !reflect.DeepEqual(before, after) {
			t.Fatalf("%q renders as %q", body, d.Render(view))
		}
	}
}

func FuzzRequest(f *testing.F) {
	f.Add(false, fullBody, `{"messages":[`+question+` , `+answer+`],"system":"be brief"}`, []byte{})
	f.Add(false, `{"messages":[`+question+`],"messages":[]}`, `{"tools":[1],"tools":2,"messages":[`+question+`]}`, []byte{})
	f.Add(true, `{"input":"hi"}`, `{"instructions":"be brief","input":[`+question+`],"input":null}`, []byte{})
	f.Add(false, fullBody, fullBody, []byte("an edit or two"))
	outcome := func(d *api.Document, err error) string {
		if err != nil {
			return "refused"
		}
		return fmt.Sprintf("%q %q %q %q", d.Model, messagetest.Lines(d.Preamble), messagetest.Lines(d.Messages), d.Render(nil))
	}
	grafter := messagetest.NewGrafter(append(knownMessages(), fullBody)...)
	f.Fuzz(func(t *testing.T, responses bool, earlier, stock string, script []byte) {
		format, list, body := dialect.Chat, "messages", []byte(grafter.Edit(stock, script))
		if responses {
			format, list = dialect.Responses, "input"
		}
		r := dialect.NewReader(2000)
		_, _ = r.Request(format, []byte(earlier)) // valid or not, it must leave no trace
		d, err := r.Request(format, body)
		got := outcome(d, err)
		if want := outcome(dialect.NewReader(0).Request(format, body)); got != want {
			t.Fatalf("after %q, %q reads as %s, want %s", earlier, body, got, want)
		}
		if early := outcome(arriving(r, format, body, 1+len(script)%7)); early != got {
			t.Fatalf("%q reads as %s while it arrives, want %s", body, early, got)
		}
		if checkSyntax(t, body, err); err != nil {
			return
		}
		checkBody(t, body, d, list)
		if file, err := dialect.ReadDocument(body); err == nil && (file.Field("messages") == nil) == responses && file.Field(list) != nil && got != outcome(file, nil) {
			t.Fatalf("%q reads as %s, but from a file as %s", body, got, outcome(file, nil))
		}
	})
}

func FuzzReadDocument(f *testing.F) {
	f.Add(fullBody, []byte("an edit or two"))
	for _, seeds := range []map[string]string{savedForms, badDocuments} {
		for text := range seeds {
			f.Add(text[:min(len(text), 300)], []byte{})
		}
	}
	grafter := messagetest.MessageGrafter(message.Unknown)
	f.Fuzz(func(t *testing.T, stock string, script []byte) {
		data := []byte(grafter.Edit(stock, script))
		d, err := dialect.ReadDocument(data)
		if err != nil {
			if json.Valid(data) && blamesSyntax(err) && bytes.ContainsAny(bytes.TrimSpace(data)[:1], "[{") {
				t.Fatalf("%q is JSON: %v", data, err)
			}
			return
		}
		if rendered := d.Render(d.Messages); !sameIDs(read(t, string(rendered)).Messages, d.Messages) {
			t.Fatalf("%q renders as %q", data, rendered)
		}
		switch {
		case !json.Valid(data):
		case bytes.TrimSpace(data)[0] == '[':
			checkList(t, data, d.Messages)
		case d.Field("messages") != nil:
			checkBody(t, data, d, "messages")
		}

		// A cut between rounds makes no fault.
		inherited := message.Faults(d.Messages)
		for _, start := range message.Rounds(d.Messages) {
			for _, fault := range message.Faults(d.Messages[start:]) {
				if fault.Kind == message.OrphanResult && !slices.ContainsFunc(inherited, func(f message.Fault) bool { return f.CallID == fault.CallID }) {
					t.Fatalf("a cut at %d of %q makes an %s", start, data, fault)
				}
			}
		}
	})
}
