package audit

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/lab/report"
)

// A Status is the outcome of one invariant.
type Status string

// The statuses. Only Fail fails a report.
const (
	Pass Status = "pass"
	Warn Status = "warn" // the requests alone cannot tell
	Fail Status = "fail"
	Skip Status = "skip"
)

// A Result is what became of one invariant.
type Result struct {
	Invariant string `json:"invariant"`
	Status    Status `json:"status"`
	// Request is the first request that broke it, from 1, and Count how many did.
	Request int    `json:"request,omitzero"`
	Count   int    `json:"count,omitzero"`
	Detail  string `json:"detail,omitzero"`
}

// fail counts request n against an invariant. The result describes the first.
func (r *Result) fail(invariant string, n int, cause error) {
	if r.Count == 0 {
		*r = Result{Invariant: invariant, Status: Fail, Request: n, Detail: cause.Error()}
	}
	r.Count++
}

// A Recovery is what an agent did after an overflow.
type Recovery string

// The recoveries.
const (
	Recovered            Recovery = "recovered"
	SummarizedAndStopped Recovery = "summarized_and_stopped"
	Stopped              Recovery = "stopped"
)

// A Run is what only a live agent shows.
type Run struct {
	// Tool is the agent's tool through which it was driven.
	Tool      string `json:"tool"`
	Parts     int    `json:"parts"`
	PartsRead int    `json:"parts_read"`
	// Summaries counts the requests for a summary of the work.
	Summaries int `json:"summaries"`
	// Notes counts those of them that pleat made in context, and Refolds the records that it wrote.
	Notes   int `json:"notes,omitzero"`
	Refolds int `json:"refolds,omitzero"`
	// LaterTurns counts the prompts that came after the work was done.
	LaterTurns int `json:"later_turns,omitzero"`
	// Overflows says what followed each overflow. Several in a row count as one.
	Overflows []Recovery `json:"overflows"`
	// ExitStatus is reported and never judged. It is -1 if the agent had to be stopped.
	ExitStatus int `json:"exit_status"`
}

// A Report is the audit of one file or one run.
type Report struct {
	Subject  string `json:"subject"`
	Requests int    `json:"requests"`
	// Unseen counts the requests whose history is partly held by a server.
	Unseen        int      `json:"unseen,omitzero"`
	Window        int      `json:"window,omitzero"`
	PeakTokens    int      `json:"peak_tokens"`
	Amplification float64  `json:"cache_amplification"`
	Run           *Run     `json:"run,omitzero"`
	Results       []Result `json:"results"`
}

// Result returns the result of an invariant, or nil if the report has none.
func (r *Report) Result(invariant string) *Result {
	if i := slices.IndexFunc(r.Results, func(r Result) bool { return r.Invariant == invariant }); i >= 0 {
		return &r.Results[i]
	}
	return nil
}

// Failed returns the invariants that failed.
func (r *Report) Failed() (failed []string) {
	for _, result := range r.Results {
		if result.Status == Fail {
			failed = append(failed, result.Invariant)
		}
	}
	return failed
}

func (r Result) explain() string {
	switch {
	case r.Count > 1:
		return fmt.Sprintf("request %d and %d more: %s", r.Request, r.Count-1, r.Detail)
	case r.Count == 1:
		return fmt.Sprintf("request %d: %s", r.Request, r.Detail)
	}
	return r.Detail
}

// String returns the report as text.
func (r *Report) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n  requests: %d, the largest about %d tokens\n", r.Subject, r.Requests, r.PeakTokens)
	if r.Unseen > 0 {
		fmt.Fprintf(&b, "  judged in part, since a server holds their history: %d\n", r.Unseen)
	}
	if run := r.Run; run != nil {
		fmt.Fprintf(&b, "  parts read: %d of %d; summaries: %d; exit status: %d\n", run.PartsRead, run.Parts, run.Summaries, run.ExitStatus)
		for i, recovery := range run.Overflows {
			fmt.Fprintf(&b, "  after overflow %d: %s\n", i+1, strings.ReplaceAll(string(recovery), "_", " "))
		}
	}
	for _, result := range r.Results {
		// Details quote captured text, which must not drive the terminal.
		detail := strings.Map(func(r rune) rune { return max(r, ' ') }, result.explain())
		line := fmt.Sprintf("  %s  %-18s  %s", strings.ToUpper(string(result.Status)), result.Invariant, detail)
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return b.String()
}

// NewWriter returns the writer of audits in a format.
func NewWriter(to io.Writer, format string) *report.Writer[*Report] {
	return &report.Writer[*Report]{To: to, Format: format, Suites: junitSuites}
}

func junitSuites(reports []*Report) []report.Suite {
	suites := make([]report.Suite, len(reports))
	for i, r := range reports {
		suites[i].Name = r.Subject
		for _, result := range r.Results {
			c := report.Case{Name: result.Invariant, Class: r.Subject}
			switch result.Status {
			case Fail:
				c.Failure = &report.Message{Line: result.explain()}
			case Skip:
				c.Skipped = &report.Message{Line: result.explain()}
			default:
				c.Output = result.explain()
			}
			suites[i].Cases = append(suites[i].Cases, c)
		}
	}
	return suites
}
