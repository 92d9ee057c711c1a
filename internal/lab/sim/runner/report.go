package runner

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/lab/report"
	"github.com/pleat/pleat/internal/lab/sim/witness"
)

// shownEvents is how much of a trace's end a failure prints as text.
const shownEvents = 20

// A Report is what came of a scenario's seeds.
type Report struct {
	Scenario string `json:"scenario"`
	Layer    int    `json:"layer"`
	Seeds    int    `json:"seeds"`
	Steps    int    `json:"steps"`
	// CaseSteps is how many steps the last case has, played or not.
	CaseSteps int `json:"-"`
	// Witnesses counts the seeds that reached each label. Missing lists the required ones that none did.
	Witnesses map[witness.Label]int `json:"witnesses"`
	Missing   []witness.Label       `json:"missing_witnesses,omitempty"`
	Failure   *Failure              `json:"failure,omitzero"`
}

// A Failure is the first seed that broke an invariant.
type Failure struct {
	Seed      uint64 `json:"seed"`
	Invariant string `json:"invariant"`
	Detail    string `json:"detail"`
	// Kept counts the steps that it takes, of the case's Total.
	Kept   int              `json:"kept"`
	Total  int              `json:"total"`
	Replay string           `json:"replay"`
	Trace  []jsontext.Value `json:"trace"`
}

func newFailure(r *Result, replay string) *Failure {
	f := &Failure{Seed: r.Seed, Invariant: r.Violation.Invariant, Detail: r.Violation.Detail, Kept: len(r.Played), Total: r.Total, Replay: replay}
	for line := range bytes.Lines(r.Trace) {
		f.Trace = append(f.Trace, bytes.TrimSpace(line))
	}
	return f
}

// Failed reports whether an invariant broke, or a witness is missing.
func (r *Report) Failed() bool { return r.Failure != nil || len(r.Missing) > 0 }

// cause says in one line why the report failed.
func (r *Report) cause() string {
	if f := r.Failure; f != nil {
		return fmt.Sprintf("seed %d breaks %s", f.Seed, f.Invariant)
	}
	return fmt.Sprintf("no seed reached %v", r.Missing)
}

// String returns one line, and after a failure all that is needed to look into it.
func (r *Report) String() string {
	if !r.Failed() {
		return fmt.Sprintf("ok    %-62s %5d seeds %8d steps\n", r.Scenario, r.Seeds, r.Steps)
	}
	var b strings.Builder
	fmt.Fprintf(&b, "FAIL  %s: %s\n", r.Scenario, r.cause())
	if f := r.Failure; f != nil {
		shown := f.Trace[max(len(f.Trace)-shownEvents, 0):]
		fmt.Fprintf(&b, "  %s\n  It takes %d of the case's %d steps. The last %d of %d events:\n", f.Detail, f.Kept, f.Total, len(shown), len(f.Trace))
		for _, event := range shown {
			fmt.Fprintf(&b, "    %s\n", event)
		}
		fmt.Fprintf(&b, "  Replay: %s\n", f.Replay)
	}
	return b.String()
}

// NewWriter returns the writer of the scenarios' reports in a format.
func NewWriter(to io.Writer, format string) *report.Writer[*Report] {
	return &report.Writer[*Report]{To: to, Format: format, Suites: suites, Summary: summary}
}

func suites(reports []*Report) []report.Suite {
	suite := report.Suite{Name: "pleat sim"}
	for _, r := range reports {
		c := report.Case{Name: r.Scenario, Class: fmt.Sprint("layer ", r.Layer), Output: listWitnesses(r.Witnesses)}
		if r.Failed() {
			c.Failure = &report.Message{Line: r.cause(), Details: r.String()}
		}
		suite.Cases = append(suite.Cases, c)
	}
	return []report.Suite{suite}
}

func summary(reports []*Report) string {
	reached, passed, steps := map[witness.Label]int{}, 0, 0
	for _, r := range reports {
		for label, seeds := range r.Witnesses {
			reached[label] += seeds
		}
		if steps += r.Steps; !r.Failed() {
			passed++
		}
	}
	return fmt.Sprintf("\nWitnesses reached, and by how many runs:\n%s\n%d of %d scenarios passed, in %d steps.\n", listWitnesses(reached), passed, len(reports), steps)
}

func listWitnesses(reached map[witness.Label]int) string {
	var b strings.Builder
	for _, label := range slices.Sorted(maps.Keys(reached)) {
		fmt.Fprintf(&b, "  %-28s %6d\n", label, reached[label])
	}
	return b.String()
}
