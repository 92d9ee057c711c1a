package engine

import (
	"context"
	"slices"

	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/store"
)

// notice keeps the deepest cut that another profile has made on the conversation's line.
func (p *past) notice(a *attempt, steps []*Step) {
	for _, step := range slices.Backward(steps) {
		if p.othersCut.IsZero() && step.Profile != a.profile {
			p.othersCut = step.Cut
		}
	}
}

// inherited returns the cut whose nodes a profile's first refold begins with, or nil.
// Chunks follow the budget, so without it a change of budget would lose every summary.
func (s *situation) inherited(ctx context.Context, records store.Store, last fold.Layout) (*fold.Cut, error) {
	if last.Cut != nil || s.past.othersCut.IsZero() || s.rebuild {
		return nil, nil
	}
	var cut *fold.Cut
	stored, err := records.Cut(ctx, s.past.othersCut)
	if err == nil {
		cut, err = DecodeCut(stored)
	}
	switch {
	case isLost(err):
		return nil, nil
	case err != nil:
		return nil, err
	case slices.ContainsFunc(cut.Nodes, func(n fold.CutNode) bool { return n.Summarized }):
		return cut, nil
	}
	return nil, nil
}
