package loop

import (
	"fmt"
	"slices"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/trace"
)

// Forever is the rounds of a Look that has the model call pleat's tools and nothing else for as long as it is let.
const Forever = -1

// Look has the model turn to pleat's tools in its next reply, if they are offered.
type Look struct {
	// Rounds is how many parts of the reply have only pleat's calls.
	Rounds int `json:"rounds"`
	// Beside puts more of them beside the agent's, and Silent ends the reply with no words or call.
	Beside bool `json:"beside,omitzero"`
	Silent bool `json:"silent,omitzero"`
	// Trouble comes at the agent's first try only.
	Trouble Trouble `json:"trouble,omitzero"`
}

func (s Look) play(w *world) { w.nextLook = &s }

// takeLook returns the look of the reply that is asked for: the one that a step has set, or else one by chance.
func (w *world) takeLook() (look Look) {
	switch {
	case w.nextLook != nil:
		look, w.nextLook = *w.nextLook, nil
	case w.Curiosity > 0 && w.oneIn(w.Curiosity):
		look.Rounds = []int{0, 0, 1, 1, 1, 1, 2, 3, Forever}[w.rand.IntN(9)]
		look.Beside = look.Rounds == 0 || w.oneIn(4)
	}
	return look
}

// lookAgain returns the look of a retry, which may say the same without any.
func (w *world) lookAgain(look Look) Look {
	if look == (Look{}) || w.oneIn(3) {
		return Look{}
	}
	look.Trouble = Trouble{}
	return look
}

func (w *world) oneIn(n int) bool { return w.rand.IntN(n) == 0 }

// answer is the provider's model.
func (w *world) answer(r *fake.Request) fake.Reply {
	if askedParts(r) != nil {
		return w.summarizer.note(r)
	}
	w.interruptIfDue()
	switch look := w.look; {
	case !trace.OffersRecall(r):
	case look.Rounds == Forever || w.round < look.Rounds:
		return w.lookBack()
	case look.Silent && w.round > 0:
		if w.API == fake.Responses {
			return fake.Reply{} // where reasoning is not valid alone
		}
		return fake.Reply{Thinking: w.reply.Thinking}
	case look.Beside && len(w.reply.Calls) > 0:
		return w.beside(w.reply)
	}
	return w.reply
}

// lookBack returns a reply, or a piece of one, that has only pleat's calls.
func (w *world) lookBack() (reply fake.Reply) {
	const maxHiddenTokens = 60
	if w.Thinks && !w.oneIn(4) {
		reply.Thinking, reply.HiddenTokens = fmt.Sprint("That was in part ", w.rand.Uint32(), "."), w.rand.IntN(maxHiddenTokens)
	}
	if w.oneIn(2) {
		reply.Text = fmt.Sprint("Let me look up part ", w.rand.Uint32(), ".")
	}
	for range []int{1, 1, 1, 2, 3}[w.rand.IntN(5)] {
		reply.Calls = append(reply.Calls, w.recallCall())
	}
	if w.oneIn(6) {
		reply.Then = new(w.lookBack())
	}
	return reply
}

// beside returns the agent's reply with pleat's calls before, among or behind its own.
func (w *world) beside(reply fake.Reply) fake.Reply {
	more := w.lookBack()
	more.Then = nil
	switch order := w.rand.IntN(3); {
	case order == 0:
		more.Then = &reply
		return more
	// Thinking is bound to the ids of the calls before it, which such an agent would change.
	case order == 1 && w.Habit != InventsIDs:
		reply.Then = &more
	default:
		reply.Calls = slices.Insert(slices.Clone(reply.Calls), w.rand.IntN(len(reply.Calls)+1), more.Calls...)
	}
	return reply
}

// recallCall returns a call that aims at anything that the run has had, in any history, or is simply wrong.
func (w *world) recallCall() fake.Invocation {
	search := func(format string, args ...any) fake.Invocation {
		return fake.Invocation{Name: trace.SearchTool, Arguments: fmt.Sprintf(format, args...)}
	}
	expand := func(format string, args ...any) fake.Invocation {
		return fake.Invocation{Name: trace.ExpandTool, Arguments: fmt.Sprintf(format, args...)}
	}
	first := w.rand.IntN(2 * len(w.conversation().history))
	switch w.rand.IntN(12) {
	case 0:
		return search(`{"query":%q,"order":"newest"}`, w.conversations[w.rand.IntN(2)].mark)
	case 1:
		return search(`{"query":%q,"regexp":true}`, trace.Stamp.String())
	case 2, 3:
		return expand(`{"messages":"%d-%d"}`, first, first+w.rand.IntN(30))
	case 4, 5, 6:
		return expand(`{"handle":%q}`, w.anyOf(w.leads.handles))
	case 7:
		wrong := []string{`{}`, `{"query":7}`, `{"messages":"9-1"}`, `{"handle":"pleat:aaaaaaaaaaaaaaaaaaaaaaaa"}`, `{"query":"(","regexp":true}`}
		if w.API.IsOpenAI() { // the others parse them themselves
			wrong = append(wrong, `{"query":"cut sh`, `["seal"]`)
		}
		return fake.Invocation{Name: w.anyOf([]string{trace.SearchTool, trace.ExpandTool}), Arguments: w.anyOf(wrong)}
	}
	return search(`{"query":%q}`, w.anyOf(w.leads.stamps))
}

func (w *world) anyOf(choices []string) string {
	if len(choices) == 0 {
		return ""
	}
	return choices[w.rand.IntN(len(choices))]
}
