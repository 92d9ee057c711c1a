package rank

import (
	"unicode"
	"unicode/utf8"
)

// appendNormalized appends text to dst as lowercase words with one space
// between them, and each word's end in dst to ends. Anything but a letter or a
// digit ends a word, and so does a camel-case boundary.
func appendNormalized(dst []byte, ends []int, text string) ([]byte, []int) {
	start := len(dst)
	previous := ' '
	for i := 0; i < len(text); {
		c, size := utf8.DecodeRuneInString(text[i:])
		i += size
		if c == ' ' || !isPlain(c) && !unicode.IsLetter(c) && !unicode.IsDigit(c) {
			previous = ' '
			continue
		}
		if len(dst) > start && (previous == ' ' || startsHump(previous, c, text[i:])) {
			ends = append(ends, len(dst))
			dst = append(dst, ' ')
		}
		dst = utf8.AppendRune(dst, unicode.ToLower(c))
		previous = c
		for ; i < len(text) && isPlain(rune(text[i])); i++ {
			dst = append(dst, text[i])
			previous = rune(text[i])
		}
	}
	if len(dst) > start {
		ends = append(ends, len(dst))
	}
	return dst, ends
}

// isPlain reports whether c continues a word as it is, which most characters do.
func isPlain(c rune) bool { return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' }

// startsHump reports whether c begins a word, as B does in "aB", "1B" and "ABc".
func startsHump(previous, c rune, rest string) bool {
	if !unicode.IsUpper(c) {
		return false
	}
	next, _ := utf8.DecodeRuneInString(rest)
	return unicode.IsLower(previous) || unicode.IsDigit(previous) || unicode.IsUpper(previous) && unicode.IsLower(next)
}
