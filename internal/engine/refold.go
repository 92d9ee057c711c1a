package engine

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
)

const (
	// maxWaits bounds how often a refold waits. Summaries that come out longer
	// than their digests call for further merges, so once is not enough.
	maxWaits = 8
	// parallelChunks is the backlog from which digesting is worth spreading over the cores.
	parallelChunks = 32
	// backlogMessages is the number of new messages from which they are stored while the refold is planned.
	backlogMessages = 2000
)

// refold plans a new layout, waiting for its summaries if the user asked for that.
func (t *turn) refold(ctx context.Context, in *fold.Input, last fold.Layout) (*fold.Plan, error) {
	refold := in.Refold(last)
	var awaited []ident.ID
	for waits := 0; ; waits++ {
		stored, err := t.lookUp(ctx, refold.Wanted())
		if err != nil {
			return nil, err
		}
		backlogStored := t.storeBacklog(ctx)
		plan, err := refold.Plan(stored)
		if err := backlogStored(); err != nil {
			return nil, err
		}
		_, notReady := errors.AsType[*fold.NotReadyError](err)
		if plan == nil || t.Mode == Counting {
			return plan, err
		}
		t.nodes, t.demands = plan.New, plan.Demanded()
		wait := t.config.Wait && waits < maxWaits && len(t.demands) > 0 && !slices.Equal(t.demands, awaited)
		if !wait && !notReady {
			return plan, nil
		}

		// The producer reads its work from the store.
		if err := t.commit(ctx, t.batch()); err != nil {
			return nil, err
		}
		t.base = t.trail.tip()
		t.demand()
		if !wait {
			return nil, err
		}
		if err := t.call.Wait(ctx); err != nil {
			return nil, err
		}
		awaited = t.demands
	}
}

// storeBacklog begins to store a history that is mostly new, because that takes
// as long as digesting it. The function that it returns waits for the outcome.
func (t *turn) storeBacklog(ctx context.Context) (wait func() error) {
	if t.Mode == Counting || t.base == t.trail.tip() || t.history.Len()-t.baseLength < backlogMessages {
		return func() error { return nil }
	}
	batch, outcome := t.batch(), make(chan error, 1)
	t.base = t.trail.tip()
	go func() { outcome <- t.commit(ctx, batch) }()
	return func() error { return <-outcome }
}

// anticipate asks for the summaries that the next refold will want, and for
// those that the view still lacks: that is how work resumes after a crash.
func (t *turn) anticipate(ctx context.Context, in *fold.Input, l fold.Layout, shown fold.View, refolded *fold.Plan) error {
	if refolded != nil {
		t.trail.shadowed = 0
	}
	if t.Summarizer == nil || t.Mode == Counting || t.Hold || refolded != nil || t.history.Len() == 0 {
		return nil
	}
	if l.Cut != nil {
		t.demands = l.Cut.Unsummarized()
	}
	if !in.NearRefold(shown) || shown.Tokens < t.trail.shadowed+in.Settings.Chunk/4 {
		return nil
	}
	refold := in.Refold(l)
	stored, err := t.lookUp(ctx, refold.Wanted())
	if err != nil {
		return err
	}
	plan, err := refold.Shadow(stored)
	if err != nil {
		return err
	}
	t.shadow = plan
	if t.nodes, t.demands = plan.New, plan.Demanded(); len(t.demands) == 0 {
		t.trail.shadowed = shown.Tokens
	}
	return nil
}

func (t *turn) demand() {
	if t.Summarizer != nil && len(t.demands) > 0 {
		t.call.Demand(t.demands, t.summaryTokens)
	}
}

// lookUp loads the wanted nodes that exist, and level by level the merges over them.
func (t *turn) lookUp(ctx context.Context, wanted []ident.ID) (fold.Stored, error) {
	stored := fold.Stored{History: t.trail.tip(), Each: inParallel}
	nodes, err := t.call.Nodes(ctx, wanted)
	seen := map[ident.ID]bool{}
	for err == nil && len(nodes) > 0 {
		var firsts []ident.ID
		for _, n := range nodes {
			if !seen[n.ID] {
				seen[n.ID], firsts, stored.Nodes = true, append(firsts, n.ID), append(stored.Nodes, n)
			}
		}
		nodes, err = t.store.Merges(ctx, firsts)
	}
	return stored, err
}

func inParallel(n int, do func(i int)) {
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			do(i)
		}
	}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0)-1, n/parallelChunks) {
		workers.Go(work)
	}
	work()
	workers.Wait()
}
