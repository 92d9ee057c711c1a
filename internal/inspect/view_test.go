package inspect

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/relay"
)

func TestStepsAreWhatTheUpstreamGot(t *testing.T) {
	const budget, steps, overflowAt = 4000, 24, 15
	for _, format := range fake.APIs {
		for _, marks := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/marks=%t", format, marks), func(t *testing.T) {
				t.Parallel()
				provider := fake.New(fake.Config{Window: budget + 500, Model: agenttest.Model, Faults: func(r *fake.Request) fake.Fault {
					return map[int]fake.Fault{overflowAt: fake.FalseOverflow}[r.N]
				}})
				var received []*api.Document
				var upstream agenttest.Transport = func(request *http.Request) (*http.Response, error) {
					if request.Method == http.MethodGet {
						return provider.RoundTrip(request) // it asks for the window
					}
					body := must(io.ReadAll(request.Body))
					received, request.Body = append(received, must(dialect.ReadDocument(body))), io.NopCloser(bytes.NewReader(body))
					return provider.RoundTrip(request)
				}
				r := newRig(t, engine.Config{})
				agent := agenttest.NewAgent("ada", format, "http://upstream.invalid", relay.New(r.Engine, relay.Config{Base: upstream, Budget: budget}))
				agent.Cache = marks
				agent.Run(t, steps/2)
				agent.System, agent.ResultLines = "Be brief.", 200
				agent.Run(t, 1)
				agent.ResultLines = 25
				agent.Run(t, steps/2-1)

				o := r.openLatest()
				if len(o.Steps) != steps+1 || len(received) != steps+1 {
					t.Fatalf("%d steps are shown and %d were sent, want %d", len(o.Steps), len(received), steps+1)
				}
				reasons := map[reason]bool{}
				for i, call := range provider.Calls() {
					v := r.view(i)
					r.expect(fmt.Sprint("step ", i), r.read(v.selection), slices.Concat(received[i].Preamble, received[i].Messages), !marks)
					for _, p := range v.Parts {
						reasons[p.Why] = true
					}
					p := o.Steps[i]
					if call.Verdict != fake.Accepted {
						if p.Refused != "too long" || p.Cost != 0 {
							t.Errorf("step %d was refused, and shows as %+v", i, p)
						}
					} else if got := (fake.Usage{Input: p.Tokens, CacheRead: p.Read, CacheWrite: p.Written, Output: p.Output}); got != call.Usage || !p.Reported {
						t.Errorf("step %d shows %+v, and the provider reported %+v", i, got, call.Usage)
					}
				}
				if !reasons[preamble] || !reasons[theRecord] || !reasons[reason(fold.Clipped)] {
					t.Errorf("the views had only %v", reasons)
				}
			})
		}
	}
}

func TestReplayIsShownAsReported(t *testing.T) {
	for _, f := range formats {
		t.Run(f.String(), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, engine.Config{})
			history := generate(f, messagetest.Options{Messages: 160, GiantTokens: 2500, Aborts: true})
			report, _, views := r.replay(engine.Request{Format: f, Messages: history, Budget: 4000})
			o := r.openLatest()

			cost := 0.0
			for i, want := range views {
				v := r.view(i)
				got := r.read(v.selection)
				r.expect(fmt.Sprint("step ", i), got, want, true)
				checkPieces(t, v, got, want)
				cost += o.Steps[i].Cost
			}
			for name, pair := range map[string][2]float64{
				"cost": {cost, report.Cost}, "unfolded cost": {o.CostUnfolded, report.CostUnfolded},
				"history": {float64(o.Steps[len(views)-1].History), float64(report.HistoryTokens)},
			} {
				if math.Abs(pair[0]/pair[1]-1) > 0.01 {
					t.Errorf("the %s is shown as %v, and was reported as %v", name, pair[0], pair[1])
				}
			}

			nodes := 0
			var descend func(n node)
			descend = func(n node) {
				if nodes++; !slices.Contains(o.Pyramid, n) {
					t.Errorf("the pyramid lacks %+v", n)
				}
				u := r.unfold(n)
				for _, m := range u.Members {
					descend(m.node)
				}
				if located := get[unfolding](r, "node", "id", n.ID.String()).Node; located != n {
					t.Errorf("by its handle alone %+v is placed as %+v", n, located)
				}
				if n.Level == 1 {
					r.expect("a chunk", r.read(u.selection), history[n.From:n.From+n.Length], true)
				}
			}
			for _, b := range r.view(len(views) - 1).Bands {
				if b.Node != nil {
					descend(*b.Node)
				}
			}
			if nodes < 10 || nodes != len(o.Pyramid) {
				t.Errorf("unfolding reached %d nodes, and the pyramid has %d", nodes, len(o.Pyramid))
			}
		})
	}
}

// checkPieces holds that giving nodes their own pieces loses no text, and marks each as its frame does.
func checkPieces(t *testing.T, v view, got []shownMessage, want []*message.Message) {
	t.Helper()
	texts := map[string]string{}
	for i, m := range got {
		var shown, sent string
		for _, p := range m.Pieces {
			shown, texts[p.Node.String()] = shown+p.Text, p.Text
		}
		for _, p := range want[i].Pieces() {
			if p.Kind != message.CallPiece {
				sent += p.Text
			}
		}
		if shown != sent {
			t.Fatalf("a message reads %q, want %q", shown, sent)
		}
	}
	for _, b := range v.Bands {
		if n := b.Node; n != nil && !strings.Contains(texts[n.ID.String()], fmt.Sprintf(`messages="%d-%d" handle="%s"`, b.From, b.To-1, n.ID)) {
			t.Fatalf("%+v reads %q", n, texts[n.ID.String()])
		}
	}
}

