package rank

import (
	"slices"
	"unicode"
	"unicode/utf8"
)

// hashMultiplier is 2^64 over the golden ratio, which spreads near values far apart.
const hashMultiplier = 0x9e3779b97f4a7c15

// isPlain marks the bytes that continue a word as they are, which most do.
var isPlain = byteSet(func(c byte) bool { return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' })

func byteSet(has func(byte) bool) (set [256]bool) {
	for c := range set {
		set[c] = has(byte(c))
	}
	return set
}

// A normalizer collects normalized texts, back to back, and their words.
type normalizer struct {
	normalized []byte
	words      []word
}

// A word is a span of normalized.
type word struct {
	start, end int
	hash       uint64
}

func mix(hash uint64, c byte) uint64 { return hash*33 + uint64(c) }

// normalize adds text as lowercase words with one space between them. Anything
// but a letter or a digit ends a word, and so does a camel-case boundary.
func (n *normalizer) normalize(text string) {
	// A byte becomes at most two: a space and a letter, or half of a longer letter.
	start := len(n.normalized)
	out := slices.Grow(n.normalized, 2*len(text)+1)[:start+2*len(text)+1]
	w := word{start: start, end: start}
	for i := 0; i <= len(text); {
		end, hash := w.end, w.hash
		for ; i < len(text) && isPlain[text[i]]; i++ {
			out[end] = text[i]
			end, hash = end+1, mix(hash, text[i])
		}
		w.end, w.hash = end, hash

		c, size := ' ', 1
		if i < len(text) {
			c, size = utf8.DecodeRuneInString(text[i:])
		}
		kept := c != ' ' && (unicode.IsLetter(c) || unicode.IsDigit(c))
		if w.end > w.start && (!kept || startsHump(text[:i], c, text[i+size:])) {
			n.words = append(n.words, w)
			out[w.end] = ' '
			w = word{start: w.end + 1, end: w.end + 1}
		}
		if kept {
			for range utf8.EncodeRune(out[w.end:], unicode.ToLower(c)) {
				w.end, w.hash = w.end+1, mix(w.hash, out[w.end])
			}
		}
		i += size
	}
	n.normalized = out[:max(start, w.end-1)] // without the last word's space
}

// startsHump reports whether c begins a word, as B does in "aB", "1B" and "ABc".
func startsHump(before string, c rune, after string) bool {
	if !unicode.IsUpper(c) {
		return false
	}
	previous, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	return unicode.IsLower(previous) || unicode.IsDigit(previous) || unicode.IsUpper(previous) && unicode.IsLower(next)
}
