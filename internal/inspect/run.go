package inspect

import (
	"cmp"
	"context"
	"slices"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// A run is the steps that were taken on the way to one history under one
// profile. It holds none of the conversation's text, and never changes.
type run struct {
	store store.Store
	tip   store.History
	// messages names the history's, after those of its lead.
	messages []ident.ID
	profile  ident.ID
	// profiles lists all that have steps on this history, the latest used first.
	profiles []profile
	steps    []*engine.Step
	// successor is the history that a hook last put in this one's place, or zero.
	successor ident.ID
}

// A profile is a model and its settings. Steps of different profiles share no cut.
type profile struct {
	ID        ident.ID `json:"id"`
	Model     string   `json:"model"`
	Rehearsal bool     `json:"rehearsal"`
	Budget    int      `json:"budget"`
	Steps     int      `json:"steps"`

	last store.Step
}

// loadRun reads the steps of the wanted profile, or else of the latest used. It
// leaves out those that keep rejects.
func loadRun(ctx context.Context, s store.Store, history, wanted ident.ID, keep func(store.StepKey) bool) (*run, error) {
	lineage, err := s.Lineage(ctx, history)
	if err != nil {
		return nil, err
	}
	var transcript store.Transcriber
	for _, h := range slices.Backward(lineage) {
		transcript.Add(&h)
	}
	r := &run{store: s, tip: lineage[len(lineage)-1]}
	r.messages = slices.Concat(r.tip.Lead, transcript.IDs)

	found, err := s.Find(ctx, pastOf(lineage, transcript.IDs))
	if err != nil {
		return nil, err
	}
	byProfile := map[ident.ID][]store.Step{}
	for _, steps := range found.Steps {
		for _, step := range steps {
			if keep(step.StepKey) {
				byProfile[step.Profile] = append(byProfile[step.Profile], step)
			}
		}
	}
	if err := r.choose(byProfile, wanted); err != nil {
		return nil, err
	}
	steps, err := decodeSteps(byProfile[r.profile])
	for _, step := range steps {
		// A step that a hook compacted sent nothing itself.
		if r.successor = cmp.Or(step.Compacted, r.successor); step.Compacted.IsZero() {
			r.steps = append(r.steps, step)
		}
	}
	return r, err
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

func (r *run) choose(byProfile map[ident.ID][]store.Step, wanted ident.ID) error {
	for id, steps := range byProfile {
		last, err := engine.DecodeStep(slices.MaxFunc(steps, func(a, b store.Step) int { return a.At.Compare(b.At) }))
		if err != nil {
			return err
		}
		r.profiles = append(r.profiles, profile{id, last.Model, last.Rehearsal, last.Budget, len(steps), last.Step})
	}
	slices.SortFunc(r.profiles, func(a, b profile) int { return cmp.Or(b.last.At.Compare(a.last.At), a.ID.Compare(b.ID)) })
	if r.profile = wanted; byProfile[wanted] == nil && len(r.profiles) > 0 {
		r.profile = r.profiles[0].ID
	}
	return nil
}

func decodeSteps(records []store.Step) ([]*engine.Step, error) {
	steps := make([]*engine.Step, len(records))
	for i, record := range records {
		var err error
		if steps[i], err = engine.DecodeStep(record); err != nil {
			return nil, err
		}
		steps[i].Data = nil
	}
	slices.SortFunc(steps, func(a, b *engine.Step) int {
		if a.Length != b.Length {
			return a.Length - b.Length
		}
		return cmp.Or(a.At.Compare(b.At), a.Generation-b.Generation, a.History.Compare(b.History))
	})
	return steps, nil
}

// lead counts the leading system messages, which the engine's indexes leave out.
func (r *run) lead() int { return len(r.tip.Lead) }

// holds reports whether the history has that message at that index.
func (r *run) holds(index int, id ident.ID) bool {
	return index >= 0 && index < len(r.messages) && r.messages[index] == id
}

// setLead replaces the leading system messages.
func (r *run) setLead(lead []ident.ID) {
	r.messages = slices.Concat(lead, r.messages[r.lead():])
	r.tip.Lead = lead
}
