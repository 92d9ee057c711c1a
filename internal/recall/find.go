package recall

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pleat/pleat/internal/lexicon"
	"github.com/pleat/pleat/internal/recall/segment"
	"github.com/pleat/pleat/internal/record"
)

const (
	// Of the messages that match, the best are read for their passages: up to
	// maxRead, and after the first minRead only while they total maxReadTokens.
	minRead       = 6
	maxRead       = 48
	maxReadTokens = 100_000
	// filteredShortlist is how many are tried when only one speaker's count.
	filteredShortlist = 1024
	// messageShare is how much a passage gains from the score of its message,
	// which knows the rest of it and its neighbours.
	messageShare = 0.7
	// seenShare is what is left of the score of a message that is still in view.
	seenShare = 0.5
	// unlikelyShare puts last a message that the index does not mark as the user's,
	// when only the user's count. Words that come beside a tool's result are not marked.
	unlikelyShare = 0.01
	// goodShare is how much of the best match's terms another needs, to be ordered by time.
	goodShare = 0.6
	// wholeShare is all of a query, but for rounding.
	wholeShare = 0.999
)

// An Order is a way to sort what is found.
type Order int

// The orders. Those by time leave out the poorer matches, and put those that have the whole query first.
const (
	Best Order = iota
	Newest
	Oldest
)

// A Probe asks for the passages of a Thread that match a text.
type Probe struct {
	Text   string
	Match  Match
	Within Range
	// From keeps to one speaker, unless it is empty.
	From  record.Speaker
	Order Order
	// Seen is the messages that the model can still see. They give way to others.
	Seen Range
	// Patience is how long to wait for the index, and then how long to read
	// messages without it. A pattern, which needs no index, has both to read in.
	Patience time.Duration
}

// Findings are what a Probe found.
type Findings struct {
	Passages []Passage
	// Unsearched is the oldest messages, if there was no time for them.
	Unsearched Range
}

// Find returns the passages that match, in the order asked.
func (t *Thread) Find(ctx context.Context, p Probe) (Findings, error) {
	terms, pattern, err := parseQuery(p.Text, p.Match)
	if err != nil {
		return Findings{}, err
	}
	if t.recall.Unhurried {
		p.Patience = time.Hour
	}
	p.Within = p.Within.Within(t.All())
	if pattern != nil {
		return t.findPattern(ctx, p, pattern)
	}
	l, postings, unsearched, err := t.lookUp(ctx, p, terms)
	if err != nil {
		return Findings{}, err
	}
	q := weighing{postings: postings, prefer: func(d *segment.Document, place int) float32 { return p.prefer(d, t.first+place) }}
	for _, term := range terms {
		q.emphases = append(q.emphases, lexicon.Emphasis(term))
	}
	size := minFinalists
	if p.From != "" {
		size = filteredShortlist
	}
	var candidates []candidate
	var weights []float32
	if p.Order == Best {
		candidates, weights = l.score(q, size)
		slices.SortFunc(candidates, compareCandidates)
	} else {
		candidates, weights = l.good(q)
		t.sortByTime(candidates, p.Order)
		candidates = wholeFirst(candidates, func(c candidate) bool { return c.whole })
	}
	passages, err := t.passagesOf(ctx, p, candidates[:min(size, len(candidates))], newLocator(terms, weights))
	return Findings{p.Order.sort(passages), unsearched}, err
}

// prefer returns the share of its score that a message keeps.
func (p *Probe) prefer(d *segment.Document, number int) float32 {
	switch {
	case number < p.Within.First || number >= p.Within.End:
		return 0
	case p.From == record.FromUser && !d.Typed:
		return unlikelyShare
	}
	return p.novelty(number)
}

func (p *Probe) novelty(number int) float32 {
	if p.Seen.First <= number && number < p.Seen.End {
		return seenShare
	}
	return 1
}

func (p *Probe) admits(s record.Saying) bool {
	return !s.Echo && (p.From == "" || s.Speaker == p.From)
}

// sortByTime takes a message that repeats at its last place if the newest come first.
func (t *Thread) sortByTime(candidates []candidate, order Order) {
	for i, c := range candidates {
		if place, repeats := t.scope.latest[c.Message]; repeats && order == Newest {
			candidates[i].place = int(place)
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return order.compare(a.place, b.place) })
}

func (o Order) compare(a, b int) int {
	if o == Newest {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(a, b)
}

// comparePassages puts the best first.
func comparePassages(a, b Passage) int { return cmp.Compare(b.score, a.score) }

func (o Order) sort(passages []Passage) []Passage {
	slices.SortStableFunc(passages, comparePassages)
	if o == Best || len(passages) == 0 {
		return passages
	}
	best := slices.MaxFunc(passages, func(a, b Passage) int { return cmp.Compare(a.Coverage, b.Coverage) })
	passages = slices.DeleteFunc(passages, func(p Passage) bool { return p.Coverage < goodShare*best.Coverage })
	slices.SortStableFunc(passages, func(a, b Passage) int { return o.compare(a.Message.Number, b.Message.Number) })
	return wholeFirst(passages, Passage.Whole)
}

// Whole reports whether the passage has all of the query.
func (p Passage) Whole() bool { return p.Coverage >= wholeShare }

// wholeFirst moves the matches of the whole query ahead, and keeps the order otherwise.
func wholeFirst[T any](matches []T, whole func(T) bool) []T {
	var first, rest []T
	for _, m := range matches {
		if whole(m) {
			first = append(first, m)
		} else {
			rest = append(rest, m)
		}
	}
	return append(first, rest...)
}

// passagesOf reads the first candidates, and returns their best passages.
func (t *Thread) passagesOf(ctx context.Context, p Probe, candidates []candidate, l *locator) ([]Passage, error) {
	var passages []Passage
	matched, tokens := 0, 0
	taken := map[int]bool{} // A cleared result shares its place with what replaced it.
	for len(candidates) > 0 && matched < maxRead {
		var batch []candidate
		var numbers []int
		for ; len(candidates) > 0 && matched+len(batch) < maxRead; candidates = candidates[1:] {
			c, number := candidates[0], t.first+candidates[0].place
			tooLong := matched+len(batch) >= minRead && tokens+int(c.Length) > maxReadTokens
			if taken[number] || tooLong || number >= p.Within.End {
				continue
			}
			taken[number] = true
			tokens += int(c.Length)
			batch, numbers = append(batch, c), append(numbers, number)
		}
		if err := t.Load(ctx, numbers...); err != nil {
			return nil, err
		}
		for i, c := range batch {
			found := l.passages(t.loaded[numbers[i]], p.admits)
			if len(found) == 0 {
				tokens -= int(c.Length) // What another speaker said must not use up the room.
				delete(t.loaded, numbers[i])
				continue
			}
			matched++
			for _, passage := range found {
				passage.score = passage.score*p.novelty(numbers[i]) + messageShare*c.score
				passages = append(passages, passage)
			}
		}
	}
	return passages, nil
}
