package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// The search for the last step asks about this many histories at first, and at most.
const (
	firstLookUp = 32
	maxLookUp   = 4096
)

// maxUnlikeSteps is how many of a profile's latest steps at one history are read when none has this system prompt and tools.
const maxUnlikeSteps = 16

// errShallow means that the step needs more of a named conversation than is loaded.
var errShallow = errors.New("the loaded part of the conversation is too short")

// A place is what the store knows of a history's past.
type place struct {
	epoch int64
	// base is the longest stored history that this one continues, or else one that it rewrites.
	base       ident.ID
	baseLength int
	rewritten  []int

	// step is the deepest one of this profile, or nil, and layout is its layout.
	step   *Step
	layout fold.Layout
	// edited is where the client has changed the history of that step, or -1.
	edited int
	// generation is the highest at the history itself.
	generation int
	written    map[int][]fold.Sent
}

// locate searches from the history's end backwards for the last step taken on it.
func (t *turn) locate(ctx context.Context) error {
	t.place = place{edited: -1, written: map[int][]fold.Sent{}}
	trail, floor := t.trail, max(t.trail.from, 1)
	high, size := trail.length(), firstLookUp
	if trail.last > 0 {
		size = min(high-trail.last+1, maxLookUp)
	}
	for ; high >= floor && t.step == nil; size = min(max(size*8, firstLookUp), maxLookUp) {
		low := max(high-size+1, floor)
		ids := trail.chain[low-trail.from : high-trail.from+1]
		rewriting := trail.rewritten != nil && low <= trail.last && trail.last <= high
		if rewriting {
			ids = append(slices.Clip(ids), trail.original)
		}
		found, err := t.store.Find(ctx, ids)
		if err != nil {
			return err
		}
		if t.epoch == 0 {
			t.epoch = found.Epoch
			t.notice(found.Epoch)
		}
		for ; high >= low && t.step == nil; high-- {
			if err := t.visit(ctx, high, found); err != nil {
				return err
			}
			if rewriting && high == trail.last {
				if err := t.visitOriginal(ctx, found); err != nil {
					return err
				}
			}
		}
	}
	if !t.history.Serves(t.layout.Cut) || t.step == nil && trail.from > 0 {
		return errShallow
	}
	return nil
}

func (t *turn) visit(ctx context.Context, length int, found store.Found) (err error) {
	id := t.trail.at(length)
	records, stored := found.Steps[id]
	if !stored {
		return nil
	}
	if t.base.IsZero() {
		t.base, t.baseLength = id, length
	}
	steps, err := t.relevant(records)
	if err != nil {
		return err
	}
	for _, s := range steps {
		if s.Outcome.Refusal == store.NotRefused {
			t.written[length] = append(t.written[length], s.Sent)
		}
	}
	for _, s := range records {
		if s.Profile == t.profile && length == t.trail.length() {
			t.generation = max(t.generation, s.Generation)
		}
	}
	if t.step = t.latest(steps); t.step != nil {
		t.layout, err = t.loadLayout(ctx, t.step, t.trail.layout)
	}
	return err
}

// visitOriginal builds on the history that the client has rewritten. Its cut
// still serves if the changes lie in the raw tail.
func (t *turn) visitOriginal(ctx context.Context, found store.Found) error {
	records, stored := found.Steps[t.trail.original]
	if !stored || !t.base.IsZero() {
		return nil
	}
	t.base, t.baseLength, t.rewritten = t.trail.original, t.trail.last, t.trail.rewritten
	steps, err := t.relevant(records)
	step := t.latest(steps)
	if step == nil {
		return err
	}
	l, err := t.loadLayout(ctx, step, t.trail.layout)
	if l, ok := l.Rewritten(t.rewritten); ok && err == nil {
		t.step, t.layout, t.edited = step, l, t.rewritten[0]
	}
	return err
}

// relevant decodes the steps at one history that this conversation may have
// taken. Those under another system prompt or tools are side requests, if there
// is one under this.
func (t *turn) relevant(records []store.Step) ([]*Step, error) {
	lead, preamble := idsOf(t.lead), idsOf(t.Preamble)
	records = slices.DeleteFunc(slices.Clone(records), func(s store.Step) bool {
		return s.Profile != t.profile && (s.Rehearsal || t.Mode == Rehearsal)
	})
	// A common opening has a step for every system prompt that it came with, so most are ruled out unread.
	alike, err := decodeSteps(slices.DeleteFunc(slices.Clone(records), func(s store.Step) bool {
		return !slices.Equal(s.Lead, lead) || !slices.Equal(s.Blobs[:min(len(s.Blobs), len(preamble))], preamble)
	}))
	alike = slices.DeleteFunc(alike, func(s *Step) bool { return s.preambleID() != t.preamble })
	if err != nil || t.latest(alike) != nil {
		return alike, err
	}
	read := map[ident.ID]int{}
	var recent []store.Step
	for _, s := range slices.Backward(records) {
		if read[s.Profile]++; read[s.Profile] <= maxUnlikeSteps {
			recent = append(recent, s)
		}
	}
	slices.Reverse(recent)
	return decodeSteps(recent)
}

func decodeSteps(records []store.Step) (steps []*Step, err error) {
	steps = make([]*Step, len(records))
	for i, record := range records {
		if steps[i], err = DecodeStep(record); err != nil {
			return nil, err
		}
	}
	return steps, nil
}

// latest returns the last generation of this profile, or nil.
func (t *turn) latest(steps []*Step) *Step {
	for _, s := range slices.Backward(steps) {
		if s.Profile == t.profile {
			return s
		}
	}
	return nil
}
