package rank

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestNormalize(t *testing.T) {
	for text, want := range map[string]string{
		"parseHTTPResponse2XX": "parse http response2 xx",
		"  snake_case--name! ": "snake case name",
		"ABC":                  "abc",
		"ABc":                  "a bc",
		"v1Beta":               "v1 beta",
		"ÉtéÀParis":            "été à paris",
		"順序Keep 보존":            "順序keep 보존",
		"e\u0301x\xffy":        "e x y",
		"?!":                   "",
	} {
		var n normalizer
		n.normalize(text)
		if got := n.normalized; string(got) != want || len(n.words) != len(strings.Fields(want)) {
			t.Errorf("%q: got %q in %d words, want %q", text, got, len(n.words), want)
		}
	}
}

func TestScores(t *testing.T) {
	for _, test := range []struct {
		baseline Baseline
		query    string
		texts    []string
		want     []Scored
	}{
		{FixedOrder, "b", []string{"a", "b"}, []Scored{{0, 0}, {1, 0}}},
		{BM25, "b b", []string{"a", "b"}, []Scored{{1, math.Ln2}, {0, 0}}},
		{BM25, "b", []string{"a", "b b a"}, []Scored{{1, math.Ln2 * 4.4 / 3.65}, {0, 0}}},
		{BM25, "b", []string{"", "!"}, []Scored{{0, 0}, {1, 0}}},
		{BM25, "b", nil, nil},
		{LexicalOrdered, "a b c", []string{"c b a", "a b x a b", "a b c"}, []Scored{{2, 1}, {1, 7.0 / 12}, {0, 0.5}}},
		{LexicalOrdered, "a", []string{"b", "b a"}, []Scored{{1, 1}, {0, 0}}},
		{LexicalOrdered, "a a", []string{"a", "a a"}, []Scored{{1, 1}, {0, 0.5}}},
		{LexicalOrdered, "", []string{"a"}, []Scored{{0, 0}}},
	} {
		got := Order(test.baseline, test.query, test.texts)
		if !slices.EqualFunc(got, test.want, func(a, b Scored) bool { return a.Index == b.Index && near(a.Score, b.Score) }) {
			t.Errorf("%s of %q for %q: got %v, want %v", test.baseline, test.texts, test.query, got, test.want)
		}
	}
}

// Each text has the same counts of equally rare words, so all score the same.
func TestRoundingBreaksNoTie(t *testing.T) {
	for most := 3; most < 20; most++ {
		var texts []string
		for _, w := range []string{"abc", "acb", "bac", "bca", "cab", "cba"} {
			texts = append(texts, w[:1]+strings.Repeat(" "+w[1:2], 2)+strings.Repeat(" "+w[2:], most))
		}
		order := Order(BM25, "a b c", texts)
		for i, got := range order {
			if got != (Scored{i, order[0].Score}) {
				t.Fatalf("%q: got %v, want one score and the input's order", texts, order)
			}
		}
	}
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-12 }

// TestAgainstTheFormulas compares one reused ranker with the formulas written plainly.
func TestAgainstTheFormulas(t *testing.T) {
	var r ranker
	text := rapid.StringOfN(rapid.RuneFrom([]rune("aabqAB1éÉ順   _")), 0, 60, -1)
	rapid.Check(t, func(t *rapid.T) {
		query, texts := text.Draw(t, "query"), rapid.SliceOfN(text, 0, 20).Draw(t, "texts")
		var documents [][]string
		for _, text := range texts {
			documents = append(documents, plainWords(text))
		}
		for baseline, formula := range map[Baseline]func([]string, [][]string, int) float64{BM25: plainBM25, LexicalOrdered: plainLexical} {
			r.load(query, texts)
			r.rank(baseline)
			checkOrder(t, r.order, len(texts))
			for _, got := range r.order {
				if want := formula(plainWords(query), documents, got.Index); !near(got.Score, want) {
					t.Fatalf("%s of text %d: got %v, want %v", baseline, got.Index, got.Score, want)
				}
			}
		}
	})
}

func checkOrder(t rapid.TB, order []Scored, texts int) {
	seen := map[int]bool{}
	for i, s := range order {
		seen[s.Index] = true
		if math.IsNaN(s.Score) || math.IsInf(s.Score, 0) ||
			i > 0 && (s.Score > order[i-1].Score || s.Score == order[i-1].Score && s.Index < order[i-1].Index) {
			t.Fatalf("out of order: %v", order)
		}
	}
	if len(order) != texts || len(seen) != texts {
		t.Fatalf("not each of %d texts once: %v", texts, order)
	}
}

