package audit

import (
	"fmt"
	"slices"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/trace"
)

// A sequel judges the requests that follow a recall which pleat answered. The
// agent holds neither the call nor its result, so each needs them put back.
type sequel struct {
	last              *fake.Call
	compared, refolds int
	failure           Result
}

// observe takes the conversation's next call, whose number in the report is n.
func (s *sequel) observe(n int, c *fake.Call) {
	if c.Verdict != fake.Accepted {
		return
	}
	last := s.last
	s.last = c
	if last == nil {
		return
	}
	if trace.Parts(last.Messages).Record() != trace.Parts(c.Messages).Record() {
		s.refolds++
		return
	}
	s.compared++
	if err := continues(last, c); err != nil {
		s.failure.fail(RecallKept, n, err)
	}
}

// continues wants c to read all of last from the cache, and to have the signed thinking that last drew.
func continues(last, c *fake.Call) error {
	if err := readsFromCache(last, c); err != nil {
		return err
	}
	sent := trace.Parts(c.Messages)
	for _, p := range trace.Parts([]fake.Message{last.Reply}) {
		if p.Kind == fake.Thinking && p.Signature != "" && !slices.ContainsFunc(sent, p.Same) {
			return fmt.Errorf("the thinking of the reply before is gone: %v", p)
		}
	}
	return nil
}

// readsFromCache wants c to read all of last from the cache.
func readsFromCache(last, c *fake.Call) error {
	want := last.Usage.Input
	// An agent's note at the end of a request comes behind its cache mark.
	for parts := trace.Parts(last.Messages); len(parts) > 0 && parts[len(parts)-1].Role == fake.System; parts = parts[:len(parts)-1] {
		want -= parts[len(parts)-1].Tokens
	}
	if c.API != fake.Anthropic {
		want -= want % fake.AutomaticStep
	}
	if c.Usage.CacheRead < want && want >= minCachedTokens {
		return fmt.Errorf("%d of the %d tokens in the request before were read from the cache", c.Usage.CacheRead, last.Usage.Input)
	}
	return nil
}

func (s *sequel) result(laterTurns int) Result {
	switch {
	case s.failure.Count > 0:
		return s.failure
	case s.compared == 0:
		return Result{Invariant: RecallKept, Status: Skip, Detail: "no request followed the search"}
	}
	return Result{Invariant: RecallKept, Status: Pass, Detail: fmt.Sprintf(
		"%d requests read all of the one before from the cache; later turns: %d; refolds: %d", s.compared, laterTurns, s.refolds)}
}
