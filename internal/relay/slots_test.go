package relay

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/memory"
	"github.com/pleat/pleat/internal/summarize"
)

// A crowdedServer fails a request that comes while another is in flight, as llama.cpp does when their contexts do not fit together.
type crowdedServer struct {
	name           string
	busy           chan struct{}
	failed, hungUp int
}

func (s *crowdedServer) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodPost {
		return nil, context.Canceled
	}
	answer := func(status int, body string) *http.Response {
		return &http.Response{StatusCode: status, Header: http.Header{"Server": {s.name}}, Body: io.NopCloser(strings.NewReader(body)), ContentLength: int64(len(body))}
	}
	select {
	case s.busy <- struct{}{}:
	case <-time.After(time.Millisecond):
		s.failed++
		return answer(http.StatusInternalServerError, `{"error":{"message":"Context size has been exceeded."}}`), nil
	}
	defer func() { <-s.busy }()
	if body, _ := io.ReadAll(r.Body); bytes.Contains(body, []byte("summary")) {
		select {
		case <-r.Context().Done():
			s.hungUp++
			return nil, r.Context().Err()
		case <-time.After(time.Minute):
		}
	}
	return answer(http.StatusOK, `{"choices":[{"message":{"role":"assistant","content":"Fine."},"finish_reason":"stop"}]}`), nil
}

// A sharingServer runs summaries until they hang up, and takes a second to notice that. Meanwhile it fails the agent's calls.
type sharingServer struct {
	http.RoundTripper
	name      string
	summaries atomic.Int32
	// onCall is called for each of the agent's calls that it answers.
	onCall func()
}

func (s *sharingServer) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Path == "/summary" {
		s.summaries.Add(1)
		<-r.Context().Done()
		time.AfterFunc(time.Second, func() { s.summaries.Add(-1) })
		return nil, r.Context().Err()
	}
	if s.summaries.Load() > 0 {
		return &http.Response{StatusCode: http.StatusInternalServerError, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(`{"error":{"message":"Context size has been exceeded."}}`))}, nil
	}
	response, err := s.RoundTripper.RoundTrip(r)
	if err == nil && r.Method == http.MethodPost {
		response.Header.Set("Server", s.name)
		s.onCall()
	}
	return response, err
}

// A slowSettler leaves time between one call of a reply and the next.
type slowSettler struct{ store.Store }

func (s slowSettler) Settle(ctx context.Context, settlement store.Settlement) error {
	time.Sleep(time.Millisecond)
	return s.Store.Settle(ctx, settlement)
}

func TestASummaryDoesNotComeBetweenTheRoundsOfAReply(t *testing.T) {
	for _, name := range []string{"llama.cpp", "unknown"} {
		for _, stream := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				r := newRecaller(t, fake.Chat, stream, fake.Config{})
				server := &sharingServer{RoundTripper: r.provider, name: name, onCall: func() {}}
				var summaries http.RoundTripper
				r.Transport = New(newEngine(t, slowSettler{r.store}, engine.Config{}), Config{
					Base: server, Budget: recallBudget, Recall: recall.New(r.store),
					Summarizer: func(c summarize.Caller) produce.Summarizer { summaries = c.Transport; return nil },
				})
				r.ask()
				server.onCall = sync.OnceFunc(func() {
					go func() { _, _ = summaries.RoundTrip(post(t, "/summary", "{}").WithContext(t.Context())) }() //nolint:bodyclose // it gets no response
				})
				if reply, _, _ := r.ask(says("One.", search), says("Two.")); words(reply) != "One.Two." {
					t.Errorf("%s: the agent got %+v", name, reply)
				}
				if time.Sleep(time.Minute); server.summaries.Load() != 1 {
					t.Errorf("%s: the summary did not run after the reply", name)
				}
			})
		}
	}
}

func TestASummaryGivesWayAtAServerWithSharedSlots(t *testing.T) {
	for name, failures := range map[string]int{"llama.cpp": 0, "unknown": 1} {
		synctest.Test(t, func(t *testing.T) {
			server := &crowdedServer{name: name, busy: make(chan struct{}, 1)}
			var summaries http.RoundTripper
			transport := newTransport(t, Config{Base: server, Budget: noteBudget, Summarizer: func(c summarize.Caller) produce.Summarizer {
				summaries = c.Transport
				return nil
			}})
			ask := func() {
				if got := do(t, transport, post(t, "/v1/chat/completions", `{"model":"m","messages":[{"role":"user","content":"Hello."}]}`)); got.status != http.StatusOK {
					t.Errorf("%s: the agent got %+v", name, got)
				}
			}
			ask()
			done := make(chan result)
			go func(summaries http.RoundTripper) {
				done <- do(t, summaries, post(t, "/v1/chat/completions", `"summary"`))
			}(summaries)
			for range 3 {
				time.Sleep(time.Second)
				ask()
			}
			if got := <-done; got.status != http.StatusOK || server.hungUp != 3 || server.failed != failures {
				t.Errorf("%s: the summary got %d after %d tries, and %d requests failed", name, got.status, server.hungUp+1, server.failed)
			}
		})
	}
}

func TestASummaryDoesNotOvertakeTheRequestThatDemandedIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		provider := fake.New(fake.Config{Model: agenttest.Model})
		slowForTheAgent := agenttest.Transport(func(r *http.Request) (*http.Response, error) {
			if r.ContentLength > 20_000 {
				time.Sleep(time.Millisecond)
			}
			return provider.RoundTrip(r)
		})
		summarizers, _ := summarize.New(summarize.Config{Model: agenttest.SummaryModel})
		transport := New(newEngine(t, memory.New(), engine.Config{}), Config{Base: slowForTheAgent, Budget: 16_000, Summarizer: summarizers.For})
		a := agenttest.NewAgent("ada", fake.Chat, baseURL, transport)
		for step := range 60 {
			a.History = append(a.History, fake.Say(fake.Assistant, a.Result(step)), fake.Say(fake.User, "Go on."))
		}
		a.Run(t, 1)
		time.Sleep(time.Minute)
		if calls := provider.Calls(); len(calls) < 2 || calls[0].Model == agenttest.SummaryModel {
			t.Errorf("of %d calls, the first was for %s", len(calls), calls[0].Model)
		}
	})
}
