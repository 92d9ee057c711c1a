// Package line tells whether one history is the next of another, when their
// client does not only append. Some clients end each request with a note that
// they do not keep, and some clear or trim old results. It has no I/O.
//
// A history's open end is what follows its last reply. Notes are found there.
package line

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
)

const (
	// maxNotes is how many messages of a request may be notes.
	maxNotes = 4
	// maxAdded is how many messages a client may add to a request that got no reply.
	maxAdded = 8
	// maxPrefillBytes is the largest message that is taken for a prefill.
	maxPrefillBytes = 2048
)

// OpenEnds yields, newest first, each index at which a reply has just ended, and then 0.
func OpenEnds(messages []*message.Message) iter.Seq[int] {
	return func(yield func(int) bool) {
		for end := len(messages); end > 0; end-- {
			if message.IsReply(messages[end-1]) && (end == len(messages) || !message.IsReply(messages[end])) && !yield(end) {
				return
			}
		}
		yield(0)
	}
}

// OpenEnd returns the index at which a history's open end starts.
func OpenEnd(messages []*message.Message) int {
	end := len(messages)
	for end > 0 && !message.IsReply(messages[end-1]) {
		end--
	}
	return end
}

// WithoutPrefill leaves out a last message that may be the start of a reply, written by the client for
// the model to go on from. Open ends are sought in what it returns, so that such a message is part of one.
func WithoutPrefill(messages []*message.Message) []*message.Message {
	if n := len(messages); n > 1 && canBePrefill(messages[n-1]) && !message.IsReply(messages[n-2]) {
		return messages[:n-1]
	}
	return messages
}

func canBePrefill(m *message.Message) bool {
	return message.IsReply(m) && !m.Has(message.Call|message.Thinking) && len(m.Raw) <= maxPrefillBytes
}

// Opening is the same for a first message with and without a note behind it. Keys are made of it.
func Opening(first *message.Message) ident.ID {
	start, _, _ := strings.Cut(strings.TrimSpace(textOf(first)), "\n")
	return ident.Sum("opening", []byte(start))
}

// Key is the same for all histories with that Opening that have their last
// reply where this one has one, just before end. It leaves out what clients change:
// results, arguments, thinking and, until there is a reply, the opening.
// Keys are stored, so this may never change.
func Key(opening ident.ID, messages []*message.Message, end int) ident.ID {
	if end == 0 {
		return ident.Sum("last reply")
	}
	parts := [][]byte{opening[:], strconv.AppendInt(nil, int64(end), 10)}
	for _, p := range messages[end-1].Pieces() {
		if p.Kind == message.TextPiece || p.Kind == message.CallPiece {
			parts = append(parts, []byte(p.CallID))
		}
		if p.Kind == message.TextPiece {
			parts = append(parts, []byte(p.Text))
		}
	}
	return ident.Sum("last reply", parts...)
}

// A History is a list of messages, of which a comparison reads only those that differ.
type History struct {
	IDs []ident.ID
	// Load returns the messages at those indexes.
	Load func(indexes []int) ([]*message.Message, error)
}

// Stored returns a History whose messages load finds by their IDs.
func Stored(ids []ident.ID, load func([]ident.ID) ([]*message.Message, error)) History {
	return History{ids, func(indexes []int) ([]*message.Message, error) {
		picked := make([]ident.ID, len(indexes))
		for n, i := range indexes {
			picked[n] = ids[i]
		}
		return load(picked)
	}}
}

func (h History) span(from, to int) ([]*message.Message, error) {
	var indexes []int
	for i := from; i < min(to, len(h.IDs)); i++ {
		indexes = append(indexes, i)
	}
	return h.Load(indexes)
}

// A Change is what a client did to one history to make the next. Indexes are in order.
type Change struct {
	// ReplyAt is where the reply to the old history stands in the next, if it has one.
	ReplyAt int
	// Answered is set if the next history has a reply that the old one lacks.
	Answered bool
	// Rewritten lists every index at which the two have different messages.
	Rewritten []int
	// Shortened lists those at which the next has what is left of the old message, or that with another note.
	Shortened []int
	// Older counts the changes before the open end. Edits counts those of them that are not Shortened.
	Older, Edits int
	// Noted is set if the old history had a note. Notes counts the whole messages that were dropped.
	Noted bool
	Notes int
	// Mark is that of the last of them.
	Mark ident.ID
}

// Distance orders the histories that another may follow. The nearest is the one that it does.
func (c *Change) Distance() int {
	const noteWeight, shortenedWeight, editWeight = 1, 2, 1 << 16
	distance := len(c.Shortened)*shortenedWeight + c.Edits*editWeight
	if c.Noted {
		distance += noteWeight
	}
	return distance
}

