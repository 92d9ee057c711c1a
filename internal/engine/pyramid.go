package engine

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/model"
	"github.com/pleat/pleat/internal/store"
)

const (
	// maxWaits bounds how often a refold waits. Summaries that come out longer
	// than their digests call for further merges, so once is not enough.
	maxWaits = 8
	// parallelChunks is the backlog from which digesting is worth spreading over the cores.
	parallelChunks = 32
	// shadowsPerChunk is how often a plan that had nothing to ask for is made again while the view grows by a chunk.
	shadowsPerChunk = 4
)

// pyramid is the default strategy.
type pyramid struct {
	// wait lets a refold wait for the summaries that it demands.
	wait bool
}

func (pyramid) profile() string { return "" }

func (p pyramid) decide(ctx context.Context, s *situation, fx effects) (decision, error) {
	d, err := p.decideWithin(ctx, s, fx, s.sizing.Learned)
	if _, tooLarge := errors.AsType[*fold.TooLargeError](err); tooLarge && s.sizing.Learned < s.sizing.Stated {
		// What was learned from other requests is no reason to refuse this one untried.
		d, err = p.decideWithin(ctx, s, fx, s.sizing.Stated)
	}
	if tooLarge, ok := errors.AsType[*fold.TooLargeError](err); ok {
		return d, inProviderTokens(tooLarge, s.sizing)
	}
	return d, err
}

// inProviderTokens restates a refusal in the unit that the user set.
func inProviderTokens(e *fold.TooLargeError, s model.Sizing) error {
	return &fold.TooLargeError{
		Needed: int(math.Ceil(s.Scaled(e.Needed))), Fixed: int(math.Ceil(s.Scaled(e.Fixed))), Budget: min(s.Budget, int(s.Scaled(e.Budget))),
	}
}

// decideWithin extends the last view if that fits a budget in uncalibrated tokens, and otherwise refolds.
func (p pyramid) decideWithin(ctx context.Context, s *situation, fx effects, budget int) (decision, error) {
	in := s.input(budget)
	layout, fits := in.Extend()
	if leavesRaw := s.past.layout.Raw() && (!layout.Raw() || !fits && !s.Hold); leavesRaw {
		layout = s.stripChanged(layout)
		if s.past.changed && !s.KeepThinking && slices.ContainsFunc(s.history.Messages, message.Thinks) {
			// The client has made thinking stale, and from here on that is pleat's to drop. It takes a refold.
			layout, fits = layout.Strip(s.history, 0), false
		}
	}
	if fits && !s.changesTools(layout, budget) || s.Hold {
		layout, err := s.withPassages(ctx, fx, layout, budget)
		if err != nil {
			return decision{}, err
		}
		shown := layout.Render(s.history)
		d, err := anticipate(ctx, s, fx, in, layout, shown)
		d.view = s.view(in, layout, shown)
		return d, err
	}
	if s.history.Len() == 0 {
		return decision{}, &fold.TooLargeError{Needed: in.Fixed, Fixed: in.Fixed, Budget: in.Budget}
	}
	note, demand, err := p.noteForRefold(ctx, s, fx, in, layout)
	if err != nil {
		return decision{}, err
	}
	if in.Note = note; note == nil {
		if in.Inherited, err = s.inherited(ctx, fx.store, layout); err != nil {
			return decision{}, err
		}
	}
	plan, err := p.refoldFitting(ctx, s, fx, in, layout)
	if err != nil {
		return decision{}, err
	}
	if layout, err = s.withPassages(ctx, fx, plan.Layout, budget); err != nil {
		return decision{}, err
	}
	s.cache.shadowed = 0
	v := s.view(in, layout, layout.Render(s.history))
	v.Refolded, v.Plan = true, plan
	d := decision{view: v, work: workOf(plan, in), note: note, demand: demand}
	if demand != nil {
		d.work.demands = slices.DeleteFunc(d.work.demands, func(id ident.ID) bool { return id == note.Node })
	}
	return d, nil
}

