package inspect

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/relay"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/summarize"
)

const (
	liveBudget = 16_000
	noteMark   = "This message is from pleat"
)

// A live is a relay with recall and summaries in front of a fake provider, in virtual time.
type live struct {
	*rig
	clock     *produce.Manual
	provider  *fake.Provider
	transport http.RoundTripper
	// script and faults are for the agent's next calls.
	script []fake.Reply
	faults []fake.Fault
}

func shift[T any](queue *[]T, otherwise T) T {
	if len(*queue) == 0 {
		return otherwise
	}
	first := (*queue)[0]
	*queue = (*queue)[1:]
	return first
}

func isSummary(r *fake.Request) bool { return r.Contains(noteMark) || len(r.Tools) == 0 }

func newLive(t *testing.T) *live {
	l := &live{clock: produce.NewManual(time.Now())}
	l.rig = newRig(t, engine.Config{Now: l.clock.Now, Produce: produce.Config{Driver: l.clock}})
	l.provider = fake.New(fake.Config{
		Window: 2 * liveBudget, Key: "right",
		Faults: func(*fake.Request) fake.Fault { return shift(&l.faults, fake.NoFault) },
		Model: func(r *fake.Request) fake.Reply {
			if isSummary(r) {
				return fake.Reply{Text: agenttest.Summary}
			}
			return shift(&l.script, agenttest.Model(r))
		},
	})
	summarizers := must(summarize.New(summarize.Config{Model: summarize.SameModel}))
	l.transport = relay.New(l.Engine, relay.Config{Base: l.provider, Budget: liveBudget, Recall: recall.New(l.Store()), Summarizer: summarizers.For})
	return l
}

func (l *live) agent(name string, api fake.API) *agenttest.Agent {
	a := agenttest.NewAgent(name, api, "http://upstream.invalid", l.transport)
	a.Key, a.ResultLines = "right", 60
	return a
}

// try makes a request, and lets the work that it demands end.
func (l *live) try(a *agenttest.Agent) error {
	err := a.Step(l.t.Context())
	l.clock.Drain()
	l.clock.Advance(time.Second)
	return err
}

func (l *live) run(a *agenttest.Agent, steps int) {
	l.t.Helper()
	for range steps {
		if err := l.try(a); err != nil {
			l.t.Fatal(err)
		}
	}
}

// bill is what the provider charged for calls, by its own reckoning of the input.
func bill(calls []*fake.Call) (cost float64) {
	for _, c := range calls {
		if c.Verdict != fake.Accepted {
			continue
		}
		cost += c.Cost
		if isSummary(c.Request) {
			cost += testPrices.Output * float64(c.Usage.Output)
		}
	}
	return cost * testPrices.Input / 1e6
}

func expectCost(t *testing.T, what string, got, want float64) {
	t.Helper()
	if want == 0 || math.Abs(got/want-1) > 1e-9 {
		t.Errorf("%s is shown as %v, and was billed as %v", what, got, want)
	}
}

var (
	searchCall = fake.Invocation{Name: record.SearchTool, Arguments: `{"query":"report"}`}
	readCall   = fake.Invocation{Name: "read", Arguments: `{"path":"a"}`}
)

func TestCostIsWhatTheUpstreamBilled(t *testing.T) {
	for _, api := range fake.APIs {
		for _, stream := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/stream=%t", api, stream), func(t *testing.T) {
				t.Parallel()
				l := newLive(t)
				a := l.agent("ada", api)
				a.Stream = stream
				fail := func(key string, fault fake.Fault) {
					t.Helper()
					if a.Key, l.faults = key, []fake.Fault{fault}; l.try(a) == nil {
						t.Fatalf("the key %q and the fault %q did not fail the request", key, fault)
					}
					a.Key, l.faults = "right", nil
				}
				l.run(a, 3)
				fail("right", fake.RateLimited)
				fail("right", fake.ServerError)
				fail("wrong", fake.NoFault)
				l.run(a, 14)

				// Two rounds of recall, and then a call beside the agent's, which takes no further round.
				l.script = []fake.Reply{{Calls: []fake.Invocation{searchCall}}, {Calls: []fake.Invocation{searchCall}}}
				before := len(l.provider.Calls())
				l.run(a, 1)
				rounds := l.provider.Calls()[before+1 : before+3]
				l.script = []fake.Reply{{Calls: []fake.Invocation{searchCall, readCall}}}
				l.run(a, 3)
				l.faults = []fake.Fault{fake.FalseOverflow}
				l.run(a, 2)
				for range 2 { // The agent asks again, and drops the answer.
					history := slices.Clone(a.History)
					l.run(a, 1)
					a.History = history
				}
				l.run(a, 1)
				fail("right", fake.RateLimited)

				o, calls := l.openLatest(), l.provider.Calls()
				expectCost(t, "the total", o.Total.Cost, bill(calls))
				expectCost(t, "recall", o.Total.RecallCost, bill(rounds))
				expectCost(t, "summaries", o.Total.SummaryCost, bill(slices.DeleteFunc(slices.Clone(calls), func(c *fake.Call) bool { return !isSummary(c.Request) })))

				var sum float64
				var failures []string
				listed := 0
				for i, p := range o.Steps {
					sum += p.Cost
					for _, c := range l.view(i).Calls {
						if listed++; c.Failure != "" {
							failures = append(failures, c.Failure)
						}
					}
				}
				expectCost(t, "the sum of the steps", sum, bill(calls))
				if got := strings.Join(failures, ", "); listed != len(calls) || got != "status 429, status 500, status 401, too long, status 429" {
					t.Errorf("%d calls of %d are listed, with the failures %s", listed, len(calls), got)
				}
				if last := o.Steps[len(o.Steps)-1]; last.Refused != "status 429" || last.Cost != 0 || last.Read != 0 {
					t.Errorf("a request that only failed shows as %+v", last)
				}
			})
		}
	}
}

