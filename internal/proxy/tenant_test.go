package proxy

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/relay"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/stores"
	"github.com/pleat/pleat/internal/summarize"
)

// summarizing is a configuration whose refolds wait for a model's summaries.
func summarizing(t testing.TB, c Config) Config {
	t.Helper()
	client, err := summarize.New(summarize.Config{Model: agenttest.SummaryModel})
	if err != nil {
		t.Fatal(err)
	}
	c.Engine, c.Relay.Summarizer = engine.Config{Wait: true}, client.For
	return c
}

// fileStore returns a SQLite store, and a function that closes it and returns its files' bytes.
func fileStore(t testing.TB) (store.Store, func() []byte) {
	t.Helper()
	dir := t.TempDir()
	s, err := stores.Open(t.Context(), filepath.Join(dir, "pleat.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s, func() (all []byte) {
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
		names, _ := filepath.Glob(filepath.Join(dir, "*"))
		for _, name := range names {
			if strings.HasSuffix(name, "-reserve") {
				continue // It is filler, on a disk that is short of room.
			}
			data, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, data...)
		}
		return all
	}
}

func TestCredentialsReachNeitherStoreNorLog(t *testing.T) {
	const key = "sk-provider-0123456789"
	records, contents := fileStore(t)
	p := fake.New(fake.Config{Window: testWindow, Key: key, Model: agenttest.Model})
	s := start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Summaries fail on one API, with an error that quotes the key.
		if r.URL.Path == fake.Chat.Path() && r.Header.Get("Accept") == "" {
			http.Error(w, "no such model for "+key, http.StatusNotFound)
			return
		}
		p.ServeHTTP(w, r)
	}), summarizing(t, Config{Store: records, Tokens: testTokens(t)}))
	for _, api := range fake.APIs {
		a := s.agent(string(api), api, "/t/"+redToken)
		a.Key, a.Transport = key, agenttest.Transport(func(r *http.Request) (*http.Response, error) {
			r.URL.RawQuery = "key=" + key
			r.Header.Set("Accept", "application/json") // which a summary's request does not borrow
			return s.client.Transport.RoundTrip(r)
		})
		a.Run(t, 15)
	}
	if err := s.stop(); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ text, proof string }{
		"store": {string(contents()), agenttest.Summary},
		"log":   {s.log.String(), "no such model for [hidden]"},
	} {
		if !strings.Contains(c.text, c.proof) || strings.Contains(c.text, key) || strings.Contains(c.text, redToken) {
			t.Errorf("the %s lacks %q, or holds a credential", name, c.proof)
		}
	}
}

func TestStoreStaysWithinThreeTimesItsContent(t *testing.T) {
	records, contents := fileStore(t)
	s := start(t, fake.New(fake.Config{Model: agenttest.Model}), summarizing(t, Config{Store: records, Relay: relay.Config{Budget: 4 * testWindow}}))
	a := s.agent("ada", fake.Anthropic, "")
	a.System = strings.Repeat("A long system prompt, which is sent at every step. ", 400)
	a.Run(t, 150)
	if err := s.stop(); err != nil {
		t.Fatal(err)
	}
	stored, unique := contents(), len(a.Body(a.History))
	if t.Logf("%d bytes stored for %d", len(stored), unique); len(stored) > 3*unique || !bytes.Contains(stored, []byte("A long system prompt")) {
		t.Error("want the system prompt kept, and at most three times as much")
	}
}

func TestTenantsShareNothing(t *testing.T) {
	p := fake.New(fake.Config{Window: testWindow, Model: func(r *fake.Request) fake.Reply {
		if r.Model == agenttest.SummaryModel {
			return fake.Reply{Text: "Paid for by " + r.Header.Get("Authorization")}
		}
		return agenttest.Model(r)
	}})
	s := start(t, p, summarizing(t, Config{Tokens: testTokens(t)}))
	red := s.agent("ada", fake.Chat, "/t/"+redToken)
	red.Key = "red"
	red.Run(t, 20)
	// The same history, whose nodes have the same names.
	blue := *red
	blue.Key, blue.BaseURL = "blue", s.URL()+"/t/"+blueToken
	blue.Run(t, 1)
	for _, call := range p.Calls() {
		if call.Header.Get("Authorization") == "Bearer blue" && (call.Contains("Bearer red") || call.Model == fake.DefaultModel && !call.Contains("Bearer blue")) {
			t.Errorf("call %d has another tenant's summary, or none", call.N)
		}
	}

	_, metrics := s.get(t, metricsPath, TokenHeader+": "+metricsToken)
	refolds := strings.Count(s.log.String(), "msg=refolded tenant=red")
	for _, want := range []string{
		`pleat_requests_total{action="refolded",api="chat",status="200",tenant="blue"} 1`,
		fmt.Sprintf(`pleat_refolds_total{tenant="red"} %d`, refolds),
		`pleat_view_tokens_count{tenant="red"} 20`,
		`pleat_history_tokens_count{tenant="blue"} 1`,
		`pleat_added_latency_seconds_count{tenant="red"} 20`,
		`pleat_retries_total{cause="overflow",tenant="red"} 0`,
		`pleat_provider_tokens_total{kind="cache_read",tenant="red"} `,
		`pleat_summary_tokens_total{kind="input",tenant="red"} `,
		`pleat_summaries_total{outcome="published",tenant="blue"} `,
		`pleat_summary_queue{tenant="blue"} `,
	} {
		if _, rest, found := strings.Cut(metrics, want); !found || strings.HasSuffix(want, " ") && !strings.Contains(want, "queue") && strings.HasPrefix(rest, "0\n") {
			t.Errorf("the metrics lack %s", want)
		}
	}
}
