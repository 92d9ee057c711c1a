package recall

import (
	"github.com/pleat/pleat/internal/lexicon"
	"github.com/pleat/pleat/internal/record"
)

// passageBytes is the most of a snippet that its matches may span.
const passageBytes = record.SnippetBytes * 2 / 3

// A span is a range of bytes in a text.
type span struct{ start, end int }

// A locator finds the passage of a text that holds the most of a query.
type locator struct {
	terms   map[string]int // numbered as weights is
	weights []float32
	tokens  map[string][]int // the query's terms in each token seen
}

// newLocator weighs the terms equally if weights is nil.
func newLocator(terms []string, weights []float32) *locator {
	l := &locator{terms: map[string]int{}, weights: weights, tokens: map[string][]int{}}
	for i, term := range terms {
		l.terms[term] = i
		if weights == nil {
			l.weights = append(l.weights, 1)
		}
	}
	return l
}

func (l *locator) termsIn(token string) []int {
	found, seen := l.tokens[token]
	if !seen {
		for _, term := range lexicon.Terms(token) {
			if number, ok := l.terms[term]; ok {
				found = append(found, number)
			}
		}
		l.tokens[token] = found
	}
	return found
}

// locate returns the first of the best passages, or the empty start if no term is there.
func (l *locator) locate(text string) (best span) {
	type occurrence struct{ start, term int }
	var window []occurrence
	counts := make([]int, len(l.weights))
	var weight, bestWeight float64 // Sums of float32s are exact here, so equal passages tie.
	for start, token := range lexicon.Tokens(text) {
		for _, term := range l.termsIn(token) {
			end := start + len(token)
			for ; len(window) > 0 && end-window[0].start > passageBytes; window = window[1:] {
				if counts[window[0].term]--; counts[window[0].term] == 0 {
					weight -= float64(l.weights[window[0].term])
				}
			}
			window = append(window, occurrence{start, term})
			if counts[term]++; counts[term] == 1 {
				weight += float64(l.weights[term])
			}
			if weight > bestWeight {
				best, bestWeight = span{window[0].start, end}, weight
			}
		}
	}
	return best
}
