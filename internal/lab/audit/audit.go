// Package audit judges any agent by the requests that it sends: captured ones
// ([Check]), or live ones while a scripted model drives it past its window ([Drive]).
package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/invariant"
	"github.com/pleat/pleat/internal/lab/sim/trace"
)

// The invariants that only a whole run can show. Package invariant has those of each request.
const (
	CacheReused  = "cache_reused"
	WorkFinished = "work_finished"
	FactRecalled = "fact_recalled"
	RecallKept   = "recall_kept"
	NotesCached  = "notes_cached"
	NotesUsed    = "notes_used"
)

// reported gives the order of a report.
var reported = []string{
	invariant.FitsWindow, invariant.RequestsValid, invariant.ToolPairsIntact, invariant.SystemPromptKept, invariant.TaskKept,
	invariant.ThinkingValid, CacheReused, invariant.MakesProgress, WorkFinished,
}

const (
	// DefaultMaxAmplification allows for compaction, which writes about as many
	// tokens again as it keeps, and not for a prefix that changes at every step.
	DefaultMaxAmplification = 4
	// minCachedTokens is the size below which providers cache nothing.
	minCachedTokens = 1024
)

// Limits are what an agent is held to.
type Limits struct {
	// Window is the model's window in tokens. Check leaves sizes unjudged when it is 0.
	Window int
	// MaxAmplification is the most uncached input per token of new content.
	// Zero means DefaultMaxAmplification.
	MaxAmplification float64
}

// provider returns the settings that give an agent the benefit of every doubt:
// stale thinking is recorded and let through, and the cache never expires.
func provider(window int) fake.Config {
	started := time.Now()
	return fake.Config{
		Window: window, AllowStale: true, Now: func() time.Time { return started },
		Cache: fake.CacheConfig{Automatic: true, MinTokens: minCachedTokens},
	}
}

// An auditor shows each request to the checker, and tallies what that finds.
type auditor struct {
	Limits
	checker *invariant.Checker
	report  Report

	seen            map[uint64]bool // blocks that have been sent
	fresh, uncached int             // tokens
	cacheable       bool            // some request was on an API that caches unasked, or wrote to the cache
}

func newAuditor(subject string, limits Limits) *auditor {
	limits.MaxAmplification = cmp.Or(limits.MaxAmplification, DefaultMaxAmplification)
	a := &auditor{Limits: limits, report: Report{Subject: subject, Window: limits.Window}, seen: map[uint64]bool{}}
	a.checker = invariant.NewChecker(invariant.Lenient(limits.Window))
	a.checker.Thorough = true
	a.checker.Advance(&trace.ScenarioStart{Subject: trace.Agent})
	for _, name := range reported {
		a.report.Results = append(a.report.Results, Result{Invariant: name, Status: Pass})
	}
	return a
}

// flag records that request n, or the whole run if n is 0, breaks an invariant.
// The result describes the first of the gravest.
func (a *auditor) flag(name string, status Status, n int, format string, args ...any) {
	r := a.report.Result(name)
	if r.Status != Fail && r.Status != status {
		*r = Result{Invariant: name, Status: status, Request: n, Detail: fmt.Sprintf(format, args...)}
	}
	if r.Status == status && n > 0 {
		r.Count++
	}
}

// A thread is one conversation among the requests.
type thread struct {
	trace.ThreadContinued
	steps int
}

// observe judges a request, whose number in the report is n. t is the thread
// that it carries forward, or nil for a side request such as a title or a summary.
func (a *auditor) observe(n int, c *fake.Call, t *thread) {
	a.report.Requests++
	a.report.PeakTokens = max(a.report.PeakTokens, c.Usage.Input)
	// What a server holds may have the prompt and the task, so such a request is judged as a side one.
	call, result := trace.OfCall(c, t == nil || c.Partial)
	if t != nil {
		a.step(c, t)
	}
	for _, v := range slices.Concat(a.checker.Advance(call), a.checker.Advance(result)) {
		status := Fail
		if v.Doubtful {
			status = Warn
		}
		a.flag(v.Invariant, status, n, "%s", v.Detail)
	}
}

func (a *auditor) step(c *fake.Call, t *thread) {
	t.steps++
	if t.steps == 1 {
		t.Prompt = trace.Text(c.SystemPrompt())
	}
	a.checker.Advance(new(t.ThreadContinued))
	if c.Partial {
		a.report.Unseen++
	} else if c.Verdict == fake.Accepted && c.Usage.Input >= minCachedTokens {
		a.bill(c)
	}
}

// bill adds up the input that missed the cache, and the part of it that had never been sent.
func (a *auditor) bill(c *fake.Call) {
	head := c.Usage.Input // the tools and the system prompt, once the messages are taken away
	for _, m := range c.Messages {
		for i := range m.Blocks {
			b := &m.Blocks[i]
			if head -= b.Tokens; !a.seen[b.Sum()] {
				a.seen[b.Sum()] = true
				a.fresh += b.Tokens
			}
		}
	}
	if a.uncached == 0 {
		a.fresh += max(head, 0)
	}
	a.uncached += c.Usage.Input - c.Usage.CacheRead
	a.cacheable = a.cacheable || c.API != fake.Anthropic || c.Usage.CacheWrite > 0
}

// finish judges what only the whole run can show.
func (a *auditor) finish() *Report {
	if a.Window == 0 {
		a.flag(invariant.FitsWindow, Skip, 0, "give --window to judge sizes")
	}
	if a.fresh == 0 {
		a.flag(CacheReused, Skip, 0, "no request was large enough to cache")
		return &a.report
	}
	a.report.Amplification = float64(a.uncached) / float64(a.fresh)
	detail := fmt.Sprintf("%.1f uncached tokens for each new one (limit %g)", a.report.Amplification, a.MaxAmplification)
	if a.report.Result(CacheReused).Detail = detail; a.report.Amplification > a.MaxAmplification {
		if !a.cacheable {
			detail += "; nothing was cached, which on Anthropic takes a cache_control mark on the last message"
		}
		a.flag(CacheReused, Fail, 0, "%s", detail)
	}
	return &a.report
}

// latestRequest returns the user's words at the end of r, if it ends in any.
// A message with an image is left out: on Chat it is how a tool returns one.
func latestRequest(r *fake.Request) string {
	for _, m := range slices.Backward(r.Messages) {
		if m.Role == fake.System {
			continue
		}
		if m.Role != fake.User || len(m.Blocks) == 0 || slices.ContainsFunc(m.Blocks, func(b fake.Block) bool { return b.Kind != fake.Text }) {
			break
		}
		return strings.TrimSpace(m.Blocks[len(m.Blocks)-1].Text)
	}
	return ""
}
