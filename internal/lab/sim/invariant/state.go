package invariant

import (
	"cmp"
	"slices"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/trace"
	"github.com/pleat/pleat/internal/tiered"
)

// State is what several rules need to remember of a run.
type State struct {
	subject trace.Subject
	prompt  trace.Text
	must    []string
	changes map[trace.Change]int
	// hooked is set once a hook has replaced a history.
	hooked bool
	// overflowed is set from an overflow until the agent has a reply.
	overflowed bool
	expanded   map[string]*trace.HandleExpanded
	launch     *trace.HarnessEnvPrepared
	thread     *trace.ThreadContinued

	exchange
	// sent holds the last call for each model and history.
	sent map[sentKey]*sent
	// refused is the smallest request that each model has called too long.
	refused map[string]int
	// attempts counts the requests for each history that drew a reply, and drawn has each reply by what the agent holds of it.
	attempts map[uint64]int
	drawn    map[uint64]*drawn
	sums     []uint64 // scratch space
}

// An exchange is the agent's request in progress, and the latest attempt at it.
type exchange struct {
	request *trace.RequestSent
	// history is the request's, or what a hook has put in its place.
	history trace.Transcript
	// calls leaves out those that go on with a reply.
	calls        int
	toolsRefused bool
	// shortened is set once the provider has called a later round too long.
	shortened   bool
	storeFailed bool
	hookUnsound bool
	ended       bool

	decision *tiered.Decision
	view     *trace.ViewPlanned
	failure  *trace.ViewFailed
	call     *sent
	// before is the last call for the longest part of this history that had one, or nil.
	before *sent
	// rounds lists the calls that have drawn a part of its reply.
	rounds []*sent
	// answers is the last reply in its history, or nil if the agent did not get that whole.
	answers *drawn
}

type sentKey struct {
	model   string
	history uint64
}

// sent is one provider call and what led to it.
type sent struct {
	*trace.ProviderCallPrepared
	request *trace.RequestSent
	history trace.Transcript
	// view is nil if pleat may have stored one that was never sent.
	view   *trace.ViewPlanned
	result *trace.ProviderResult
	// several is set if the provider has been sent more than one view of this history.
	several bool
	// measured is set if pleat has learned the provider's count.
	measured bool
	// aside is the most that its reply takes in a view, beyond what the agent holds of it.
	aside int
}

func (s *State) advance(e trace.Event) {
	switch e := e.(type) {
	case *trace.ScenarioStart:
		*s = State{
			subject: e.Subject, changes: map[trace.Change]int{}, expanded: map[string]*trace.HandleExpanded{},
			sent: map[sentKey]*sent{}, refused: map[string]int{}, attempts: map[uint64]int{}, drawn: map[uint64]*drawn{},
		}
	case *trace.SystemPromptBuilt:
		s.prompt = e.Prompt
	case *trace.WorldChanged:
		s.changes[e.Change]++
	case *trace.HarnessEnvPrepared:
		s.launch = e
	case *trace.HandleExpanded:
		s.expanded[e.Handle] = e
	case *trace.RequestSent:
		s.exchange, s.must = exchange{request: e, history: e.History, answers: s.drawn[sumOf(lastReply(e.History))]}, e.Must
	case *trace.AgentStarted:
		s.must = []string{e.Task}
	case *trace.ThreadContinued:
		s.thread = e
	case *trace.RequestEnded:
		s.ended, s.overflowed = true, s.overflowed && e.Outcome != trace.Answered
		s.endReply(e)
	case *trace.PolicyDecided:
		s.decision = &e.Decision
	case *trace.PreStepCalled:
		if s.hookUnsound = e.Unsound; e.Result != nil {
			s.history, s.hooked = e.Result, true
		}
	case *trace.ViewPlanned:
		s.view, s.failure = e, nil
		if e.Refolded {
			s.loseAside()
		}
	case *trace.ViewFailed:
		s.view, s.failure = nil, e
	case *trace.StoreFailed:
		s.storeFailure(e)
	case *trace.ProviderCallPrepared:
		s.call = &sent{ProviderCallPrepared: e, request: s.request, history: s.history, view: s.view}
		if s.request != nil && e.Round == 0 {
			s.calls++
			s.remember(s.call)
		}
	case *trace.ProviderResult:
		s.result(e)
	}
}