// Compare returns how next follows old, or nil if it is a branch or another
// conversation. Both have a reply just before end, and that is old's last. Set
// noted if the client is known to write notes: a request that it repeats with
// another is then no branch.
func Compare(old, next History, end int, noted bool) (*Change, error) {
	c := &Change{}
	for i := range min(len(old.IDs), len(next.IDs)) {
		if old.IDs[i] != next.IDs[i] {
			c.Rewritten = append(c.Rewritten, i)
		}
	}
	c.Older, _ = slices.BinarySearch(c.Rewritten, end)
	from := min(len(old.IDs), len(next.IDs))
	if c.Older < len(c.Rewritten) {
		from = c.Rewritten[c.Older]
	}
	was, err := old.span(from, len(old.IDs))
	if err != nil {
		return nil, err
	}
	is, err := next.span(from, len(old.IDs)+maxAdded)
	if err != nil {
		return nil, err
	}
	if reply := slices.IndexFunc(is, message.IsReply); reply >= 0 {
		is, c.Answered = is[:reply], true
	}
	c.ReplyAt = from
	// A prefill is told from a reply by ending the next request too.
	if last := len(was) - 1; last >= 0 && canBePrefill(was[last]) && c.Answered && was[last].ID == next.IDs[len(next.IDs)-1] {
		was, c.Noted, c.Notes = was[:last], true, 1
	}
	switch {
	case from+len(is) == end && len(was) > 0:
		return nil, nil // a request is more than its notes
	case noted && !c.Answered && resent(was, is, from > end):
		c.Noted = true
		c.ReplyAt += len(is)
	case !c.matchOpenEnds(was, is, noted):
		return nil, nil
	}
	return c, c.compareOlder(old, next)
}

// resent reports whether two requests differ only in what varies in their notes.
// Several messages may, if they come behind one that both have.
func resent(was, is []*message.Message, behind bool) bool {
	several := behind && len(was) > 1 && len(was) <= maxNotes && !slices.ContainsFunc(was, func(m *message.Message) bool { return !CanBeNote(m) })
	return (len(was) == 1 || several) && slices.EqualFunc(was, is, alike)
}

// matchOpenEnds reports whether is can be what the client kept of was, from
// where they first differ. It moves ReplyAt over the messages that were kept.
func (c *Change) matchOpenEnds(was, is []*message.Message, noted bool) bool {
	var dropped *message.Message
	rest, reworded := is, false
	for _, m := range was {
		left := other
		if len(rest) > 0 {
			left = c.leftOf(m, rest[0])
		}
		switch {
		case left == whole:
		case left == part, left == remnant && m.Has(message.Result):
			c.Shortened = append(c.Shortened, c.ReplyAt)
			c.Noted = c.Noted || left == part
			reworded = reworded || !m.Has(message.Result)
		case CanBeNote(m) && c.Notes < maxNotes:
			dropped = m
			c.Noted, c.Mark = true, Mark(m)
			c.Notes++
			continue
		default:
			return false
		}
		rest = rest[1:]
		c.ReplyAt++
	}

	// Unless a reply follows at once, the user may have changed the request.
	switch {
	case len(rest) == 0 && c.Answered:
		return true
	case dropped != nil:
		return noted && c.Notes == 1 && !c.Answered && len(rest) > 0 && alike(dropped, rest[len(rest)-1])
	case len(rest) == 0:
		return len(c.Shortened) == 0
	}
	return noted || !reworded
}

// leftOf takes a message with another note for what is left of it, once a reply shows that the session went on.
func (c *Change) leftOf(was, is *message.Message) remainder {
	left := leftOf(was, is)
	if left == other && c.Answered && renoted(was, is) {
		return part
	}
	return left
}

// compareOlder sorts the changes before the open end.
func (c *Change) compareOlder(old, next History) error {
	indexes := c.Rewritten[:c.Older]
	was, err := old.Load(indexes)
	if err != nil {
		return err
	}
	is, err := next.Load(indexes)
	if err != nil {
		return err
	}
	var shortened []int
	for n, i := range indexes {
		if c.leftOf(was[n], is[n]) == other {
			c.Edits++
		} else {
			shortened = append(shortened, i)
		}
	}
	c.Shortened = append(shortened, c.Shortened...)
	return nil
}

// CanBeNote reports whether a request would be valid without the message.
func CanBeNote(m *message.Message) bool {
	return (m.Role == message.User || m.Role == message.System) && !m.Has(message.Result)
}
