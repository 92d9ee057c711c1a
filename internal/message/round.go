package message

import (
	"slices"

	"github.com/pleat/pleat/internal/jsontree"
)

// A link is one half of a pair: a call, or its answer.
type link struct {
	kind LinkKind
	id   string
}

// A LinkKind says which half, and whose.
type LinkKind uint8

// The kinds of link.
const (
	Asks LinkKind = iota
	Answers
	ServerAsks // the provider runs this tool, and answers in the same reply or a later one
	ServerAnswers
)

// speakers lists who can make each kind of link.
var speakers = [...][]Role{
	Asks: {Assistant}, Answers: {User, Tool},
	ServerAsks: {Assistant, Tool}, ServerAnswers: {Assistant, Tool},
}

// Link notes a call or an answer. In a message of another role it pairs with
// nothing, and so a view can carry or join that message like any of its role.
func (s *Shape) Link(kind LinkKind, id jsontree.Value) {
	if !slices.Contains(speakers[kind], s.Role) {
		return
	}
	s.links = append(s.links, link{kind, id.Str()})
	switch kind {
	case Asks:
		s.Traits |= Call
	case Answers:
		s.Traits |= Result
	}
}

// A pairing matches answers with calls as a conversation goes by. Ids get
// reused, so an answer belongs to the latest open call that has its id.
type pairing struct {
	calls  []pairedCall
	latest map[link]int // indexes calls
	// expired counts the calls that are too far back for an adjacent answer.
	expired int
}

type pairedCall struct {
	link
	message  int
	shadowed int  // an earlier open call with the same id, or -1
	patient  bool // its answer need not be adjacent
	answered bool
}

// expire ends the wait for adjacent answers, and forgets the latest calls that have theirs.
func (p *pairing) expire() {
	for last := len(p.calls) - 1; last >= 0 && p.calls[last].answered; last-- {
		if l := p.calls[last].link; p.latest[l] == last {
			delete(p.latest, l)
		}
		p.calls = p.calls[:last]
	}
	p.expired = len(p.calls)
}

func (p *pairing) isOpen(call int) bool {
	return !p.calls[call].answered && (p.calls[call].patient || call >= p.expired)
}

// add notes a link of m, the message at index. For an answer it returns the index
// of the message that made the call, or else the fault; otherwise, index.
func (p *pairing) add(m *Message, index int, l link) (int, FaultKind) {
	if l.kind == Asks || l.kind == ServerAsks {
		call := pairedCall{link: l, message: index, shadowed: -1, patient: l.kind == ServerAsks || m.Format.Placement().LateResults}
		if earlier, ok := p.latest[l]; ok && p.isOpen(earlier) {
			call.shadowed = earlier
		}
		if p.latest == nil {
			p.latest = map[link]int{}
		}
		p.latest[l] = len(p.calls)
		p.calls = append(p.calls, call)
		return index, noFault
	}

	l.kind-- // the call that it answers
	i, ok := p.latest[l]
	switch {
	case ok && p.isOpen(i):
		call := &p.calls[i]
		call.answered = true
		if call.shadowed >= 0 {
			p.latest[l] = call.shadowed
		}
		return call.message, noFault
	case ok && i >= p.expired && l.kind == Asks:
		return index, DuplicateResult
	}
	return index, OrphanResult
}

// maxJoinedRounds is how far back a late Responses result joins its call. Any
// further, and all that lies between could never be folded.
const maxJoinedRounds = 4

// Rounds returns the index at which each round starts. A cut at any of them
// parts no thinking from its reply, and no call from its result unless that
// comes many rounds later: see [AnsweredBy]. Appending messages never moves a
// start, except to join a late result to its call.
func Rounds(messages []*Message) []int {
	var (
		starts   []int
		pairs    pairing
		previous *Message
		reasoned bool // the reply in progress began with an item of thinking
		reply    int  // where the latest reply began
	)
	for i, m := range messages {
		if m.Role == Assistant && !sameReply(previous, m) {
			pairs.expire()
			reply = i
		}
		if previous == nil || !continuesRound(previous, m, reasoned) {
			starts = append(starts, i)
			reasoned = false
		}
		reasoned = m.Role == Assistant && (reasoned || m.Has(Unfinished))
		for _, l := range m.links {
			call, _ := pairs.add(m, i, l)
			if n := len(starts) - maxJoinedRounds; l.kind == Answers && n > 0 && starts[n] > call && call < reply {
				continue
			}
			for starts[len(starts)-1] > call {
				starts = starts[:len(starts)-1]
			}
		}
		previous = m
	}
	return starts
}

// AnsweredBy returns, for each item, the index of the one that answers
// it, or -1. It is for the formats that have [Placement.LateResults].
func AnsweredBy(items []*Message) []int {
	var pairs pairing
	answeredBy := slices.Repeat([]int{-1}, len(items))
	for i, m := range items {
		if m.Has(Call) {
			pairs.expire()
		}
		for _, l := range m.links {
			if call, _ := pairs.add(m, i, l); l.kind == Answers && call != i {
				answeredBy[call] = i
			}
		}
	}
	return answeredBy
}

// sameReply reports whether two neighbours are parts of one turn of the model's.
func sameReply(previous, m *Message) bool {
	return previous != nil && previous.Role == Assistant && m.Role == Assistant && !previous.Format.Placement().WholeReplies
}

// continuesRound reports whether m belongs with the message before it, whatever their ids.
func continuesRound(previous, m *Message, reasoned bool) bool {
	switch {
	case m.Has(Result):
		return previous.Has(Call | Result | Opaque)
	case m.Role != Assistant:
		return carriesToolImage(previous, m)
	case previous.Role != Assistant || previous.Has(Compaction):
		return false
	case previous.Has(Unfinished | Opaque):
		return true
	case m.Has(Thinking | Compaction):
		return false
	case m.Format.Placement().OrderedResults && previous.Has(Call):
		return true // clients keep each chunk of a stream as a message
	case m.Format.Placement().ItemReplies:
		// The items of one reply: all that follow its reasoning, or text and then calls.
		return reasoned || m.Has(Call)
	}
	return m.Format.Placement().JoinsNeighbours && m.Has(Call) && !previous.Has(Call)
}

// carriesToolImage reports whether m is the user message in which Chat clients
// pass on a tool's images, since a tool message cannot hold any.
func carriesToolImage(previous, m *Message) bool {
	return previous != nil && previous.Role == Tool && previous.Format.Placement().TextResults && m.Role == User && m.Has(OwnMedia)
}

// Typed reports whether m holds text that the user typed. previous may be nil.
func Typed(previous, m *Message) bool {
	return m.Role == User && m.Has(Text) && !carriesToolImage(previous, m)
}
