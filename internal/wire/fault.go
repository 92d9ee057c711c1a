package wire

// A Fault is a flaw in a conversation's structure for which a provider would
// refuse it. It has no index, so a view's faults compare with its history's.
type Fault struct {
	Kind   FaultKind
	CallID string // where a call or a result is at fault
}

// A FaultKind names a flaw.
type FaultKind string

// The kinds of fault.
const (
	noFault FaultKind = ""

	UnansweredCall  FaultKind = "unanswered call"
	OrphanResult    FaultKind = "orphan result"
	DuplicateResult FaultKind = "duplicate result"
	LoneReasoning   FaultKind = "reasoning without its successor"
	MisplacedSystem FaultKind = "misplaced system message"
)

func (f Fault) String() string {
	if f.CallID == "" {
		return string(f.Kind)
	}
	return string(f.Kind) + " " + f.CallID
}

// Faults lists the flaws in a conversation's structure.
func Faults(messages []*Message) []Fault {
	var (
		faults    []Fault
		pairs     pairing
		anthropic = Detect(messages) == Anthropic
	)
	for i, m := range messages {
		// Anthropic reads neighbours of one role as one message.
		sameReply := m.Role == Assistant && i > 0 && messages[i-1].Role == Assistant && messages[i-1].Format != Chat
		if !m.Has(Result) && !sameReply || m.Has(lateResults) {
			pairs.expire()
		}
		for _, l := range m.links {
			// A server's answer may name a call that only the server still has.
			if _, kind := pairs.add(m, i, l); kind != noFault && (l.kind == answers || anthropic) {
				faults = append(faults, Fault{kind, l.id})
			}
		}
		if m.Has(Result) && m.Has(besides) {
			pairs.expire()
		}
		if m.Format == Responses && m.Has(unfinished) && (i+1 == len(messages) || messages[i+1].Role != Assistant) {
			faults = append(faults, Fault{Kind: LoneReasoning})
		}
		if anthropic && m.Role == System && m.blocks > 0 && !systemMayStand(messages, i) {
			faults = append(faults, Fault{Kind: MisplacedSystem})
		}
	}
	for _, call := range pairs.calls {
		// The provider itself goes on from a call of its own in the last message.
		excused := call.kind == serverAsks && (!anthropic || call.message == len(messages)-1)
		if !call.answered && !excused {
			faults = append(faults, Fault{UnansweredCall, call.id})
		}
	}
	return faults
}

// systemMayStand applies Anthropic's rule to the ends of a run of system
// messages: after a user message or a server tool's result, and before a reply.
// A run that opens a saved conversation stands for its system prompt.
func systemMayStand(messages []*Message, i int) bool {
	if i > 0 {
		before := messages[i-1]
		served := len(before.links) > 0 && before.links[len(before.links)-1].kind == serverAnswers
		if before.Role == Assistant && !served {
			return false
		}
	}
	if i+1 == len(messages) || messages[i+1].Role != User {
		return true
	}
	for i >= 0 && messages[i].Role == System {
		i--
	}
	return i < 0
}
