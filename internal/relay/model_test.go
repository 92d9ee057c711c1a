package relay

import (
	"bytes"
	"cmp"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/model"
	"github.com/pleat/pleat/internal/store/memory"
)

func logTo(log *bytes.Buffer) *slog.Logger { return slog.New(slog.NewTextHandler(log, nil)) }

func TestALearnedWindowHoldsForOneUpstreamAndIsLogged(t *testing.T) {
	const budget = 10 * testWindow
	s, small := memory.New(), newProvider(fake.Config{Dialect: fake.LlamaCPP, HideWindow: true})
	run := func(url string, p *fake.Provider) (got, logged int) {
		var log bytes.Buffer
		transport := New(newEngine(t, s, engine.Config{}), Config{Base: p, Budget: budget, Logger: logTo(&log)})
		a := agenttest.NewAgent(url, fake.Chat, url, transport)
		a.Run(t, testSteps/2)
		got, _ = strconv.Atoi(a.Header.Get(BudgetHeader))
		return got, strings.Count(log.String(), "a learned window is in force")
	}
	for start := range 2 {
		if got, logged := run(baseURL, small); got > testWindow || logged != 1 {
			t.Errorf("start %d: a budget of %d, logged %d times", start, got, logged)
		}
	}
	for url, c := range map[string]fake.Config{
		"http://other.invalid": {HideWindow: true}, baseURL + "/deployments/b": {HideWindow: true}, baseURL: {},
	} {
		c.Dialect, c.Model, c.Window = fake.LlamaCPP, agenttest.Model, 2*budget
		if got, logged := run(url, fake.New(c)); got != budget || logged != 0 {
			t.Errorf("%s: a budget of %d, logged %d times", url, got, logged)
		}
	}
}

func TestAServerThatTruncatesGetsViewsWithinItsWindow(t *testing.T) {
	for _, c := range []struct {
		hidden       bool
		maxTruncated int
		warning      string
	}{{false, 0, "the budget is over the window"}, {true, 4, "truncates them in silence"}} {
		var log bytes.Buffer
		p := newProvider(fake.Config{Dialect: fake.Ollama, HideWindow: c.hidden, TokenScale: 1.2})
		a := agenttest.NewAgent("ada", fake.Anthropic, baseURL, newTransport(t, Config{Base: p, Budget: 3 * testWindow, Logger: logTo(&log)}))
		a.Stream = true
		a.Run(t, testSteps)
		truncated := 0
		for _, call := range p.Calls() {
			truncated += len(call.Problems)
		}
		if truncated > c.maxTruncated || strings.Count(log.String(), c.warning) != 1 {
			t.Errorf("%+v: %d truncated, and the log:\n%s", c, truncated, &log)
		}
	}
}

func TestUsageWithoutCachedTokensIsNotTakenForTruncation(t *testing.T) {
	var log bytes.Buffer
	p := fake.New(fake.Config{Dialect: fake.LiteLLM, Model: agenttest.Model})
	a := agenttest.NewAgent("ada", fake.Anthropic, baseURL, newTransport(t, Config{Base: p, Logger: logTo(&log)}))
	a.Stream, a.ResultLines = true, 100
	a.Run(t, testSteps/2)
	if lastCall(p).Usage.CacheRead == 0 || a.Header.Get(ActionHeader) != string(Unchanged) || strings.Contains(log.String(), "WARN") {
		t.Errorf("%v, and the log:\n%s", a.Header, &log)
	}
}

// serve answers a GET from a table of paths with their queries, and echoes anything else.
func serve(pages map[string]string) agenttest.Transport {
	return func(r *http.Request) (*http.Response, error) {
		if page, ok := pages[r.URL.RequestURI()]; ok {
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(page))}, nil
		}
		return echo(r)
	}
}

func TestWhereABudgetComesFrom(t *testing.T) {
	tells := map[string]string{"/v1/models": `{"data":[{"id":"m","meta":{"n_ctx":4096,"n_ctx_train":8192}}]}`}
	for name, c := range map[string]struct {
		pages        map[string]string
		known        model.Known
		budget, want int
	}{
		"a router's list": {pages: tells, want: 3072},
		"a router's props": {want: 3072, pages: map[string]string{
			"/props": `{"default_generation_settings":{"n_ctx":0}}`, "/props?model=m": `{"default_generation_settings":{"n_ctx":4096}}`,
		}},
		"LiteLLM's smallest deployment": {want: 3072, pages: map[string]string{"/v1/model/info": `{"data":[
			{"model_name":"other","model_info":{"max_input_tokens":1024}}, {"model_name":"m","model_info":{"max_input_tokens":null}},
			{"model_name":"m","model_info":{"max_input_tokens":4096}}, {"model_name":"m","model_info":{"max_input_tokens":8192}}]}`}},
		"the agent's belief":            {known: model.Known{Window: 8000}, want: 6000},
		"the upstream over that belief": {pages: tells, known: model.Known{Window: 8000}, want: 3072},
		"the agent's ceiling":           {pages: tells, known: model.Known{Ceiling: 2000}, want: 2000},
		"the user over the agent":       {known: model.Known{Window: 2000, Ceiling: 2000}, budget: 5000, want: 5000},
		"the user within the window":    {pages: tells, budget: 4000, want: 4000},
		"the window over the user":      {pages: tells, budget: 5000, want: 3072},
	} {
		var log bytes.Buffer
		transport := newTransport(t, Config{Base: serve(c.pages), Budget: c.budget, Logger: logTo(&log), Known: func(host, name string) model.Known {
			if "http://"+host != baseURL || name != "m" {
				t.Errorf("asked about %s at %s", name, host)
			}
			return c.known
		}})
		got := do(t, transport, post(t, "/v1/chat/completions", hello)).header.Get(BudgetHeader)
		if got != strconv.Itoa(c.want) || strings.Contains(log.String(), "did not tell") {
			t.Errorf("%s: got %s, want %d, and the log:\n%s", name, got, c.want, &log)
		}
	}
}

