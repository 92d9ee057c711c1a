package audit

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/invariant"
)

func captured(c *fake.Client, history ...fake.Message) string {
	return fmt.Sprintf(`{"path":%q,"headers":{},"body":%s}`+"\n", c.API.Path(), c.Body(history))
}

func round(id string) []fake.Message {
	call := fake.Message{Role: fake.Assistant, Blocks: []fake.Block{{Kind: fake.ToolCall, ID: id, Name: "bash"}}}
	return []fake.Message{call, fake.Results(call, func(fake.Block) string { return "output of " + id })}
}

func TestInterleavedConversationsAreKeptApart(t *testing.T) {
	var captures strings.Builder
	histories := [][]fake.Message{{fake.Say(fake.User, "First task.")}, {fake.Say(fake.User, "Second task.")}}
	for step := range 4 {
		for i, system := range []string{"You write.", "You review."} {
			captures.WriteString(captured(&fake.Client{API: fake.Anthropic, System: system, Tools: []fake.Tool{{Name: "bash"}}}, histories[i]...))
			histories[i] = append(histories[i], round(fmt.Sprintf("call_%d_%d", i, step))...)
		}
		captures.WriteString(captured(&fake.Client{API: fake.Anthropic, System: "You write titles."}, fake.Say(fake.User, "A title.")))
	}
	report, err := Check("", strings.NewReader(captures.String()), Limits{})
	if err != nil || len(report.Failed()) > 0 || report.Requests != 12 {
		t.Errorf("error %v, report\n%s", err, report)
	}
}

func TestSummarizedTaskIsAWarning(t *testing.T) {
	agent := &fake.Client{API: fake.Chat, Tools: []fake.Tool{{Name: "bash"}}}
	task := []fake.Message{fake.Say(fake.User, "The task.")}
	captures := captured(agent, task...) + captured(agent, append(task, round("a")...)...) +
		captured(&fake.Client{API: fake.Chat}, fake.Say(fake.User, "Shorten this: The task.")) +
		captured(agent, append([]fake.Message{fake.Say(fake.User, "In other words.")}, round("a")...)...)
	report, err := Check("", strings.NewReader(captures), Limits{})
	if err != nil || report.Result(invariant.TaskKept).Status != Warn || report.Result(invariant.TaskKept).Request != 4 {
		t.Errorf("error %v, report\n%s", err, report)
	}
}

func TestSavedFormsGiveOneReport(t *testing.T) {
	c := &fake.Client{API: fake.Anthropic}
	history := []fake.Message{fake.Say(fake.User, "Café."), round("a")[1]}
	first, second := captured(c, history[0]), captured(c, history...)
	clean := first + second
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want, err := Check("", strings.NewReader(clean), Limits{})
	if err != nil || !slices.Contains(want.Failed(), invariant.ToolPairsIntact) {
		t.Fatalf("error %v, report\n%s", err, want)
	}
	for name, text := range map[string]string{
		"BOM": "\ufeff" + clean, "UTF-16": utf16, "CRLF and blank lines": strings.ReplaceAll(clean, "\n", "\r\n\r\n"),
		"array": "[" + first + "," + second + "]", "indented": strings.ReplaceAll(clean, `,"`, ",\n  \""),
		"float":           strings.ReplaceAll(clean, ":1024", ":1024.0"),
		"query":           strings.ReplaceAll(clean, "/messages", "/messages?beta=true"),
		"whole URL":       strings.ReplaceAll(clean, "/v1/", "https://example.com/v1/"),
		"lists of values": strings.ReplaceAll(clean, `"headers":{}`, `"headers":{"Anthropic-Version":["2023-06-01"],"content-encoding":"gzip"}`),
		"body as text":    first + `{"path":"/v1/messages","body":` + strconv.Quote(string(c.Body(history))) + "}",
	} {
		if got, err := Check("", strings.NewReader(text), Limits{}); err != nil || got.String() != want.String() {
			t.Errorf("%s: error %v, report\n%s", name, err, got)
		}
	}
}

func TestRecordKeepsNoCredentials(t *testing.T) {
	var captures bytes.Buffer
	request := httptest.NewRequest(http.MethodPost, "/v1/messages?key=secret", strings.NewReader("{\n}"))
	request.Header = http.Header{"Authorization": {"secret"}, "X-Api-Key": {"secret"}, "Anthropic-Beta": {"a", "b"}}
	Record(&captures, http.NotFoundHandler()).ServeHTTP(httptest.NewRecorder(), request)
	if want := `{"path":"/v1/messages","headers":{"anthropic-beta":"a,b"},"body":{}}` + "\n"; captures.String() != want {
		t.Errorf("got %s want %s", &captures, want)
	}
}

func TestMissingCacheMarksAreNamed(t *testing.T) {
	for _, marks := range []bool{false, true} {
		var captures strings.Builder
		client := &fake.Client{API: fake.Anthropic, Cache: marks}
		history := []fake.Message{fake.Say(fake.User, strings.Repeat("Read this. ", 2000))}
		for step := range 10 {
			client.System = fmt.Sprint("It is step ", step) // so that marks do not help either
			fmt.Fprintf(&captures, `{"path":"/v1/messages","headers":{"anthropic-version":"2023-06-01"},"body":%s}`, client.Body(history))
			history = append(history, fake.Say(fake.Assistant, "Done."), fake.Say(fake.User, "Again."))
		}
		report, err := Check("captures", strings.NewReader(captures.String()), Limits{})
		if err != nil {
			t.Fatal(err)
		}
		if r := report.Result(CacheReused); r.Status != Fail || strings.Contains(r.Detail, "cache_control") == marks {
			t.Errorf("marks %v: %+v", marks, r)
		}
	}
}