func (s *State) result(e *trace.ProviderResult) {
	s.call.result = e
	s.call.measured = e.Verdict == fake.Accepted && e.Fault == fake.NoFault && !s.storeFailed
	s.toolsRefused = s.toolsRefused || e.Verdict == fake.TooManyTools
	if s.request != nil && e.Verdict == fake.Accepted {
		s.rounds = append(s.rounds, s.call)
	}
	s.shortened = s.shortened || overflowed(e) && e.Round > 0
	if overflowed(e) && e.Round == 0 {
		s.overflowed = true
		s.refused[s.call.Model] = min(cmp.Or(s.refused[s.call.Model], s.call.Tokens), s.call.Tokens)
	}
}

// lastRound returns the last call that has drawn a part of the reply, or nil.
func (s *State) lastRound() *sent {
	if len(s.rounds) == 0 {
		return nil
	}
	return s.rounds[len(s.rounds)-1]
}

// spliced reports whether the model has called pleat's tools in the reply in hand.
func (s *State) spliced() bool {
	return len(s.rounds) > 0 && slices.ContainsFunc(s.rounds[0].result.Reply, trace.Part.Recalls)
}

func (s *State) storeFailure(e *trace.StoreFailed) {
	if !s.inRequest() {
		return
	}
	s.storeFailed = true
	if s.call != nil {
		s.call.measured = false
	}
	if e.Written {
		s.loseAside()
		s.remember(&sent{ProviderCallPrepared: &trace.ProviderCallPrepared{Model: s.request.Model}, request: s.request, history: s.history})
	}
}

// remember files a call under its history, and finds the one that it builds on.
func (s *State) remember(call *sent) {
	s.sums = append(s.sums[:0], 0)
	for i, p := range s.history {
		s.sums = append(s.sums, trace.Chain(s.sums[i], p))
	}
	s.before = nil
	for _, sum := range slices.Backward(s.sums) {
		if s.before = s.sent[sentKey{call.Model, sum}]; s.before != nil {
			break
		}
	}
	// Whichever model it went to, another view of this history may have drawn the reply.
	whole := s.sums[len(s.history)]
	if other := s.sent[sentKey{"", whole}]; other != nil {
		call.several = other.several || other.System != call.System || !other.Payload.Equal(call.Payload)
		other.several = call.several
	}
	s.sent[sentKey{call.Model, whole}], s.sent[sentKey{"", whole}] = call, call
}

// notes counts the parts at the end of the request in hand that the next will not have.
func (s *State) notes() int {
	if s.request.Noted {
		return 1
	}
	return 0
}

func (s *State) inRequest() bool { return s.request != nil && !s.ended }

// folding reports whether the call in hand is a view of the pyramid's. A later round is held to the call before it.
func (s *State) folding() bool {
	return s.subject == trace.Pyramid && s.view != nil && s.call.Round == 0
}

// continued returns the call that this one has to build on, or nil if none is known.
func (s *State) continued() *sent {
	if b := s.before; b != nil && b.view != nil && b.request.Rewrites == s.request.Rewrites {
		return b
	}
	return nil
}

// added returns what the payload has behind that of the call before, or else all of it.
func (s *State) added() trace.Transcript {
	if b := s.before; b != nil && s.call.Payload.Extends(b.Payload) {
		return s.call.Payload[len(b.Payload):]
	}
	return s.call.Payload
}

func (s *State) scaled(tokens int) int { return int(s.request.Scale * float64(tokens)) }

// asHooksSee leaves out system messages if a hook has, since pleat puts them back where it can.
func (s *State) asHooksSee(t trace.Transcript) trace.Transcript {
	if !s.hooked {
		return t
	}
	return slices.DeleteFunc(slices.Clone(t), func(p trace.Part) bool { return p.Role == fake.System })
}

func withoutThinking(t trace.Transcript) trace.Transcript {
	return slices.DeleteFunc(slices.Clone(t), func(p trace.Part) bool { return p.Kind == fake.Thinking })
}
