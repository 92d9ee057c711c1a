package lexicon

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

const (
	// maxWordBytes is the length past which a word is data, and has no parts or stem.
	maxWordBytes = 128
	// A name of more than fewParts parts that average under minPartBytes is a
	// hash or a key. Its parts would only fill the index with noise.
	fewParts     = 3
	minPartBytes = 3
)

// Terms returns the terms of a token: the whole, then the parts of an
// identifier. The whole ignores how its parts are set off, so maxTokens,
// MAX_TOKENS and max-tokens share it.
func Terms(token string) []string {
	if token == "" {
		return nil
	}
	if class, _ := classAt(token, 0); class == character {
		return []string{norm.NFKC.String(token)}
	}
	if len(token) > maxWordBytes {
		return []string{strings.ToLower(token)}
	}
	word := unaccent(token)
	parts := split(word)
	if len(parts) == 0 {
		return nil
	}
	terms := []string{stem(join(parts))}
	isPair := strings.ContainsAny(word, joiners) // Its words are tokens of their own.
	isNoise := len(parts) > fewParts && len(word) < minPartBytes*len(parts)
	if len(parts) == 1 || isPair || isNoise {
		return terms
	}
	for _, part := range parts {
		if term := stem(part); !slices.Contains(terms, term) {
			terms = append(terms, term)
		}
	}
	return terms
}

// struck maps the letters that Unicode does not decompose to what people type for them.
var struck = strings.NewReplacer(
	"ø", "o", "Ø", "O", "ł", "l", "Ł", "L", "đ", "d", "Đ", "D", "ı", "i",
	"æ", "ae", "Æ", "AE", "œ", "oe", "Œ", "OE")

// unaccent removes accents and differences of width.
func unaccent(word string) string {
	if utf8.RuneCountInString(word) == len(word) {
		return word
	}
	return struck.Replace(strings.Map(func(r rune) rune {
		// Accents belong to no script. The marks that do, such as vowel signs, spell the word.
		if unicode.Is(unicode.Mn, r) && unicode.Is(unicode.Inherited, r) {
			return -1
		}
		return r
	}, norm.NFKD.String(word)))
}

// split cuts an identifier at underscores, joiners, humps and the edges of numbers.
func split(word string) []string {
	var parts []string
	for field := range strings.FieldsFuncSeq(word, func(r rune) bool { return r == '_' || strings.ContainsRune(joiners, r) }) {
		start, previous := 0, rune(0)
		for i, r := range field {
			if i > 0 && startsPart(previous, r, field[i+utf8.RuneLen(r):]) {
				parts = append(parts, field[start:i])
				start = i
			}
			previous = r
		}
		parts = append(parts, field[start:])
	}
	return parts
}

func startsPart(previous, r rune, rest string) bool {
	if unicode.IsDigit(previous) != unicode.IsDigit(r) {
		return true
	}
	if !unicode.IsUpper(r) {
		return false
	}
	next, _ := utf8.DecodeRuneInString(rest)
	return unicode.IsLower(previous) || unicode.IsLower(next) && rest != "s" // HTTP|Server, but not UR|Ls.
}

// join runs parts together, except that 1.2 must not become 12.
func join(parts []string) string {
	whole := parts[0]
	for _, part := range parts[1:] {
		if isDigit(whole[len(whole)-1]) && isDigit(part[0]) {
			whole += "."
		}
		whole += part
	}
	return whole
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

var folder = cases.Fold()

// stem folds a word's case and, where it could be English, its ending.
func stem(word string) string {
	word = folder.String(word)
	if strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return word
	}
	env := snowballstem.NewEnv(cmp.Or(irregular[word], word))
	english.Stem(env)
	return env.Current()
}
