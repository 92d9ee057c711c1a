package fold

import (
	"slices"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
)

// thinPairs drops the Responses calls and results that a view can do without.
// In that format a result may come long after its call, so a call stays while
// its result is in the tail or yet to come. A result may also never come, so the
// oldest open calls are left to the nodes once they fill their share of the room.
func (in *Input) thinPairs(carried []int, tail int) []int {
	h := in.History
	var indexes []int
	var items []*message.Message
	for _, i := range slices.Concat(carried, Span{tail, h.Len()}.indexes()) {
		if m := h.At(i); m.Has(message.Call | message.Result) {
			indexes = append(indexes, i)
			items = append(items, m)
		}
	}
	needed := map[int]bool{}
	left := maxOpenCalls.of(in.room())
	for call, answer := range slices.Backward(message.AnsweredBy(items)) {
		switch {
		case indexes[call] >= tail || !items[call].Has(message.Call):
		case answer < 0:
			if left >= 0 {
				needed[indexes[call]] = true
				left -= min(items[call].Tokens(), maxCallCharge.of(in.room()))
			}
		case indexes[answer] >= tail || items[call].Has(message.Lasting) || items[answer].Has(message.Lasting):
			needed[indexes[call]], needed[indexes[answer]] = true, true
		}
	}
	return slices.DeleteFunc(carried, func(i int) bool {
		return h.At(i).Has(message.Call|message.Result) && !h.At(i).Has(message.Lasting) && !needed[i]
	})
}

// thinRestated keeps the last of the lasting items that describe the same thing.
func (in *Input) thinRestated(carried []int) []int {
	subjects, last := map[int]string{}, map[string]int{}
	for _, i := range carried {
		if subject := in.History.At(i).Subject(); subject != "" {
			subjects[i], last[subject] = subject, i
		}
	}
	return slices.DeleteFunc(carried, func(i int) bool { return subjects[i] != "" && last[subjects[i]] != i })
}

// thinSystem keeps the last of equal system messages, and leaves the oldest
// plain ones to the nodes once they fill their share of the room. A client that
// adds a reminder at every step would otherwise fill the view with them.
func (in *Input) thinSystem(carried []int) []int {
	seen := map[ident.ID]bool{}
	left := maxSystem.of(in.room())
	var kept []int
	for _, i := range slices.Backward(carried) {
		m := in.History.At(i)
		if m.Role == message.System {
			if seen[m.ID] || left < 0 && !m.Has(message.Lasting) {
				continue
			}
			seen[m.ID] = true
			if !m.Has(message.Lasting) {
				left -= m.Tokens()
			}
		}
		kept = append(kept, i)
	}
	slices.Reverse(kept)
	return kept
}
