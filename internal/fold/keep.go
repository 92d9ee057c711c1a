package fold

import (
	"slices"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/record"
)

// maxOpeningMessages bounds the head of a history that has no early reply.
const maxOpeningMessages = 16

// keep lists the messages before the tail that stay in view as they are.
type keep struct {
	// Opening counts the messages that precede the first reply.
	Opening int `json:"opening"`
	// Anchor is the round that holds the provider's latest compaction block.
	// The provider ignores what precedes it, so no node stands for that.
	Anchor Span `json:"anchor,omitzero"`
	// Pins is what the settings or the user pin, and the task if the assistant spoke first.
	Pins []int `json:"pins,omitempty"`
	// TaskDue is set while the user has typed nothing before the tail.
	TaskDue bool `json:"task_due,omitzero"`
	// Requests is what the user last asked for, unless the tail holds that.
	Requests []int `json:"requests,omitempty"`
	// Carried is later system messages, the items with lasting effect or that load tools, and calls whose results are not folded.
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
		misplaced := in.History.Format.Placement().SystemBeforeReply && slices.ContainsFunc(in.History.slice(round), message.IsSystem)
		if in.History.At(round.From).Role == message.Assistant || misplaced || round.To > maxOpeningMessages {
			return round.From
		}
	}
	return rounds[len(rounds)-1].From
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
			return m.Has(message.Lasting|message.LoadsTools) && m.Has(message.Call|message.Result)
		})
		for i := round.From; i < round.To; i++ {
			switch m := h.At(i); {
			case m.Has(message.Passing), m.Role == message.System && i > 0 && record.Fleeting(h.At(i-1), m):
			case m.Role == message.System || m.Has(message.Lasting|message.LoadsTools) || paired && m.Has(message.Call|message.Result):
				k.Carried = append(k.Carried, i)
			case in.pinned(i) || k.TaskDue && in.speaks(i):
				k.Pins = append(k.Pins, i)
				k.Requests = in.supersede(k.Requests, i)
				k.TaskDue = false
			case in.speaks(i):
				k.Requests = append(in.supersede(k.Requests, i), i)
			}
		}
	}
	for i := tail; i < h.Len() && len(k.Requests) > 0; i++ {
		if in.speaks(i) {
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
