package relay

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/memory"
	"github.com/pleat/pleat/internal/summarize"
)

const (
	testWindow = 6000
	// testSteps make a history of about three windows.
	testSteps = 30
	baseURL   = "http://upstream.invalid"
)

func newEngine(t testing.TB, s store.Store, c engine.Config) *engine.Engine {
	t.Helper()
	e, err := engine.New(s, c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return e
}

// newTransport returns a transport over an empty store.
func newTransport(t testing.TB, c Config) *Transport {
	return New(newEngine(t, memory.New(), engine.Config{}), c)
}

func newProvider(c fake.Config) *fake.Provider {
	c.Window, c.Model = testWindow, agenttest.Model
	return fake.New(c)
}

func eachMode(t *testing.T, test func(t *testing.T, api fake.API, stream bool)) {
	for _, api := range fake.APIs {
		for _, stream := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/stream=%t", api, stream), func(t *testing.T) {
				t.Parallel()
				test(t, api, stream)
			})
		}
	}
}

// flawless fails if any call had a problem, but for so many overflows.
func flawless(t *testing.T, p *fake.Provider, overflowsAllowed int) {
	t.Helper()
	for _, call := range p.Calls() {
		if call.Verdict == fake.Overflow && len(call.Problems) == 1 && overflowsAllowed > 0 {
			overflowsAllowed--
		} else if call.Err() != nil {
			t.Fatalf("call %d: %v", call.N, call.Err())
		}
	}
}

func lastCall(p *fake.Provider) *fake.Call {
	calls := p.Calls()
	return calls[len(calls)-1]
}

// A result is a whole response.
type result struct {
	status int
	header http.Header
	body   string
}

func do(t *testing.T, transport http.RoundTripper, request *http.Request) result {
	t.Helper()
	response, err := transport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return result{response.StatusCode, response.Header, string(body)}
}

func post(t *testing.T, path, body string) *http.Request {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, baseURL+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Anthropic-Version", "2023-06-01")
	return request
}

// echo answers a request with its own body.
var echo agenttest.Transport = func(r *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusTeapot, Header: r.Header.Clone(), Body: r.Body}, nil
}

func TestAgentOutlivesItsWindow(t *testing.T) {
	eachMode(t, func(t *testing.T, api fake.API, stream bool) {
		p := newProvider(fake.Config{TokenScale: 1.3})
		var log bytes.Buffer
		a := agenttest.NewAgent("ada", api, baseURL, newTransport(t, Config{Base: p, Budget: testWindow, Logger: slog.New(slog.NewTextHandler(&log, nil))}))
		a.Stream = stream
		actions := map[Action]int{}
		for range testSteps {
			a.Run(t, 1)
			action := Action(a.Header.Get(ActionHeader))
			actions[action]++
			tokens, _ := strconv.Atoi(a.Header.Get(TokensHeader))
			if tokens == 0 || tokens > testWindow || (action == Unchanged) != (a.Header.Get(CutHeader) == "") {
				t.Errorf("headers: %v", a.Header)
			}
			if call := lastCall(p); action == Folded && call.Usage.CacheRead < p.Calls()[call.N-2].Usage.Input {
				t.Errorf("call %d did not read the one before from the cache: %+v", call.N, call.Usage)
			}
		}
		flawless(t, p, 0)
		if actions[Unchanged] < 3 || actions[Refolded] < 2 || actions[Folded] < 2*actions[Refolded] || strings.Count(log.String(), "\n") != actions[Refolded] {
			t.Errorf("actions %v, and the log:\n%s", actions, &log)
		}
		if !lastCall(p).Contains("Go through the reports.") {
			t.Error("the task is gone")
		}
	})
}

