package storetest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// step stores a history of one message, and a step at it.
func (f *Fixture) step(second int, text string) store.Step {
	f.Helper()
	step := Step(f.Say(root, second, text))
	f.Commit(&store.Batch{Steps: []store.Step{step}})
	return step
}

// call settles a call with an aside, which may be empty.
func (f *Fixture) call(step store.Step, second int, aside string) store.Call {
	f.Helper()
	c := store.Call{ID: ID(fmt.Sprint("call ", second)), Purpose: store.Reply, At: Time(second), Aside: []byte(aside)}
	f.Settle(store.Settlement{Step: step.StepKey, Call: &c})
	c.Step = step.StepKey
	return c
}

func (f *Fixture) hasAsides(history ident.ID) (all []bool) {
	f.Helper()
	for _, step := range f.Find(history).Steps[history] {
		all = append(all, step.HasAsides)
	}
	return all
}

func testCalls(f *Fixture) {
	ctx, a, b := f.Context(), f.step(0, "a"), f.step(0, "b")
	again := a
	again.Generation, again.HasAsides = 2, true
	f.Commit(&store.Batch{Steps: []store.Step{again}})

	calls := []store.Call{f.call(b, 9, ""), f.call(a, 8, ""), f.call(again, 7, ""), f.call(b, 6, "")}
	f.call(a, 8, "too late: this call is stored")
	f.Equal(f.hasAsides(a.History), []bool{false, false})
	calls = append(calls, f.call(again, 5, "aside"), f.call(again, 4, ""))
	f.Equal(f.hasAsides(a.History), []bool{false, true})
	f.Equal(f.hasAsides(b.History), []bool{false})

	never := a
	never.Generation = 3
	f.call(never, 3, "of no step")
	long := ids(a.History, b.History)
	for i := range 300 {
		long = append(long, ID(fmt.Sprint(i)))
	}
	want(f, calls)(f.Store.Calls(ctx, long))
	want(f, []store.Call{calls[0], calls[3]})(f.Store.Calls(ctx, ids(b.History)))
	want(f, []store.Call{})(f.Store.Calls(ctx, nil))
	f.Equal(f.Dump().Calls, calls)
}

func testForgetCalls(f *Fixture) {
	kept, gone := f.step(0, "kept"), f.step(1, "gone")
	calls := []store.Call{f.call(kept, 2, "kept")}
	f.call(gone, 3, "gone")
	f.Forget(f.Conversations()[0])
	f.call(gone, 4, "late")
	f.Equal(f.Dump().Calls, calls)

	// The same history may come back under the same key.
	f.step(5, "gone")
	f.Equal(f.Dump().Calls, calls)
	f.Equal(f.hasAsides(gone.History), []bool{false})
}

func testActivity(f *Fixture) {
	early, late := f.step(0, "early"), f.step(5, "late")
	f.call(early, 4, "")
	calls := []store.Call{f.call(late, 6, "aside"), f.call(early, 5, "")}
	other := f.Tenant("other")
	other.call(other.step(7, "other"), 8, "")

	got := &store.Records{}
	f.OK(f.Store.Activity(f.Context(), Time(5), func(r *store.Records) error {
		got.Append(r)
		return nil
	}))
	late.HasAsides, calls[0].Aside = true, nil
	f.Equal(got, &store.Records{Steps: []store.Step{late}, Calls: calls})
	f.Equal(string(f.Dump().Calls[1].Aside), "aside")
}

func testCalibrationRaces(f *Fixture) {
	const each = 10
	f.race(func(racer int) error {
		add := &store.Calibrate{Model: "m", Update: func(old []byte) ([]byte, error) { return append(slices.Clip(old), byte(racer)), nil }}
		for range each {
			if err := f.Store.Settle(f.Context(), store.Settlement{Calibrate: add}); err != nil {
				return err
			}
		}
		return nil
	})
	c, err := f.Store.Calibration(f.Context(), "m")
	f.OK(err)
	f.Equal(len(c.Data), racers*each)
}

func testSettleFails(f *Fixture) {
	step := f.step(0, "a")
	before, failure := f.Dump(), errors.New("no calibration")
	f.Is(f.Store.Settle(f.Context(), store.Settlement{
		Step: step.StepKey, Outcome: &store.Outcome{Input: 1}, Call: &store.Call{ID: ID("call"), Aside: []byte("aside")},
		Calibrate: &store.Calibrate{Model: "m", Update: func([]byte) ([]byte, error) { return nil, failure }},
	}), failure)
	f.Equal(f.Dump(), before)
}