// refoldFitting gives up what is not the agent's own, the room for recall and then that for notes, before it refuses.
func (p pyramid) refoldFitting(ctx context.Context, s *situation, fx effects, last *fold.Input, l fold.Layout) (*fold.Plan, error) {
	in, layout := s.atRefold(last, l, true)
	least, leastLayout := s.atRefold(last, l, false)
	tried := s.withoutNotes(in, layout)
	plan, err := p.refold(ctx, s, fx, tried, layout)
	for _, next := range []*fold.Input{s.withoutNotes(least, leastLayout), least} {
		if _, tooLarge := errors.AsType[*fold.TooLargeError](err); tooLarge && next.Fixed < tried.Fixed {
			tried = next
			plan, err = p.refold(ctx, s, fx, next, leastLayout)
		}
	}
	return plan, err
}

func workOf(plan *fold.Plan, in *fold.Input) work {
	return work{nodes: plan.New, demands: plan.Demanded(), summaryTokens: in.Settings.Summary}
}

// refold plans a new layout, waiting for its summaries if the user asked for that.
func (p pyramid) refold(ctx context.Context, s *situation, fx effects, in *fold.Input, last fold.Layout) (*fold.Plan, error) {
	refold := in.Refold(last)
	var awaited []ident.ID
	for waits := 0; ; waits++ {
		stored, err := lookUp(ctx, s, fx, refold.Wanted())
		if err != nil {
			return nil, err
		}
		backlogStored := fx.writer.storeBacklog(ctx)
		plan, err := refold.Plan(stored)
		if err := backlogStored(); err != nil {
			return nil, err
		}
		if errors.Is(err, store.ErrNotFound) {
			return nil, errLostNode
		}
		_, notReady := errors.AsType[*fold.NotReadyError](err)
		if plan == nil || s.Mode == Counting {
			return plan, err
		}
		work := workOf(plan, in)
		wait := p.wait && waits < maxWaits && len(work.demands) > 0 && !slices.Equal(work.demands, awaited)
		if !wait && !notReady {
			return plan, nil
		}

		// The producer reads its work from the store.
		if err := fx.writer.commit(ctx, fx.writer.batch(work.nodes)); err != nil {
			return nil, err
		}
		work.demand(s.attempt, fx.summaries)
		if !wait {
			return nil, err
		}
		if err := fx.summaries.Wait(ctx); err != nil {
			return nil, err
		}
		awaited = work.demands
	}
}

// anticipate asks for the summaries that the next refold will want, and for
// those that the view still lacks: that is how work resumes after a crash.
func anticipate(ctx context.Context, s *situation, fx effects, in *fold.Input, l fold.Layout, shown fold.View) (decision, error) {
	if s.Summarizer == nil || s.Mode == Counting || s.Hold || s.history.Len() == 0 {
		return decision{}, nil
	}
	if in.Noting {
		return s.anticipateNote(ctx, fx, in, l, shown)
	}
	if !in.NearRefold(shown) || shown.Tokens < s.cache.shadowed+in.Settings.Chunk/shadowsPerChunk {
		if l.Cut == nil {
			return decision{}, nil
		}
		return decision{work: work{demands: l.Cut.Unsummarized(), summaryTokens: in.Settings.Summary}}, nil
	}
	refold := s.withoutNotes(in, l).Refold(l)
	stored, err := lookUp(ctx, s, fx, refold.Wanted())
	if err != nil {
		return decision{}, err
	}
	plan, err := refold.Shadow(stored)
	if errors.Is(err, store.ErrNotFound) {
		return decision{}, errLostNode
	} else if err != nil {
		return decision{}, err
	}
	d := decision{work: workOf(plan, in), shadow: plan}
	if len(d.work.demands) == 0 {
		s.cache.shadowed = shown.Tokens
	}
	return d, nil
}

// lookUp loads the wanted nodes that exist, and level by level the merges over them.
func lookUp(ctx context.Context, s *situation, fx effects, wanted []ident.ID) (fold.Stored, error) {
	stored := fold.Stored{History: s.id(), Each: inParallel}
	nodes, err := fx.summaries.Nodes(ctx, wanted)
	seen := map[ident.ID]bool{}
	for err == nil && len(nodes) > 0 {
		var firsts []ident.ID
		for _, n := range nodes {
			// One whose text was damaged is made anew, as one that is missing.
			blank := n.Digest == "" && n.Summary == "" && n.History.IsZero()
			if !seen[n.ID] && !blank {
				seen[n.ID] = true
				firsts = append(firsts, n.ID)
				stored.Nodes = append(stored.Nodes, n)
			}
		}
		nodes, err = fx.store.Merges(ctx, firsts)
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
