// Package lexicon turns text into the terms that it is searched by.
//
// Tokens cuts a text into pieces and Terms gives each piece's terms. They are
// separate so that a caller can remember the terms of a token it has seen.
// Stored indexes depend on both: changing either needs a migration that drops them.
package lexicon

import (
	"iter"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// joiners tie the words of a path, an address, a version or a qualified name.
const joiners = `.-/\:@`

// unspaced holds the scripts in which spaces do not mark off words.
var unspaced = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
	unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar,
}

// pictures holds the blocks of emoji and dingbats. Other symbols mostly draw tables.
var pictures = &unicode.RangeTable{
	R16: []unicode.Range16{{Lo: 0x2600, Hi: 0x27bf, Stride: 1}, {Lo: 0x2b00, Hi: 0x2bff, Stride: 1}},
	R32: []unicode.Range32{{Lo: 0x1f300, Hi: 0x1faff, Stride: 1}},
}

// terminalEscape matches a colour code in a program's output, whose last letter
// would otherwise join the next word.
var terminalEscape = regexp.MustCompile(`^\x1b(?:\[[0-9;:?]*[A-Za-z])?`)

const maxEscapeBytes = 64

// Tokens yields substrings of text, with their byte offsets: each word and emoji,
// each two words that a joiner ties ("record.go"), a letter with its sign ("C++"), and
// in a script without spaces each character and each two neighbouring characters.
func Tokens(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var last struct {
			start, end int
			class      class
		}
		for start := 0; start < len(text); {
			class, size := classAt(text, start)
			end := start + size
			switch class {
			case separator:
				start = end
				continue
			case letter:
				end = wordEnd(text, end)
			case character:
				end = start + max(size, norm.NFKC.NextBoundaryInString(text[start:], true))
			}
			if class == last.class && class.tiedBy(text[last.end:start]) && !yield(last.start, text[last.start:end]) {
				return
			}
			if !yield(start, text[start:end]) {
				return
			}
			if sign := signLength(text[end:]); end == start+1 && sign > 0 && !yield(start, text[start:end+sign]) {
				return
			}
			last.start, last.end, last.class = start, end, class
			start = end
		}
	}
}

// signLength measures the sign that makes a name of one letter, as in C++ and F#.
func signLength(rest string) int {
	for _, sign := range []string{"++", "#"} {
		if strings.HasPrefix(rest, sign) {
			return len(sign)
		}
	}
	return 0
}

// A class is the part that a rune plays in a token.
type class uint8

const (
	separator class = iota
	letter          // of a word: digits, marks and underscores too
	character       // of a script without spaces
	picture         // an emoji, which stands alone
)

func classAt(text string, offset int) (class, int) {
	if b := text[offset]; b < utf8.RuneSelf {
		if 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '_' {
			return letter, 1
		}
		if b == '\x1b' {
			return separator, len(terminalEscape.FindString(text[offset:min(len(text), offset+maxEscapeBytes)]))
		}
		return separator, 1
	}
	r, size := utf8.DecodeRuneInString(text[offset:])
	switch {
	case unicode.In(r, unspaced...) || r == 'ー' || r == 'ｰ': // Both kana share the long vowel mark, so it is in neither.
		return character, size
	case unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) && !unicode.Is(unicode.Variation_Selector, r):
		return letter, size
	case unicode.Is(pictures, r) && unicode.Is(unicode.So, r): // A skin tone is not.
		return picture, size
	}
	return separator, size
}

func wordEnd(text string, offset int) int {
	for offset < len(text) {
		class, size := classAt(text, offset)
		if class != letter {
			break
		}
		offset += size
	}
	return offset
}

// tiedBy reports whether two tokens of this class, with gap between them, make a pair.
func (c class) tiedBy(gap string) bool {
	switch c {
	case character:
		return gap == ""
	case letter:
		return gap == "::" || len(gap) == 1 && strings.Contains(joiners, gap)
	default:
		return false
	}
}
