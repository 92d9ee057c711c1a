package stats

import (
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/replay"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/memory"
	"github.com/pleat/pleat/internal/store/storetest"
)

// prices make a plain token cost 1, a written one 2, a cached one 0.1 and a summary's 5.
var prices = Prices{replay.Prices{Input: 1e6, CacheWrite: 2, CacheRead: 0.1}, 5}

const day = 24 * 60 * 60

type fixture struct{ *storetest.Fixture }

func newFixture(t *testing.T) fixture { return fixture{&storetest.Fixture{TB: t, Store: memory.New()}} }

// send stores a step at a history that is one message longer than base, and its calls.
func (f fixture) send(base store.History, second int, step engine.Step, calls ...store.Call) store.History {
	at := storetest.Time(second)
	batch := storetest.Extend(base, second, `{"role":"user","content":"`+at.String()+`"}`)
	h := batch.Histories[0]
	step.StepKey, step.At = storetest.Step(h).StepKey, at
	var err error
	step.Data, err = json.Marshal(&step.StepData)
	f.OK(err)
	batch.Steps = []store.Step{step.Step}
	f.Commit(batch)
	for i, call := range calls {
		call.ID, call.At = storetest.ID(string(rune('a'+i))), at
		f.Settle(store.Settlement{Step: step.StepKey, Call: &call})
	}
	return h
}

func (f fixture) report(filter catalog.Filter, zone *time.Location) *Report {
	r, err := Gather(f.Context(), f.Store, filter, prices, zone)
	f.OK(err)
	return r
}

// view is a step whose view and history pleat counted so.
func view(counted, unfolded int, plan string) engine.Step {
	return engine.Step{StepData: engine.StepData{Tokens: counted, Counted: counted, Unfolded: unfolded, Plan: plan}}
}

func call(purpose store.Purpose, input, read, written int) store.Call {
	return store.Call{Purpose: purpose, Status: 200, Outcome: store.Outcome{Input: input, CacheRead: read, CacheWrite: written, Output: 10}}
}

func TestFigures(t *testing.T) {
	old := view(50, 50, "")
	old.Outcome = store.Outcome{Input: 100, CacheWrite: 100}
	refused, rehearsed, unreported, attached := view(50, 50, ""), view(50, 50, ""), view(50, 150, ""), call(store.Reply, 100, 0, 0)
	refused.Outcome = store.Outcome{Refusal: store.TooLong, Input: 100}
	rehearsed.Rehearsal, unreported.Shared, attached.Aside = true, 40, []byte("passages")
	type sent struct {
		step  engine.Step
		calls []store.Call
	}
	reply := func(step engine.Step, input, read, written int) sent {
		return sent{step, []store.Call{call(store.Reply, input, read, written)}}
	}
	for name, test := range map[string]struct {
		requests []sent
		want     Figures
	}{
		"a step of format 1 has only its outcome": {
			[]sent{{step: old}},
			Figures{Replies: Usage{1, 100, 0, 100, 0}, UnfoldedInput: 100, Cost: 200, CostUnfolded: 200},
		},
		"nothing that was not served counts": {
			[]sent{{step: refused}, {step: rehearsed}, {view(50, 50, ""), []store.Call{{Purpose: store.Reply, Status: 500}}}},
			Figures{},
		},
		"pleat's count stands in for usage": {
			[]sent{{step: unreported}},
			Figures{Replies: Usage{1, 50, 40, 10, 0}, Estimated: 1, UnfoldedInput: 150, Cost: 24, CostUnfolded: 34},
		},
		"the whole history keeps its cache through a refold, and loses it when the view does": {
			[]sent{reply(view(500, 500, ""), 1000, 0, 1000), reply(view(200, 600, "plan"), 400, 0, 400), reply(view(250, 650, ""), 500, 400, 100), reply(view(300, 700, ""), 600, 0, 600)},
			Figures{
				Replies: Usage{4, 2500, 400, 2100, 40}, Refolds: 1, UnfoldedInput: 1000 + 1200 + 1300 + 1400,
				Cost: 2000 + 800 + 240 + 1200, CostUnfolded: 2000 + (100 + 400) + (120 + 200) + 2800,
			},
		},
		"without a cache all is at the plain price": {
			[]sent{reply(view(500, 500, ""), 500, 0, 0), reply(view(200, 600, "plan"), 200, 0, 0)},
			Figures{Replies: Usage{2, 700, 0, 0, 20}, Refolds: 1, UnfoldedInput: 1100, Cost: 700, CostUnfolded: 1100},
		},
		"recall and summaries are pleat's cost alone, and a repeat is paid twice": {
			[]sent{
				{view(100, 100, ""), []store.Call{call(store.Reply, 100, 0, 0), call(store.Recall, 150, 100, 0), call(store.Summary, 30, 0, 0), call(store.Reply, 100, 0, 0)}},
				{view(100, 100, ""), []store.Call{attached}},
			},
			Figures{
				Replies: Usage{3, 300, 0, 0, 30}, Recall: Usage{1, 150, 100, 0, 10}, Summaries: Usage{1, 30, 0, 0, 10},
				Recalls: 2, UnfoldedInput: 300, Cost: 300 + 60 + 80, CostUnfolded: 300,
			},
		},
	} {
		f := newFixture(t)
		var h store.History
		for i, r := range test.requests {
			h = f.send(h, i, r.step, r.calls...)
		}
		if diff := cmp.Diff(test.want, f.report(catalog.Filter{}, time.UTC).Total, cmpopts.EquateApprox(1e-9, 0)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestGroupings(t *testing.T) {
	f := newFixture(t)
	send := func(base store.History, second int, project string, input int) store.History {
		step := view(input, input, "")
		step.Project = project
		return f.send(base, second, step, call(store.Reply, input, 0, 0))
	}
	trunk := send(store.History{}, 0, "/src/shop", 1)
	left := send(trunk, day, "/src/shop", 10)
	right := send(trunk, day+1, "/src/shop", 100)
	other := send(store.History{}, 2*day, "/src/shopping", 1000)

	inputs := func(filter catalog.Filter, zone *time.Location) map[string]int {
		r := f.report(filter, zone)
		all := map[string]int{"total": r.Total.Replies.Input}
		for _, d := range r.Days {
			all[d.Day] = d.Replies.Input
		}
		for _, p := range r.Projects {
			all[p.Project] = p.Replies.Input
		}
		for _, c := range r.Conversations {
			all[c.Handle.String()] = c.Replies.Input
		}
		return all
	}
	f.Equal(inputs(catalog.Filter{}, time.UTC), map[string]int{
		"total": 1111, "2030-01-01": 1, "2030-01-02": 110, "2030-01-03": 1000, "/src/shop": 111, "/src/shopping": 1000,
		left.ID.String(): 10, right.ID.String(): 101, other.ID.String(): 1000,
	})
	f.Equal(inputs(catalog.Filter{Since: storetest.Time(day), Projects: []string{"/src/shop"}}, time.FixedZone("west", -3600)), map[string]int{
		"total": 110, "2030-01-01": 110, "/src/shop": 110, left.ID.String(): 10, right.ID.String(): 100,
	})
}
