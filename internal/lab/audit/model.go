package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/pleat/pleat/internal/lab/fake"
)

// Task is the prompt that a driven agent is offered.
const Task = "Read every part of the log in order, then say that you are done."

const (
	// summaryMark opens the model's summaries, so that one is not taken for a request for one.
	summaryMark = "Progress so far:"
	// hiddenThinkingTokens is the unseen thinking in each reply.
	hiddenThinkingTokens = 40
	// maxIdleRequests is how many requests in a row may bring no new part.
	maxIdleRequests = 20
)

// A model plays the LLM for one run, and audits each call as it goes. It keeps
// its own count of the parts read, so it never relies on the agent's memory.
type model struct {
	parts parts
	stop  func(cause error) // ends the agent

	mu         sync.Mutex
	audit      *auditor
	thread     thread
	run        Run
	idle       int    // requests since the last new part
	lastResult string // of the agent's tool, to explain a lack of progress
	offered    []fake.Tool
	finished   bool
	checking   bool    // the last reply began a later turn
	recalled   *Result // set if a request has pleat's search tool
	sequel     *sequel // set if pleat itself answers that tool
	notebook   notebook
	overflow   Recovery // how the latest overflow stands, until the agent recovers
}

// reader returns how to read a part in reply to r, or nil if r is a side
// request, such as for a title or a summary.
func (m *model) reader(r *fake.Request) reader {
	last := latestRequest(r)
	if r.NoTools || r.Compacting || asksForNotes(r) || asksForSummary(r) && !strings.Contains(last, summaryMark) && m.thread.steps > 0 {
		return nil
	}
	return findReader(r.Tools)
}

func (m *model) reply(r *fake.Request) fake.Reply {
	m.mu.Lock()
	defer m.mu.Unlock()
	read := m.reader(r)
	if read == nil {
		return fake.Reply{Text: m.aside(r)}
	}
	if result := lastResult(r); result != "" {
		m.lastResult = result
	}
	if m.run.PartsRead < m.parts.count && r.Contains(proof(m.run.PartsRead)) {
		m.run.PartsRead++
		m.idle = 0
	}
	if m.overflow != "" {
		m.run.Overflows, m.overflow = append(m.run.Overflows, Recovered), ""
	}
	var reply fake.Reply
	if r.Thinks {
		reply.Thinking, reply.HiddenTokens = fmt.Sprintf("Parts read: %d.", m.run.PartsRead), hiddenThinkingTokens
	}
	switch {
	case m.run.PartsRead < m.parts.count:
		reply.Calls = []fake.Invocation{read(m.parts.path(m.run.PartsRead))}
		m.run.Tool = reply.Calls[0].Name
	case !m.finished:
		reply.Calls = m.recall(r)
	case !m.checking && latestRequest(r) != "":
		reply.Calls = []fake.Invocation{read(m.parts.end())}
		m.run.LaterTurns++
	}
	m.checking = m.finished && len(reply.Calls) > 0
	if len(reply.Calls) == 0 {
		reply.Text, m.finished = "I have read every part. Done.", true
	}
	return reply
}

// aside answers a side request. A summary is a faithful one: it repeats the
// task if, and only if, the model was shown it.
func (m *model) aside(r *fake.Request) string {
	if r.WantsJSON {
		return "{}" // Gemini CLI asks whether it is in a loop, and retries prose for minutes
	}
	if asksForNotes(r) {
		m.run.Summaries++
		return noteReply(m.run.PartsRead)
	}
	if !r.Compacting && !r.Contains("part-") && !r.Contains(" of the log.") && !r.Contains(summaryMark) {
		return "Reading the log"
	}
	m.run.Summaries++
	if m.overflow == Stopped {
		m.overflow = SummarizedAndStopped
	}
	summary := fmt.Sprintf("%s %d of %d parts have been read.", summaryMark, m.run.PartsRead, m.parts.count)
	if r.Contains(m.thread.Task) {
		summary += "\nThe user asked: " + m.thread.Task
	}
	return summary
}

func excerpt(text string) string { return fmt.Sprintf("%.160q", text) }

func lastResult(r *fake.Request) string {
	for _, message := range slices.Backward(r.Messages) {
		for _, b := range slices.Backward(message.Blocks) {
			if b.Kind == fake.ToolResult {
				return b.Text
			}
		}
	}
	return ""
}

func (m *model) observe(c *fake.Call) {
	if c.Counting {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(c.Tools) > 0 {
		m.offered = c.Tools
	}
	var carried *thread
	if m.reader(c.Request) != nil {
		if m.thread.steps == 0 && c.Contains(Task) {
			m.thread.Task = Task
		}
		m.thread.Task = cmp.Or(m.thread.Task, latestRequest(c.Request))
		carried = &m.thread
	}
	m.audit.observe(m.audit.report.Requests+1, c, carried)
	if carried != nil {
		m.notebook.observeTurn(c)
	} else if asksForNotes(c.Request) {
		m.notebook.observeNote(m.audit.report.Requests, c)
	}
	if m.sequel != nil && carried != nil {
		m.sequel.observe(m.audit.report.Requests, c)
	}
	if c.Verdict == fake.Overflow {
		m.overflow = cmp.Or(m.overflow, Stopped)
	}
	if m.idle++; m.idle > maxIdleRequests && !m.finished {
		m.stop(fmt.Errorf("%d requests in a row brought no new part; the last tool result was %s", maxIdleRequests, excerpt(m.lastResult)))
	}
}

func (m *model) progress() (partsRead int, finished bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.run.PartsRead, m.finished
}
