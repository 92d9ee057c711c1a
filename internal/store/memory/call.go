package memory

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

type call struct {
	store.Call
	// serial counts the tenant's calls in the order of writing.
	serial int
}

// Settle implements [store.Store].
func (s *Store) Settle(_ context.Context, settlement store.Settlement) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// This goes first, since nothing after it can fail.
	if c := settlement.Calibrate; c != nil {
		data, err := c.Update(s.calibrations[c.Model].Data)
		if err != nil {
			return err
		}
		s.written = true
		s.calibrations[c.Model] = store.Calibration{Model: c.Model, Data: data}
	}
	if settlement.Outcome != nil {
		s.changeStep(settlement.Step, func(step *store.Step) { step.Outcome = *settlement.Outcome })
	}
	if settlement.Call != nil {
		c := *settlement.Call
		c.Step = settlement.Step
		s.addCall(c)
	}
	return nil
}

// changeStep does nothing if the step is not stored.
func (s *Store) changeStep(key store.StepKey, change func(*store.Step)) {
	if i, ok := s.findStep(key); ok {
		steps := slices.Clip(slices.Clone(s.steps[key.History]))
		change(&steps[i])
		s.steps[key.History] = steps
	}
}

// addCall stores a call that is new, if its step is stored.
func (s *Store) addCall(c store.Call) {
	earlier := s.calls[c.Step.History]
	_, hasStep := s.findStep(c.Step)
	if !hasStep || slices.ContainsFunc(earlier, func(other call) bool { return other.ID == c.ID }) {
		return
	}
	if len(c.Aside) > 0 {
		s.changeStep(c.Step, func(step *store.Step) { step.HasAsides = true })
	} else {
		c.Aside = nil
	}
	s.lastCall++
	s.calls[c.Step.History] = append(earlier, call{c, s.lastCall})
}

// Calls implements [store.Store].
func (s *Store) Calls(_ context.Context, histories []ident.ID) ([]store.Call, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.callsAt(histories), nil
}

func (s *Store) callsAt(histories []ident.ID) (calls []store.Call) {
	bySerial := map[int]store.Call{}
	for _, history := range histories {
		for _, c := range s.calls[history] {
			bySerial[c.serial] = c.Call
		}
	}
	for _, serial := range slices.Sorted(maps.Keys(bySerial)) {
		calls = append(calls, bySerial[serial])
	}
	return calls
}

// Activity implements [store.Store].
func (s *Store) Activity(ctx context.Context, since time.Time, emit func(*store.Records) error) error {
	return s.Dump(ctx, func(all *store.Records) error {
		steps := slices.DeleteFunc(all.Steps, func(step store.Step) bool { return step.At.Before(since) })
		calls := slices.DeleteFunc(all.Calls, func(c store.Call) bool { return c.At.Before(since) })
		for i := range calls {
			calls[i].Aside = nil
		}
		return emit(&store.Records{Steps: steps, Calls: calls})
	})
}
