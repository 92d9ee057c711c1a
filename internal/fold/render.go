package fold

import (
	"slices"

	"github.com/pleat/pleat/internal/message"
)

// A View is a layout applied to a history.
type View struct {
	Messages []*message.Message
	// Tokens leaves out what precedes a compaction block, as the provider does.
	Tokens int
	// Whole is about what the history would take. What is folded is only estimated.
	Whole int
	// Clipped and Stripped count the messages that were shortened, and that lost their thinking.
	Clipped, Stripped int
	// Stable is the last block that the next refold is expected to leave alone.
	Stable Position
}

// A Position is a content block of a view. Message is -1 for none.
type Position struct{ Message, Block int }

// beforeTail is the part of a view that a cut puts before the raw tail.
type beforeTail struct {
	// from is what it was made of, to tell when it can be used again.
	from   []*message.Message
	format message.Format

	messages []*message.Message
	// late holds system messages that have to wait for the tail's first reply.
	late []*message.Message
	// joined counts the messages of the tail that were joined to it: 0 or 1.
	joined int
	// tokens does not count those.
	tokens int
	stable Position
}

// Render returns the view of a history.
func (l Layout) Render(h *History) View {
	v := View{Stable: Position{Message: -1}, Clipped: len(l.Clips)}
	start, joined := l.TailStart(), 0
	v.Messages = make([]*message.Message, 0, h.Len()-start+8)
	var late []*message.Message
	if l.Cut != nil {
		f := l.beforeTail(h)
		v.Messages = append(v.Messages, f.messages...)
		v.Stable, v.Tokens = f.stable, f.tokens
		v.Whole = l.Cut.weight(h)
		late, joined = f.late, f.joined
	}
	add := func(m *message.Message) {
		switch {
		case len(late) == 0 || m.Role == message.User:
			v.Messages = append(v.Messages, m)
		case message.IsSystem(m):
			// A change of effort may precede a user message, and must not overtake an older one.
			late = append(slices.Clip(late), m)
		default:
			v.Messages = append(v.Messages, late...)
			v.Messages = append(v.Messages, m)
			late = nil
		}
	}
	for n, original := range h.from(start) {
		i := start + n
		v.Whole += original.Tokens()
		if original.Has(message.Compaction) {
			v.Tokens = 0
		}
		if l.thinks(h, i) && l.stale(i) {
			v.Stripped++
		}
		for _, m := range l.inserted(h, i) {
			v.Tokens += m.Tokens()
			add(m)
		}
		m := l.show(h, i)
		if m == nil {
			// The reply was all thinking, and the system messages before it need another.
			for last := len(v.Messages) - 1; h.Format.Placement().SystemBeforeReply && last >= 0 && message.IsSystem(v.Messages[last]); last-- {
				late = append([]*message.Message{v.Messages[last]}, late...)
				v.Messages = v.Messages[:last]
			}
			continue
		}
		v.Tokens += m.Tokens()
		if n >= joined {
			add(m)
		}
	}
	v.Messages = append(v.Messages, late...)
	return v
}

const unlimited = int(^uint(0) >> 2)

// measure returns the size of the view, or some size over limit. It counts from
// the end and stops there, so the cost follows the limit and not the history.
func (l Layout) measure(h *History, limit int) int {
	tokens := 0
	for i := h.Len() - 1; i >= l.TailStart(); i-- {
		tokens += l.tokens(h, i)
		if tokens > limit || h.At(i).Has(message.Compaction) {
			return tokens
		}
	}
	if l.Cut != nil {
		tokens += l.beforeTail(h).tokens
	}
	return tokens
}

func (l Layout) beforeTail(h *History) *beforeTail {
	c := l.Cut
	var from []*message.Message
	for _, i := range append(c.Kept(), c.Folded.To) {
		from = append(from, l.show(h, i))
	}
	f := c.beforeTail.Load()
	if f == nil || f.format != h.Format || !slices.Equal(f.from, from) {
		f = l.buildBeforeTail(h)
		f.from = from
		c.beforeTail.Store(f)
	}
	return f
}

func (l Layout) buildBeforeTail(h *History) *beforeTail {
	c, f := l.Cut, &beforeTail{format: h.Format, stable: Position{Message: -1}}
	shown := func(indexes []int, as func(*message.Message) *message.Message) (messages []*message.Message) {
		for _, i := range indexes {
			if m := l.show(h, i); m != nil {
				messages = append(messages, as(m))
			}
		}
		return messages
	}
	asIs := func(m *message.Message) *message.Message { return m }
	// A mark that moves with its message could break the order of cache lifetimes.
	unmarked := (*message.Message).Unmarked
	words := func(m *message.Message) *message.Message { return m.UserWords().Unmarked() }

	head := shown(append(c.opening(), c.Anchor.indexes()...), asIs)
	before := shown(slices.Concat(c.Pins, c.Requests[:c.Ahead]), words)
	write := message.UserText
	if c.Blocks {
		write = message.UserBlocks
	}
	record := write(h.Format, c.texts()...)
	after := shown(c.Requests[c.Ahead:], words)
	carried := shown(c.Carried, unmarked)
	f.tokens = message.Tokens(head, before, after, carried) + record.Tokens()

	if n := len(head); n > 0 && head[n-1].Role == message.User {
		before = slices.Insert(before, 0, head[n-1])
		head = head[:n-1]
	}
	if h.Format.Placement().SystemBeforeReply {
		// There a system message must stand between a user message and a reply.
		f.late = slices.DeleteFunc(slices.Clone(carried), func(m *message.Message) bool { return !message.IsSystem(m) })
		carried = slices.DeleteFunc(carried, message.IsSystem)
		// Not every host accepts two in a row.
		if len(f.late) > 1 && !slices.ContainsFunc(f.late, func(m *message.Message) bool { return m.Has(message.Lasting) }) {
			f.late = []*message.Message{message.Join(h.Format, f.late...)}
		}
	}
	if first := l.show(h, c.Folded.To); len(carried) == 0 && first != nil && first.Role == message.User && !first.Has(message.Result) {
		after = append(after, first)
		f.joined = 1
	}
	users := slices.Concat(before, []*message.Message{record}, after)
	stable := Position{len(head), c.Stable}
	if slices.ContainsFunc(users, func(m *message.Message) bool { return m.Has(message.Named) }) {
		// One message has one author, and where there are several, roles need not alternate.
		stable.Message += len(before)
	} else {
		users = []*message.Message{message.Join(h.Format, users...)}
		for _, m := range before {
			stable.Block += m.Blocks()
		}
	}
	f.messages = slices.Concat(head, users, carried)
	if record.InBlocks() {
		f.stable = stable
	}
	return f
}

func (c *Cut) texts() []string {
	texts := []string{c.Intro}
	for _, t := range c.Nodes {
		texts = append(texts, t.Text)
	}
	return slices.DeleteFunc(append(texts, c.Outro), func(text string) bool { return text == "" })
}

// weight estimates the history before the tail.
func (c *Cut) weight(h *History) (weight int) {
	for i := range c.Opening {
		weight += h.At(i).Weight
	}
	for _, t := range c.Nodes {
		weight += t.Weight
	}
	return weight
}
