package storetest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

var root store.History

// commitSample stores the sample as requests would.
func (f *Fixture) commitSample() *store.Records {
	f.Helper()
	r := Sample()
	f.Commit(&store.Batch{
		Messages: r.Messages, Histories: r.Histories, Nodes: r.Nodes, Cuts: r.Cuts, Blobs: r.Blobs, Steps: r.Steps,
		Move: &store.Move{To: r.Named[0]},
	})
	f.Settle(store.Settlement{Step: r.Steps[0].StepKey, Outcome: &r.Steps[0].Outcome, Call: &r.Calls[0], Calibrate: Set(r.Calibrations[0])})
	f.Settle(store.Settlement{Step: r.Steps[0].StepKey, Call: &r.Calls[1]})
	return r
}

// want returns a function that checks the results of a read.
func want[T any](f *Fixture, value T) func(T, error) {
	return func(got T, err error) {
		f.Helper()
		f.OK(err)
		f.Equal(got, value)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func (f *Fixture) holdsSample() {
	f.Helper()
	ctx, s, r := f.Context(), f.Store, Sample()
	a, empty, tip := r.Messages[0], r.Messages[2], r.Histories[1]
	want(f, []store.Message{empty, a, empty})(s.Messages(ctx, ids(empty.ID, a.ID, empty.ID)))
	want(f, r.Blobs)(s.Blobs(ctx, ids(r.Blobs[0].ID)))
	want(f, r.Histories)(s.Lineage(ctx, tip.ID))
	want(f, r.Nodes[:1])(s.Nodes(ctx, ids(r.Nodes[0].ID, ID("other"), r.Nodes[0].ID)))
	want(f, r.Nodes[1:])(s.Merges(ctx, ids(r.Nodes[0].ID, a.ID, r.Nodes[0].ID)))
	want(f, r.Cuts[0])(s.Cut(ctx, r.Cuts[0].ID))
	want(f, r.Calls)(s.Calls(ctx, ids(tip.ID, tip.Base, tip.ID)))
	want(f, r.Named[0])(s.Named(ctx, Awkward))
	want(f, r.Calibrations[0])(s.Calibration(ctx, Awkward))
	f.Equal(f.Find(tip.Base, ID("other"), tip.ID).Steps, map[ident.ID][]store.Step{tip.Base: nil, tip.ID: r.Steps})
}

func (f *Fixture) lacksSample() {
	f.Helper()
	ctx, s, r := f.Context(), f.Store, Sample()
	tip, node := r.Histories[1].ID, r.Nodes[1].ID
	_, _, transcript := s.Transcript(ctx, tip, 0)
	_, _, claim := s.Claim(ctx, node, Time(20), Time(21))
	for _, err := range []error{
		errorOf(s.Messages(ctx, ids(r.Messages[0].ID))), errorOf(s.Blobs(ctx, ids(r.Blobs[0].ID))), errorOf(s.Lineage(ctx, tip)),
		errorOf(s.Cut(ctx, r.Cuts[0].ID)), errorOf(s.Named(ctx, Awkward)), transcript, claim,
	} {
		f.Is(err, store.ErrNotFound)
	}
	want(f, []store.Node{})(s.Nodes(ctx, ids(node)))
	want(f, []store.Node{})(s.Merges(ctx, ids(r.Nodes[0].ID)))
	want(f, []store.Call{})(s.Calls(ctx, ids(tip)))
	f.Equal(len(f.Find(tip).Steps), 0)
	f.Equal(len(f.Conversations()), 0)
}

func testRoundTrip(f *Fixture) {
	f.OK(f.Store.Ping(f.Context()))
	f.commitSample()
	f.holdsSample()
	f.Whole()
}

func testImmutable(f *Fixture) {
	r := f.commitSample()
	h := r.Histories[1]
	f.Commit(&store.Batch{
		Messages:  []store.Message{{ID: r.Messages[0].ID, Raw: []byte("other"), Index: 9}},
		Histories: []store.History{{ID: h.ID, Base: ID("other"), Length: 9, Used: Time(0)}},
		Nodes:     []store.Node{{ID: r.Nodes[0].ID}, {ID: r.Nodes[1].ID, Summary: "other"}},
		Cuts:      []store.Cut{{ID: r.Cuts[0].ID}},
		Blobs:     []store.Blob{{ID: r.Blobs[0].ID}},
	})
	f.holdsSample()

	f.Commit(&store.Batch{Histories: []store.History{{ID: h.ID, Used: Time(50)}}})
	r.Histories[1].Used = Time(50)
	want(f, r.Histories)(f.Store.Lineage(f.Context(), h.ID))
}

func testMissing(f *Fixture) {
	ctx := f.Context()
	f.lacksSample()
	f.Is(errorOf(f.Store.Calibration(ctx, "model")), store.ErrNotFound)
	f.Equal(f.Find(), store.Found{Epoch: 1})
	want(f, []store.Message{})(f.Store.Messages(ctx, nil))
	f.Commit(&store.Batch{})
	f.Say(root, 0, "a")
	f.Is(errorOf(f.Store.Messages(ctx, ids(ID("a"), ID("b")))), store.ErrNotFound)
}

func testLongLists(f *Fixture) {
	var all store.Records
	var messages, histories []ident.ID
	tip := root
	for i := range 1500 {
		text := fmt.Sprint(i)
		if i == 700 {
			text = strings.Repeat("large ", 1<<20)
		}
		all.Append(Extend(tip, i, text).Records())
		tip = all.Histories[i]
		messages, histories = append(messages, ID(text)), append(histories, tip.ID, ID(text))
	}
	f.Commit(&store.Batch{Messages: all.Messages, Histories: all.Histories})
	f.Equal(len(f.Find(histories...).Steps), len(all.Histories))
	got, err := f.Store.Messages(f.Context(), messages)
	f.OK(err)
	f.Equal(slices.EqualFunc(got, all.Messages, func(a, b store.Message) bool { return a.ID == b.ID && string(a.Raw) == string(b.Raw) }), true)
	f.Equal(f.Forget(f.Conversations()...), store.Forgotten{Conversations: 1, Messages: len(messages)})
	f.Equal(f.Dump(), &store.Records{})
}

func testConflicts(f *Fixture) {
	base := f.Say(root, 0, "a")
	f.Commit(&store.Batch{Steps: []store.Step{Step(base)}, Move: Name("name", base)})
	before := f.Dump()
	good := func() *store.Batch {
		b := Extend(base, 1, "b")
		b.Epoch, b.Nodes, b.Steps = 1, []store.Node{Node(1, ID("b"))}, []store.Step{Step(b.Histories[0])}
		b.Move = Name("name", b.Histories[0])
		b.Move.From, b.Move.To.Version = base.ID, 2
		return b
	}
	for name, spoil := range map[string]func(*store.Batch){
		"epoch":             func(b *store.Batch) { b.Epoch = 2 },
		"missing base":      func(b *store.Batch) { b.Histories[0].Base = ID("other") },
		"no base":           func(b *store.Batch) { b.Histories[0].Base = ident.ID{} },
		"base's length":     func(b *store.Batch) { b.Histories[0].Length++ },
		"step taken":        func(b *store.Batch) { b.Steps = append(b.Steps, Step(base)) },
		"step twice":        func(b *store.Batch) { b.Steps = append(b.Steps, b.Steps[0]) },
		"step's history":    func(b *store.Batch) { b.Steps[0].History = ID("other") },
		"name taken":        func(b *store.Batch) { b.Move = Name("name", base) },
		"name missing":      func(b *store.Batch) { b.Move.To.Name = "other" },
		"version skipped":   func(b *store.Batch) { b.Move.To.Version = 3 },
		"moved from":        func(b *store.Batch) { b.Move.From = ID("other") },
		"moved to no where": func(b *store.Batch) { b.Move.To.History = ID("other") },
	} {
		f.Log(name)
		b := good()
		spoil(b)
		f.Is(f.Store.Commit(f.Context(), b), store.ErrConflict)
		f.Equal(f.Dump(), before)
	}
	f.Commit(good())
	want(f, good().Move.To)(f.Store.Named(f.Context(), "name"))
}

func testSteps(f *Fixture) {
	ctx, h := f.Context(), f.Say(root, 0, "a")
	var steps []store.Step
	for _, profile := range []ident.ID{{1}, {200}} {
		for generation := 1; generation <= 2; generation++ {
			steps = append(steps, store.Step{StepKey: store.StepKey{History: h.ID, Profile: profile, Generation: generation}, At: Time(len(steps))})
		}
	}
	for _, i := range []int{2, 3, 0, 1} {
		f.Commit(&store.Batch{Steps: steps[i : i+1]})
	}
	earlier := f.Find(h.ID).Steps[h.ID]
	f.Equal(f.Conversations()[0].Used, Time(3))

	outcome := store.Outcome{Refusal: store.TooLong, Input: 7}
	f.Settle(store.Settlement{Step: steps[1].StepKey, Outcome: &outcome, Calibrate: Set(store.Calibration{Model: "m", Data: []byte("old")})})
	f.Equal(earlier, steps)
	steps[1].Outcome = outcome
	f.Equal(f.Find(h.ID).Steps[h.ID], steps)

	calibration := store.Calibration{Model: "m", Data: []byte("new")}
	f.Settle(store.Settlement{Step: store.StepKey{History: ID("forgotten")}, Outcome: &outcome, Calibrate: Set(calibration)})
	want(f, calibration)(f.Store.Calibration(ctx, "m"))
}

func testTranscripts(f *Fixture) {
	rewrite := func(base store.History, index int, with string, texts ...string) store.History {
		b := Extend(base, 0, texts...)
		h := &b.Histories[0]
		h.ID, h.Rewritten = h.ID.Chain(ID(with)), []store.Rewrite{{Index: index, Message: ID(with)}}
		f.Commit(b)
		return *h
	}
	ab := f.Say(root, 0, "a", "b")
	abc := f.Say(ab, 0, "c")
	abcde := f.Say(abc, 0, "d", "e")
	branch := f.Say(f.Say(abc, 0, "x"), 0, "y", "z")
	once := rewrite(abcde, 1, "1")
	twice := rewrite(f.Say(once, 0, "f"), 1, "2", "g")
	for letters, h := range map[string]store.History{
		"ab": ab, "abcde": abcde, "abcxyz": branch, "a1cde": once, "a2cdefg": twice, "a2cde3gh": rewrite(twice, 5, "3", "h"),
	} {
		var all []ident.ID
		for _, letter := range letters {
			all = append(all, ID(string(letter)))
		}
		for from := range len(all) + 2 {
			record, got, err := f.Store.Transcript(f.Context(), h.ID, from)
			f.OK(err)
			f.Equal(record, h)
			f.Equal(got, all[min(from, len(all)):])
		}
	}
	want(f, []store.History{ab, abc, abcde, once})(f.Store.Lineage(f.Context(), once.ID))
	want(f, []store.History{abcde, once})(f.Store.LineageFrom(f.Context(), once.ID, abc.Length))
	want(f, []store.History{once})(f.Store.LineageFrom(f.Context(), once.ID, once.Length))
}

func testConversations(f *Fixture) {
	base := f.Say(root, 9, "a")
	left, right, named := f.Say(base, 1, "left"), f.Say(base, 3, "right"), f.Say(root, 2, "named")
	f.Commit(&store.Batch{Move: Name("base", store.History{ID: base.ID, Used: Time(0)})})
	f.Commit(&store.Batch{Move: Name("tip", named)})
	f.Commit(&store.Batch{Move: &store.Move{To: store.Named{Name: "empty", Version: 1, Lead: ids(ID("a")), Used: Time(4)}}})
	f.Equal(f.Conversations(), []store.Conversation{
		{Name: "base", History: base.ID, Length: 1, Used: Time(9)},
		{Name: "empty", Lead: ids(ID("a")), Used: Time(4)},
		{History: right.ID, Length: 2, Format: "chat", Used: Time(3)},
		{Name: "tip", History: named.ID, Length: 1, Format: "chat", Used: Time(2)},
		{History: left.ID, Length: 2, Format: "chat", Used: Time(1)},
	})
}

func testTenants(f *Fixture) {
	ctx, one, two := f.Context(), f.Tenant(Awkward), f.Tenant("two")
	r := one.commitSample()
	for _, other := range []*Fixture{f, two} {
		other.lacksSample()
		other.Is(errorOf(other.Store.Calibration(ctx, Awkward)), store.ErrNotFound)
		other.Is(other.Store.Commit(ctx, Extend(r.Histories[1], 0, "more")), store.ErrConflict)
		other.Settle(store.Settlement{Step: r.Steps[0].StepKey, Outcome: &store.Outcome{}, Call: &store.Call{ID: ID("crossed")}})
		other.Equal(other.Forget(one.Conversations()...), store.Forgotten{})
		other.Equal(other.Dump(), &store.Records{})
	}
	want(f, []string{Awkward})(f.Store.Tenants(ctx))

	two.commitSample()
	node, fence := two.claim(r.Nodes[1].ID, 10, 20)
	f.Is(one.Store.Publish(ctx, node.ID, fence, "crossed", Time(11)), store.ErrFenced)
	two.Forget(two.Conversations()...)
	two.lacksSample()
	one.holdsSample()
	f.Equal([]int64{one.Find().Epoch, two.Find().Epoch}, []int64{1, 2})
	want(f, []string{Awkward, "two"})(two.Store.Tenants(ctx))
}

func testRestore(f *Fixture) {
	ctx, r := f.Context(), Sample()
	r.Nodes[0].Summary = ""
	f.Is(f.Store.Restore(ctx, 2, r), store.ErrConflict)
	f.Is(f.Store.Restore(ctx, 1, &store.Records{Messages: r.Messages, Histories: r.Histories[1:]}), store.ErrConflict)
	f.Equal(f.Dump(), &store.Records{})
	f.OK(f.Store.Restore(ctx, 1, r))
	f.OK(f.Store.Restore(ctx, 1, Sample()))
	f.holdsSample()

	r = Sample()
	r.Nodes[0].Summary, r.Named[0].Version, r.Steps[0].Outcome.Input, r.Calibrations[0].Data = "other", 7, 7, nil
	f.OK(f.Store.Restore(ctx, 0, r))
	f.holdsSample()

	copied := f.Tenant("copy")
	f.OK(copied.Store.Restore(ctx, 1, f.dumpInOrder()))
	f.Equal(copied.Dump(), f.Dump())
}