var (
	afterSmall  = regexp.MustCompile(`([\p{Ll}\p{Nd}])(\p{Lu})`)
	beforeSmall = regexp.MustCompile(`(\p{Lu})(\p{Lu}\p{Ll})`)
	wordPattern = regexp.MustCompile(`[\p{L}\p{Nd}]+`)
)

func plainWords(text string) []string {
	text = beforeSmall.ReplaceAllString(afterSmall.ReplaceAllString(text, "$1 $2"), "$1 $2")
	return wordPattern.FindAllString(strings.ToLower(text), -1)
}

func distinct(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }

func plainBM25(query []string, documents [][]string, at int) (score float64) {
	n := float64(len(documents))
	mean := float64(len(slices.Concat(documents...))) / n
	for _, word := range distinct(query) {
		var df, tf float64
		for _, document := range documents {
			if slices.Contains(document, word) {
				df++
			}
		}
		for _, other := range documents[at] {
			if other == word {
				tf++
			}
		}
		if tf > 0 {
			score += math.Log(1+(n-df+0.5)/(df+0.5)) * tf * 2.2 / (tf + 1.2*(0.25+0.75*float64(len(documents[at]))/mean))
		}
	}
	return score
}

func plainLexical(query []string, documents [][]string, at int) float64 {
	share := func(wanted, have []string) float64 {
		wanted = distinct(wanted)
		all := max(len(wanted), 1)
		return float64(len(slices.DeleteFunc(wanted, func(w string) bool { return !slices.Contains(have, w) }))) / float64(all)
	}
	pairs := func(words []string) (pairs []string) {
		for i := 1; i < len(words); i++ {
			pairs = append(pairs, words[i-1]+" "+words[i])
		}
		return pairs
	}
	if len(query) < 2 {
		return share(query, documents[at])
	}
	return (share(query, documents[at]) + share(pairs(query), pairs(documents[at]))) / 2
}

func TestRuleGrammar(t *testing.T) {
	const one = "if a then keep else remove"
	name := func(bytes int) string { return "if " + strings.Repeat("n", bytes) + " then keep else remove" }
	for body, want := range map[string]bool{
		one: true,
		" if not a_1 <= b then not keep x else reverse y ": true,
		"if a!=b then accept else reject;" + one:           true,
		strings.Repeat(one+";", maxClauses-2) + one:        true,
		strings.Repeat(one+";", maxClauses-1) + one:        true,
		strings.Repeat(one+";", maxClauses) + one:          false,
		name(maxNameBytes - 1):                             true,
		name(maxNameBytes):                                 true,
		name(maxNameBytes + 1):                             false,
		"":                                                 false,
		one + ";":                                          false,
		one + " x y":                                       false,
		one + ".":                                          false,
		"if a then keep":                                   false,
		"if a = b then keep else remove":                   false,
		"if a < then keep else remove":                     false,
		"if a < 3 then keep else remove":                   false,
		"if aB then keep else remove":                      false,
		"if not not a then keep else remove":               false,
		"if then then keep else remove":                    false,
		"if keep then keep else remove":                    false,
		"if a then drop else remove":                       false,
	} {
		if got := new(rule).parse(rulePrefix + body); got != want {
			t.Errorf("%q: got %v, want %v", body, got, want)
		}
	}
}

func TestRuleScores(t *testing.T) {
	const (
		first  = rulePrefix + "if a < b then keep x else not remove"
		second = "; if c then accept else reject"
	)
	for _, test := range []struct {
		query, text, fallback string
		share                 float64
	}{
		{first, first, "", 1},
		{first, rulePrefix + "if not a<b then not remove else keep x", "", 1},
		{first, rulePrefix + "if not a < b then keep x else not remove", "", 0},
		{first, rulePrefix + "if a <= b then keep x else not remove", "", 0},
		{first, rulePrefix + "if a < b then keep x else remove", "", 0},
		{first, first + second, "", 0.5},
		{first + second, first, "", 0.5},
		{first + second, rulePrefix + second[1:], "", 0},
		{" " + first, "keep x", fallbackRequest, 0},
		{first, "keep x", fallbackCandidate, 0},
	} {
		texts := []string{test.query, test.text}
		scoreOfText := func(order []Scored) float64 {
			return order[slices.IndexFunc(order, func(s Scored) bool { return s.Index == 1 })].Score
		}
		want := scoreOfText(Order(BM25, test.query, texts))
		if test.fallback == "" {
			want = test.share + 0.001*want/(1+want)
		}
		var r ranker
		r.load(test.query, texts)
		if fallback := r.rank(NarrowRule); fallback != test.fallback || !near(scoreOfText(r.order), want) {
			t.Errorf("%q for %q: got %v and %q, want %v and %q", test.text, test.query, r.order, fallback, want, test.fallback)
		}
	}
}