func TestOverflowNeverReachesTheAgent(t *testing.T) {
	for _, dialect := range fake.Dialects {
		if dialect == fake.Ollama {
			continue // it reports none
		}
		t.Run(string(dialect), func(t *testing.T) {
			eachMode(t, func(t *testing.T, api fake.API, stream bool) {
				p := newProvider(fake.Config{Dialect: dialect, HideWindow: true})
				a := agenttest.NewAgent("ada", api, baseURL, newTransport(t, Config{Base: p}))
				a.Stream, a.Model = stream, string(dialect)+"-model"
				recovered := false
				for range testSteps * 2 / 3 {
					a.Run(t, 1)
					recovered = recovered || a.Header.Get(RecoveredHeader) == string(FromOverflow)
				}
				if flawless(t, p, 2); !recovered {
					t.Error("no header told of the overflow")
				}
			})
		})
	}
}

func TestOverflowRetriesAreBounded(t *testing.T) {
	p := fake.New(fake.Config{Model: agenttest.Model})
	a := agenttest.NewAgent("ada", fake.Anthropic, baseURL, p)
	a.Run(t, 4*testSteps)
	p = fake.New(fake.Config{Foreign: true, Faults: func(*fake.Request) fake.Fault { return fake.FalseOverflow }})
	a.Transport = newTransport(t, Config{Base: p})
	if refusal, ok := errors.AsType[*fake.Error](a.Step(t.Context())); !ok || refusal.Status != http.StatusBadRequest || len(p.Calls()) != maxOverflowRetries+1 {
		t.Errorf("got %v after %d calls", refusal, len(p.Calls()))
	}
}

func TestBudgetFollowsTheDiscoveredWindow(t *testing.T) {
	for _, dialect := range []fake.Dialect{fake.Vendor, fake.VLLM, fake.LlamaCPP, fake.Ollama, fake.LiteLLM, fake.OpenRouter, fake.DeepSeek} {
		t.Run(string(dialect), func(t *testing.T) {
			t.Parallel()
			api := fake.Chat
			if dialect == fake.Vendor {
				api = fake.Anthropic
			}
			p, probes := newProvider(fake.Config{Dialect: dialect, Key: "k"}), 0
			base := agenttest.Transport(func(r *http.Request) (*http.Response, error) {
				if r.Method == http.MethodGet {
					probes++
				}
				if "http://"+r.URL.Host != baseURL {
					t.Errorf("a request went to %s", r.URL)
				}
				return p.RoundTrip(r)
			})
			a := agenttest.NewAgent("ada", api, baseURL, newTransport(t, Config{Base: base}))
			a.Key = "k"
			if dialect == fake.DeepSeek {
				a.Transport = newTransport(t, Config{Base: base, Thinking: ThinkingKeep})
			}
			a.Run(t, testSteps/2)
			if flawless(t, p, 0); a.Header.Get(BudgetHeader) != strconv.Itoa(testWindow-a.MaxOutput) || probes > 8 {
				t.Errorf("a budget of %s after %d probes", a.Header.Get(BudgetHeader), probes)
			}
		})
	}
}

func TestThinkingSurvivesRestartsRewindsAndSideRequests(t *testing.T) {
	for _, api := range []fake.API{fake.Anthropic, fake.Responses} {
		p, s := newProvider(fake.Config{}), memory.New()
		a := agenttest.NewAgent("ada", api, baseURL, nil)
		for turn := range 6 {
			a.Transport = New(newEngine(t, s, engine.Config{}), Config{Base: p, Budget: testWindow})
			a.Run(t, 7)
			side := *a
			side.History = append(slices.Clone(a.History), fake.Say(fake.User, "Give this a title."))
			side.Run(t, 1)
			if turn == 3 {
				a.History = a.History[:len(a.History)-16]
			}
		}
		flawless(t, p, 0)
	}
}

