package fold

import (
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
)

const (
	// maxOpeningMessages bounds the head of a history that has no early reply.
	maxOpeningMessages = 16
	// maxRequestMessages bounds a request that was sent as several messages.
	maxRequestMessages = 4
)

// keep lists the messages before the tail that stay in view as they are.
type keep struct {
	// Opening counts the messages that precede the first reply.
	Opening int `json:"opening"`
	// Anchor is the round that holds the provider's latest compaction block.
	// The provider ignores what precedes it, so no node stands for that.
	Anchor Span `json:"anchor,omitzero"`
	// Pins is what the settings pin, and the task if the assistant spoke first.
	Pins []int `json:"pins,omitempty"`
	// TaskDue is set while the user has typed nothing before the tail.
	TaskDue bool `json:"task_due,omitzero"`
	// Requests is what the user last asked for, unless the tail holds that.
	Requests []int `json:"requests,omitempty"`
	// Carried is later system messages, the items with lasting effect, and calls whose results are not folded.
	Carried []int `json:"carried,omitempty"`
}

// Kept lists the messages before the tail that a view needs.
func (k *keep) Kept() []int {
	return slices.Concat(k.opening(), k.Anchor.indexes(), k.Pins, k.Requests, k.Carried)
}

func (k *keep) opening() []int { return Span{0, k.Opening}.indexes() }

// openingLength counts the messages of the head, which leaves the newest round to the tail.
func (in *Input) openingLength(rounds []Span) int {
	if in.Settings.Head < 0 {
		return 0
	}
	for _, round := range rounds[:len(rounds)-1] {
		// On Anthropic a system message may not stand before the folded text, so it is carried instead.
		misplaced := in.History.Format.Placement().SystemBeforeReply && slices.ContainsFunc(in.History.slice(round), isSystem)
		if in.History.At(round.From).Role == message.Assistant || misplaced || round.To > maxOpeningMessages {
			return round.From
		}
	}
	return rounds[len(rounds)-1].From
}

func (in *Input) typed(i int) bool {
	var previous *message.Message
	if i > 0 {
		previous = in.History.At(i - 1)
	}
	return message.Typed(previous, in.History.At(i))
}

// besideResult tells text that is as often a harness's reminder as a new request.
func (in *Input) besideResult(i int) bool { return in.History.At(i).Has(message.Result) }

func (in *Input) asks(i int) bool { return in.typed(i) && !in.besideResult(i) }

// pinned looks only at what the user typed, so that tool output cannot pin itself.
func (in *Input) pinned(i int) bool {
	if len(in.Settings.Pins) == 0 || !in.typed(i) {
		return false
	}
	return slices.ContainsFunc(in.History.At(i).Pieces(), func(p message.Piece) bool {
		return p.Kind == message.TextPiece &&
			slices.ContainsFunc(in.Settings.Pins, func(pin string) bool { return strings.Contains(p.Text, pin) })
	})
}

// carry returns k with what must outlive the folding of those rounds, given where the tail then starts.
func (in *Input) carry(k keep, rounds []Span, tail int) keep {
	h := in.History
	k.Pins, k.Requests, k.Carried = slices.Clone(k.Pins), slices.Clone(k.Requests), slices.Clone(k.Carried)
	for _, round := range rounds {
		if round == k.Anchor {
			continue
		}
		// A lasting call or result is valid only with the rest of its round's. Responses items are paired below.
		paired := h.Format.Placement().LateResults || slices.ContainsFunc(h.slice(round), func(m *message.Message) bool {
			return m.Has(message.Lasting) && m.Has(message.Call|message.Result)
		})
		for i := round.From; i < round.To; i++ {
			switch m := h.At(i); {
			case m.Has(message.Passing):
			case m.Role == message.System || m.Has(message.Lasting) || paired && m.Has(message.Call|message.Result):
				k.Carried = append(k.Carried, i)
			case in.pinned(i) || k.TaskDue && in.typed(i):
				k.Pins = append(k.Pins, i)
				k.Requests = in.supersede(k.Requests, i)
				k.TaskDue = false
			case in.typed(i):
				k.Requests = append(in.supersede(k.Requests, i), i)
			}
		}
	}
	for i := tail; i < h.Len() && len(k.Requests) > 0; i++ {
		if in.typed(i) {
			k.Requests = in.supersede(k.Requests, i)
		}
	}
	k.Pins = in.distinct(k.Pins)
	if h.Format.Placement().LateResults {
		k.Carried = in.thinPairs(k.Carried, tail)
	}
	k.Carried = in.thinSystem(in.thinRestated(k.Carried))
	return k
}

// supersede returns what is left of a request once the user has typed message i.
func (in *Input) supersede(requests []int, i int) []int {
	switch n := len(requests); {
	case in.besideResult(i):
		return slices.DeleteFunc(requests, in.besideResult)
	case n > 0 && requests[n-1] == i-1 && !in.besideResult(i-1):
		return requests[max(n-maxRequestMessages+1, 0):]
	}
	return nil
}

// distinct keeps the first of equal messages.
func (in *Input) distinct(indexes []int) []int {
	seen := map[ident.ID]bool{}
	return slices.DeleteFunc(indexes, func(i int) bool {
		id := in.History.At(i).ID
		repeated := seen[id]
		seen[id] = true
		return repeated
	})
}
