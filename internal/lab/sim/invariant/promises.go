package invariant

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/trace"
)

const (
	// miscount is the share by which pleat may undercount what the provider,
	// whose tokenizer it does not have, has not yet counted for it.
	miscount = 0.5
	// skeletonTokens is more than the least that stands for any scripted history.
	skeletonTokens = 600
	// maxCalls is more than any recovery takes. A request that needs them is looping.
	maxCalls = 8
)

// fits is the first promise: every view is within the budget.
func fits(s *State, e trace.Event) error {
	switch e := e.(type) {
	case *trace.ViewPlanned:
		if s.subject != trace.Pyramid {
			break
		}
		if given := s.request.Budget; e.Tokens > e.Budget || given > 0 && e.Budget > given {
			return fmt.Errorf("a view of %d tokens, held to %d, for a budget of %d", e.Tokens, e.Budget, given)
		}
	case *trace.ProviderCallPrepared:
		if s.subject != trace.Pyramid || s.view == nil || e.Tokens <= s.view.Budget {
			break
		}
		unmeasured := s.unmeasured(s.call)
		if over := e.Tokens - s.view.Budget; float64(over) > miscount*float64(unmeasured) {
			return fmt.Errorf("the provider counts %d tokens for a budget of %d, and only %d of them were new to it", e.Tokens, s.view.Budget, unmeasured)
		}
	case *trace.ProviderResult:
		// Where pleat's account is not in the trace, the window is all that there is to go by.
		if i := slices.IndexFunc(e.Problems, isOverflow); i >= 0 && s.request == nil {
			return &e.Problems[i]
		}
	}
	return nil
}

// unmeasured returns how much of a call the provider had not counted for pleat when its view was planned.
func (s *State) unmeasured(c *sent) int {
	if b := s.continued(); b != nil && b.measured && b.System == c.System && c.Payload.Extends(b.Payload) {
		return c.Tokens - b.Tokens
	}
	return c.Tokens
}

func isOverflow(p fake.Problem) bool { return p.Verdict == fake.Overflow }

// valid is the second: a view has no fault that its history did not have, and no stale thinking.
func valid(s *State, e *trace.ProviderResult) error {
	for _, p := range e.Problems {
		switch {
		case isOverflow(p):
		case p.Verdict == fake.TooManyTools && s.call.Offers:
			// Only a request can show that, and recallBounded limits how many.
		case p.Verdict == fake.BrokenPair && len(unpaired(s.history)) > 0:
			inherited := unpaired(s.history)
			for _, id := range unpaired(s.call.Payload) {
				if !slices.Contains(inherited, id) {
					return fmt.Errorf("%s has its call and its result in the history, and only one of them in the view", id)
				}
			}
		case p.Verdict == fake.StaleThinking && s.view != nil && s.view.Raw && (s.request.Noted || s.changes[trace.Rewrite]+s.changes[trace.OtherPrompt] > 0):
			// The agent has done that to its own history, which goes out as it came.
		case p.Verdict == fake.StaleThinking && p.Tolerated && s.repeats(p):
			// Nor does a clip at the end change what has gone out before it.
		default:
			return fmt.Errorf("%s: %s", p.Verdict, p.Message)
		}
	}
	return nil
}

// repeats reports whether the call in hand only adds to one that had the same problem.
func (s *State) repeats(p fake.Problem) bool {
	b := s.continued()
	if s.call.Round > 0 {
		b = s.rounds[0]
	}
	return b != nil && s.call.Payload.Extends(b.Payload) && slices.Contains(b.result.Problems, p)
}

// unpaired lists the ids that have a call or a result, but not both.
func unpaired(t trace.Transcript) (ids []string) {
	for _, p := range t {
		if p.Kind != fake.ToolCall && p.Kind != fake.ToolResult {
			continue
		}
		if i := slices.Index(ids, p.ID); i >= 0 {
			ids = slices.Delete(ids, i, i+1)
		} else {
			ids = append(ids, p.ID)
		}
	}
	return ids
}

