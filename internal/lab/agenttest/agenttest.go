// Package agenttest plays a long-running agent, for tests of whatever stands
// between an agent and a fake provider. Its history is made of the provider's
// own replies, in the provider's own types, so it is independent on purpose of
// package messagetest, which builds on the code under test.
package agenttest

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/lab/fake"
)

const (
	// SummaryModel is the model that Model answers with a summary.
	SummaryModel = "summarizer"
	// Summary is that summary.
	Summary = "Goals: the agent went through the reports."
)

// Model thinks and calls a tool at every step. A request without tools gets a summary.
func Model(r *fake.Request) fake.Reply {
	if len(r.Tools) == 0 {
		return fake.Reply{Text: Summary}
	}
	return fake.Reply{
		Thinking: "One more report.", HiddenTokens: 20,
		Calls: []fake.Invocation{{Name: "read", Arguments: fmt.Sprintf(`{"path":"reports/%d.txt"}`, r.N)}},
	}
}

// An Agent resends its whole history at every step.
type Agent struct {
	fake.Client
	// Name is in each of its tool results, and in no other agent's.
	Name    string
	History []fake.Message
	// ResultLines is the length of a tool result, at about 20 tokens a line.
	ResultLines int
	// Header is that of the latest response.
	Header http.Header
}

// NewAgent returns an agent with the same opening as every other.
func NewAgent(name string, api fake.API, baseURL string, transport http.RoundTripper) *Agent {
	return &Agent{
		Client: fake.Client{
			API: api, BaseURL: baseURL, Transport: transport, Cache: true, MaxOutput: 500,
			System: "Be thorough.", Tools: []fake.Tool{{Name: "read"}},
		},
		Name: name, History: []fake.Message{fake.Say(fake.User, "Go through the reports.")}, ResultLines: 25,
	}
}

// Step makes one request and runs the tool. An error leaves the history as it was.
func (a *Agent) Step(ctx context.Context) error {
	request, err := a.NewRequest(ctx, a.History)
	if err != nil {
		return err
	}
	response, err := (&http.Client{Transport: a.Transport}).Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	a.Header = response.Header
	reply, _, err := a.API.ReadReply(response)
	if err != nil {
		return err
	}
	step := len(a.History) / 2
	a.History = append(a.History, reply, fake.Results(reply, func(fake.Block) string { return a.Result(step) }))
	return nil
}

// Result returns what the agent's tool gives at a step, counted from 0.
func (a *Agent) Result(step int) string {
	var text strings.Builder
	for line := range a.ResultLines {
		fmt.Fprintf(&text, "The report by %s, part %d of %d, says that all is well with the rest of the work.\n", a.Name, line, step)
	}
	return text.String()
}

// Run takes some steps, none of which may fail.
func (a *Agent) Run(t testing.TB, steps int) {
	t.Helper()
	for range steps {
		if err := a.Step(t.Context()); err != nil {
			t.Fatalf("%s, step %d: %v", a.Name, len(a.History)/2, err)
		}
	}
}

// Transport is a function as an http.RoundTripper.
type Transport func(*http.Request) (*http.Response, error)

// RoundTrip calls the function.
func (f Transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
