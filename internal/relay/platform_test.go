package relay

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/aws/smithy-go/eventstream"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/store/memory"
	"github.com/pleat/pleat/internal/summarize"
)

const profileARN = "arn:aws:bedrock:us-east-1:1:inference-profile/claude"

// platformPaths has each platform's path for a whole reply, and for a stream.
var platformPaths = map[string]map[bool]string{
	"vertex": {
		false: "/v1/projects/p/locations/l/publishers/anthropic/models/claude@1:rawPredict",
		true:  "/v1/projects/p/locations/l/publishers/anthropic/models/claude@1:streamRawPredict",
	},
	"bedrock": {
		false: "/model/" + url.PathEscape(profileARN) + "/invoke",
		true:  "/model/" + url.PathEscape(profileARN) + "/invoke-with-response-stream",
	},
}

func eachPlatform(t *testing.T, test func(t *testing.T, path string, stream bool)) {
	for name, paths := range platformPaths {
		for stream, path := range paths {
			t.Run(fmt.Sprintf("%s/stream=%t", name, stream), func(t *testing.T) { test(t, path, stream) })
		}
	}
}

// onPlatform adapts a client of Anthropic's own API, as its SDKs do.
func onPlatform(t *testing.T, path string, next http.RoundTripper) http.RoundTripper {
	return agenttest.Transport(func(r *http.Request) (*http.Response, error) {
		body, _ := io.ReadAll(r.Body)
		body = jsontree.With(jsontree.Without(body, "model"), "anthropic_version", []byte(`"v"`))
		if strings.HasPrefix(path, "/model/") {
			body = jsontree.Without(body, "stream")
		}
		response, err := next.RoundTrip(post(t, path, string(body)))
		if err != nil || !strings.Contains(response.Header.Get("Content-Type"), "eventstream") {
			return response, err
		}
		defer func() { _ = response.Body.Close() }()
		var events bytes.Buffer
		for {
			m, err := eventstream.NewDecoder().Decode(response.Body, nil)
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, err
			} else if kind := m.Headers.Get(":exception-type"); kind != nil {
				return nil, fmt.Errorf("%s: %s", kind, m.Payload)
			} else if m.Headers.Get(":event-type").String() != "chunk" {
				continue
			}
			fmt.Fprintf(&events, "data: %s\n\n", jsontree.Decode[struct {
				Event []byte `json:"bytes"`
			}](m.Payload).Event)
		}
		adapted := *response
		adapted.Header, adapted.Body = response.Header.Clone(), io.NopCloser(&events)
		adapted.Header.Set("Content-Type", "text/event-stream")
		return &adapted, fake.Anthropic.CheckForm(events.Bytes(), true)
	})
}

func TestPlatformsFoldRecoverAndSummarize(t *testing.T) {
	eachPlatform(t, func(t *testing.T, path string, stream bool) {
		provider := newProvider(fake.Config{})
		summaries, _ := summarize.New(summarize.Config{Model: summarize.SameModel})
		transport := New(newEngine(t, memory.New(), engine.Config{Wait: true}), Config{Base: provider, Summarizer: summaries.For})
		a := agenttest.NewAgent("ada", fake.Anthropic, baseURL, onPlatform(t, path, transport))
		a.Stream = stream
		a.Run(t, testSteps)
		flawless(t, provider, 1)
		for _, c := range provider.Calls() {
			if c.Model != "claude@1" && c.Model != profileARN {
				t.Fatalf("call %d was for %q", c.N, c.Model)
			}
		}
		if !slices.ContainsFunc(provider.Calls(), func(c *fake.Call) bool { return c.Contains(agenttest.Summary) }) {
			t.Error("no view had a summary")
		}
	})
}

func TestRecallOnPlatforms(t *testing.T) {
	eachPlatform(t, func(t *testing.T, path string, stream bool) {
		r := newRecaller(t, fake.Anthropic, stream, fake.Config{SharedThinking: true})
		r.Transport = onPlatform(t, path, r.Transport)
		r.Run(t, 1)
		if reply, _, calls := r.ask(says("One.", search), says("Two.", read)); len(calls) != 2 || !calls[1].Contains(vaultCode) || words(reply) != "One.Two." {
			t.Fatalf("%d calls gave %+v", len(calls), reply)
		}
		r.Run(t, 1)
		flawless(t, r.provider, 0)

		r.script, r.faults = []fake.Reply{says("One.", search)}, []fake.Fault{fake.NoFault, fake.StreamError}
		if _, _, err := r.Send(t.Context(), r.History); err == nil || !strings.Contains(err.Error(), "Overloaded") {
			t.Errorf("a failure in the second round gave %v", err)
		}
	})
}

func TestBedrocksStreamLeavesAsItCame(t *testing.T) {
	const body = `{"anthropic_version":"v","max_tokens":9,"messages":[{"role":"user","content":"Hi."}]}`
	for _, fault := range []fake.Fault{fake.NoFault, fake.StreamError} {
		config := fake.Config{Faults: func(*fake.Request) fake.Fault { return fault }}
		want := do(t, fake.New(config), post(t, platformPaths["bedrock"][true], body))
		got := do(t, newTransport(t, Config{Base: fake.New(config)}), post(t, platformPaths["bedrock"][true], body))
		if got.body != want.body || got.header.Get("Content-Type") != want.header.Get("Content-Type") || got.header.Get(ActionHeader) != string(Unchanged) {
			t.Errorf("got %v %q, want %q", got.header, got.body, want.body)
		}
	}
}
