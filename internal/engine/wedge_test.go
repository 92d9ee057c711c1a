package engine

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/token"
)

// The wedge: at this budget, five level 1 summaries, two of level 2 and the
// recent window no longer fit, yet no level has the six that a merge waits for.
const (
	wedgeBudget   = 10_200
	wedgeMessages = 400
)

var wedgeSummarizers = map[string]summarizerFunc{
	"clamped": func(r produce.Request) (string, error) {
		return summaryOf(min(max(token.Count(r.Text)*8/100, 180), 700)), nil
	},
	"1000 tokens": func(r produce.Request) (string, error) { return summaryOf(min(1000, token.Count(r.Text)-1)), nil },
}

func newWedge(t *testing.T, summarizer produce.Summarizer, wait bool, switches fold.Settings) *rig {
	switches.Chunk, switches.Head, switches.Recent, switches.Summary = 1500, -1, 3000, 1000
	r := newRig(t, dialect.Chat, wedgeBudget, Config{Settings: switches, Wait: wait})
	r.request.Summarizer = summarizer
	return r
}

// playWedge takes a view after every fifth message, and returns how many failed.
func playWedge(r *rig, messages int, failed func(*fold.Plan)) (failures int) {
	ctx := r.t.Context()
	for i := range messages {
		m := messagetest.User(dialect.Chat, r.prose(200))
		if i%2 == 1 {
			m = messagetest.Assistant(dialect.Chat, r.prose(200))
		}
		if must(r.Append(ctx, "wedge", []*message.Message{m}))%5 != 0 {
			continue
		}
		view, err := r.View(ctx, "wedge", r.request)
		if notReady, ok := errors.AsType[*fold.NotReadyError](err); ok {
			failures++
			failed(notReady.Plan)
		} else if err != nil || sizeOf(view.Messages) > wedgeBudget {
			r.t.Fatalf("after message %d: view %+v, error %v", i, view, err)
		}
	}
	return failures
}

func TestCadenceAloneWedges(t *testing.T) {
	r := newWedge(t, wedgeSummarizers["1000 tokens"], true, fold.Settings{NoDemand: true, NoDigests: true, HoldRecent: true})
	failures := playWedge(r, wedgeMessages, func(plan *fold.Plan) {
		if len(plan.Queued) > 0 || r.Pending() > 0 || !strings.Contains(plan.Idle, "no level has 6 neighbours") {
			t.Errorf("a wedge has nothing queued, and says why; got %v", plan)
		}
	})
	if t.Logf("%d of %d views fail", failures, wedgeMessages/5); failures < 10 {
		t.Errorf("%d views fail, so this no longer shows the wedge", failures)
	}
}

func TestDemandRelievesTheWedge(t *testing.T) {
	switches := fold.Settings{NoDigests: true, HoldRecent: true}
	for name, summarizer := range wedgeSummarizers {
		t.Run(name+"/waiting", func(t *testing.T) {
			playWedge(newWedge(t, summarizer, true, switches), wedgeMessages, func(plan *fold.Plan) { t.Errorf("a view failed: %v", plan) })
		})
		t.Run(name+"/not waiting", func(t *testing.T) {
			r := newWedge(t, summarizer, false, switches)
			failures := playWedge(r, wedgeMessages, func(plan *fold.Plan) {
				for range maxWaits {
					if len(plan.Queued) == 0 || r.Pending() == 0 {
						t.Fatalf("a view failed and left no work: %v", plan)
					}
					r.clock.Drain()
					_, err := r.View(t.Context(), "wedge", r.request)
					notReady, ok := errors.AsType[*fold.NotReadyError](err)
					if !ok {
						must(0, err)
						return
					}
					plan = notReady.Plan
				}
				t.Fatalf("the work brought no relief: %v", plan)
			})
			if failures == 0 {
				t.Error("no view failed, although summaries were made only after a failure")
			}
		})
	}
}

func TestAsShippedNoViewFailsOrWaits(t *testing.T) {
	summarizers := map[string]summarizerFunc{"dead": dead}
	maps.Copy(summarizers, wedgeSummarizers)
	for name, summarizer := range summarizers {
		for _, messages := range []int{wedgeMessages, 40_000} {
			if messages > wedgeMessages && (testing.Short() || name != "dead") {
				continue
			}
			t.Run(fmt.Sprint(name, "/", messages), func(t *testing.T) {
				t.Parallel()
				working, calls := false, 0
				r := newWedge(t, summarizerFunc(func(request produce.Request) (string, error) {
					if calls++; !working {
						t.Error("a view waited for the summarizer")
					}
					return summarizer(request)
				}), false, fold.Settings{})
				for range messages / 20 {
					playWedge(r, 20, func(plan *fold.Plan) { t.Fatalf("a view failed: %v", plan) })
					working = true
					r.clock.Drain()
					working = false
				}
				if calls == 0 {
					t.Error("the summarizer was never asked")
				}
			})
		}
	}
}
