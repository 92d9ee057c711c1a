package invariant

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/trace"
)

const (
	// A view with pleat's tools keeps one part in resultsShare of its budget for their results, and at least minResultsTokens.
	resultsShare, minResultsTokens = 8, 800
	// besideTokens is the most that the result of a call beside the agent's takes.
	besideTokens = 2000
)

// A drawn is a reply that the agent holds, with the calls that it took.
type drawn struct {
	rounds []*sent
	// lost is set once pleat may be unable to put it back, or has refolded since.
	lost bool
}

func sumOf(t trace.Transcript) (sum uint64) {
	for _, p := range t {
		sum = trace.Chain(sum, p)
	}
	return sum
}

// lastReply returns the newest reply in a history.
func lastReply(history trace.Transcript) trace.Transcript {
	end := len(history)
	for end > 0 && history[end-1].Role != fake.Assistant {
		end--
	}
	start := end
	for start > 0 && history[start-1].Role == fake.Assistant {
		start--
	}
	return history[start:end]
}

func (s *State) loseAside() {
	if s.answers != nil {
		s.answers.lost = true
	}
}

// endReply files the reply that the agent has just had, if it had one.
func (s *State) endReply(e *trace.RequestEnded) {
	if len(s.rounds) == 0 {
		return
	}
	history := sumOf(s.history)
	s.attempts[history]++
	s.rounds[0].aside = asideTokens(s.rounds)
	if e.Outcome == trace.Interrupted {
		s.rounds[0].measured = false
	}
	if e.Outcome != trace.Answered {
		return
	}
	// Without a signature or an id of the provider's, a reply can be told from another to the same history only by its words.
	known := slices.ContainsFunc(e.Held, func(p trace.Part) bool {
		return (p.Kind == fake.ToolCall || p.Kind == fake.Thinking && p.Signature != "") && slices.ContainsFunc(e.Got, p.Same)
	})
	ambiguous := !known && s.attempts[history] > 1
	s.drawn[sumOf(e.Held)] = &drawn{rounds: s.rounds, lost: s.storeFailed || ambiguous}
}

func asideTokens(rounds []*sent) int {
	last := rounds[len(rounds)-1]
	tokens := last.Payload.Tokens() - rounds[0].Payload.Tokens()
	if calls := len(last.result.Reply.Recalled()); calls > 0 {
		tokens += last.result.Reply.Tokens() + calls*besideTokens
	}
	return tokens
}

// keptFree returns what a view leaves of its budget for what may be recalled.
func (s *State) keptFree(e *trace.ProviderCallPrepared, before *sent) int {
	switch {
	case e.Offers || before != nil && before.Offers:
		return max(s.view.Budget/resultsShare, s.scaled(minResultsTokens))
	case s.request.Recall && e.Payload.Record() != "":
		return s.view.Budget / passagesShare
	}
	return 0
}

// asidesPutBack wants each call to begin with the one before and its reply, as
// the model wrote it: within a reply always, and across replies between refolds.
func asidesPutBack(s *State, e *trace.ProviderCallPrepared) error {
	if s.request == nil || s.view == nil {
		return nil
	}
	if e.Round > 0 {
		last := s.lastRound()
		if marked(last.Payload) && !marked(e.Payload) {
			return errors.New("the cache mark has not moved to the end")
		}
		return s.follows(e, last)
	}
	if s.answers == nil || s.answers.lost || s.hooked {
		return nil
	}
	last := s.answers.rounds[len(s.answers.rounds)-1]
	switch {
	case last.Model != e.Model || last.System != e.System || last.request.Rewrites != s.request.Rewrites:
	case last.Payload.Record() != e.Payload.Record() || s.answers.rounds[0].several || len(last.result.Problems) > 0:
	case s.request.Noted:
		// The note is gone, and with it the thinking that it was signed into.
		if !e.Payload.Recalled().Extends(last.Payload.Recalled()) {
			return fmt.Errorf("what call %d had recalled is gone, and there was no refold", last.N)
		}
	case len(last.Payload.Recalled())+len(last.result.Reply.Recalled()) > 0 || last.Offers != e.Offers:
		return s.follows(e, last)
	}
	return nil
}

func marked(t trace.Transcript) bool { return t[len(t)-1].Cache != "" }

// follows wants a call to have the tools, the payload and the reply of the last.
func (s *State) follows(e *trace.ProviderCallPrepared, last *sent) error {
	sameTool := func(a, b fake.Tool) bool {
		return a.Name == b.Name && a.Description == b.Description && string(a.Schema) == string(b.Schema)
	}
	if !slices.EqualFunc(e.Request.Tools, last.Request.Tools, sameTool) {
		return fmt.Errorf("the tools are not those of call %d, and there was no refold", last.N)
	}
	if !e.Payload.Extends(last.Payload) {
		return fmt.Errorf("the payload does not begin with that of call %d, and there was no refold", last.N)
	}
	want, got := last.result.Reply, e.Payload[len(last.Payload):]
	if got.Extends(want) {
		return nil
	}
	if e.Round == 0 && last.looksBack() && !slices.ContainsFunc(got, trace.Part.Recalls) {
		return nil // The reply was ended there. Whatever stands for that part has only to be valid.
	}
	// Thinking may give way to the results that it asked for, and an agent or a clip may have cost it.
	if e.Round == 0 && !slices.ContainsFunc(want, trace.Part.Recalls) || !s.hasRoomAfter(last) || malformed(want) {
		want, got = withoutThinking(want), withoutThinking(got)
	}
	for i, p := range want {
		// Arguments that are no JSON have to be replaced, and an agent may have its own ids.
		if i >= len(got) || !p.Same(got[i]) && (p.Kind != fake.ToolCall || p.Name != got[i].Name || p.Recalls() && p.ID != got[i].ID) {
			return fmt.Errorf("%v, of the reply to call %d, is not where the model wrote it", p, last.N)
		}
	}
	return nil
}

// malformed reports whether a reply has a call whose arguments are no JSON object.
func malformed(reply trace.Transcript) bool {
	return slices.ContainsFunc(reply, func(p trace.Part) bool {
		return p.Kind == fake.ToolCall && (p.Text[0] != '{' || p.Text[len(p.Text)-1] != '}')
	})
}

// A speech is the texts of one reply in a payload, across its rounds.
type speech struct {
	texts trace.Transcript
	calls []string
}

// add takes the payload's next part.
func (s *speech) add(p trace.Part) {
	switch {
	case p.Recalls():
		s.calls = append(s.calls, p.ID)
	case p.Role == fake.Assistant && p.Kind == fake.Text:
		s.texts = append(s.texts, p)
	case p.Role != fake.Assistant && !slices.Contains(s.calls, p.ID):
		s.texts, s.calls = s.texts[:0], s.calls[:0]
	}
}

// heldAs reports whether a part of a history is the latest of them as one, however it is spaced.
func (s *speech) heldAs(p trace.Part) bool {
	if p.Role != fake.Assistant || p.Kind != fake.Text {
		return false
	}
	for first := range s.texts {
		if (trace.Transcript{p}).Words() == s.texts[first:].Words() {
			return true
		}
	}
	return false
}
