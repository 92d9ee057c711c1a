package relay

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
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

// Gemini CLI cuts old results down to their two ends, with no switch.
func TestTrimmedResultsKeepTheCut(t *testing.T) {
	r := newRecaller(t, fake.Google, true, fake.Config{NoCallIDs: true})
	cut := r.Header.Get(CutHeader)
	for i := 2; i < len(r.History)-2; i += 2 {
		result := &r.History[i].Blocks[0]
		result.Text = result.Text[:400] + "\n\n... [3,000 characters omitted] ...\n\n" + result.Text[len(result.Text)-1600:]
	}
	if _, _, calls := r.ask(says("", search), says("Found.", read)); r.Header.Get(CutHeader) != cut || !calls[1].Contains(vaultCode) {
		t.Errorf("the cut went from %s to %s, and what was trimmed is found: %t", cut, r.Header.Get(CutHeader), calls[1].Contains(vaultCode))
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
