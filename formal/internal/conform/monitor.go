package conform

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/formal/internal/itf"
)

// The types of this file mirror those of witnesses.qnt and monitor.qnt.

// An Input is what the environment does in a step.
type Input struct {
	Act      string
	Who, Arg int
}

func (in Input) String() string { return fmt.Sprintf("%s(%d, %d)", in.Act, in.Who, in.Arg) }

// A Step is an input, and the two things observed of it.
type Step struct {
	View   string
	Input  Input
	Result string
	Value  int
}

// A Monitor holds the labels earned, in order, and a cursor for each script.
type Monitor struct {
	Labels  []string
	Cursors []int
}

// departed is the cursor of a script that can no longer match.
const departed = -1

// An expect is Any if it holds nil, and otherwise Exactly.
type expect[T comparable] struct{ exactly *T }

func (e *expect[T]) UnmarshalJSON(data []byte) error {
	var variant struct {
		Tag   string         `json:"tag"`
		Value jsontext.Value `json:"value"`
	}
	if err := json.Unmarshal(data, &variant); err != nil || variant.Tag == "Any" {
		return err
	}
	return json.Unmarshal(variant.Value, &e.exactly)
}

func (e expect[T]) allows(observed T) bool { return e.exactly == nil || *e.exactly == observed }

// Witnesses is the model's cues and scripts.
type Witnesses struct {
	// Cues are listed by their input's act.
	Cues map[string][]struct {
		Label  string
		Result expect[string]
		Value  expect[int]
	}
	Scripts []struct {
		Label, View string
		Lines       []struct {
			Input  Input
			Result expect[string]
			Value  expect[int]
		}
	}
}

// ReadWitnesses reads the trace of inventory.qnt.
func ReadWitnesses(trace []byte) (*Witnesses, error) {
	states, err := itf.Read[Witnesses](trace)
	if err != nil {
		return nil, err
	}
	return &states[0], nil
}

// CueLabels lists the labels that one step can earn, in order.
func (w *Witnesses) CueLabels() (labels []string) {
	for _, cues := range w.Cues {
		for _, cue := range cues {
			labels = append(labels, cue.Label)
		}
	}
	slices.Sort(labels)
	return labels
}

// ScriptLabels lists the labels of the scripts.
func (w *Witnesses) ScriptLabels() (labels []string) {
	for _, script := range w.Scripts {
		labels = append(labels, script.Label)
	}
	return labels
}

func (w *Witnesses) fresh() Monitor { return Monitor{Cursors: make([]int, len(w.Scripts))} }

func (w *Witnesses) advance(m Monitor, step Step) Monitor {
	m = Monitor{slices.Clone(m.Labels), slices.Clone(m.Cursors)}
	for i, script := range w.Scripts {
		at := m.Cursors[i]
		if at == departed || at == len(script.Lines) {
			continue
		}
		m.Cursors[i] = departed
		if line := script.Lines[at]; script.View == step.View && line.Input == step.Input &&
			line.Result.allows(step.Result) && line.Value.allows(step.Value) {
			m.Cursors[i] = at + 1
		}
		if m.Cursors[i] == len(script.Lines) {
			m.Labels = append(m.Labels, script.Label)
		}
	}
	for _, cue := range w.Cues[step.Input.Act] {
		if cue.Result.allows(step.Result) && cue.Value.allows(step.Value) {
			m.Labels = append(m.Labels, cue.Label)
		}
	}
	slices.Sort(m.Labels)
	m.Labels = slices.Compact(m.Labels)
	return m
}