func TestRewrittenMessagesAreShownAsTheyWere(t *testing.T) {
	r := newRig(t, engine.Config{})
	history := generate(dialect.Chat, messagetest.Options{Messages: 60, Plain: true})
	request := engine.Request{Format: dialect.Chat, Messages: history[:len(history)-2], Budget: 3000}
	first := must(r.Fold(t.Context(), request))
	request.Messages = slices.Clone(history)
	request.Messages[2], request.Messages[len(history)-6] = messagetest.Assistant(dialect.Chat, "[cleared]"), messagetest.Assistant(dialect.Chat, "[cleared too]")
	second := must(r.Fold(t.Context(), request))

	if o := r.openHistory(second.History); len(o.Steps) != 2 {
		t.Fatalf("%d steps, want 2", len(o.Steps))
	}
	v := r.view(0)
	r.expect("the first step", r.read(v.selection), first.Messages, true)
	r.expect("the second step", r.read(r.view(1).selection), second.Messages, true)
	u := r.unfold(*v.Bands[slices.IndexFunc(v.Bands, func(b band) bool { return b.Node != nil })].Node)
	for len(u.Members) > 0 {
		u = r.unfold(u.Members[0].node)
	}
	r.expect("the first chunk", r.read(u.selection), history[2:2+u.Node.Length], true)
}

func TestStepsOfAShorterHistoryStoredLater(t *testing.T) {
	r := newRig(t, engine.Config{})
	history := generate(dialect.Chat, messagetest.Options{Messages: 20, Plain: true})
	must(r.Fold(t.Context(), engine.Request{Format: dialect.Chat, Messages: history[:10], Budget: 9000}))
	report, _, _ := r.replay(engine.Request{Format: dialect.Chat, Messages: history, Budget: 3000})

	o := r.openHistory(report.Handle)
	if len(o.Steps) != report.Steps || len(o.Runs) != 2 {
		t.Fatalf("%d steps and %d profiles, want %d and 2", len(o.Steps), len(o.Runs), report.Steps)
	}
	live := get[overview](r, "overview", "profile", o.Runs[1].ID.String())
	if len(live.Steps) != 1 || live.Steps[0].Budget != 9000 {
		t.Errorf("the other profile has %+v", live.Steps)
	}
}

type summarizerFunc func() (string, error)

func (f summarizerFunc) Summarize(context.Context, produce.Request) (string, error) { return f() }

func TestQueueFollowsItsSummaries(t *testing.T) {
	clock, down := produce.NewManual(time.Now()), true
	r := newRig(t, engine.Config{Now: clock.Now, Produce: produce.Config{Driver: clock}})
	request := engine.Request{
		Format: dialect.Chat, Budget: 3000, Messages: generate(dialect.Chat, messagetest.Options{Messages: 44, Plain: true}),
		Summarizer: summarizerFunc(func() (string, error) {
			if down {
				return "", errors.New("down")
			}
			return "They talked.", nil
		}),
	}
	r.replay(request)
	step := slices.IndexFunc(r.openLatest().Steps, func(p point) bool { return p.Refold })
	if v := r.view(step - 1); v.Refold != nil || v.Shadow == nil || len(v.Queue) == 0 {
		t.Errorf("before the first refold the plans are %v and %v, and the queue is %v", v.Refold, v.Shadow, v.Queue)
	} else if !regexp.MustCompile(`^within \d+ tokens; \d+ messages under \[[SD]\d`).MatchString(v.Shadow.Text) {
		t.Errorf("the plan made ahead reads %q", v.Shadow.Text)
	}
	expect := func(state string) {
		t.Helper()
		v := r.view(step)
		if !slices.ContainsFunc(v.Queue, func(d demand) bool { return d.State == state }) || v.Refold.Step != step {
			t.Fatalf("the plan is %v and the queue %+v, want one that is %s", v.Refold, v.Queue, state)
		}
		// The step sent digests, whatever has been written since.
		if slices.ContainsFunc(v.Bands, func(b band) bool { return b.Node != nil && b.Node.Summarized }) {
			t.Error("a digest shows as a summary")
		}
	}
	expect("waiting")
	clock.Advance(0)
	expect("in flight")
	clock.Advance(time.Minute)
	expect("failed")
	down = false
	clock.Advance(time.Hour)
	r.replay(request)
	clock.Drain()
	expect("written")
}

func TestALongQueueSaysThatItGoesOn(t *testing.T) {
	clock := produce.NewManual(time.Now())
	r := newRig(t, engine.Config{Now: clock.Now, Produce: produce.Config{Driver: clock}})
	must(r.Fold(t.Context(), engine.Request{
		Format: dialect.Chat, Budget: 3000, Messages: generate(dialect.Chat, messagetest.Options{Messages: 3000, Plain: true}),
		Summarizer: summarizerFunc(func() (string, error) { return "They talked.", nil }),
	}))
	r.openLatest()
	if v := r.view(0); len(v.Queue) != maxQueue || !v.QueueGoesOn {
		t.Errorf("the queue has %d entries, and goes on: %t", len(v.Queue), v.QueueGoesOn)
	}
}