func TestSessionsWithOneOpeningPayForTheirOwn(t *testing.T) {
	for name, prompt := range map[string]string{"one prompt": "Be thorough.", "two prompts": "Be brief."} {
		t.Run(name, func(t *testing.T) {
			l := newLive(t)
			agents := []*agenttest.Agent{l.agent("ada", fake.Anthropic), l.agent("bob", fake.Anthropic)}
			agents[1].System = prompt
			var calls [2][]*fake.Call
			for turn := range 8 {
				before := len(l.provider.Calls())
				l.run(agents[turn%2], 2)
				calls[turn%2] = append(calls[turn%2], l.provider.Calls()[before:]...)
			}
			for i, c := range get[listing](l.rig, "conversations").Conversations {
				o := l.openHistory(c.History)
				if len(o.Steps) != 8 || len(o.Runs) != 1 {
					t.Errorf("%d steps in the first of %d runs, want 8 in 1", len(o.Steps), len(o.Runs))
				}
				expectCost(t, agents[1-i].Name, o.Total.Cost, bill(calls[1-i]))
			}
		})
	}
}

func TestRecallAndTheBriefAreShown(t *testing.T) {
	for _, api := range fake.APIs {
		t.Run(fmt.Sprint(api), func(t *testing.T) {
			t.Parallel()
			l := newLive(t)
			a := l.agent("ada", api)
			l.script = []fake.Reply{{Text: "Yes."}, {Text: "Noted."}}
			for _, said := range []string{"Are you there?", "Go on."} {
				l.run(a, 1)
				a.History[len(a.History)-1] = fake.Say(fake.User, said)
			}
			l.run(a, 15)
			l.script = []fake.Reply{{Calls: []fake.Invocation{searchCall}}}
			l.run(a, 2)

			o := l.openLatest()
			step := slices.IndexFunc(o.Steps, func(p point) bool { return p.Recall })
			if step != len(o.Steps)-2 {
				t.Fatalf("step %d of %d shows recall", step, len(o.Steps))
			}
			v, next := l.view(step), l.view(step+1)
			said := l.read(v.Said)
			returned := slices.IndexFunc(said, func(m shownMessage) bool { return m.Pieces[0].Kind == "result" })
			if returned < 1 || said[returned-1].Pieces[0].Name != record.SearchTool || v.Calls[1].Purpose != store.Recall {
				t.Fatalf("the step made the calls %+v, and said %+v", v.Calls, said)
			}
			got := l.provider.Calls()[len(l.provider.Calls())-1]
			if result := said[returned].Pieces[0].Text; !strings.Contains(result, "report by ada") || !got.Contains(result) {
				t.Errorf("the provider was not sent the result %q", result)
			}
			if !slices.ContainsFunc(next.Parts, func(p part) bool { return p.Other == said[returned].ID && p.Why == aside }) ||
				!slices.ContainsFunc(next.Fates, func(f fate) bool { return f.Change == fold.Retold }) {
				t.Errorf("the next view does not tell of the aside: %+v", next.Parts)
			}
			if brief := get[string](l.rig, "brief", "cut", v.Cut.String()); !strings.Contains(brief, "Noted.") || !got.Contains(brief) {
				t.Errorf("the brief is %q", brief)
			}
		})
	}
}
