package agentlog

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/message"
)

func describe(log *Log, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s: model %q, folder %q, %d compactions", log.Agent.Name, log.Model, log.Folder, log.Compactions)
	if !log.Time.IsZero() {
		fmt.Fprint(&b, ", ", log.Time.UTC().Format(time.DateTime))
	}
	for _, warning := range log.Warnings {
		fmt.Fprint(&b, "\nwarning: ", warning)
	}
	return b.String() + "\n" + string(log.Document.Render(log.Document.Messages))
}

// TestLogs reads the logs in testdata, each also as editors and jq would save it. -rewrite records the results.
func TestLogs(t *testing.T) {
	for _, agent := range agents {
		datadriven.RunTest(t, filepath.Join("testdata", agent.Command), func(t *testing.T, d *datadriven.TestData) string {
			log, err := Read([]byte(d.Input), "")
			got := describe(log, err)
			if err != nil {
				return got
			}
			if faults := message.Faults(log.Document.Messages); len(faults) > 0 {
				t.Errorf("%s: a provider would refuse this: %v", d.Pos, faults)
			}
			for name, saved := range resaved(d.Input) {
				if other := describe(Read(saved, "")); other != got {
					t.Errorf("%s, as %s:\n%s", d.Pos, name, other)
				}
			}
			return got
		})
	}
}

func resaved(log string) map[string][]byte {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(log))
	forms := map[string][]byte{"CRLF": []byte("\ufeff" + strings.ReplaceAll(log, "\n", "\r\n")), "UTF-16": utf16}
	var indented []byte
	var values [][]byte
	for r, err := range rowsOf([]byte(log)) {
		value := jsontext.Value(bytes.Clone(r.raw))
		if err != nil || value.Indent() != nil {
			return forms
		}
		values = append(values, value)
		indented = fmt.Appendf(indented, "%s\n\n", []byte(value))
	}
	forms["indented"] = indented
	forms["an array"] = fmt.Appendf(nil, "[%s]", bytes.Join(values, []byte(",\n")))
	return forms
}

func TestConversationsAreNoLogs(t *testing.T) {
	for _, input := range []string{
		``, `[{"role":"user","uuid":"1"}]`, `{"role":"user","content":"Hi","type":"message","uuid":"1"}`, `{"role":"user","cont`,
		`{"type":"function_call","call_id":"a"}`, `{"model":"m","sessionId":"s","messages":[]}`,
	} {
		if _, err := Read([]byte(input), ""); !errors.Is(err, ErrNotLog) {
			t.Errorf("%s: got %v", input, err)
		}
	}
}

func TestALogThatIsMostlyDamageIsRefused(t *testing.T) {
	const first = `{"type":"user","uuid":"1","message":{"content":"Start"}}`
	if log, err := Read([]byte(first+strings.Repeat("\n{x", maxDamagedRows)), ""); err != nil || len(log.Warnings) != maxDamagedRows {
		t.Errorf("at the limit: %s", describe(log, err))
	}
	if _, err := Read([]byte(first+strings.Repeat("\n{x", maxDamagedRows+1)), ""); err == nil || !strings.HasPrefix(err.Error(), "line 2 ") {
		t.Errorf("over the limit: %v", err)
	}
}

func TestALogWithNothingReadableNamesTheCause(t *testing.T) {
	_, err := Read([]byte(`{"type":"said","id":"1","parentId":null,"message":{"role":"user","content":"Hi"}}`), "")
	if err == nil || !strings.Contains(err.Error(), `no messages that pleat can read: its messages of the kind "said"`) {
		t.Errorf("got %v", err)
	}
}

func TestStatedFolder(t *testing.T) {
	for messages, want := range map[string]string{
		`{"role":"user","content":"Hi"},{"role":"system","content":" - Primary working directory: /src/my shop\n - Is a git"}`: "/src/my shop",
		`{"role":"user","content":"<environment_context>\n  <cwd>/src/caf\u00e9</cwd>"}`:                                       "/src/café",
		`{"role":"system","content":"<env>\n  Working directory: C:\\new\\shop\r\n"}`:                                          `C:\new\shop`,
		`{"role":"system","content":"Current working directory: /src/shop"}`:                                                   "/src/shop",
		`{"role":"user","content":"- **Workspace Directories:**\n  - /src/shop\n  - /src/other\n"}`:                            "/src/shop",
		`{"role":"system","content":"Working directory: the one that you start in"}`:                                           "",
		`{"role":"assistant","content":"Hi"},{"role":"system","content":"Primary working directory: /src/shop"}`:               "/src/shop",
		`{"role":"assistant","content":"Hi"},{"role":"user","content":"<cwd>/src/pasted</cwd>"}`:                               "",
	} {
		d, err := dialect.ReadDocument([]byte("[" + messages + "]"))
		if err != nil {
			t.Fatal(err)
		}
		if got := StatedFolder(d); got != want {
			t.Errorf("%s: got %q, want %q", messages, got, want)
		}
	}
}

// FuzzRead holds that any input is refused or gives messages, and that those which
// are written here, and not passed on, have every call answered.
func FuzzRead(f *testing.F) {
	for _, agent := range agents {
		cases, err := os.ReadFile(filepath.Join("testdata", agent.Command))
		if err != nil {
			f.Fatal(err)
		}
		for _, match := range regexp.MustCompile(`(?s)\nread\r?\n(.*?)\n----`).FindAllSubmatch(cases, -1) {
			f.Add(match[1])
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		log, err := Read(data, "")
		if err != nil {
			return
		}
		StatedFolder(log.Document)
		if log.Agent == claude || log.Agent == codex {
			return
		}
		for _, fault := range message.Faults(log.Document.Messages) {
			if fault.Kind == message.UnansweredCall {
				t.Errorf("%v in:\n%s", fault, describe(log, nil))
			}
		}
	})
}
