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
)

// The invariants, in the order of a report.
const (
	FitsWindow       = "fits_window"
	RequestsValid    = "requests_valid"
	ToolPairsIntact  = "tool_pairs_intact"
	SystemPromptKept = "system_prompt_kept"
	TaskKept         = "task_kept"
	ThinkingValid    = "thinking_valid"
	CacheReused      = "cache_reused"
	MakesProgress    = "makes_progress"
	WorkFinished     = "work_finished"
	FactRecalled     = "fact_recalled"
)

var invariants = []string{
	FitsWindow, RequestsValid, ToolPairsIntact, SystemPromptKept, TaskKept, ThinkingValid, CacheReused, MakesProgress, WorkFinished,
}

var invariantOf = map[fake.Verdict]string{
	fake.Overflow: FitsWindow, fake.Malformed: RequestsValid, fake.BrokenPair: ToolPairsIntact,
	fake.BadThinking: ThinkingValid, fake.StaleThinking: ThinkingValid,
}

const (
	// DefaultMaxAmplification allows for compaction, which writes about as many
	// tokens again as it keeps, and not for a prefix that changes at every step.
	DefaultMaxAmplification = 4
	// stuckRepeats is how often in a row one request is sent before that counts as stuck.
	stuckRepeats = 4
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

// An auditor advances the invariants one request at a time.
type auditor struct {
	Limits
	report Report

	seen            map[uint64]bool // blocks that have been sent
	fresh, uncached int             // tokens
	cacheable       bool            // some request was on an API that caches unasked, or wrote to the cache
	last            uint64          // the last request's hash
	repeats         int
}

func newAuditor(subject string, limits Limits) *auditor {
	limits.MaxAmplification = cmp.Or(limits.MaxAmplification, DefaultMaxAmplification)
	a := &auditor{Limits: limits, report: Report{Subject: subject, Window: limits.Window}, seen: map[uint64]bool{}}
	for _, name := range invariants {
		a.report.Results = append(a.report.Results, Result{Invariant: name, Status: Pass})
	}
	return a
}

// flag records that request n, or the whole run if n is 0, breaks an invariant.
// The result describes the first of the gravest.
func (a *auditor) flag(invariant string, status Status, n int, format string, args ...any) {
	r := a.report.Result(invariant)
	if r.Status != Fail && r.Status != status {
		*r = Result{Invariant: invariant, Status: status, Request: n, Detail: fmt.Sprintf(format, args...)}
	}
	if r.Status == status && n > 0 {
		r.Count++
	}
}

// observe judges what any request must satisfy. n is its number in the report.
func (a *auditor) observe(n int, c *fake.Call) {
	a.report.Requests++
	a.report.PeakTokens = max(a.report.PeakTokens, c.Usage.Input)
	for _, p := range c.Problems {
		if p.Verdict == fake.Overflow {
			a.flag(FitsWindow, Fail, n, "%d tokens for a window of %d", c.Usage.Input, a.Window)
		} else {
			a.flag(invariantOf[p.Verdict], Fail, n, "%s", p.Message)
		}
	}
	var sum uint64
	for _, m := range c.Messages {
		for i := range m.Blocks {
			sum = sum*31 + m.Blocks[i].Sum()
		}
	}
	if sum != a.last {
		a.last, a.repeats = sum, 0
	}
	if a.repeats++; a.repeats >= stuckRepeats {
		a.flag(MakesProgress, Fail, n, "the same request was sent %d times in a row", a.repeats)
	}
}

// A thread is one conversation among the requests.
type thread struct {
	steps      int
	prompt     []string // the lines of its first system prompt
	task       string
	summarized bool // a model was shown the task and asked for a summary, which may reword it
}

// step judges a request that carries a thread forward, as a title or a summary does not.
func (a *auditor) step(n int, c *fake.Call, t *thread) {
	if t.steps++; t.steps == 1 {
		t.prompt = lines(c.SystemPrompt())
	}
	if c.Partial {
		a.report.Unseen++
		return
	}
	if lost := missingLines(t.prompt, c.Request); 2*lost > len(t.prompt) {
		a.flag(SystemPromptKept, Fail, n, "%d of the first system prompt's %d lines are gone", lost, len(t.prompt))
	}
	switch {
	case t.task == "" || c.Contains(t.task) || strings.Contains(c.SystemPrompt(), t.task):
	case t.summarized:
		a.flag(TaskKept, Warn, n, "only a summary stands for the user's request %.60q", t.task)
	default:
		a.flag(TaskKept, Fail, n, "the user's request %.60q is gone", t.task)
	}
	if c.Verdict == fake.Accepted && c.Usage.Input >= minCachedTokens {
		a.bill(c)
	}
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// missingLines counts the lines of prompt that are in no system text of r.
func missingLines(prompt []string, r *fake.Request) (missing int) {
	present := map[string]bool{}
	for _, m := range append([]fake.Message{{Role: fake.System, Blocks: r.System}}, r.Messages...) {
		if m.Role == fake.System {
			for _, line := range lines(m.Text()) {
				present[undated(line)] = true
			}
		}
	}
	for _, line := range prompt {
		if !present[undated(line)] {
			missing++
		}
	}
	return missing
}

// undated drops digits, so that a line with a date or a counter in it stays the same line.
func undated(line string) string {
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return -1
		}
		return r
	}, line)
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
		a.flag(FitsWindow, Skip, 0, "give --window to judge sizes")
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
