package tools

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/token"
)

const (
	// The first leadingPassages get leadingBytes of text each, and later ones laterBytes.
	leadingPassages = 3
	leadingBytes    = 800
	laterBytes      = 400
	// maxMisses is how many passages may fail to fit before the answer is taken as full.
	maxMisses = 4
	// prefetched is how many passages' neighbours are read in one trip to the store.
	prefetched = 16
)

// A quote is a part of one saying.
type quote struct {
	message *recall.Message
	saying  int
	span    record.Span
}

func (q quote) said() record.Saying { return q.message.Sayings[q.saying] }

// reveals reports whether q's excerpt shows a match within it.
func (q quote) reveals(match quote) bool {
	text := q.said().Text
	return strings.Contains(record.Excerpt(text, []record.Span{q.span}), strings.TrimSpace(record.Quote(text[match.span.Start:match.span.End])))
}

func compareSayings(a, b quote) int {
	return cmp.Or(cmp.Compare(a.message.Number, b.message.Number), cmp.Compare(a.saying, b.saying))
}

// A hit is a round, or a message with its reply: quotes from neighbouring messages.
type hit struct {
	// quotes start with the best match.
	quotes []quote
	text   string
	tokens int
}

// A hitList fills an answer with hits.
type hitList struct {
	thread *recall.Thread
	// within is the messages that may be quoted.
	within recall.Range
	notes  []string
	// handles is set to give the handle of each hit's best message.
	handles       bool
	limit, tokens int

	hits []*hit
	// owners has the hit that quotes each message.
	owners map[int]*hit
	room   int
}

// write returns as many of the passages as fit, taken in order.
func (l *hitList) write(ctx context.Context, passages []recall.Passage) (string, error) {
	var neighbours []int
	for _, p := range passages[:min(len(passages), prefetched)] {
		neighbours = append(neighbours, p.Message.Number-1, p.Message.Number+1)
	}
	if err := l.thread.Load(ctx, neighbours...); err != nil {
		return "", err
	}
	l.owners = map[int]*hit{}
	l.room = l.tokens - token.Count(l.String())
	misses, taken := 0, 0
	for _, p := range passages {
		match := quote{p.Message, p.Saying, p.Span}
		if l.shows(match) {
			continue
		}
		size := laterBytes
		if taken < leadingPassages {
			size = leadingBytes
		}
		fitted, err := l.fit(ctx, match, size)
		if err != nil {
			return "", err
		}
		if fitted {
			taken++
		} else if misses++; misses == maxMisses {
			break
		}
	}
	// Joining texts can change their count.
	for len(l.hits) > 0 && token.Count(l.String()) > l.tokens {
		l.hits = l.hits[:len(l.hits)-1]
	}
	return l.String(), nil
}

// shows reports whether the lines of a match are in the answer, from there or,
// as when a file was read twice, from the same speaker elsewhere.
func (l *hitList) shows(match quote) bool {
	said := match.said()
	span := record.Widen(said.Text, match.span, 0)
	lines := said.Text[span.Start:span.End]
	for _, h := range l.hits {
		for _, q := range h.quotes {
			if compareSayings(q, match) == 0 && q.span.Start <= match.span.Start && match.span.End <= q.span.End {
				return true
			}
			other := q.said()
			repeats := other.Speaker == said.Speaker && strings.Contains(other.Text[q.span.Start:q.span.End], lines)
			if repeats && (len(lines) >= minRepeatBytes || other.Text == said.Text && said.Kind != message.ResultPiece) {
				return true
			}
		}
	}
	return false
}

// minRepeatBytes is the length under which equal lines, such as "FAILED", may well mean different things.
const minRepeatBytes = 60

// fit adds a match with its round or, failing that, with less and less around it.
func (l *hitList) fit(ctx context.Context, match quote, size int) (bool, error) {
	around, err := roundOf(ctx, l.thread, match)
	if err != nil {
		return false, err
	}
	around = slices.DeleteFunc(around, func(q quote) bool { return q.message.Number < l.within.First || q.message.Number >= l.within.End })
	widened := func(size int) []quote {
		return []quote{{match.message, match.saying, record.Widen(match.said().Text, match.span, size)}}
	}
	if !widened(size)[0].reveals(match) {
		size = 0 // a long run of encoded data is given only by its size
	}
	if l.add(append(widened(size), around...)) || l.add(append(widened(0), around...)) {
		return true, nil
	}
	return len(l.hits) == 0 && (l.add(widened(0)) || l.add([]quote{match})), nil
}

// add puts quotes in the hit that has one of their messages, or in a new one, if there is room.
func (l *hitList) add(quotes []quote) bool {
	h := l.owners[quotes[0].message.Number]
	if h == nil && len(l.hits) == l.limit {
		return false
	}
	quotes = slices.DeleteFunc(quotes, func(q quote) bool {
		owner := l.owners[q.message.Number]
		return owner != nil && owner != h
	})
	before := cmp.Or(h, new(hit))
	grown := l.newHit(slices.Concat(before.quotes, quotes))
	if grown.tokens-before.tokens > l.room {
		return false
	}
	l.room -= grown.tokens - before.tokens
	*before = grown
	if h == nil {
		l.hits = append(l.hits, before)
	}
	for _, q := range quotes {
		l.owners[q.message.Number] = before
	}
	return true
}

func (l *hitList) newHit(quotes []quote) hit {
	var b strings.Builder
	rest := slices.SortedStableFunc(slices.Values(quotes), compareSayings)
	for len(rest) > 0 {
		first := rest[0]
		var spans []record.Span
		for ; len(rest) > 0 && compareSayings(rest[0], first) == 0; rest = rest[1:] {
			spans = append(spans, rest[0].span)
		}
		heading := record.Heading{Number: first.message.Number, Kind: first.said().Label()}
		if l.handles && compareSayings(first, quotes[0]) == 0 {
			heading.Handle = first.message.ID.String()
		}
		b.WriteString(record.Headed(heading, record.Excerpt(first.said().Text, spans)))
	}
	return hit{quotes: quotes, text: b.String(), tokens: token.Count(b.String())}
}

func (l *hitList) String() string {
	texts := make([]string, len(l.hits))
	for i, h := range l.hits {
		texts[i] = h.text
	}
	return record.Recalled(l.notes, texts)
}
