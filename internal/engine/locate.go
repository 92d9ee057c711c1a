package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/line"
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
	// damaged lists the records that the store needs again.
	damaged []ident.ID

	// step is the last one on the conversation's line under this profile, or nil.
	step *Step
	// replyAt is the index at which that step's reply stands in this history, if
	// it has one. It is less than the step's Length where the client has dropped a note.
	replyAt int
	// layout is what still serves of that step's. If lost is set, that is why none does.
	layout fold.Layout
	lost   error
	// inContext is what still serves of that step's. othersCut, unless zero, is the deepest of another profile.
	inContext InContext
	othersCut ident.ID
	// seen is where the messages begin that the step did not have as they are now, but for older ones that were cleared.
	seen int
	// edited is the first message that the step's view showed and the client has since changed, or -1.
	edited int
	// notes are as of the latest step of any profile. followed is set if that is at a history that the client has changed.
	notes    Notes
	followed bool
	// changed is set if the client has ever changed what it sent earlier.
	changed bool
	// written lists the views that were sent from that step on, by the index of their replies.
	written map[int][]fold.Sent
}

// A base is the stored history as whose difference another is stored.
type base struct {
	id        ident.ID
	length    int
	rewritten []int
	// followed is set if it was found by its last reply, not as a prefix.
	followed bool
}

// locate finds the last step on a conversation's line. Most often that is at a
// prefix of the history, just before its last reply. If not, the client may have
// changed what it sent then; and failing that, the step is at a shorter prefix.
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
		found, err := e.store.Find(ctx, c.chain[low-c.from:high-c.from+1])
		if err != nil {
			return nil, err
		}
		first := p.epoch == 0
		if first {
			p.epoch, p.damaged = found.Epoch, found.Damaged
			e.notice(found.Epoch)
		}
		for ; high >= low && p.step == nil; high-- {
			if err := p.visit(ctx, e.store, a, high, found); err != nil {
				return nil, err
			}
		}
		if first && p.mayMissStep(a) {
			if err := p.follow(ctx, e.store, a); err != nil {
				return nil, err
			}
		}
	}
	if !a.history.Serves(p.layout.Cut) || p.step == nil && c.from > 0 {
		return nil, errShallow
	}
	return p, nil
}

// mayMissStep reports whether a later step than p's may be at a history that is no prefix of this one.
func (p *past) mayMissStep(a *attempt) bool {
	switch {
	case a.cache.key.IsZero():
		return false // a named conversation only grows
	case p.step == nil:
		return true
	}
	replies := repliesFrom(a.history, p.replyAt)
	return replies > 1 || replies == 1 && p.notes.Seen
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
	for _, record := range records {
		if record.Profile == a.profile && id == a.id() {
			p.generation = max(p.generation, record.Generation)
		}
	}
	steps := a.relevant(records)
	p.wrote(length, steps)
	p.notice(a, steps)
	if !p.notes.Seen {
		p.notes = notesOf(steps).after(&line.Change{Answered: id != a.id()})
	}
	step := a.latest(steps)
	if step == nil {
		return nil
	}
	l, err := a.layoutOf(ctx, s, step)
	p.take(step, length, l)
	if isLost(err) {
		p.layout, p.lost = fold.Layout{}, err
		return nil
	}
	p.inContext = step.InContext
	return err
}

// take makes a step the last one.
func (p *past) take(step *Step, replyAt int, l fold.Layout) {
	p.step, p.layout, p.lost = step, l, nil
	p.replyAt, p.seen = replyAt, replyAt
	p.inContext = InContext{}
}

// wrote notes the steps whose views may have drawn the reply at an index.
func (p *past) wrote(replyAt int, steps []*Step) {
	for _, step := range steps {
		p.changed = p.changed || step.Changed
		if step.Outcome.Refusal == store.NotRefused {
			p.written[replyAt] = append(p.written[replyAt], step.Sent)
		}
	}
}

// layoutOf returns a step's layout, unless the attempt is to do without it.
func (a *attempt) layoutOf(ctx context.Context, s store.Store, step *Step) (fold.Layout, error) {
	if a.rebuild {
		return fold.Layout{}, errLostNode
	}
	return loadLayout(ctx, s, step, a.cache.layout)
}

// relevant decodes the steps at one history that this conversation may have
// taken. Those under another system prompt or tools are side requests, if there
// is one under this.
func (a *attempt) relevant(records []store.Step) []*Step {
	lead, preamble := idsOf(a.lead), idsOf(a.Preamble)
	records = slices.DeleteFunc(slices.Clone(records), func(s store.Step) bool {
		return s.Profile != a.profile && (s.Rehearsal || a.Mode == Rehearsal)
	})
	// A common opening has a step for every system prompt that it came with, so most are ruled out unread.
	alike := decodeSteps(slices.DeleteFunc(slices.Clone(records), func(s store.Step) bool {
		return !slices.Equal(s.Lead, lead) || !slices.Equal(s.Blobs[:min(len(s.Blobs), len(preamble))], preamble)
	}))
	alike = slices.DeleteFunc(alike, func(s *Step) bool { return s.preambleID() != a.preamble })
	if a.latest(alike) != nil {
		return alike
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

// decodeSteps leaves out those that are damaged. The step before one of them serves in its stead.
func decodeSteps(records []store.Step) (steps []*Step) {
	for _, record := range records {
		if step, err := DecodeStep(record); err == nil {
			steps = append(steps, step)
		}
	}
	return steps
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
