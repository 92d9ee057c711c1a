package audit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"slices"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/messagetest"
)

// FuzzCheck edits captured requests. They are read as encoding/json reads them,
// and whatever they hold, each form of the report is well formed.
func FuzzCheck(f *testing.F) {
	var donors []string
	for _, api := range fake.APIs {
		client := &fake.Client{API: api, System: "You write.", Tools: []fake.Tool{{Name: "bash"}}, Cache: true}
		history := slices.Concat([]fake.Message{fake.Say(fake.User, "The task.")}, round("call_1"))
		first, second := captured(client, history...), captured(client, append(history, round("call_2")...)...)
		donors = append(donors, "["+first+","+second+"]")
		f.Add(first+second, []byte{})
		f.Add(donors[len(donors)-1], []byte("an edit"))
	}
	for _, s := range messagetest.Shapes {
		donors = append(donors, `{"messages":[`+s.Raw+`],"input":[`+s.Raw+`]}`)
	}
	grafter := messagetest.NewGrafter(donors...)
	f.Fuzz(func(t *testing.T, stock string, script []byte) {
		text := grafter.Edit(stock, script)
		report, err := Check("captures", strings.NewReader(text), Limits{Window: 1000, MaxAmplification: 4})
		if err != nil {
			return
		}
		if !strings.HasPrefix(text, "\ufeff") && !strings.Contains(text, "\x00") {
			for d := json.NewDecoder(strings.NewReader(text)); strings.TrimSpace(text[d.InputOffset():]) != ""; {
				if err := d.Decode(new(json.RawMessage)); err != nil {
					t.Fatalf("%q was accepted: %v", text, err)
				}
			}
		}
		for format, wellFormed := range map[string]func([]byte) bool{
			"json":  json.Valid,
			"junit": func(out []byte) bool { return xml.Unmarshal(out, new(struct{})) == nil },
			"text":  func(out []byte) bool { return !bytes.ContainsAny(out, "\x00\x1b\r") },
		} {
			var out bytes.Buffer
			w := NewWriter(&out, format)
			if err := cmp.Or(w.Print(report), w.Finish()); err != nil || !wellFormed(out.Bytes()) {
				t.Fatalf("the %s report of %q is %q: %v", format, text, &out, err)
			}
		}
	})
}
