package storetest

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

func (f *Fixture) claim(id ident.ID, now, until int) (store.Node, store.Fence) {
	f.Helper()
	node, fence, err := f.Store.Claim(f.Context(), id, Time(now), Time(until))
	f.OK(err)
	return node, fence
}

func testLeases(f *Fixture) {
	ctx, s, node := f.Context(), f.Store, Node(1, ID("a"))
	f.Commit(&store.Batch{Nodes: []store.Node{node}})
	issued := map[store.Fence]bool{0: true}
	granted := func(now, until int) store.Fence {
		f.Helper()
		got, fence := f.claim(node.ID, now, until)
		node.Busy, node.Leased = Time(until), true
		f.Equal(got, node)
		f.Equal(issued[fence], false)
		issued[fence] = true
		return fence
	}
	refused := func(now int) {
		f.Helper()
		got, fence := f.claim(node.ID, now, 99)
		f.Equal(got, node)
		f.Equal(fence, store.Fence(0))
	}

	first := granted(0, 10)
	refused(9)
	f.Is(s.Publish(ctx, node.ID, first, "late", Time(10)), store.ErrFenced)

	second := granted(10, 20)
	f.Is(s.Publish(ctx, node.ID, first, "taken over", Time(5)), store.ErrFenced)
	f.OK(s.Release(ctx, node.ID, first, Time(50)))
	refused(11)

	f.OK(s.Release(ctx, node.ID, second, Time(30)))
	node.Busy, node.Leased, node.Failures = Time(30), false, 1
	for _, stale := range []store.Fence{second, 0} {
		f.OK(s.Release(ctx, node.ID, stale, Time(50)))
		f.Is(s.Publish(ctx, node.ID, stale, "released", Time(12)), store.ErrFenced)
	}
	refused(29)

	f.OK(s.Release(ctx, node.ID, granted(30, 40), time.Time{}))
	last := granted(31, 40)
	f.OK(s.Publish(ctx, node.ID, last, Awkward, Time(39)))
	f.Is(s.Publish(ctx, node.ID, last, "again", Time(39)), store.ErrFenced)
	node.Busy, node.Leased, node.Summary = time.Time{}, false, Awkward
	refused(60)
}

const racers = 8

// race runs racers at once, and returns how many did not meet a conflict.
func (f *Fixture) race(racer func(i int) error) (winners int) {
	f.Helper()
	errs := make([]error, racers)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() { errs[i] = racer(i) })
	}
	wg.Wait()
	for _, err := range errs {
		if !errors.Is(err, store.ErrConflict) {
			f.OK(err)
			winners++
		}
	}
	return winners
}

func testRaces(f *Fixture) {
	ctx, s, base := f.Context(), f.Store, root
	for round := range 5 {
		same := Extend(base, round, fmt.Sprint("same ", round))
		same.Nodes = []store.Node{Node(1, same.Messages[0].ID)}
		f.Equal(f.race(func(int) error { return s.Commit(ctx, same) }), racers)
		base = same.Histories[0]

		f.Equal(f.race(func(int) error { return s.Commit(ctx, &store.Batch{Steps: []store.Step{Step(base)}}) }), 1)
		name := Name(fmt.Sprint(round), base)
		f.Equal(f.race(func(int) error { return s.Commit(ctx, &store.Batch{Move: name}) }), 1)
		name = &store.Move{To: name.To, From: base.ID}
		name.To.Version++
		f.Equal(f.race(func(int) error { return s.Commit(ctx, &store.Batch{Move: name}) }), 1)
		f.Equal(f.race(func(int) error {
			_, fence, err := s.Claim(ctx, same.Nodes[0].ID, Time(0), Time(1))
			if err == nil && fence == 0 {
				return store.ErrConflict
			}
			return err
		}), 1)

		// Siblings of several lengths, with messages in opposite orders, must not disturb each other.
		f.Equal(f.race(func(i int) error {
			texts := []string{fmt.Sprint(round, i), fmt.Sprint(round, racers-1-i), "x", "y"}[:2+i%3]
			sibling := Extend(base, round, texts...)
			child := Extend(sibling.Histories[0], round, "child")
			if err := errors.Join(s.Commit(ctx, sibling), s.Commit(ctx, child)); err != nil {
				return err
			}
			_, got, err := s.Transcript(ctx, child.Histories[0].ID, 0)
			if err == nil && chain(got) != child.Histories[0].ID {
				return fmt.Errorf("racer %d read a sibling's messages", i)
			}
			return err
		}), racers)
	}
	f.Whole()
}

func chain(messages []ident.ID) (history ident.ID) {
	for _, m := range messages {
		history = history.Chain(m)
	}
	return history
}
