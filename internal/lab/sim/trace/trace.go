// Package trace defines what a simulation records. Events hold no real time,
// port or temporary path, so one seed always gives the same bytes.
package trace

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An Event is a pointer to one of this package's event types. It must not be
// changed once it has been recorded.
type Event interface{ kind() string }

// AppendLine appends an event as a line of JSON, with its number and its virtual time.
func AppendLine(lines []byte, seq int, at time.Duration, e Event) []byte {
	fields, err := json.Marshal(e, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(fmt.Sprintf("trace: %T cannot be written: %v", e, err))
	}
	lines = fmt.Appendf(lines, `{"seq":%d,"at_ms":%d,"event":%q`, seq, at.Milliseconds(), e.kind())
	if len(fields) > len("{}") {
		lines = append(lines, ',')
	}
	return append(append(lines, fields[1:]...), '\n')
}

// A Subject is what a scenario puts to the test.
type Subject string

// The subjects.
const (
	Pyramid  Subject = "pyramid"
	Tiered   Subject = "tiered"
	Launcher Subject = "launcher"
	// Agent is somebody else's loop, of which only the requests are seen.
	Agent Subject = "agent"
)

// ScenarioStart opens every trace.
type ScenarioStart struct {
	Scenario string  `json:"scenario"`
	Seed     uint64  `json:"seed"`
	Layer    int     `json:"layer"`
	Subject  Subject `json:"subject"`
	// Setup is what the seed chose for the whole run.
	Setup any `json:"setup,omitzero"`
}

// StepStarted precedes the events of one step of a case.
type StepStarted struct {
	Index int    `json:"index"`
	Step  string `json:"step"`
	With  any    `json:"with,omitzero"`
}

// ScenarioEnd closes every trace.
type ScenarioEnd struct {
	// Failed names the invariant that ended the run, if one did.
	Failed    string   `json:"failed,omitzero"`
	Detail    string   `json:"detail,omitzero"`
	Witnesses []string `json:"witnesses"`
}
