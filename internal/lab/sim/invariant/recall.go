package invariant

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/trace"
	"github.com/pleat/pleat/internal/token"
)

const (
	// maxRounds is how often one reply may turn to pleat's tools and go on.
	maxRounds = 3
	// passagesShare is the part of the budget that passages may take.
	passagesShare = 16
	// roundTokens is more than the least that one more round takes, beside the model's own words.
	// Each call after the first adds resultTokens, even if it gets no answer.
	roundTokens, resultTokens = 600, 25
	// learnedShare is less than the share of a refused request that an overflow leaves as a budget.
	learnedShare = 0.7
	// minOutputCap is the least that some providers take.
	minOutputCap = 16
)

// recallUnseen keeps pleat's tools, its calls and their ids from the agent, whatever becomes of a request.
func recallUnseen(s *State, e *trace.RequestEnded) error {
	marks := []string{trace.SearchTool, trace.ExpandTool, trace.RecalledOpen}
	for _, call := range s.rounds {
		for _, p := range call.result.Reply.Recalled() {
			marks = append(marks, `"`+p.ID+`"`)
		}
	}
	for _, mark := range marks {
		if strings.Contains(e.Body, mark) {
			return fmt.Errorf("the agent's response holds %s", mark)
		}
	}
	return nil
}

// recallAnswered wants a result for each of pleat's calls, and the model asked again for as long as there is room.
func recallAnswered(s *State, e trace.Event) error {
	switch e := e.(type) {
	case *trace.ProviderCallPrepared:
		recalled := e.Payload.Recalled()
		if ids := unpaired(recalled); len(ids) > 0 {
			return fmt.Errorf("%s has no result", ids[0])
		}
		if i := slices.IndexFunc(recalled, func(p trace.Part) bool { return blank(trace.Text(p.Text)) }); i >= 0 {
			return fmt.Errorf("%v is empty", recalled[i])
		}
	case *trace.RequestEnded:
		last := s.lastRound()
		if e.Outcome == trace.Interrupted || last == nil || last != s.call || !last.looksBack() || len(s.rounds) > maxRounds {
			break
		}
		if s.hasRoomAfter(last) && s.outputLeft() > 0 && !s.shortened {
			return fmt.Errorf("call %d drew only pleat's calls, with %d of %d tokens used, and the model never had their results",
				last.N, last.Tokens, s.view.Budget)
		}
	}
	return nil
}

// looksBack reports whether the call's reply waits for pleat alone.
func (c *sent) looksBack() bool {
	calls := c.result.Reply.Only(fake.ToolCall)
	return len(calls) > 0 && len(calls.Recalled()) == len(calls)
}

// hasRoomAfter reports whether another round fits behind a call, however pleat has miscounted it.
func (s *State) hasRoomAfter(c *sent) bool {
	furtherCalls := max(len(c.result.Reply.Recalled())-1, 0)
	round := dearness(c.Payload) * float64(roundTokens+furtherCalls*resultTokens)
	next := c.Tokens + c.result.Output + s.scaled(int(round))
	limit := s.view.Budget
	if refused := s.refused[c.Model]; refused > 0 {
		limit = min(limit, int(learnedShare*float64(refused)))
	}
	return float64(next)+miscount*float64(s.unmeasured(c)) < float64(limit)
}

// dearness is how many of the provider's tokens, before its scale, one of pleat's takes in a payload, and at least 1.
// A round's least size is in pleat's, and what it recalls is text like the rest.
func dearness(t trace.Transcript) float64 {
	theirs, ours := 1, 1
	for _, p := range t {
		if p.Kind == fake.Text || p.Kind == fake.ToolCall || p.Kind == fake.ToolResult {
			theirs, ours = theirs+fake.Count(p.Text), ours+token.Count(p.Text)
		}
	}
	return max(float64(theirs)/float64(ours), 1)
}

// outputLeft is what the reply's rounds have left of the agent's cap, as far as pleat was told.
func (s *State) outputLeft() int {
	left := s.rounds[0].Request.MaxOutput
	for _, call := range s.rounds {
		if call.result.Fault != fake.MissingUsage {
			left -= call.result.Output
		}
	}
	return left
}

// recallBounded holds a reply to its rounds and its output cap, and passages to
// their share. A provider's refusal of the tools is paid for once by each process.
func recallBounded() Rule {
	refused := map[string]bool{}
	return func(s *State, event trace.Event) error {
		switch e := event.(type) {
		case *trace.WorldChanged:
			if e.Change == trace.Crash || e.Change == trace.OtherInstance || e.Change == trace.Calm {
				clear(refused)
			}
		case *trace.RequestEnded:
			if e.Outcome == trace.Answered && s.toolsRefused {
				refused[s.request.Model] = true
			}
		case *trace.ProviderCallPrepared:
			if s.request == nil || s.view == nil {
				break
			}
			if refused[e.Model] && e.Offers {
				return errors.New("the provider has refused pleat's tools, and gets them again")
			}
			return s.checkBounds(e)
		}
		return nil
	}
}

