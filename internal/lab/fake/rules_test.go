package fake

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/go-json-experiment/json/jsontext"
)

// exchange sends one request, with headers given as name and value in turn.
func exchange(p *Provider, method, path, body string, header ...string) (int, string) {
	request := httptest.NewRequest(method, path, strings.NewReader(body))
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response := httptest.NewRecorder()
	p.ServeHTTP(response, request)
	return response.Code, response.Body.String()
}

// shorthand keeps the transcripts in testdata readable.
var shorthand = strings.NewReplacer(
	"$user", `{"role":"user","content":"Go."}`,
	"$said", `{"role":"assistant","content":"Done."}`,
	"$system", `{"role":"system","content":"Note."}`,
	"$use", `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"t","input":{}}]}`,
	"$result", `{"type":"tool_result","tool_use_id":"a"}`,
	"$marked", `{"type":"text","text":"x","cache_control":{"type":"ephemeral"}}`,
	"$calls", `{"role":"assistant","content":null,"tool_calls":[{"id":"a","type":"function","function":{"name":"t","arguments":"{}"}}]}`,
	"$tool", `{"role":"tool","tool_call_id":"a","content":""}`,
	"$call", `{"type":"function_call","call_id":"a","name":"t","arguments":"{}"}`,
	"$output", `{"type":"function_call_output","call_id":"a","output":"x"}`,
)

// TestRules runs the transcripts in testdata/rules. The command is an API, with the
// fields that follow the model for its input, or "get" and a path.
func TestRules(t *testing.T) {
	datadriven.Walk(t, "testdata/rules", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			cfg := Config{StrictTemplate: d.HasArg("template"), HideWindow: d.HasArg("hide")}
			model, version, dialect, route := DefaultModel, "", "", API(d.Cmd).Path()
			d.MaybeScanArgs(t, "window", &cfg.Window)
			d.MaybeScanArgs(t, "model", &model)
			d.MaybeScanArgs(t, "version", &version)
			d.MaybeScanArgs(t, "dialect", &dialect)
			d.MaybeScanArgs(t, "path", &route)
			cfg.Dialect = Dialect(dialect)
			p, method, body := New(cfg), http.MethodPost, `{"model":"`+model+`",`
			if d.Cmd == "get" {
				method = http.MethodGet
			} else if d.Cmd == "anthropic" && !d.HasArg("path") {
				body += `"max_tokens":10,`
			}
			_, answer := exchange(p, method, route, body+shorthand.Replace(d.Input)+"}", "Anthropic-Version", version)
			if method == http.MethodGet || lastCall(p).Counting {
				return answer
			}
			switch call := lastCall(p); {
			case call.Verdict != Accepted:
				return string(call.Verdict) + " " + answer
			case call.Err() != nil:
				return "tolerated " + call.Err().Error()
			}
			return "accepted"
		})
	})
}

func TestKey(t *testing.T) {
	for _, api := range APIs {
		p := New(Config{Key: "right"})
		c := newClient(api, p)
		c.Key = "wrong"
		if _, _, err := c.Send(t.Context(), []Message{Say(User, "Go.")}); lastCall(p).Status != http.StatusUnauthorized {
			t.Errorf("%s with a wrong key: %v", api, err)
		}
	}
}

func TestBodyLimit(t *testing.T) {
	request := httptest.NewRequest(http.MethodPost, Anthropic.Path(), io.LimitReader(zeros{}, MaxBodyBytes+1))
	if a := New(Config{}).route(request); a.status != http.StatusRequestEntityTooLarge {
		t.Errorf("status %d, want 413", a.status)
	}
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { return len(p), nil }

func TestStoredHistory(t *testing.T) {
	p := New(Config{Model: worker})
	exchange(p, http.MethodPost, Responses.Path(), `{"model":"m","input":"The task."}`)
	first := lastCall(p)
	var references, outputs []string
	for _, b := range first.Reply.Blocks {
		references = append(references, `{"type":"item_reference","id":"`+b.ItemID+`"}`)
	}
	for _, item := range Responses.Encode(Results(first.Reply, func(Block) string { return "x" })) {
		outputs = append(outputs, string(item))
	}
	for _, fields := range []string{
		`"previous_response_id":"` + responseID(first) + `","input":[`,
		`"input":[{"role":"user","content":"The task."},` + strings.Join(references, ",") + ",",
	} {
		exchange(p, http.MethodPost, Responses.Path(), `{"model":"m",`+fields+strings.Join(outputs, ",")+"]}")
		if c := lastCall(p); c.Err() != nil || !c.Contains("The task.") || c.Usage.Input < first.Usage.Input+first.Usage.Output {
			t.Errorf("%.30s: problem %v, usage %+v; want the whole history", fields, c.Err(), c.Usage)
		}
	}
}

// FuzzRequest checks that nothing but JSON is accepted, with the memos warm or cold.
func FuzzRequest(f *testing.F) {
	for _, api := range APIs {
		c := newClient(api, New(Config{Model: func(*Request) Reply { return Reply{Thinking: "Hm.", Calls: []Invocation{{Name: "bash"}}} }}))
		body := string(c.Body(converse(f, c, 1)))
		for _, seed := range []string{body, body + "x", body[:len(body)-1], strings.Replace(body, "}]}", "},]}", 1), strings.Replace(body, ",", "", 1)} {
			f.Add(seed)
		}
	}
	warm := New(Config{Observe: func(*Call) {}})
	f.Fuzz(func(t *testing.T, body string) {
		for _, api := range APIs {
			status, _ := exchange(New(Config{}), http.MethodPost, api.Path(), body)
			again, _ := exchange(warm, http.MethodPost, api.Path(), body)
			if status != again || status == http.StatusOK && !jsontext.Value(body).IsValid(lenient) {
				t.Errorf("%s: status %d cold, %d warm", api, status, again)
			}
		}
	})
}
