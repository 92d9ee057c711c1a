package inspect

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/stats"
	"github.com/pleat/pleat/internal/store"
)

// A run is the steps that one agent took on the way to one history. It holds
// none of the conversation's text, and never changes.
type run struct {
	store store.Store
	tip   store.History
	// messages names the history's, after those of its lead.
	messages []ident.ID
	// storedLead counts the leading system messages that the store has for the history, which may be another run's.
	storedLead int

	id ident.ID
	// choices lists all the runs on this history, the one that went furthest first.
	choices []choice
	steps   []*engine.Step
	// points has the figures of each step, and total their sums.
	points []point
	total  total
	// successor is the history that a hook last put in this one's place, or zero.
	successor ident.ID

	// stepsAtTip and callsAt count what the store had, of any run.
	stepsAtTip int
	callsAt    map[ident.ID]int
	// edition is their sum, which grows with each.
	edition int
}

// loadRun reads the wanted run, or else the first choice. It leaves out the steps that keep rejects.
func loadRun(ctx context.Context, s store.Store, key runKey, prices stats.Prices, keep func(store.StepKey) bool) (*run, error) {
	lineage, err := s.Lineage(ctx, key.history)
	if err != nil {
		return nil, err
	}
	body := transcriptOf(lineage)
	steps, err := loadSteps(ctx, s, pastOf(lineage, body), keep)
	if err != nil {
		return nil, err
	}
	r := &run{store: s, tip: lineage[len(lineage)-1]}
	r.storedLead = len(r.tip.Lead)
	for _, step := range steps {
		if step.History == r.tip.ID {
			r.stepsAtTip++
		}
	}
	r.choose(splitRuns(steps), key.run)
	r.messages = slices.Concat(r.tip.Lead, body)
	if err := r.mendBorrowed(ctx); err != nil {
		return nil, err
	}
	calls, err := r.loadCalls(ctx)
	r.measure(calls, prices)
	r.edition += r.stepsAtTip
	return r, err
}

func transcriptOf(lineage []store.History) []ident.ID {
	var transcript store.Transcriber
	for _, h := range slices.Backward(lineage) {
		transcript.Add(&h)
	}
	return transcript.IDs
}

// pastOf lists the histories that led to the last of a lineage. Its bases are
// not all of them: a shorter history may have been stored after a longer one.
func pastOf(lineage []store.History, messages []ident.ID) []ident.ID {
	past := make([]ident.ID, 0, len(messages))
	var prefix ident.ID
	for _, id := range messages {
		prefix = prefix.Chain(id)
		past = append(past, prefix)
	}
	for _, h := range lineage {
		// The client has since rewritten this one.
		if h.Length > 0 && past[h.Length-1] != h.ID {
			past = append(past, h.ID)
		}
	}
	return past
}

func loadSteps(ctx context.Context, s store.Store, histories []ident.ID, keep func(store.StepKey) bool) ([]*engine.Step, error) {
	found, err := s.Find(ctx, histories)
	if err != nil {
		return nil, err
	}
	var steps []*engine.Step
	for _, records := range found.Steps {
		for _, record := range records {
			if !keep(record.StepKey) {
				continue
			}
			step, err := engine.DecodeStep(record)
			if err != nil {
				return nil, err
			}
			step.Data = nil
			steps = append(steps, step)
		}
	}
	return steps, nil
}

func (r *run) choose(runs []sequence, wanted ident.ID) {
	if len(runs) == 0 {
		return
	}
	for _, s := range runs {
		r.choices = append(r.choices, s.choice())
	}
	chosen := runs[max(slices.IndexFunc(r.choices, func(c choice) bool { return c.ID == wanted || c.Profile == wanted }), 0)]
	r.id = chosen.id()
	r.tip.Lead = chosen.last().Lead
	for _, step := range chosen {
		r.successor = cmp.Or(step.Compacted, r.successor)
		// A step that a hook compacted sent nothing itself.
		if step.Compacted.IsZero() {
			r.steps = append(r.steps, step)
		}
	}
}

func historiesOf(steps []*engine.Step) []ident.ID {
	histories := make([]ident.ID, len(steps))
	for i, step := range steps {
		histories[i] = step.History
	}
	return slices.Compact(histories)
}

// loadCalls returns the calls of each step, without their asides.
func (r *run) loadCalls(ctx context.Context) (map[store.StepKey][]store.Call, error) {
	if len(r.steps) == 0 {
		return nil, nil
	}
	calls, err := r.store.Calls(ctx, historiesOf(r.steps))
	if err != nil {
		return nil, err
	}
	byStep := map[store.StepKey][]store.Call{}
	r.callsAt, r.edition = map[ident.ID]int{}, len(calls)
	for _, call := range calls {
		r.callsAt[call.Step.History]++
		call.Aside = nil
		byStep[call.Step] = append(byStep[call.Step], call)
	}
	first := r.steps[0].StepKey
	byStep[first], err = r.ownOpening(ctx, byStep[first])
	return byStep, err
}

// ownOpening picks from the first step's calls. Conversations that begin with the
// very same request share that step, and each went on from the last reply before its second.
func (r *run) ownOpening(ctx context.Context, calls []store.Call) ([]store.Call, error) {
	if len(r.steps) == 1 {
		return calls, nil
	}
	from, to := 0, len(calls)
	for i, start := 0, 0; i < len(calls); i++ {
		if calls[i].Purpose != store.Reply || !stats.Served(calls[i]) {
			continue
		}
		if calls[i].At.After(r.steps[1].At) {
			to = start
			break
		}
		from, start = start, i+1
	}
	if to == 0 || to-from == len(calls) {
		return calls, nil
	}
	if shared, err := r.sharesOpening(ctx); err != nil || !shared {
		return calls, err
	}
	return calls[from:to], nil
}

// sharesOpening reports whether another conversation has the run's first request, and not its last.
func (r *run) sharesOpening(ctx context.Context) (bool, error) {
	all, err := r.store.Conversations(ctx)
	if err != nil {
		return false, err
	}
	for _, c := range all {
		lineage, err := r.store.Lineage(ctx, c.History)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return false, err
		}
		has := func(id ident.ID) bool {
			return slices.ContainsFunc(lineage, func(h store.History) bool { return h.ID == id })
		}
		if has(r.steps[0].History) && !has(r.tip.ID) {
			return true, nil
		}
	}
	return false, nil
}

// lead counts the leading system messages, which the engine's indexes leave out.
func (r *run) lead() int { return len(r.tip.Lead) }

// holds reports whether the history has that message at that index.
func (r *run) holds(index int, id ident.ID) bool {
	return index >= 0 && index < len(r.messages) && r.messages[index] == id
}
