// Package sdk tests pleat's Transport and proxy under the providers' own Go SDKs. It is a
// module of its own, so that pleat's users do not depend on them.
package sdk

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"testing"

	"github.com/pleat/pleat"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
)

const (
	key    = "test-key"
	task   = "Go through the reports."
	window = 6000
	steps  = 30
)

func TestMain(m *testing.M) {
	// The SDKs would take keys, URLs and headers from the environment.
	// Each is given a static key, so that none looks for a cloud's credentials.
	os.Clearenv()
	os.Exit(m.Run())
}

// A step makes one request, and appends the reply and this result for its one call. It returns the reply's text.
type step func(ctx context.Context, result string) (said string, err error)

// An agent starts a conversation with the provider at a URL.
type agent func(url string, client *http.Client, stream bool) step

var agents = map[string]agent{
	"anthropic": anthropicAgent(onAnthropic), "anthropic on vertex": anthropicAgent(onVertex), "anthropic on bedrock": anthropicAgent(onBedrock),
	"chat": chatAgent, "responses": responsesAgent,
	"gemini": geminiAgent(onGeminiAPI), "gemini on vertex": geminiAgent(geminiOnVertex),
}

// onlyReads wants a reply to have one call, of the agent's tool.
func onlyReads(tools []string) error {
	if !slices.Equal(tools, []string{"read"}) {
		return fmt.Errorf("the reply calls %q", tools)
	}
	return nil
}

func TestAgentsOutliveTheirWindow(t *testing.T) {
	for name, newAgent := range agents {
		for _, stream := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/stream=%t", name, stream), func(t *testing.T) {
				// With no budget and no window to find, pleat has to learn it from an overflow.
				provider := fake.New(fake.Config{Window: window, HideWindow: true, Key: key, Model: agenttest.Model})
				server := httptest.NewServer(provider)
				defer server.Close()
				run := func(transport http.RoundTripper) error {
					next := newAgent(server.URL, &http.Client{Transport: transport}, stream)
					tool := agenttest.Agent{Name: name, ResultLines: 25}
					for i := range steps {
						if _, err := next(t.Context(), tool.Result(i)); err != nil {
							return fmt.Errorf("step %d: %w", i, err)
						}
					}
					return nil
				}
				if err := run(server.Client().Transport); err == nil || provider.Calls()[len(provider.Calls())-1].Verdict != fake.Overflow {
					t.Fatalf("without pleat: got %v, want an overflow", err)
				}
				direct := len(provider.Calls())

				engine, err := pleat.Open(t.Context(), pleat.Config{Store: ":memory:"})
				if err != nil {
					t.Fatal(err)
				}
				defer func() { _ = engine.Close() }()
				if err := run(engine.Transport(pleat.TransportOptions{Base: server.Client().Transport})); err != nil {
					t.Fatal(err)
				}
				calls := provider.Calls()[direct:]
				for _, call := range calls {
					if call.Verdict != fake.Overflow && call.Err() != nil || call.Stream != stream || !call.Contains(task) {
						t.Errorf("call %d: stream %t, task in view %t, problem %v", call.N, call.Stream, call.Contains(task), call.Err())
					}
				}
				if retries := len(calls) - steps; retries > 2 {
					t.Errorf("%d retries", retries)
				}
			})
		}
	}
}

// drain reads Anthropic's or OpenAI's stream to its end.
func drain[Event any](stream interface {
	Next() bool
	Current() Event
	Err() error
	Close() error
}, each func(Event) error) error {
	defer func() { _ = stream.Close() }()
	for stream.Next() {
		if err := each(stream.Current()); err != nil {
			return err
		}
	}
	return stream.Err()
}
