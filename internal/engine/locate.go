package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// The search for the last step asks about this many histories at first, that many times more in each further round, and at most.
const (
	firstLookUp  = 32
	lookUpGrowth = 8
	maxLookUp    = 4096
)

// maxUnlikeSteps is how many of a profile's latest steps at one history are read when none has this system prompt and tools.
const maxUnlikeSteps = 16

// errShallow means that the step needs more of a named conversation than is loaded.
var errShallow = errors.New("the loaded part of the conversation is too short")

// past is what the store knows of a history.
type past struct {
	epoch int64
	base  base
	// generation is the highest at the history itself.
	generation int

	// step is the conversation's last one under this profile, or nil, and layout is its layout.
	step   *Step
	layout fold.Layout
	// replyAt is the index at which that step's reply stands in this history, if it has one.
	replyAt int
	// edited is where the client has changed the history of that step, or -1.
	edited int
	// written lists the views that were sent from that step on, by the index of their replies.
	written map[int][]fold.Sent
}

// A base is the longest stored history that another continues, or else one that it rewrites.
type base struct {
	id        ident.ID
	length    int
	rewritten []int
}

// locate searches from the history's end backwards for the last step taken on it.
func (e *Engine) locate(ctx context.Context, a *attempt) (*past, error) {
	p := &past{edited: -1, written: map[int][]fold.Sent{}}
	c := a.cache
	floor := max(c.from, 1)
	high, size := c.length(), firstLookUp
	if c.last > 0 {
		size = min(high-c.last+1, maxLookUp)
	}
	for ; high >= floor && p.step == nil; size = min(max(size*lookUpGrowth, firstLookUp), maxLookUp) {
		low := max(high-size+1, floor)
		ids := c.chain[low-c.from : high-c.from+1]
		rewriting := c.rewritten != nil && low <= c.last && c.last <= high
		if rewriting {
			ids = append(slices.Clip(ids), c.original)
		}
		found, err := e.store.Find(ctx, ids)
		if err != nil {
			return nil, err
		}
		if p.epoch == 0 {
			p.epoch = found.Epoch
			e.notice(found.Epoch)
		}
		for ; high >= low && p.step == nil; high-- {
			if err := p.visit(ctx, e.store, a, high, found); err != nil {
				return nil, err
			}
			if rewriting && high == c.last {
				if err := p.visitOriginal(ctx, e.store, a, found); err != nil {
					return nil, err
				}
			}
		}
	}
	if !a.history.Serves(p.layout.Cut) || p.step == nil && c.from > 0 {
		return nil, errShallow
	}
	return p, nil
}

// visit takes in the steps at the history's first length messages.
func (p *past) visit(ctx context.Context, s store.Store, a *attempt, length int, found store.Found) error {
	id := a.cache.at(length)
	records, stored := found.Steps[id]
	if !stored {
		return nil
	}
	if p.base.id.IsZero() {
		p.base = base{id: id, length: length}
	}
	steps, err := a.relevant(records)
	if err != nil {
		return err
	}
	for _, step := range steps {
		if step.Outcome.Refusal == store.NotRefused {
			p.written[length] = append(p.written[length], step.Sent)
		}
	}
	for _, record := range records {
		if record.Profile == a.profile && id == a.id() {
			p.generation = max(p.generation, record.Generation)
		}
	}
	if step := a.latest(steps); step != nil {
		p.step, p.replyAt = step, length
		p.layout, err = loadLayout(ctx, s, step, a.cache.layout)
	}
	return err
}

// visitOriginal builds on the history that the client has rewritten. Its cut
// still serves if the changes lie in the raw tail.
func (p *past) visitOriginal(ctx context.Context, s store.Store, a *attempt, found store.Found) error {
	c := a.cache
	records, stored := found.Steps[c.original]
	if !stored || !p.base.id.IsZero() {
		return nil
	}
	p.base = base{c.original, c.last, c.rewritten}
	steps, err := a.relevant(records)
	step := a.latest(steps)
	if step == nil {
		return err
	}
	l, err := loadLayout(ctx, s, step, c.layout)
	if l, ok := l.Rewritten(c.rewritten); ok && err == nil {
		p.step, p.layout, p.replyAt, p.edited = step, l, step.Length, c.rewritten[0]
	}
	return err
}

// relevant decodes the steps at one history that this conversation may have
// taken. Those under another system prompt or tools are side requests, if there
// is one under this.
func (a *attempt) relevant(records []store.Step) ([]*Step, error) {
	lead, preamble := idsOf(a.lead), idsOf(a.Preamble)
	records = slices.DeleteFunc(slices.Clone(records), func(s store.Step) bool {
		return s.Profile != a.profile && (s.Rehearsal || a.Mode == Rehearsal)
	})
	// A common opening has a step for every system prompt that it came with, so most are ruled out unread.
	alike, err := decodeSteps(slices.DeleteFunc(slices.Clone(records), func(s store.Step) bool {
		return !slices.Equal(s.Lead, lead) || !slices.Equal(s.Blobs[:min(len(s.Blobs), len(preamble))], preamble)
	}))
	alike = slices.DeleteFunc(alike, func(s *Step) bool { return s.preambleID() != a.preamble })
	if err != nil || a.latest(alike) != nil {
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
func (a *attempt) latest(steps []*Step) *Step {
	for _, s := range slices.Backward(steps) {
		if s.Profile == a.profile {
			return s
		}
	}
	return nil
}
