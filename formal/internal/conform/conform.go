// Package conform replays the model's traces through the production code, and
// compares the two after every step. It shares no check with the simulator on
// purpose: here the model alone says what is right.
package conform

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pleat/pleat/formal/internal/itf"
	"github.com/pleat/pleat/internal/store"
)

// ErrDeparted means that the code and the model disagree.
var ErrDeparted = errors.New("the code departs from the model")

// A State is the model's variables after one step.
type State struct {
	Last    Step
	Monitor Monitor
	World   jsontext.Value
	// Broken lists the properties that it breaks. Only pinned histories have it.
	Broken []string
}

// ReadTrace reads the states of an ITF trace, which must all have a label set.
func ReadTrace(data []byte) ([]State, error) {
	states, err := itf.Read[State](data)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(states, func(s State) bool { return s.Monitor.Labels == nil }); i >= 0 {
		return nil, fmt.Errorf("state %d has no label set; generate traces from a model that has the monitor", i)
	}
	return states, nil
}

// A subject is production code that takes the model's inputs. What it returns
// comes from that code and its store, and never from the trace.
type subject interface {
	perform(Input) (result string, value int, err error)
	// compare returns how the state differs from the model's world, or "".
	compare(world jsontext.Value) (diff string, err error)
	stop()
}

// Replay plays a trace on a new tenant of a store. Whatever it cannot play is an error.
func Replay(ctx context.Context, s store.Store, witnesses *Witnesses, trace []State) error {
	if len(trace) < 2 {
		return errors.New("the trace has no steps")
	}
	var (
		code subject
		err  error
		view = trace[0].Last.View
	)
	switch s = s.Tenant(rand.Text()); view {
	case "layers", "effects":
		code, err = newProduction(ctx, s, view)
	case "digests", "summaries":
		code, err = newFolding(ctx, s, view)
	case "signed", "unsigned":
		code, err = newRecalling(ctx, s, view)
	default:
		err = fmt.Errorf("the view %q is unknown", view)
	}
	if err != nil {
		return err
	}
	defer code.stop()

	monitor := witnesses.fresh()
	for i, model := range trace[1:] {
		step := Step{View: view, Input: model.Last.Input}
		if step.Result, step.Value, err = code.perform(step.Input); err != nil {
			return fmt.Errorf("step %d, %v: %w", i+1, step.Input, err)
		}
		monitor = witnesses.advance(monitor, step)
		slices.Sort(model.Monitor.Labels)
		diff, err := code.compare(model.World)
		if err != nil {
			return fmt.Errorf("step %d, %v: %w", i+1, step.Input, err)
		}
		if diff = differ(model.Last, step) + diff + differ(model.Monitor, monitor); diff != "" {
			return fmt.Errorf("step %d, %v: %w (-model +code):\n%s", i+1, step.Input, ErrDeparted, diff)
		}
	}
	return nil
}

func differ[T any](model, code T) string { return cmp.Diff(model, code, cmpopts.EquateEmpty()) }

func readWorld[T any](world jsontext.Value) (w T, err error) {
	err = json.Unmarshal(world, &w, json.MatchCaseInsensitiveNames(true))
	return w, err
}

func cannot(in Input) error {
	return fmt.Errorf("%w: it cannot %s here", ErrDeparted, in.Act)
}
