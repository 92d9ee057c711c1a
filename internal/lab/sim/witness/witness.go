// Package witness shows that a run reached the cases that make its invariants
// worth checking. A Monitor is a small value with no history in it.
package witness

import (
	"slices"

	"github.com/pleat/pleat/internal/lab/sim/trace"
)

// A Label names a case.
type Label string

// departed is the cursor of a script that the history has left, for good.
const departed = -1

// A Monitor holds the labels reached so far, and each script's matched length. The zero value is the start.
type Monitor struct {
	subject trace.Subject
	sighted [len(sightings)]bool
	cursors [len(scripts)]int
}

// Advance returns the monitor after one more event.
func Advance(m Monitor, e trace.Event) Monitor {
	if start, ok := e.(*trace.ScenarioStart); ok {
		m.subject = start.Subject
	}
	for i := range sightings {
		m.sighted[i] = m.sighted[i] || sightings[i].seen(e)
	}
	if result, ok := e.(*trace.ProviderResult); ok && notable(result) {
		for i := range scripts {
			m.cursors[i] = scripts[i].advance(m.cursors[i], m.subject, result)
		}
	}
	return m
}

// Reached is the fold of Advance over a history.
func Reached(history []trace.Event) []Label {
	var m Monitor
	for _, e := range history {
		m = Advance(m, e)
	}
	return m.Labels()
}

// Labels returns those that have been reached, in order.
func (m Monitor) Labels() (labels []Label) {
	for i, sighted := range m.sighted {
		if sighted {
			labels = append(labels, sightings[i].label)
		}
	}
	for i, cursor := range m.cursors {
		if cursor == len(scripts[i].steps) {
			labels = append(labels, scripts[i].label)
		}
	}
	slices.Sort(labels)
	return labels
}

// All returns every label, in order.
func All() []Label {
	var m Monitor
	for i := range m.sighted {
		m.sighted[i] = true
	}
	for i := range m.cursors {
		m.cursors[i] = len(scripts[i].steps)
	}
	return m.Labels()
}