// lossless is the third: with its handles expanded, a view holds all of its history in order.
func lossless(s *State, e *trace.ProviderCallPrepared) error {
	if !s.folding() {
		return nil
	}
	rest := s.history
	skip := func(found func(trace.Part) bool) {
		for len(rest) > 0 && (rest[0].Kind == fake.Thinking || found(rest[0])) {
			rest = rest[1:]
		}
	}
	later := e.Handles
	var reply speech
	for i, p := range e.Payload {
		var handles []trace.Handle
		for ; len(later) > 0 && later[0].Part == i; later = later[1:] {
			handles = append(handles, later[0])
		}
		// The record or passages may be one string with the user's words on either side.
		passages, text := p.Passages()
		joined := func(q trace.Part) bool {
			return (handles != nil || passages != "") && q.Role == fake.User && q.Kind == fake.Text && strings.Contains(text, q.Text)
		}
		skip(func(q trace.Part) bool { return q.Same(p) })
		reply.add(p)
		skip(reply.heldAs)
		skip(joined)
		for _, handle := range handles {
			expansion := s.expanded[handle.Text]
			if expansion == nil || expansion.Error != "" {
				return fmt.Errorf("%s is in the view, and does not expand", handle.Text)
			}
			for _, q := range expansion.Parts {
				skip(func(now trace.Part) bool { return now.Was(q) })
			}
		}
		skip(joined)
	}
	if len(rest) > 0 {
		return fmt.Errorf("part %d of the history is neither in the view nor behind a handle: %v", len(s.history)-len(rest), rest[0])
	}
	return nil
}

// stable is the fourth: between refolds a view only grows at its end, and until the first it is the history.
func stable(s *State, e *trace.ProviderCallPrepared) error {
	if !s.folding() || s.view.Refolded {
		return nil
	}
	if s.view.Raw && s.view.Stripped == 0 && !s.asHooksSee(e.Payload).Equal(s.asHooksSee(s.history)) {
		return errors.New("nothing is folded, yet the payload is not the history")
	}
	b := s.continued()
	if b == nil {
		return nil
	}
	now, then := e.Payload, b.Payload
	if b.System != e.System || b.result.Verdict == fake.StaleThinking {
		now, then = withoutThinking(now), withoutThinking(then)
	}
	if !now.Extends(then) {
		return fmt.Errorf("the view does not begin with that of call %d, and there was no refold", b.N)
	}
	return nil
}

// prompt is the fifth: a request waits for no summarizer, and its work follows what is new.
func prompt(s *State, e trace.Event) error {
	switch e := e.(type) {
	case *trace.SummaryRequested:
		if s.inRequest() && !s.request.Waits {
			return errors.New("a request waited for the summarizer")
		}
	case *trace.RequestEnded:
		// A history that is not the last one with more at its end may have to be stored anew.
		if e.Restored > s.notes() && s.changes[trace.Rewrite] == 0 && !s.hooked {
			return fmt.Errorf("%d messages that the store already had were handed to it again", e.Restored)
		}
	}
	return nil
}

// failedViewLeavesWorkQueued lets a view fail only if waiting will help, or if nothing can.
func failedViewLeavesWorkQueued(s *State, e *trace.ViewFailed) error {
	switch e.Cause {
	case trace.NotReady:
		if e.Pending == 0 {
			return fmt.Errorf("no summary is queued: %s", e.Error)
		}
	case trace.TooLarge:
		if e.Needed <= e.Budget || e.Fixed > e.Needed {
			return fmt.Errorf("the numbers are no reason to refuse: %s", e.Error)
		}
		if float64(s.request.Unfoldable)/(1-miscount/2)+skeletonTokens < float64(e.Budget) {
			return fmt.Errorf("only %d tokens cannot be folded: %s", s.request.Unfoldable, e.Error)
		}
	case trace.BadHook:
		if !s.hookUnsound {
			return fmt.Errorf("a sound hook was blamed: %s", e.Error)
		}
	case trace.Other:
		if !s.storeFailed {
			return errors.New(e.Error)
		}
	}
	return nil
}

// makesProgress wants a cause for each request that fails, and all work done in the end.
func makesProgress(s *State, e trace.Event) error {
	switch e := e.(type) {
	case *trace.ProviderCallPrepared:
		if s.request != nil && s.calls > maxCalls {
			return fmt.Errorf("one request has led to %d provider calls", s.calls)
		}
	case *trace.RequestEnded:
		// Other rules judge why a view failed.
		excused := e.Outcome == trace.Interrupted || s.failure != nil || s.storeFailed || s.call != nil && s.call.result.Fault != fake.NoFault
		if s.changes[trace.Calm] > 0 {
			excused = s.failure != nil && s.failure.Cause != trace.Other
		}
		if e.Outcome != trace.Answered && !excused {
			return fmt.Errorf("a request failed with no fault to blame: %s", e.Error)
		}
	case *trace.WorkSettled:
		if e.Unsummarized+e.Pending > 0 {
			return fmt.Errorf("long after the last fault, %d nodes in view lack a summary and %d are pending", e.Unsummarized, e.Pending)
		}
	case *trace.AgentEnded:
		if e.Error != "" {
			return fmt.Errorf("the agent gave up: %s", e.Error)
		}
		if !e.Finished {
			return errors.New("the agent ended before its task was done")
		}
	}
	return nil
}
