package lexicon

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func termsOf(text string) (terms []string) {
	for _, token := range Tokens(text) {
		terms = append(terms, Terms(token)...)
	}
	return terms
}

// Stored indexes hold these terms: a change here needs a migration.
func TestTerms(t *testing.T) {
	for text, want := range map[string]string{
		"Running migrations":   "run migrat",
		"parseHTTPRequest":     "parsehttprequest pars http request",
		"MAX_TOKENS":           "maxtoken max token",
		"__init__":             "init",
		"URLs":                 "url",
		"sha256":               "sha256 sha 256",
		"9f86d081884c7d659a2f": "9f86d081884c7d659a2f",
		"store/record.go":      "store storerecord record recordgo go",
		"std::vector":          "std stdvector vector",
		"v1.22":                "v1 v 1 v1.22 22",
		"done. Next":           "done next",
		"Crème BRÛLÉE":         "creme brule",
		"東京タワー":                "東 東京 京 京タ タ タワ ワ ワー ー",
		"用Go写":                 "用 go 写",
		"हिन्दी":               "हिन्दी",
		"C++17, F#, abc#1":     "c c++ 17 f f# abc 1",
		"⚠️ok👍🏽-🚀🚀":            "⚠ ok 👍 🚀 🚀",
		"─┼ -- _ \xff":         "",
	} {
		if got := strings.Join(termsOf(text), " "); got != want {
			t.Errorf("terms of %q = %q, want %q", text, got, want)
		}
	}
}

func TestSpellingsOfOneWordShareItsTerm(t *testing.T) {
	for _, spellings := range [][]string{
		{"maxtokens", "maxTokens", "MaxTokens", "max_tokens", "MAX_TOKENS", "max-tokens"},
		{"cafe", "café", "cafe\u0301", "CAFÉ", "ｃａｆｅ"},
		{"strasse", "Straße"},
		{"lodz", "Łódź"},
		{"istanbul", "İstanbul"},
		{"σοφος", "ΣΟΦΌΣ"},
		{"москва", "МОСКВА"},
		{"ガス", "カ\u3099ス", "ｶﾞｽ"},
		{"서울", "\u1109\u1165\u110b\u116e\u11af"},
		{"connect", "connected", "Connections"},
		{"write", "wrote", "Written"},
		{"index", "indexes", "indices"},
		{"failed", "\x1b[1;31mFAILED\x1b[0m"},
	} {
		want := Query(spellings[0])
		for _, spelling := range spellings[1:] {
			got := termsOf(spelling)
			if slices.ContainsFunc(want, func(term string) bool { return !slices.Contains(got, term) }) {
				t.Errorf("terms of %q = %q, want %q among them", spelling, got, want)
			}
		}
	}
}

func TestQuery(t *testing.T) {
	for text, want := range map[string][]string{
		"What did I say about the tests, the TESTS?": {"say", "test"},
		"who is in IT":           {"it"},
		"WHERE IS THE KEY":       {"key"},
		"to be or not to be":     {"be", "not", "or", "to"},
		`title:"a b" -x NEAR(y*`: {"titl", "b", "x", "near", "y"},
		"=>":                     nil,
	} {
		if diff := cmp.Diff(want, Query(text)); diff != "" {
			t.Errorf("Query(%q) (-want +got):\n%s", text, diff)
		}
	}
}

func FuzzTokens(f *testing.F) {
	for _, seed := range []string{"a.b_c 東京 é", "\u0301\u0301", "ǅa½ ℀ ﷺ", "\xe6\x9d", "ﾞｶﾞ", "1_\u0301_2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for start, token := range Tokens(text) {
			if token == "" || !strings.HasPrefix(text[start:], token) {
				t.Fatalf("token %q is not at %d of %q", token, start, text)
			}
			if terms := Terms(token); slices.Contains(terms, "") {
				t.Fatalf("terms of %q = %q", token, terms)
			}
		}
	})
}
