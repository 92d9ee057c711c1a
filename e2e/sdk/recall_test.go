package sdk

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/pleat/pleat"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/proxy"
	"github.com/pleat/pleat/internal/relay"
	"github.com/pleat/pleat/internal/store/memory"
)

const (
	recallBudget = 16_000
	// The fact is plain prose in the middle of a result, so no digest keeps it.
	fact   = "the keeper painted the lantern vermilion that year"
	answer = "It was vermilion."
)

var (
	search = fake.Invocation{Name: "pleat_search", Arguments: `{"query":"keeper lantern"}`}
	read   = fake.Invocation{Name: "read", Arguments: `{"path":"a"}`}
)

// A front puts pleat before a provider, and returns the URL and the client for an agent.
type front func(t *testing.T, provider *httptest.Server) (string, *http.Client)

func throughTransport(t *testing.T, provider *httptest.Server) (string, *http.Client) {
	engine, err := pleat.Open(t.Context(), pleat.Config{Store: ":memory:"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = engine.Close() })
	options := pleat.TransportOptions{Base: provider.Client().Transport, Budget: recallBudget, Recall: true}
	return provider.URL, &http.Client{Transport: engine.Transport(options)}
}

func throughProxy(t *testing.T, provider *httptest.Server) (string, *http.Client) {
	upstream, _ := url.Parse(provider.URL)
	server, err := proxy.Start(proxy.Config{
		Listen: "127.0.0.1:0", Upstream: upstream, Store: memory.New(), Relay: relay.Config{Budget: recallBudget}, Recall: true,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Stop(context.Background()) })
	return server.URL(), &http.Client{}
}

// recaller works until the fact is folded away. It then searches twice: alone, and beside the agent's call.
func recaller(r *fake.Request) fake.Reply {
	offered := slices.ContainsFunc(r.Tools, func(t fake.Tool) bool { return t.Name == search.Name })
	switch {
	case !offered || r.Contains(answer):
		return agenttest.Model(r)
	case !r.Contains("Let me look."):
		if r.Contains(fact) {
			return agenttest.Model(r)
		}
		return fake.Reply{Thinking: "That is folded.", Text: "Let me look.", Calls: []fake.Invocation{search}}
	case r.Contains(fact):
		return fake.Reply{Thinking: "There it is.", Text: answer, Calls: []fake.Invocation{search, read}}
	}
	return fake.Reply{Text: "The search did not bring it back.", Calls: []fake.Invocation{read}}
}

func TestAgentsGetBackAFoldedFact(t *testing.T) {
	for name, newAgent := range agents {
		for way, front := range map[string]front{"proxy": throughProxy, "transport": throughTransport} {
			for _, stream := range []bool{false, true} {
				t.Run(fmt.Sprintf("%s/%s/stream=%t", name, way, stream), func(t *testing.T) {
					provider := fake.New(fake.Config{Key: key, Model: recaller})
					server := httptest.NewServer(provider)
					defer server.Close()
					url, client := front(t, server)
					next := newAgent(url, client, stream)

					if said := workUntilItSpeaks(t, next); !strings.HasPrefix(said, "Let me look.") || !strings.HasSuffix(said, answer) {
						t.Fatalf("the agent got %q", said)
					}
					const laterTurns = 2
					for range laterTurns {
						if _, err := next(t.Context(), "Read."); err != nil {
							t.Fatal(err)
						}
					}
					calls := provider.Calls()
					for _, call := range calls {
						if call.Err() != nil {
							t.Error(call.Err())
						}
					}
					for i := len(calls) - laterTurns - 1; i < len(calls); i++ {
						wantContinued(t, calls[i-1], calls[i])
					}
				})
			}
		}
	}
}

func workUntilItSpeaks(t *testing.T, next step) (said string) {
	tool := agenttest.Agent{Name: "ada", ResultLines: 40}
	for i := 0; said == "" && i < 2*steps; i++ {
		result := tool.Result(i)
		if i == 1 {
			result += fact + "\n" + tool.Result(0)
		}
		var err error
		if said, err = next(t.Context(), result); err != nil {
			t.Fatalf("step %d: %v", i, err)
		}
	}
	return said
}

// wantContinued wants a call to read all of the one before from the cache, and to have the signed thinking of its reply.
func wantContinued(t *testing.T, before, call *fake.Call) {
	t.Helper()
	if call.Usage.CacheRead != before.Usage.Input {
		t.Errorf("call %d read %d of %d tokens from the cache", call.N, call.Usage.CacheRead, before.Usage.Input)
	}
	if call.API == fake.Chat {
		return // it signs nothing
	}
	signed := slices.IndexFunc(before.Reply.Blocks, func(b fake.Block) bool { return b.Signature != "" })
	sent := signed >= 0 && slices.ContainsFunc(call.Messages, func(m fake.Message) bool {
		return slices.ContainsFunc(m.Blocks, func(b fake.Block) bool { return b.Signature == before.Reply.Blocks[signed].Signature })
	})
	if !sent {
		t.Errorf("call %d lacks the thinking of the reply before", call.N)
	}
}
