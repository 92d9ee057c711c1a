package lexicon

import (
	"slices"
	"testing"
)

func FuzzMatcherAgreesWithTerms(f *testing.F) {
	f.Add("go eat flies", "we went and ate while it was flying")
	f.Add("creme http 東京", "Crème parseHTTPRequest 東京タワー")
	f.Fuzz(func(t *testing.T, query, text string) {
		terms := Query(query)
		m := NewMatcher(terms)
		for _, token := range Tokens(text) {
			var want []int
			for _, term := range Terms(token) {
				if number := slices.Index(terms, term); number >= 0 {
					want = append(want, number)
				}
			}
			if got := m.Match(token); !slices.Equal(got, want) {
				t.Errorf("%q has terms %v of %q, want %v", token, got, terms, want)
			}
		}
	})
}
