package lexicon

import (
	"slices"
	"strings"
)

// A Matcher tells which of a query's terms a token has. It is for one goroutine.
type Matcher struct {
	numbers map[string]int
	// initials marks the first letters of the words that can have one of the terms.
	initials [256]bool
	tokens   map[string][]int
}

// NewMatcher numbers the terms in order.
func NewMatcher(terms []string) *Matcher {
	m := &Matcher{numbers: map[string]int{}, tokens: map[string][]int{}}
	for i, term := range terms {
		m.numbers[term] = i
		m.initials[term[0]] = true
	}
	for form := range irregular {
		if form[0] != irregular[form][0] && slices.Contains(terms, stem(form)) {
			m.initials[form[0]] = true
		}
	}
	return m
}

// Match returns the numbers of the terms in a token.
func (m *Matcher) Match(token string) []int {
	// Stemming is most of the work, and never changes a plain word's first letter.
	if !m.initials[token[0]] && !strings.ContainsFunc(token, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return nil
	}
	found, seen := m.tokens[token]
	if !seen {
		for _, term := range Terms(token) {
			if number, ok := m.numbers[term]; ok {
				found = append(found, number)
			}
		}
		m.tokens[token] = found
	}
	return found
}
