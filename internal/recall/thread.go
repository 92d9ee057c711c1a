package recall

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/store"
)

// numberingSample is how many of a node's messages are read to learn their numbers.
const numberingSample = 8

// A Range is the messages from number First up to, but not including, End.
// They are numbered as a view's record numbers them.
type Range struct{ First, End int }

// Empty reports whether r has no messages.
func (r Range) Empty() bool { return r.End <= r.First }

// Within returns the messages that are in both ranges.
func (r Range) Within(other Range) Range {
	return Range{max(r.First, other.First), min(r.End, other.End)}
}

// A Message is a message of a Thread.
type Message struct {
	ID      ident.ID
	Number  int
	Sayings []record.Saying

	raw []byte
}

// Media returns the message's images, sounds and files.
func (m *Message) Media() []message.Media {
	parsed, err := dialect.Parse(m.raw)
	if err != nil {
		return nil // It was read as plain text.
	}
	return parsed.Media()
}

// A Thread is the numbered messages behind one handle, as a model recalls them.
// Nothing that it returns is from any others. It serves one call at a time, and
// holds what it has read, so it is not to be kept.
type Thread struct {
	recall *Recall
	scope  *scope
	target *target
	// first is the number of the message at place 0.
	first  int
	loaded map[int]*Message
}

// Open returns the messages behind a handle.
func (r *Recall) Open(ctx context.Context, handle string) (*Thread, error) {
	target, err := r.resolve(ctx, handle)
	if err != nil {
		return nil, err
	}
	s, err := r.scopeOf(ctx, target)
	if err != nil {
		return nil, err
	}
	t := &Thread{recall: r, scope: s, target: target, loaded: map[int]*Message{}}
	if target.whole() {
		return t, nil
	}
	// A message that repeats an earlier one was stored with that one's index.
	sample, err := forgiving{r.store}.Messages(ctx, s.messages[:min(len(s.messages), numberingSample)])
	for place, m := range sample {
		t.first = max(t.first, m.Index-place)
	}
	return t, err
}

// All returns the numbers of all the messages.
func (t *Thread) All() Range { return Range{t.first, t.first + len(t.scope.messages)} }

// Load reads messages ahead of [Thread.Message], in one trip to the store. It
// passes over numbers that the thread does not have.
func (t *Thread) Load(ctx context.Context, numbers ...int) error {
	var places []int
	for _, n := range numbers {
		if all := t.All(); all.First <= n && n < all.End && t.loaded[n] == nil {
			places = append(places, n-t.first)
		}
	}
	if len(places) == 0 {
		return nil
	}
	slices.Sort(places)
	places = slices.Compact(places)
	messages, err := t.scope.read(ctx, t.recall.store, places)
	for i, m := range messages {
		t.loaded[t.first+places[i]] = newMessage(t.first+places[i], m)
	}
	return err
}

// Message returns a message, or nil if there is none of that number.
func (t *Thread) Message(ctx context.Context, number int) (*Message, error) {
	err := t.Load(ctx, number)
	return t.loaded[number], err
}

func newMessage(number int, m store.Message) *Message {
	return &Message{ID: m.ID, Number: number, Sayings: read(m.Raw).sayings(), raw: m.Raw}
}

// A numbered message is yet to be decoded.
type numbered struct {
	store.Message
	number int
}

// each yields the messages of a range without holding them. It ends after an error.
func (t *Thread) each(ctx context.Context, r Range, newestFirst bool) iter.Seq2[numbered, error] {
	return func(yield func(numbered, error) bool) {
		for done := 0; done < r.End-r.First; {
			var places []int
			for ; done < r.End-r.First && len(places) < readBatch; done++ {
				number := r.First + done
				if newestFirst {
					number = r.End - 1 - done
				}
				places = append(places, number-t.first)
			}
			messages, err := t.scope.read(ctx, t.recall.store, places)
			if err != nil {
				yield(numbered{}, err)
				return
			}
			for i, m := range messages {
				if err := ctx.Err(); !yield(numbered{m, t.first + places[i]}, err) || err != nil {
					return
				}
			}
		}
	}
}

// A Part is what a handle stands for within a Thread.
type Part struct {
	Range
	target *target
}

// Whole returns the part that the thread was opened with.
func (t *Thread) Whole() Part { return Part{t.All(), t.target} }

// Conversation reports whether p is a conversation from its start.
func (p Part) Conversation() bool { return p.target.whole() }

// Part finds a handle in the thread. One that stands for any message of
// another conversation or branch is not found.
func (t *Thread) Part(ctx context.Context, handle string) (Part, error) {
	target, err := t.recall.resolve(ctx, handle)
	if err != nil {
		return Part{}, err
	}
	foreign := fmt.Errorf("%s is of another conversation: %w", handle, store.ErrNotFound)
	if target.whole() {
		if !t.scope.follows(target) {
			return Part{}, foreign
		}
		return Part{Range{0, len(t.target.lead) + target.length}, target}, nil
	}
	ids, err := t.recall.messagesOf(ctx, target)
	if err != nil {
		return Part{}, err
	}
	first := 0
	for i, id := range ids {
		place, ok := t.scope.places[id]
		if !ok {
			return Part{}, foreign
		}
		first = max(first, int(place)-i) // One that repeats has an earlier place.
	}
	return Part{Range{t.first + first, t.first + first + len(ids)}.Within(t.All()), target}, nil
}

// follows reports whether the scope's conversation went through a history.
func (s *scope) follows(earlier *target) bool {
	if slices.Contains(s.lineage, earlier.history) {
		return true
	}
	// It may have been stored only after a longer one, as by a rewind.
	messages := s.messages[len(s.of.lead):]
	var chain ident.ID
	for _, id := range messages[:min(earlier.length, len(messages))] {
		chain = chain.Chain(id)
	}
	return chain == earlier.history
}

// Expand returns a page of what lies below a part, quoted for a model: its
// nodes, or else the messages of its Range, which have numbers for handles.
// Of x, Handle is not used, and Raw is as Originals.
func (t *Thread) Expand(ctx context.Context, p Part, x Expansion) (Page, error) {
	var nodes []Entry
	if x.Depth == OneLevel {
		var err error
		if nodes, err = t.recall.nodesBelow(ctx, p.target); err != nil {
			return Page{}, err
		}
	}
	for i := range nodes {
		nodes[i].Text = record.Quote(nodes[i].Text)
	}
	l := listOf(nodes)
	if len(nodes) == 0 {
		l = t.list(ctx, p.Range)
	}
	l, err := l.orderedBy(x.Query)
	if err != nil {
		return Page{}, err
	}
	l.quoted = true
	x.Handle = fmt.Sprint(p.First) // for the cursor's check: the end may move as the conversation grows
	return l.page(x)
}

func (t *Thread) list(ctx context.Context, r Range) listing {
	return listing{length: r.End - r.First, from: func(position int) iter.Seq2[Entry, error] {
		return func(yield func(Entry, error) bool) {
			for m, err := range t.each(ctx, Range{r.First + position, r.End}, false) {
				e := Entry{Index: m.number}
				e.Kind, e.Text = record.QuoteMessage(m.number, read(m.Raw).sayings())
				if !yield(e, err) {
					return
				}
			}
		}
	}}
}
