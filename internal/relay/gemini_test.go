package relay

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/recall"
)

// The provider pairs by position, and refuses results in any other order.
func TestGeminisResultsFollowTheOrderOfItsCalls(t *testing.T) {
	for _, stream := range []bool{false, true} {
		for _, noIDs := range []bool{false, true} {
			r := newRecaller(t, fake.Google, stream, fake.Config{NoCallIDs: noIDs})
			if reply, _, calls := r.ask(says("", read, search, read, search)); len(calls) != 1 || len(reply.Calls()) != 2 {
				t.Fatalf("%d calls gave %+v", len(calls), reply)
			}
			r.goesOn()
			if !lastCall(r.provider).Contains(vaultCode) {
				t.Error("the results never reached the model")
			}
		}
	}
}

func TestAStreamThatIsAnArray(t *testing.T) {
	r := newRecaller(t, fake.Google, true, fake.Config{})
	for _, c := range []struct {
		script []fake.Reply
		faults []fake.Fault
		want   string
	}{
		{script: []fake.Reply{says("Plain.")}, want: "Plain."},
		{script: []fake.Reply{says("One.", search), says("Two.", search, read)}, want: "One.Two."},
		{script: []fake.Reply{says("One.", search)}, faults: []fake.Fault{fake.NoFault, fake.Overloaded}},
	} {
		r.script, r.faults = c.script, c.faults
		request, _ := r.NewRequest(t.Context(), r.History)
		request.URL.RawQuery = ""
		got := do(t, r.Transport, request)
		if !strings.HasPrefix(got.body, "[") || got.header.Get("Content-Type") != "application/json" || strings.Contains(got.body, search.Name) {
			t.Fatalf("got %v: %s", got.header, got.body)
		}
		reply, _, err := fake.Google.ReadReply(&http.Response{StatusCode: got.status, Body: readCloser{Reader: strings.NewReader(got.body)}})
		if c.faults != nil {
			if err == nil || !strings.Contains(err.Error(), "Overloaded") {
				t.Errorf("got %v from %s", err, got.body)
			}
		} else if err != nil || words(reply) != c.want || fake.Google.CheckForm([]byte(got.body), true) != nil {
			t.Errorf("got %v from %s", err, got.body)
		}
	}
}

// Clients of these streams fail on the comment that keeps others alive.
func TestKeepAlivesInEachFraming(t *testing.T) {
	for _, framing := range []string{"events", "array", "bedrock"} {
		synctest.Test(t, func(t *testing.T) {
			api := fake.Google
			if framing == "bedrock" {
				api = fake.Anthropic
			}
			r := newRecaller(t, api, true, fake.Config{SharedThinking: true})
			const wait = 3*keepAliveTime + time.Second
			slow := agenttest.Transport(func(request *http.Request) (*http.Response, error) {
				if len(r.script) == 1 {
					time.Sleep(wait)
				}
				return r.provider.RoundTrip(request)
			})
			transport, heard := New(newEngine(t, r.store, engine.Config{}), Config{Base: slow, Budget: recallBudget, Recall: recall.New(r.store)}), &listener{}
			r.Transport = agenttest.Transport(func(request *http.Request) (*http.Response, error) {
				if framing == "array" {
					request.URL.RawQuery = ""
				}
				response, err := transport.RoundTrip(request)
				if err == nil {
					heard.ReadCloser, response.Body = response.Body, heard
				}
				return response, err
			})
			if framing == "bedrock" {
				r.Transport = onPlatform(t, platformPaths[framing][true], r.Transport)
				r.Run(t, 1)
			}
			began := time.Now()
			if reply, _, _ := r.ask(says("One.", search), says("Two.")); words(reply) != "One.Two." || time.Since(began) < wait || heard.silence > keepAliveTime {
				t.Errorf("%s: got %q in %v, with %v of silence", framing, words(reply), time.Since(began), heard.silence)
			}
		})
	}
}

// A listener notes the longest that a read has waited.
type listener struct {
	io.ReadCloser
	silence time.Duration
}

func (l *listener) Read(p []byte) (int, error) {
	began := time.Now()
	n, err := l.ReadCloser.Read(p)
	l.silence = max(l.silence, time.Since(began))
	return n, err
}

