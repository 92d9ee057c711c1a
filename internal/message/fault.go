package message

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

// Faults lists the flaws in a conversation's structure. System messages that
// open it stand for its system prompt, and are no flaw in any format.
func Faults(messages []*Message) []Fault {
	var (
		faults   []Fault
		pairs    pairing
		previous *Message
		rules    = Detect(messages).Placement()
	)
	for i, m := range messages {
		if !m.Has(Result) && !sameReply(previous, m) || m.Has(ResultsBehind) {
			pairs.expire()
		}
		for _, l := range m.links {
			// A server's answer may name a call that only the server still has.
			if _, kind := pairs.add(m, i, l); kind != noFault && (l.kind == Answers || rules.ServerPairs) {
				faults = append(faults, Fault{kind, l.id})
			}
		}
		if m.Has(Result) && m.Has(BesideResults) {
			pairs.expire()
		}
		if m.Format.Placement().ItemReplies && m.Has(Unfinished) && (i+1 == len(messages) || messages[i+1].Role != Assistant) {
			faults = append(faults, Fault{Kind: LoneReasoning})
		}
		if rules.SystemBeforeReply && m.Role == System && previous != nil && previous.Role != System && !systemMayStand(previous, messages[i:]) {
			faults = append(faults, Fault{Kind: MisplacedSystem})
		}
		previous = m
	}
	for _, call := range pairs.calls {
		// The provider itself goes on from a call of its own in the last message.
		excused := call.kind == ServerAsks && (!rules.ServerPairs || call.message == len(messages)-1)
		if !call.answered && !excused {
			faults = append(faults, Fault{UnansweredCall, call.id})
		}
	}
	return faults
}

// systemMayStand applies [Placement.SystemBeforeReply] to the run of system messages that
// opens rest. If it has content, it must follow a user message or a server tool's
// result, and precede a reply or the end.
func systemMayStand(before *Message, rest []*Message) bool {
	blocks := 0
	for ; len(rest) > 0 && rest[0].Role == System; rest = rest[1:] {
		blocks += rest[0].Blocks()
	}
	served := len(before.links) > 0 && before.links[len(before.links)-1].kind == ServerAnswers
	return blocks == 0 || (before.Role == User || served) && (len(rest) == 0 || rest[0].Role == Assistant)
}