func (s *State) checkBounds(e *trace.ProviderCallPrepared) error {
	if e.Round > maxRounds {
		return fmt.Errorf("a reply has come to round %d", e.Round)
	}
	if e.Round > 0 {
		if left := s.outputLeft(); e.Request.MaxOutput > max(left, minOutputCap) {
			return fmt.Errorf("round %d may write %d tokens, and %d are left of the agent's cap", e.Round, e.Request.MaxOutput, left)
		}
	}
	for _, p := range s.added().Recalled().Only(fake.Text) {
		// Older passages may come from a view with a larger budget.
		if size := s.scaled(fake.Count(p.Text)); s.before != nil && !s.view.Refolded && float64(size)*(1-miscount) > float64(s.view.Budget/passagesShare) {
			return fmt.Errorf("passages of %d tokens for a budget of %d", size, s.view.Budget)
		}
	}
	return nil
}

// recallInScope wants all that is recalled to be of the history in hand.
func recallInScope(s *State, e *trace.ProviderCallPrepared) error {
	if s.request == nil {
		return nil
	}
	for _, p := range e.Payload.Recalled() {
		if p.Kind == fake.ToolCall {
			continue
		}
		for _, stamp := range trace.Stamp.FindAllString(p.Text, -1) {
			if !slices.Contains(s.request.Stamps, stamp) {
				return fmt.Errorf("%s is of another history, and is in %v", stamp, p)
			}
		}
	}
	return nil
}

// recordPromisesTruly lets a view name pleat's tools only if its request has them.
func recordPromisesTruly(s *State, e *trace.ProviderCallPrepared) error {
	if !s.folding() || e.Offers {
		return nil
	}
	if added := s.added(); added.Contains(trace.SearchTool) || added.Contains(trace.ExpandTool) {
		return errors.New("the view names a tool that the request does not have")
	}
	if slices.ContainsFunc(e.Payload, trace.Part.Recalls) {
		return errors.New("the view has calls of a tool that the request does not have")
	}
	return nil
}

// replySplicedWhole wants one reply, in its API's form, with all that the model
// said in every round. Only where that leaves the turn empty may pleat add words.
func replySplicedWhole(s *State, e *trace.RequestEnded) error {
	if !s.spliced() || e.Outcome == trace.Interrupted {
		return nil
	}
	if e.Outcome != trace.Answered {
		if r := s.call.result; !s.storeFailed && (r.Verdict == fake.Accepted || overflowed(r)) {
			return fmt.Errorf("a recall failed the agent's request: %s", e.Error)
		}
		return nil
	}
	if e.Malformed != "" {
		return errors.New(e.Malformed)
	}
	var said trace.Transcript
	for _, call := range s.rounds {
		said = append(said, call.result.Reply.Shown(call.Request.API)...)
	}
	last := s.lastRound()
	calls, words, got := said.Only(fake.ToolCall), said.Only(fake.Text).Words(), e.Got.Only(fake.Text).Words()
	switch unfinished := last.looksBack() || len(calls) == 0 && words == ""; {
	case !e.Got.Only(fake.ToolCall).Equal(calls):
		return fmt.Errorf("the agent got the calls %v, and the model made %v", e.Got.Only(fake.ToolCall), calls)
	case !sameThinking(e.Got, said, last.Request.API):
		return fmt.Errorf("the agent got the thinking %v, and the model wrote %v", e.Got.Only(fake.Thinking), said.Only(fake.Thinking))
	case !strings.HasPrefix(got, words) || unfinished == (got == words):
		return fmt.Errorf("the agent got %.200q, and the model said %.200q; whether it had finished is %t", got, words, !unfinished)
	}
	return s.checkUsage(e.Usage)
}

func sameThinking(got, said trace.Transcript, api fake.API) bool {
	got, said = got.Only(fake.Thinking), said.Only(fake.Thinking)
	return got.Equal(said) || (api == fake.Chat || api == fake.Google) && got.Words() == said.Words()
}

// checkUsage wants the last call's input, and all calls' output.
func (s *State) checkUsage(got fake.Usage) error {
	output := 0
	for _, call := range s.rounds {
		if call.result.Fault == fake.MissingUsage {
			return nil
		}
		output += call.result.Output
	}
	if input := s.lastRound().Tokens; got.Input != input || got.Output != output {
		return fmt.Errorf("the agent was told of %d tokens in and %d out, for %d and %d", got.Input, got.Output, input, output)
	}
	return nil
}

func overflowed(r *trace.ProviderResult) bool {
	return r.Verdict == fake.Overflow || r.Fault == fake.FalseOverflow
}