func TestCountTokensCountsTheView(t *testing.T) {
	r := newRecaller(t, fake.Google, false, fake.Config{})
	body := string(r.Body(r.History))
	var counts []string
	for _, body := range []string{body, `{"generateContentRequest":{"model":"models/fake-model",` + body[1:] + `}`} {
		counts = append(counts, do(t, r.Transport, post(t, "/v1beta/models/fake-model:countTokens", body)).body)
	}
	r.Run(t, 1)
	if want := fmt.Sprintf(`{"totalTokens":%d}`, lastCall(r.provider).Usage.Input); counts[0] != want || counts[1] != want {
		t.Errorf("got %s, want %s", counts, want)
	}
}

func TestGeminiTellsItsWindow(t *testing.T) {
	provider := newProvider(fake.Config{Key: "key"})
	a := agenttest.NewAgent("ada", fake.Google, baseURL, newTransport(t, Config{Base: provider}))
	a.Stream, a.Key = true, "key"
	a.Run(t, testSteps)
	flawless(t, provider, 0)
}

// Gemini CLI cuts old results short, with no switch. Each time it cuts those too that it has cut before.
func TestTrimmedResultsKeepTheCut(t *testing.T) {
	const keptBytes = 600
	r := newRecaller(t, fake.Google, true, fake.Config{NoCallIDs: true})
	r.ask(says("Ready."))
	cut := r.Header.Get(CutHeader)
	for range 3 {
		for i := range r.History[:len(r.History)-2] {
			if result := &r.History[i].Blocks[0]; result.Kind == fake.ToolResult && len(result.Text) > keptBytes {
				result.Text = fmt.Sprintf("%s\n... [Tool output collapsed: %d bytes omitted] ...", result.Text[:keptBytes], len(result.Text)-keptBytes)
			}
		}
		if r.ask(says("Still here.")); r.Header.Get(CutHeader) != cut {
			t.Fatalf("the cut went from %s to %s", cut, r.Header.Get(CutHeader))
		}
	}
	if bytes.Contains(r.Body(r.History), []byte(vaultCode)) {
		t.Fatal("the agent still has the fact")
	}
	if _, _, calls := r.ask(says("", search), says("Found.", read)); !calls[1].Contains(vaultCode) {
		t.Error("what was trimmed is not found")
	}
	r.goesOn()
}

func TestWhatCannotBeFoldedPassesAndSaysWhy(t *testing.T) {
	long := strings.Repeat("word ", 5000)
	messages := `{"anthropic_version":"v","messages":[{"role":"user","content":"` + long + `"}]}`
	for _, c := range []struct{ path, authorization, body, reason, remedy string }{
		{"/model/m/invoke", "AWS4-HMAC-SHA256 Credential=dummy", messages, "signed", "Bedrock API key"},
		{"/model/m/invoke?X-Amz-Signature=dummy", "", messages, "signed", "Bedrock API key"},
		{"/model/m/invoke", "", `{"messages":[{"role":"user","content":[{"text":"` + long + `"}]}]}`, "unknown_body", "own format"},
		{"/model/m/converse", "", messages, "unknown_route", "InvokeModel"},
		{"/v1/complete", "", `{}`, "unknown_route", "does not know"},
		{"/infer", "", `{"input":[{"content":[{"type":"input_text"}],"role":"user"}]}`, "unknown_route", "does not know"},
		{"/api/chat", "", messages, "unknown_route", "under /v1"},
		{"/v1beta/interactions", "", `{}`, "unknown_route", "generateContent"},
		{"/v1internal:streamGenerateContent", "", `{}`, "unknown_route", "API key"},
		{"/v1beta/models/m:generateContent", "", `{"cachedContent":"c","contents":[{"parts":[{"text":"` + long + `"}]}]}`, "cachedContent", "no cached content"},
	} {
		var log bytes.Buffer
		transport := newTransport(t, Config{Base: echo, Budget: 1000, Logger: logTo(&log)})
		for range 2 {
			request := post(t, c.path, c.body)
			request.Header.Set("Authorization", c.authorization)
			if got := do(t, transport, request); got.body != c.body || got.header.Get(ReasonHeader) != c.reason {
				t.Errorf("%s: got %v", c.path, got.header)
			}
		}
		if strings.Count(log.String(), "\n") != 1 || !strings.Contains(log.String(), c.remedy) {
			t.Errorf("%s: the log has %s", c.path, &log)
		}
	}
}
