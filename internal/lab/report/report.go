// Package report writes what the lab finds: as text, JSON or JUnit for its checks, and as tables for its benchmarks.
package report

import (
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Writer prints reports as they come.
type Writer[R fmt.Stringer] struct {
	To io.Writer
	// Format is "text", "json" (one report to a line) or "junit".
	Format string
	// Suites puts all the reports in JUnit's terms.
	Suites func([]R) []Suite
	// Summary, unless nil, ends the text.
	Summary func([]R) string

	reports []R
}

// Print writes one report, unless the format needs them all first.
func (w *Writer[R]) Print(r R) (err error) {
	w.reports = append(w.reports, r)
	switch w.Format {
	case "json":
		err = json.MarshalEncode(jsontext.NewEncoder(w.To, jsontext.AllowInvalidUTF8(true)), r, json.Deterministic(true))
	case "text":
		_, err = io.WriteString(w.To, r.String())
	}
	return err
}

// Finish writes what follows the last report.
func (w *Writer[R]) Finish() (err error) {
	switch {
	case w.Format == "junit":
		err = writeJUnit(w.To, w.Suites(w.reports))
	case w.Format == "text" && w.Summary != nil:
		_, err = io.WriteString(w.To, w.Summary(w.reports))
	}
	return err
}
