package storetest

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/pleat/pleat/internal/store"
)

func testForgetShared(f *Fixture) {
	base := f.Say(root, 0, "a", "b")
	left, right := f.Say(f.Say(base, 1, "secret"), 2, "both"), f.Say(base, 3, "both")
	shared, private := Node(1, ID("a"), ID("b")), Node(1, ID("secret"), ID("both"))
	merge := Node(2, shared.ID, private.ID)
	leftStep, rightStep := Step(left), Step(right)
	leftStep.Lead, leftStep.Blobs, leftStep.Cut = ids(ID("lead"), ID("left lead")), ids(ID("tools"), ID("clip")), ID("cut")
	rightStep.Lead, rightStep.Blobs = ids(ID("lead")), ids(ID("tools"))
	f.Commit(&store.Batch{
		Messages: []store.Message{Message("lead"), Message("left lead"), Message("stray")},
		Nodes:    []store.Node{Node(3, merge.ID), merge, shared, private},
		Blobs:    []store.Blob{{ID: ID("tools")}, {ID: ID("clip")}},
		Cuts:     []store.Cut{{ID: ID("cut"), History: left.ID}},
		Steps:    []store.Step{leftStep, rightStep},
	})

	f.Equal(f.Forget(base.Conversation()), store.Forgotten{})
	f.Equal(f.Find().Epoch, int64(1))

	f.Equal(f.Forget(left.Conversation(), left.Conversation()), store.Forgotten{Conversations: 1, Messages: 3, Nodes: 3})
	f.Equal(f.texts(), []string{"a", "b", "both", "lead"})
	all := f.Dump()
	f.Equal(store.Records{Nodes: all.Nodes, Blobs: all.Blobs, Cuts: all.Cuts, Steps: all.Steps},
		store.Records{Nodes: []store.Node{shared}, Blobs: []store.Blob{{ID: ID("tools")}}, Steps: []store.Step{rightStep}})
	want(f, []store.Node{})(f.Store.Merges(f.Context(), ids(shared.ID)))
	f.Equal(f.Conversations(), []store.Conversation{right.Conversation()})

	f.Equal(f.Forget(left.Conversation()), store.Forgotten{})
	f.Forget(right.Conversation())
	f.Equal(f.Dump(), &store.Records{})
}

func testForgetUsed(f *Fixture) {
	base := f.Say(f.Say(root, 0, "a"), 1, "b")
	tip := f.Say(f.Say(base, 2, "c"), 3, "d")
	listed := f.Conversations()
	f.Commit(&store.Batch{Histories: []store.History{{ID: tip.ID, Used: Time(4)}, {ID: base.ID, Used: Time(5)}}})
	f.Equal(f.Forget(listed...), store.Forgotten{})

	f.Equal(f.Forget(f.Conversations()...), store.Forgotten{Conversations: 1, Messages: 2})
	base.Used = Time(5)
	f.Equal(f.Conversations(), []store.Conversation{base.Conversation()})

	// A base goes with the latest of its branches, in whatever order they are given.
	early, late := f.Say(base, 4, "early"), f.Say(base, 6, "late")
	f.Equal(f.Forget(early.Conversation(), late.Conversation()), store.Forgotten{Conversations: 2, Messages: 4})
}

func testForgetNamed(f *Fixture) {
	base := f.Say(root, 0, "a")
	tip := f.Say(base, 1, "b")
	withLead := Name("base", base)
	withLead.To.Lead = ids(ID("lead"))
	f.Commit(&store.Batch{Messages: []store.Message{Message("lead")}, Move: withLead})
	f.Commit(&store.Batch{Move: Name("one", tip)})
	f.Commit(&store.Batch{Move: Name("two", tip)})
	listed := f.Conversations()

	f.Equal(f.Forget(tip.Conversation()), store.Forgotten{})
	f.Equal(f.Forget(listed[0]), store.Forgotten{Conversations: 1})
	f.Is(errorOf(f.Store.Named(f.Context(), "one")), store.ErrNotFound)

	step := Step(tip)
	step.At = Time(2)
	f.Commit(&store.Batch{Steps: []store.Step{step}})
	f.Equal(f.Forget(listed[1]), store.Forgotten{})
	f.Equal(f.Forget(f.Conversations()[0]), store.Forgotten{Conversations: 1, Messages: 1})
	f.Equal(f.texts(), []string{"a", "lead"})

	f.Commit(&store.Batch{Move: Name("two", root)})
	f.Equal(f.Forget(listed[1]), store.Forgotten{})
	f.Equal(f.Forget(f.Conversations()...), store.Forgotten{Conversations: 2, Messages: 2})
	f.Equal(f.Dump(), &store.Records{})
}

