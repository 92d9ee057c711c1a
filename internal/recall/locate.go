package recall

import (
	"slices"

	"github.com/pleat/pleat/internal/lexicon"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/record"
)

const (
	// snippetWindowBytes is the most of a snippet that its matches may span.
	snippetWindowBytes = record.SnippetBytes * 2 / 3
	// windowBytes is the same for a passage: a few sentences or lines.
	windowBytes = 320
	// passagesPerSaying is how many places in one text may be hits.
	passagesPerSaying = 3
	// laterShare is what each further passage of one text keeps of its score.
	laterShare = 0.7
	// phraseShare is the gain of a term that follows the one before it in the
	// query, within phraseBytes.
	phraseShare = 0.3
	phraseBytes = 6
)

// A Passage is a place where a query matches.
type Passage struct {
	Message *Message
	// Saying indexes the message's, and Span is the matches in its text.
	Saying int
	record.Span
	// Coverage is the share of the query that it holds, by the weight of the terms.
	Coverage float32
	// Weight sums the rarities of those terms, and Terms counts them.
	Weight float32
	Terms  int

	score float32
}

// A locator finds the passages of a text that hold the most of a query.
type locator struct {
	*lexicon.Matcher
	weights []float32
	// counted marks the terms that a passage's Coverage is of, and total sums their weights.
	counted []bool
	total   float32
}

// newLocator weighs the terms equally if weights is nil.
func newLocator(terms []string, weights []float32) *locator {
	if weights == nil {
		weights = slices.Repeat([]float32{1}, len(terms))
	}
	l := &locator{Matcher: lexicon.NewMatcher(terms), weights: weights}
	for i, term := range terms {
		l.counted = append(l.counted, !lexicon.Straddles(term))
		if l.counted[i] {
			l.total += weights[i]
		}
	}
	return l
}

// An occurrence is one of the query's terms in a text.
type occurrence struct {
	record.Span
	term int
}

// follows reports whether o comes right after another, as it does in the query.
func (o occurrence) follows(before occurrence) bool {
	gap := o.Start - before.End
	return o.term == before.term+1 && 0 <= gap && gap <= phraseBytes
}

func (l *locator) occurrences(text string) []occurrence {
	var all []occurrence
	for start, token := range lexicon.Tokens(text) {
		for _, term := range l.Match(token) {
			all = append(all, occurrence{record.Span{Start: start, End: start + len(token)}, term})
		}
	}
	return all
}

// bestWindow returns the first run of occurrences within size bytes whose distinct terms weigh the most.
func (l *locator) bestWindow(all []occurrence, size int) (first, end int) {
	counts := make([]int, len(l.weights))
	var weight, best float64 // Sums of float32s are exact here, so equal windows tie.
	from := 0
	for i, o := range all {
		for ; from < i && o.End-all[from].Start > size; from++ {
			counts[all[from].term]--
			if counts[all[from].term] == 0 {
				weight -= float64(l.weights[all[from].term])
			}
		}
		counts[o.term]++
		if counts[o.term] == 1 {
			weight += float64(l.weights[o.term])
		}
		if weight > best {
			first, end, best = from, i+1, weight
		}
	}
	return first, end
}

// locate returns the first of the best snippets, or the empty start if no term is there.
func (l *locator) locate(text string) record.Span {
	all := l.occurrences(text)
	first, end := l.bestWindow(all, snippetWindowBytes)
	if end == 0 {
		return record.Span{}
	}
	return record.Span{Start: all[first].Start, End: all[end-1].End}
}

// passages returns the best few places in each saying of a message.
func (l *locator) passages(m *Message, admits func(record.Saying) bool) []Passage {
	var passages []Passage
	for i, s := range m.Sayings {
		if !admits(s) {
			continue
		}
		all := l.occurrences(s.Text)
		if s.Kind == message.CallPiece {
			named := l.occurrences(s.Name)
			for i := range named {
				named[i].Span = record.Span{}
			}
			all = append(named, all...)
		}
		share := boost(s)
		for range passagesPerSaying {
			first, end := l.bestWindow(all, windowBytes)
			if end == 0 {
				break
			}
			p := l.appraise(all[first:end])
			p.Message, p.Saying = m, i
			p.score *= share
			passages = append(passages, p)
			all = slices.Delete(all, first, end)
			share *= laterShare
		}
	}
	return passages
}

// appraise makes a passage of a window.
func (l *locator) appraise(window []occurrence) Passage {
	p := Passage{Span: window[0].Span}
	held, phrased := map[int]bool{}, map[int]bool{}
	for i, o := range window {
		p.Start, p.End = min(p.Start, o.Start), max(p.End, o.End)
		if !held[o.term] {
			held[o.term] = true
			p.score += l.weights[o.term]
			if l.counted[o.term] {
				p.Weight += l.weights[o.term]
				p.Terms++
			}
		}
		if i > 0 && o.follows(window[i-1]) && !phrased[o.term] {
			phrased[o.term] = true
			p.score += phraseShare * min(l.weights[o.term], l.weights[o.term-1])
		}
	}
	p.Coverage = p.Weight / l.total
	return p
}

func boost(s record.Saying) float32 {
	if s.Speaker == record.FromUser {
		return typedBoost
	}
	return 1
}
