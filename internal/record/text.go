package record

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// ellipsis stands where text was left out.
const ellipsis = "…"

// scanBytes is how much is searched for rules, names and errors at each end of
// a text. It bounds the work on a text of any size.
const scanBytes = 256 << 10

// wordReachBytes is how far a cut moves to avoid leaving half a word, which
// would read as a different name.
const wordReachBytes = 24

// prefix returns the start of s, at most n bytes, in whole characters.
func prefix(s string, n int) string {
	if n >= len(s) {
		return s
	}
	n = max(n, 0)
	for back := 1; back < utf8.UTFMax && n > 0 && !utf8.RuneStart(s[n]); back++ {
		n--
	}
	return s[:n]
}

// suffix returns the end of s, at most n bytes, in whole characters.
func suffix(s string, n int) string {
	if n >= len(s) {
		return s
	}
	i := len(s) - max(n, 0)
	for on := 1; on < utf8.UTFMax && i < len(s) && !utf8.RuneStart(s[i]); on++ {
		i++
	}
	return s[i:]
}

// wordPrefix is prefix, ending between words where that costs little.
func wordPrefix(s string, n int) string {
	p := prefix(s, n)
	for i := len(p); i < len(s) && i > max(len(p)-wordReachBytes, len(p)/2); i-- {
		if breaksWords(s[i]) {
			return s[:i]
		}
	}
	return p
}

// wordSuffix is suffix, starting between words where that costs little.
func wordSuffix(s string, n int) string {
	p := suffix(s, n)
	start := len(s) - len(p)
	for i := start; i > 0 && i < start+min(wordReachBytes, len(p)/2); i++ {
		if breaksWords(s[i-1]) {
			return s[i:]
		}
	}
	return p
}

func breaksWords(c byte) bool {
	return c < utf8.RuneSelf && !isLetter(c) && !isDigit(c) && c != '_' && c != '-' && c != ':'
}

// shorten returns s, or about n bytes of its start and an ellipsis.
func shorten(s string, n int) string {
	if len(s) <= n+len(ellipsis) {
		return s
	}
	return strings.TrimRight(wordPrefix(s, n), " ") + ellipsis
}

// ends returns s, or about n bytes of each of its ends on lines of their own.
func ends(s string, n int) string {
	if len(s) <= 2*n {
		return s
	}
	return wordPrefix(s, n) + "\n\n" + ellipsis + "\n\n" + wordSuffix(s, n)
}

// oneLine returns about n bytes of the start of s as one line of valid text.
// All that others wrote passes through it, so none of that can open a line.
func oneLine(s string, n int) string {
	s = prefix(s, 16*n) // bounds the work on a text of blanks
	clean := 0
	for clean < len(s) && clean <= n+len(ellipsis) && isPlain(s[clean]) && (s[clean] != ' ' || clean > 0 && s[clean-1] != ' ') {
		clean++
	}
	start := strings.TrimSuffix(s[:clean], " ")
	if clean == len(s) || len(start) > n+len(ellipsis) {
		return shorten(start, n)
	}
	var b strings.Builder
	b.Grow(min(len(s), n+3*utf8.UTFMax))
	b.WriteString(start)
	blank := false
	for i := len(start); i < len(s) && b.Len() <= n+len(ellipsis); {
		r, size := utf8.DecodeRuneInString(s[i:])
		switch {
		case r == '\x1b':
			size = escapeLength(s[i:])
		case r == ' ' || unprintable(r, size):
			blank = b.Len() > 0
		default:
			if blank {
				b.WriteByte(' ')
			}
			b.WriteRune(r)
			blank = false
		}
		i += size
	}
	return shorten(b.String(), n)
}

// unprintable reports whether a decoded character is a control, a line break
// or no character at all.
func unprintable(r rune, size int) bool {
	return r < ' ' || r >= 0x7f && (r <= 0x9f || r == '\u2028' || r == '\u2029' || r == utf8.RuneError && size == 1)
}

