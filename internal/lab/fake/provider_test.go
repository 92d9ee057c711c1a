package fake

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var output = strings.Repeat("a line of \"output\", 世界\n", 40)

// worker thinks, talks and calls two tools, with enough text for several deltas.
func worker(r *Request) Reply {
	return Reply{
		Thinking: fmt.Sprintf("Step %d.", r.N), HiddenTokens: 50, Text: output,
		Calls: []Invocation{{"bash", `{"command":"` + strings.Repeat("é", 300) + `"}`}, {"bash", `{"command":"ls"}`}},
	}
}

func newClient(api API, p *Provider) *Client {
	return &Client{API: api, Transport: p, System: "Be brief.", Tools: []Tool{{Name: "bash"}}, Cache: true}
}

// converse returns a task and so many rounds of work on it.
func converse(t testing.TB, c *Client, rounds int) []Message {
	t.Helper()
	return resume(t, c, []Message{Say(User, "The task.")}, rounds)
}

func resume(t testing.TB, c *Client, history []Message, rounds int) []Message {
	t.Helper()
	for range rounds {
		reply, _, err := c.Send(t.Context(), history)
		if err != nil {
			t.Fatal(err)
		}
		history = append(history, reply, Results(reply, func(Block) string { return output }))
	}
	return history
}

func lastCall(p *Provider) *Call {
	calls := p.Calls()
	return calls[len(calls)-1]
}

func eachMode(t *testing.T, test func(t *testing.T, api API, stream bool)) {
	for _, api := range APIs {
		for _, stream := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/stream=%t", api, stream), func(t *testing.T) { test(t, api, stream) })
		}
	}
}

func TestClientReadsWhatTheProviderRecords(t *testing.T) {
	eachMode(t, func(t *testing.T, api API, stream bool) {
		p := New(Config{Model: worker, Key: "k"})
		server := httptest.NewServer(p)
		defer server.Close()
		c := newClient(api, p)
		c.Transport, c.BaseURL, c.Key, c.Stream = nil, server.URL, "k", stream
		reply, usage, err := c.Send(t.Context(), converse(t, c, 4))
		if err != nil {
			t.Fatal(err)
		}
		call := lastCall(p)
		if call.Err() != nil || usage != call.Usage || usage.CacheRead != p.Calls()[3].Usage.Input {
			t.Errorf("read usage %+v, recorded %+v, problem %v; want the last request read from the cache", usage, call.Usage, call.Err())
		}
		content := cmp.Transformer("content", func(b Block) []string { return []string{b.Text, b.ID, b.Name, b.Signature, b.ItemID} })
		if diff := cmp.Diff(call.Reply, reply, content); diff != "" || len(reply.Blocks) != 4 {
			t.Errorf("reply of %d blocks (-recorded +read):\n%s", len(reply.Blocks), diff)
		}
		if call.SystemPrompt() != "Be brief." || call.Tools[0].Name != "bash" || !call.Contains("The task.") {
			t.Errorf("normalized request: %+v", call.Request)
		}
	})
}

func TestWindowIsExact(t *testing.T) {
	wordings := map[API]string{Anthropic: "prompt is too long", Chat: "maximum context length", Responses: "exceeds the context window"}
	eachMode(t, func(t *testing.T, api API, stream bool) {
		history := []Message{Say(User, output)}
		send := func(window int) (Usage, error) {
			c := newClient(api, New(Config{Window: window, TokenScale: 1.3}))
			c.Stream = stream
			_, usage, err := c.Send(t.Context(), history)
			return usage, err
		}
		usage, _ := send(0)
		if _, err := send(usage.Input); err != nil {
			t.Errorf("at the window: %v", err)
		}
		status := http.StatusBadRequest
		if api == Responses && stream {
			status = http.StatusOK
		}
		_, err := send(usage.Input - 1)
		if e, ok := errors.AsType[*Error](err); !ok || e.Status != status || !strings.Contains(e.Message, wordings[api]) {
			t.Errorf("over the window: %v", err)
		}
	})
}

func TestFaults(t *testing.T) {
	eachMode(t, func(t *testing.T, api API, stream bool) {
		var fault Fault
		p := New(Config{Model: worker, Faults: func(*Request) Fault { return fault }})
		server := httptest.NewServer(p)
		defer server.Close()
		for _, transport := range []http.RoundTripper{p, nil} {
			c := newClient(api, p)
			c.Stream, c.BaseURL, c.Transport = stream, server.URL, transport
			for f, want := range map[Fault]string{
				RateLimited: "status 429", ServerError: "status 500", Overloaded: "Overloaded", StreamError: "Overloaded",
				FalseOverflow: "status", BrokenStream: io.ErrUnexpectedEOF.Error(), MissingUsage: "<nil>",
			} {
				fault = f
				_, usage, err := c.Send(t.Context(), []Message{Say(User, "Go.")})
				call := lastCall(p)
				if !strings.Contains(fmt.Sprint(err), want) || usage != (Usage{}) || call.Err() != nil || (call.Verdict == Faulted) != (err != nil) {
					t.Errorf("%s: error %v, usage %+v, verdict %s; want %q", f, err, usage, call.Verdict, want)
				}
			}
		}
	})
}

func TestSameRequestsGetSameReplies(t *testing.T) {
	for _, api := range APIs {
		run := func() string {
			c := newClient(api, New(Config{Model: worker}))
			return string(c.Body(converse(t, c, 3)))
		}
		if first, second := run(), run(); first != second {
			t.Errorf("%s: two runs differ", api)
		}
	}
}

// BenchmarkCall measures the provider alone on a request of about 15 KB whose last message is new.
func BenchmarkCall(b *testing.B) {
	for _, api := range APIs {
		for _, stream := range []bool{false, true} {
			b.Run(fmt.Sprintf("%s/stream=%t", api, stream), func(b *testing.B) {
				p := New(Config{Observe: func(*Call) {}, Model: func(*Request) Reply {
					return Reply{Thinking: "Next.", Calls: []Invocation{{"bash", `{"command":"ls"}`}}}
				}})
				c := newClient(api, p)
				c.Stream = stream
				before, after, _ := strings.Cut(string(c.Body(append(converse(b, c, 10), Say(User, "NEW")))), "NEW")
				request, _ := c.NewRequest(b.Context(), nil)
				b.SetBytes(int64(len(before) + len(after)))
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					request.Body = io.NopCloser(io.MultiReader(strings.NewReader(before), strings.NewReader(fmt.Sprint(i, after))))
					if a := p.route(request); a.status != http.StatusOK {
						b.Fatalf("%s", a.body)
					}
				}
			})
		}
	}
}