func TestOnlyAClosedIdleConnectionIsTriedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		hangUpAt, wantPosts int32
		lastWords           string
	}{
		"an idle connection": {hangUpAt: 2, wantPosts: 3},
		"a new connection":   {hangUpAt: 1, wantPosts: 2},
		"an answer begun":    {hangUpAt: 2, wantPosts: 2, lastWords: "HTTP/1.1 2"},
	} {
		var posts atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			switch {
			case r.Method != http.MethodPost:
				w.Header().Set("Connection", "close")
			case string(body) != hello:
				t.Errorf("%s: the server got %q", name, body)
			case posts.Add(1) == c.hangUpAt:
				connection, _, _ := http.NewResponseController(w).Hijack()
				_, _ = io.WriteString(connection, c.lastWords)
				_ = connection.Close()
			}
		}))
		client, failures := &http.Client{Transport: newTransport(t, Config{Base: server.Client().Transport})}, int32(0)
		for range 2 {
			request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/v1/messages", strings.NewReader(hello))
			if response, err := client.Do(request); err != nil {
				failures++
			} else {
				_ = response.Body.Close()
			}
		}
		if server.Close(); posts.Load() != c.wantPosts || failures != 3-c.wantPosts {
			t.Errorf("%s: %d requests, %d failures", name, posts.Load(), failures)
		}
	}
}

func TestAFileIsCountedWhole(t *testing.T) {
	file := `[{"role":"user","content":"` + strings.Repeat("word ", 3*testWindow) + `"}]}`
	transport := newTransport(t, Config{Base: echo, Budget: testWindow})
	for path, body := range map[string]string{"/v1/messages/count_tokens": `{"messages":` + file, "/v1/responses/input_tokens": `{"input":` + file} {
		if got := do(t, transport, post(t, path, body)); got.body != body {
			t.Errorf("%s: %d of %d bytes were counted", path, len(got.body), len(body))
		}
	}
}

func TestAModelCallOnAnUnknownRouteSaysThatItPassed(t *testing.T) {
	for _, c := range []struct {
		path, body string
		isCall     bool
	}{
		{"/api/chat", hello, true},
		{"/v1/completions", `{"prompt":"hi"}`, true},
		{"/model/m/converse-stream", `{}`, true},
		{"/own/route", hello + strings.Repeat(" ", headBytes), true},
		{"/own/route", `{"input":[{"type":"message","role":"user"}]}`, true},
		{"/v1/embeddings", `{"input":["the \"messages\": [ of a text"]}`, false},
	} {
		var log bytes.Buffer
		transport := newTransport(t, Config{Base: echo, Logger: logTo(&log)})
		do(t, transport, post(t, c.path, c.body))
		got := do(t, transport, post(t, c.path, c.body))
		lines := strings.Count(log.String(), "\n")
		if got.body != c.body || (got.header.Get(ActionHeader) == string(Passed)) != c.isCall || (lines == 1) != c.isCall {
			t.Errorf("%s, %.40s: got %v, and the log:\n%s", c.path, c.body, got.header, &log)
		}
	}
}

func TestAMessagePastALimitIsRefusedByItsName(t *testing.T) {
	nested := func(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }
	transport := newTransport(t, Config{Base: echo})
	for _, c := range []struct{ limit, inMessage, tools string }{
		{limit: "500 levels", inMessage: nested(jsontree.MaxDepth)},
		{limit: "500 levels", inMessage: nested(20_000)},
		{limit: "500 levels", tools: nested(jsontree.MaxDepth)},
		{limit: "1048576 JSON values", inMessage: "[0" + strings.Repeat(",0", jsontree.MaxValues) + "]"},
	} {
		body := `{"tools":` + cmp.Or(c.tools, "[]") + `,"messages":[{"role":"user","content":"a","x":` + cmp.Or(c.inMessage, "0") + `}]}`
		if got := do(t, transport, post(t, "/v1/messages", body)); got.status != http.StatusRequestEntityTooLarge || !strings.Contains(got.body, c.limit) {
			t.Errorf("%s: got %d, %.200s", c.limit, got.status, got.body)
		}
	}
}