func TestStaleThinkingIsDroppedOnceAndForGood(t *testing.T) {
	p := newProvider(fake.Config{})
	a := agenttest.NewAgent("ada", fake.Anthropic, baseURL, p)
	a.Run(t, 3)
	var log bytes.Buffer
	a.System += " It is another day."
	a.Transport = newTransport(t, Config{Base: p, Budget: testWindow, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	a.Run(t, 1)
	if a.Header.Get(RecoveredHeader) != string(FromStaleThinking) || !strings.Contains(log.String(), "bound to a different conversation") {
		t.Errorf("headers %v, and the log:\n%s", a.Header, &log)
	}
	a.Run(t, 2)
	if calls := p.Calls(); len(calls) != 7 || calls[6].Err() != nil || !calls[6].Contains("One more report.") {
		t.Errorf("%d calls, and in the last %v; want one retry, and the later thinking kept", len(calls), lastCall(p).Err())
	}
}

func TestStableNodesStayCachedAcrossARefold(t *testing.T) {
	p := fake.New(fake.Config{Model: agenttest.Model, Cache: fake.CacheConfig{MinTokens: 1}})
	a := agenttest.NewAgent("ada", fake.Anthropic, baseURL, newTransport(t, Config{Base: p, Budget: 2 * testWindow}))
	a.Run(t, 1)
	opening, best := lastCall(p).Usage.Input, 0
	for range 3 * testSteps {
		if a.Run(t, 1); a.Header.Get(ActionHeader) == string(Refolded) {
			best = max(best, lastCall(p).Usage.CacheRead)
		}
	}
	if flawless(t, p, 0); best < opening+100 {
		t.Errorf("no refold read more than %d tokens from the cache, of which the opening is %d", best, opening)
	}
}

func TestAChatClientThatMarksOnlyItsLastMessageGetsAStableMark(t *testing.T) {
	turn := `{"role":"user","content":"` + strings.Repeat("word ", 400) + `"},{"role":"assistant","content":"Yes."},`
	transport := newTransport(t, Config{Base: echo, Budget: testWindow})
	for mark, want := range map[string]int{`"cache_control":{"type":"ephemeral"}`: 2, `"prompt_cache_breakpoint":{"mode":"explicit"}`: 2, `"novel":1`: 1} {
		body := `{"model":` + strconv.Quote(mark) + `,"messages":[` + strings.Repeat(turn, 30) + `{"role":"user","content":[{"type":"text","text":"Go.",` + mark + `}]}]}`
		if got := do(t, transport, post(t, "/v1/chat/completions", body)); strings.Count(got.body, mark) != want {
			t.Errorf("%s is there %d times, want %d", mark, strings.Count(got.body, mark), want)
		}
	}
}

func TestCountingGetsTheSameView(t *testing.T) {
	for api, suffix := range map[fake.API]string{fake.Anthropic: "/count_tokens", fake.Responses: "/input_tokens"} {
		p := newProvider(fake.Config{})
		a := agenttest.NewAgent("ada", api, baseURL, newTransport(t, Config{Base: p}))
		a.Run(t, testSteps)
		body := strings.NewReplacer(`"max_tokens":500,`, "", `"max_output_tokens":500,`, "").Replace(string(a.Body(a.History)))
		got := do(t, a.Transport, post(t, api.Path()+suffix, body))
		if a.Run(t, 1); !strings.Contains(got.body, `"input_tokens":`+strconv.Itoa(lastCall(p).Usage.Input)) {
			t.Errorf("%s: counted %s, then sent %d tokens", api, got.body, lastCall(p).Usage.Input)
		}
	}
}

func TestSummariesAreMadeWithTheCallersKey(t *testing.T) {
	eachMode(t, func(t *testing.T, api fake.API, stream bool) {
		p := newProvider(fake.Config{Key: "k"})
		client, err := summarize.New(summarize.Config{Model: agenttest.SummaryModel})
		if err != nil {
			t.Fatal(err)
		}
		e := newEngine(t, memory.New(), engine.Config{Wait: true})
		a := agenttest.NewAgent("ada", api, baseURL, New(e, Config{Base: p, Budget: testWindow, Summarizer: client.For}))
		a.Key, a.Stream = "k", stream
		a.Run(t, testSteps/2)
		flawless(t, p, 0)
		if !slices.ContainsFunc(p.Calls(), func(c *fake.Call) bool { return c.Model != agenttest.SummaryModel && c.Contains(agenttest.Summary) }) {
			t.Error("no view has a summary")
		}
	})
}
