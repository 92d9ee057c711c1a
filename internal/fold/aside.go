package fold

import (
	"fmt"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
)

// An Aside is what the model was told or said that the agent does not hold: a
// reply as it really went, with pleat's calls and their results, or passages.
// It serves while it is in the raw tail.
type Aside struct {
	ID ident.ID
	// Messages stand in place of the Replaces messages from Index on. If the last
	// is a user message, it is joined to the user message that comes next.
	Index, Replaces int
	Messages        []*message.Message

	joined atomic.Pointer[[2]*message.Message]
}

// NewAside returns an aside, whose messages have no cache marks.
func NewAside(index, replaces int, messages []*message.Message) *Aside {
	parts := [][]byte{fmt.Append(nil, index, replaces)}
	for _, m := range messages {
		parts = append(parts, m.Raw)
	}
	return &Aside{ID: ident.Sum("aside", parts...), Index: index, Replaces: replaces, Messages: messages}
}

func (a *Aside) end() int { return a.Index + a.Replaces }

// joins reports whether the aside's last message becomes the start of the one after it.
func (a *Aside) joins(h *History) bool {
	if a.Messages[len(a.Messages)-1].Role != message.User || a.end() >= h.Len() {
		return false
	}
	next := h.At(a.end())
	return next.Role == message.User && !next.Has(message.Named)
}

func (a *Aside) join(f message.Format, next *message.Message) *message.Message {
	if last := a.joined.Load(); last != nil && last[0] == next {
		return last[1]
	}
	joined := message.Join(f, a.Messages[len(a.Messages)-1], next)
	if f.Placement().OrderedResults && len(a.Messages) > 1 {
		joined = joined.Answering(a.Messages[len(a.Messages)-2])
	}
	a.joined.Store(&[2]*message.Message{next, joined})
	return joined
}

// asideAt returns the aside that replaces message i or comes just before it, or nil.
func (l Layout) asideAt(i int) *Aside {
	if len(l.Asides) == 0 {
		return nil
	}
	n := sort.Search(len(l.Asides), func(n int) bool { return l.Asides[n].Index > i })
	if n == 0 || l.Asides[n-1].end() < i || l.Asides[n-1].Index < l.TailStart() {
		return nil
	}
	return l.Asides[n-1]
}

// inserted returns the messages that the view has ahead of what it shows of message i.
func (l Layout) inserted(h *History, i int) (messages []*message.Message) {
	a := l.asideAt(i)
	if a == nil || a.Index != i {
		return nil
	}
	all := a.Messages
	if a.joins(h) {
		all = all[:len(all)-1]
	}
	for _, m := range all {
		if l.stale(i) {
			m = m.WithoutThinking()
		}
		if m != nil {
			messages = append(messages, m)
		}
	}
	return messages
}

// thinks reports whether the view has bound thinking at message i, unless that is stale.
func (l Layout) thinks(h *History, i int) bool {
	if a := l.asideAt(i); a != nil && i < a.end() {
		return slices.ContainsFunc(a.Messages, message.Thinks)
	}
	return message.Thinks(h.At(i))
}

func (l Layout) thinksFrom(h *History, from int) bool {
	for i := from; i < h.Len(); i++ {
		if l.thinks(h, i) {
			return true
		}
	}
	return false
}

// With returns the layout with an aside behind all its others.
func (l Layout) With(a *Aside) Layout {
	l.Asides = append(slices.Clip(l.Asides), a)
	return l
}

// WithoutAsides returns the layout without those that drop picks. It leaves their thinking to the caller.
func (l Layout) WithoutAsides(drop func(*Aside) bool) Layout {
	if slices.ContainsFunc(l.Asides, drop) {
		l.Asides = slices.DeleteFunc(slices.Clone(l.Asides), drop)
	}
	return l
}

// Unbound returns the layout without the thinking in a span, and without
// whatever there points to thinking that the history does not have.
func (l Layout) Unbound(s Span) Layout {
	l.Stale = withSpan(l.Stale, s)
	return l
}