// escapeLength is the length of the terminal escape sequence that opens s.
func escapeLength(s string) int {
	if !strings.HasPrefix(s, "\x1b[") {
		return 1
	}
	rest := strings.TrimLeft(s[2:], "0123456789;?")
	if rest != "" && isLetter(rest[0]) {
		rest = rest[1:]
	}
	return len(s) - len(rest)
}

// verbatim returns s as it is if it can stand in a line, and else as one line.
func verbatim(s string) string {
	for i := 0; i < len(s); {
		if isPlain(s[i]) {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if r != '\t' && unprintable(r, size) {
			return oneLine(s, len(s))
		}
		i += size
	}
	return s
}

// wideStops end a sentence whatever follows them.
const wideStops = "。！？｡؟۔।።။"

var mayEndSentence = func() (firstBytes [256]bool) {
	for _, r := range "\n.!?" + wideStops {
		firstBytes[string(r)[0]] = true
	}
	return firstBytes
}()

// cutSentence splits off the first sentence of s, which opens with no space.
// A line ends a sentence, unless it looks wrapped.
func cutSentence(s string) (sentence, rest string) {
	const wrappedLineBytes = 50
	lineStart := 0
	for i := range len(s) {
		if !mayEndSentence[s[i]] {
			continue
		}
		switch c := s[i]; c {
		case '\n':
			line := strings.TrimSuffix(s[lineStart:i], "\r")
			if len(line) < wrappedLineBytes || i+1 == len(s) || !isLower(s[i+1]) ||
				!isLower(line[len(line)-1]) && line[len(line)-1] != ',' || strings.Count(line, " ") < len(line)/9 {
				return strings.TrimRight(s[:i], " \t\r"), s[i:]
			}
			lineStart = i + 1
		case '.', '!', '?':
			end := afterClosers(s, i+1)
			if end < len(s) && s[end] == ' ' && (c != '.' || !abbreviated(s[:i])) {
				return s[:end], s[end:]
			}
		default:
			r, size := utf8.DecodeRuneInString(s[i:])
			if strings.ContainsRune(wideStops, r) {
				end := afterClosers(s, i+size)
				return s[:end], s[end:]
			}
		}
	}
	return strings.TrimRight(s, " \t\r"), ""
}

// afterClosers skips the quotes and brackets that close a sentence at s[i:].
func afterClosers(s string, i int) int {
	if i < len(s) && s[i] == ' ' {
		return i
	}
	return len(s) - len(strings.TrimLeft(s[i:], "\"')*”’」』）》！？"))
}

// abbreviated reports whether a full stop after s leaves its sentence open, as
// in "e.g." and "1.", or stands alone, as in "git add .".
func abbreviated(s string) bool {
	end := suffix(s, 8)
	switch end[strings.LastIndexByte(end, ' ')+1:] {
	case "", "e.g", "i.e", "(e.g", "(i.e", "vs", "cf", "Mr", "Mrs", "Ms", "Dr", "z.B", "p.ex":
		return true
	}
	return len(s) <= 3 && isDigit(s[0])
}

func isPlain(c byte) bool  { return c-' ' < 0x7f-' ' }
func isLower(c byte) bool  { return c-'a' < 26 }
func isUpper(c byte) bool  { return c-'A' < 26 }
func isLetter(c byte) bool { return isLower(c | 0x20) }
func isDigit(c byte) bool  { return c-'0' < 10 }

// spaceless reports whether r is a letter of a script whose words run on into
// their neighbours: Thai, Lao, Chinese, Japanese, and Korean with its particles.
func spaceless(r rune) bool {
	return r >= 0x4e00 && r <= 0x9fff || r >= 0xac00 && r <= 0xd7a3 || r >= 0x0e00 && r <= 0x0eff ||
		(r >= 0x3005 && r < 0x4e00 || r >= 0x20000) && unicode.IsLetter(r)
}

// alphabetic reports whether r, which is not ASCII, can be part of a word.
func alphabetic(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsMark(r) || unicode.IsDigit(r)
}

// A hash is an FNV-1a sum, which is the same in every process.
type hash uint32

const emptyHash hash = 2166136261

func (h hash) add(r rune) hash { return (h ^ hash(r)) * 16777619 }