func testForgetCuts(f *Fixture) {
	// Each of these was given a view with the cut of the one before, which is not its base.
	var line []store.History
	for i := range 3 {
		h := f.Say(f.Say(root, i, fmt.Sprint("base ", i)), i, fmt.Sprint("tip ", i))
		step := Step(h)
		step.Cut = ID(fmt.Sprint("cut ", i-1))
		if i > 0 {
			f.Commit(&store.Batch{Cuts: []store.Cut{{ID: step.Cut, History: line[i-1].ID}}, Steps: []store.Step{step}})
		}
		line = append(line, h)
	}
	before := f.Dump()
	f.Equal(f.Forget(line[0].Conversation(), line[1].Conversation()), store.Forgotten{})
	f.Equal(f.Dump(), before)
	f.Equal(f.Forget(f.Conversations()...), store.Forgotten{Conversations: 3, Messages: 6})
	f.Equal(f.Dump(), &store.Records{})
}

func testForgetFences(f *Fixture) {
	ctx, r := f.Context(), f.commitSample()
	node, early := f.claim(r.Nodes[1].ID, 10, 20)
	f.Forget(f.Conversations()...)
	f.lacksSample()
	f.Equal(f.Dump(), &store.Records{Calibrations: r.Calibrations})
	f.Is(f.Store.Commit(ctx, &store.Batch{Epoch: 1, Nodes: r.Nodes}), store.ErrConflict)
	f.Is(f.Store.Publish(ctx, node.ID, early, "late", Time(11)), store.ErrFenced)
	f.OK(f.Store.Release(ctx, node.ID, early, Time(30)))

	f.commitSample()
	f.holdsSample()
	f.claim(node.ID, 10, 20)
	f.Is(f.Store.Publish(ctx, node.ID, early, "late", Time(11)), store.ErrFenced)
}

// testForgetConcurrently has writers build on what they find, as the engine
// does, while others forget all that they can list.
func testForgetConcurrently(f *Fixture) {
	ctx, s := f.Context(), f.Store
	var clock, forgotten atomic.Int64
	write := func(writer int) error {
		tip := root
		for i := 0; i < 40 || forgotten.Load() < 3; i++ {
			found, err := s.Find(ctx, ids(tip.ID))
			if err != nil {
				return err
			}
			if _, ok := found.Steps[tip.ID]; !ok || i%10 == 0 {
				tip = root
			}
			b := Extend(tip, int(clock.Add(1)), fmt.Sprint("shared ", i%7), fmt.Sprint(writer, i))
			b.Epoch, b.Steps = found.Epoch, []store.Step{Step(b.Histories[0])}
			b.Nodes = []store.Node{Node(1, slices.Concat(tip.Appended, b.Histories[0].Appended)...)}
			if err := s.Commit(ctx, b); err == nil {
				tip = b.Histories[0]
			} else if !errors.Is(err, store.ErrConflict) {
				return err
			}
		}
		return nil
	}
	const forgetters = 2
	var finished atomic.Int64
	f.race(func(i int) error {
		if i >= forgetters {
			defer finished.Add(1)
			return write(i)
		}
		defer forgotten.Add(3) // Writers must not wait for one that has failed.
		for finished.Load() < racers-forgetters {
			listed, err := s.Conversations(ctx)
			if err != nil {
				return err
			}
			gone, err := s.Forget(ctx, listed[len(listed)/4:])
			if err != nil {
				return err
			}
			forgotten.Add(int64(min(gone.Conversations, 1)))
		}
		return nil
	})
	f.Whole()
}
