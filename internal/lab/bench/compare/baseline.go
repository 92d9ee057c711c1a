package compare

import (
	"context"
	"fmt"
	"slices"

	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/record"
)

// Shares of the room that the system prompt and the task leave.
const (
	// These are what a cut leaves of the newest rounds.
	halvedTailShare  = 0.5
	summaryTailShare = 0.2
	// summaryShare is the cap of the single summary, up to maxSummaryTokens.
	summaryShare     = 0.15
	maxSummaryTokens = 16_000
	// requestShare is the most that the user's latest request may take and be carried over a cut.
	requestShare = 0.1
)

// A baseline appends until the budget is reached, and then cuts off the oldest
// rounds, with or without a summary of them. It does what careful agents do:
// it keeps the system prompt, the task and the user's latest request, cuts
// between whole rounds, drops stale thinking, and shortens giant messages.
type baseline struct {
	*run
	tailShare  float64
	summarizes bool

	// The view is head, carried and tail. The head is all before the first reply.
	head, carried, tail []*message.Message
	seen                int
	summary             string
	request             *message.Message
}

func (*baseline) close() {}

func (b *baseline) current() []*message.Message { return slices.Concat(b.head, b.carried, b.tail) }

func (b *baseline) view(_ context.Context, history []*message.Message) ([]*message.Message, error) {
	cached, old := b.fixed+message.Tokens(b.current()), len(b.tail)
	if b.seen == 0 {
		b.head = slices.Clone(history)
		if !b.fits(b.head) {
			truncate(b.head, (b.budget-b.fixed)/2)
		}
	} else {
		b.tail = append(b.tail, history[b.seen:]...)
	}
	b.seen = len(history)

	room := b.budget - b.fixed - message.Tokens(b.head)
	if !b.fits(b.current()) {
		truncate(b.tail[old:], room/2)
	}
	if !b.fits(b.current()) && len(b.tail) > 0 {
		b.cut(room, cached)
	}
	return b.current(), nil
}

// cut drops the oldest rounds. Cached is the size of the last request.
func (b *baseline) cut(room, cached int) {
	whole := b.fixed + message.Tokens(b.current())
	tail := make([]*message.Message, 0, len(b.tail))
	for _, m := range b.tail {
		if m = m.WithoutThinking(); m != nil {
			tail = append(tail, m)
		}
	}

	var dropped []*message.Message
	b.carried = nil
	size, from, limit := message.Tokens(tail), 0, int(float64(room)*b.tailShare)
	for _, next := range message.Rounds(tail) {
		for i := from; i < next; i++ {
			if size -= tail[i].Tokens(); typed(tail, i) {
				b.request = tail[i].UserWords()
			}
		}
		dropped, from = tail[:next], next
		if b.carried = b.carriedRequest(tail[next:], room); size+message.Tokens(b.carried) <= limit {
			break
		}
	}
	b.tail = tail[from:]

	if b.summarizes && len(dropped) > 0 {
		text := b.summary + "\n" + record.Transcript(dropped, b.budget)
		r := produce.Request{Level: 1, Text: text, MaxTokens: min(int(float64(room)*summaryShare), maxSummaryTokens)}
		// The best agents ask for the summary at the end of the conversation as it
		// stands, so the provider's cache serves most of that request.
		summary, took := b.summarize(r, whole-cached, cached)
		b.clock.Advance(took)
		b.summary = summary
	}
	if b.summary != "" {
		b.carried = slices.Insert(b.carried, 0, message.UserText(b.Format, "A summary of the conversation so far:\n"+b.summary))
	}
}

func typed(messages []*message.Message, i int) bool {
	return message.Typed(messages[max(i-1, 0)], messages[i])
}

// carriedRequest returns the user's latest request, unless the tail holds it or it is too long.
func (b *baseline) carriedRequest(tail []*message.Message, room int) []*message.Message {
	if b.request == nil || b.request.Tokens() > int(float64(room)*requestShare) {
		return nil
	}
	for i := range tail {
		if typed(tail, i) {
			return nil
		}
	}
	return []*message.Message{b.request}
}

// truncate cuts the middles out of the largest texts until the messages, but
// for system messages, take about limit tokens together.
func truncate(messages []*message.Message, limit int) {
	var sizes []int
	for _, m := range messages {
		for _, p := range m.Pieces() {
			if m.Role != message.System {
				sizes = append(sizes, p.Tokens())
			}
		}
	}
	slices.Sort(sizes)
	for len(sizes) > 0 && sizes[0]*len(sizes) <= limit {
		limit, sizes = limit-sizes[0], sizes[1:]
	}
	if len(sizes) == 0 {
		return
	}
	most := max(limit, 0) / len(sizes)
	for i, m := range messages {
		texts := map[int]string{}
		for n, p := range m.Pieces() {
			if size := p.Tokens(); size > most && m.Role != message.System {
				text := []rune(p.Text)
				end := len(text) * most / size / 2
				texts[n] = fmt.Sprintf("%s\n[truncated]\n%s", string(text[:end]), string(text[len(text)-end:]))
			}
		}
		messages[i] = m.Replace(texts)
	}
}
