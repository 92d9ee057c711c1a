package audit

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/lab/fake"
)

// Check audits captured requests. subject names them in the report.
func Check(subject string, captures io.Reader, limits Limits) (*Report, error) {
	a := newAuditor(subject, limits)
	threads := threader{byCall: map[string]*thread{}, byTools: map[string][]*thread{}}
	var call *fake.Call
	cfg := provider(cmp.Or(limits.Window, math.MaxInt32))
	cfg.Foreign, cfg.Observe = true, func(c *fake.Call) { call = c }
	p := fake.New(cfg)

	n, refused := 0, 0
	for capture, err := range Captures(captures) {
		if err != nil {
			return nil, err
		}
		if n++; !capture.HasBody() {
			continue
		}
		call = nil
		if err := submit(p, capture); err != nil {
			return nil, fmt.Errorf(`request %d: correct its "path": %w`, n, err)
		}
		if call == nil || call.Counting {
			continue
		}
		a.observe(n, call, threads.place(call))
		if refused = 0; call.Verdict != fake.Accepted {
			refused = n
		}
	}
	switch {
	case a.report.Requests == 0:
		return nil, errors.New("no request with a body goes to /v1/messages, /v1/chat/completions or /v1/responses: " + captureForm)
	case refused > 0:
		a.flag(WorkFinished, Fail, refused, "the last request would be refused")
	default:
		a.flag(WorkFinished, Skip, 0, "requests do not show the last reply")
	}
	return a.finish(), nil
}

func submit(p *fake.Provider, capture Capture) error {
	request, err := capture.Request("http://provider.invalid")
	if err != nil {
		return err
	}
	response, err := p.RoundTrip(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

var summaryRequest = regexp.MustCompile(`(?i)\b(create|write|provide|produce|generate)\b[^.]{0,60}\bsummary\b|\bsummari[sz]e (the|this|our) (conversation|session|work)`)

// asksForSummary reports whether r ends in an agent's request to compact its history.
func asksForSummary(r *fake.Request) bool {
	return r.Compacting || len(r.Messages) > 2 && summaryRequest.MatchString(latestRequest(r))
}

// openThreads is how many conversations with the same tools may be under way at once.
const openThreads = 64

// A threader sorts requests into conversations. Clients send no reliable id,
// but the ids of tool calls are unique, and a subagent has other tools.
type threader struct {
	byCall  map[string]*thread
	byTools map[string][]*thread // the latest last
	last    *thread              // of the last request that had tools
}

// place returns the thread that c carries forward, or nil if c is a side request.
func (th *threader) place(c *fake.Call) *thread {
	if asksForNotes(c.Request) {
		return nil
	}
	if th.last != nil && (len(c.Tools) == 0 || asksForSummary(c.Request)) {
		th.last.Summarized = th.last.Summarized || th.last.steps > 1
		return nil
	}
	var tools strings.Builder
	for _, tool := range c.Tools {
		tools.WriteString(tool.Name + "\n")
	}
	peers := th.byTools[tools.String()]
	t := th.find(c.Request, peers)
	peers = append(slices.DeleteFunc(peers, func(peer *thread) bool { return peer == t }), t)
	th.byTools[tools.String()] = peers[max(0, len(peers)-openThreads):]
	for _, m := range c.Messages {
		for _, call := range m.Calls() {
			th.byCall[call.ID] = t
		}
	}
	if task := latestRequest(c.Request); task != "" {
		t.Task, t.Summarized = task, false
	}
	if len(c.Tools) > 0 {
		th.last = t
	}
	return t
}

func (th *threader) find(r *fake.Request, peers []*thread) *thread {
	begun := r.Partial
	for _, m := range slices.Backward(r.Messages) {
		begun = begun || m.Role == fake.Assistant || m.Role == fake.ToolRole
		for _, call := range m.Calls() {
			if t := th.byCall[call.ID]; t != nil {
				return t
			}
		}
	}
	if !begun || len(peers) == 0 {
		return &thread{}
	}
	for _, t := range slices.Backward(peers) {
		if t.Task != "" && r.Contains(t.Task) {
			return t
		}
	}
	return peers[len(peers)-1]
}
