package record

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// The lengths of a name. A shorter one is easily guessed, and a longer one is data.
	minNameBytes   = 4
	maxSymbolBytes = 80
	maxPathBytes   = 200
	// minNumberDigits is where a number becomes an ID: an order, a ticket, a process.
	minNumberDigits = 5
)

// Classes of bytes.
const (
	lowerByte uint8 = 1 << iota
	upperByte
	digitByte
	joinByte // within a symbol
	pathByte // between the symbols of a path or an address
	wideByte // part of a character beyond ASCII
)

var byteClass = func() (classes [256]uint8) {
	for i := range classes {
		switch c := byte(i); {
		case isLower(c):
			classes[i] = lowerByte
		case isUpper(c):
			classes[i] = upperByte
		case isDigit(c):
			classes[i] = digitByte
		case c == '_' || c == '-':
			classes[i] = joinByte
		case strings.IndexByte(`./\@~`, c) >= 0:
			classes[i] = pathByte
		case c >= utf8.RuneSelf:
			classes[i] = wideByte
		}
	}
	return classes
}()

// scanNames calls found with each name in text: a symbol or ID that no
// dictionary has, a quoted title, or a path, followed by the symbols within it.
// Names hold no space.
func scanNames(text string, found func(name string)) {
	if len(text) > 2*scanBytes {
		scanNames(wordPrefix(text, scanBytes), found)
		text = wordSuffix(text, scanBytes)
	}
	for i := 0; i < len(text); {
		if byteClass[text[i]] == 0 {
			i++
			continue
		}
		start, classes := i, byteClass[text[i]]&^upperByte
		for i++; i < len(text) && byteClass[text[i]] != 0; i++ {
			classes |= byteClass[text[i]]
		}
		if classes&pathByte != 0 && start >= len("http:") && strings.HasPrefix(text[start-1:], "://") {
			for start--; start > 0 && isLower(text[start-1]); {
				start--
			}
		}
		switch run := text[start:i]; {
		case len(run) < minNameBytes:
		case classes&wideByte != 0:
			scanWide(run, found)
		case classes == lowerByte|pathByte && run[len(run)-1] == '.' && strings.IndexAny(run, `./\@`) == len(run)-1: // ends a sentence
		case classes != lowerByte:
			scanRun(run, found)
		case start > 0 && text[start-1] == '`' && i < len(text) && text[i] == '`' && len(run) <= maxSymbolBytes:
			found(run)
		}
	}
}

// scanRun finds the names in a run of letters, digits and what joins them.
func scanRun(run string, found func(string)) {
	for startsWithEscape(run) {
		run = run[2:]
	}
	run = strings.TrimLeft(strings.TrimRight(run, `.\@~`), `-\`)
	if isPath(run) {
		found(run)
	}
	for start, i := 0, 0; i <= len(run); i++ {
		if i < len(run) && byteClass[run[i]] != pathByte && run[i] != ':' {
			continue
		}
		if start > 0 && startsWithEscape(run[start-1:i]) {
			start++
		}
		fraction := start > 0 && run[start-1] == '.' || i < len(run) && run[i] == '.'
		if symbol := strings.TrimLeft(run[start:i], "-"); isSymbol(symbol, fraction) && !isQuantity(symbol) {
			found(symbol)
		}
		start = i + 1
	}
}

// startsWithEscape tells a line break or a tab in source code, which runs into the next word, from a Windows path.
func startsWithEscape(s string) bool {
	return (strings.HasPrefix(s, `\n`) || strings.HasPrefix(s, `\t`)) && (len(s) == 2 || !isLower(s[2]))
}

// scanWide parts a run at punctuation beyond ASCII, and where a name meets the
// prose of a spaceless script.
func scanWide(run string, found func(string)) {
	start, inPath := 0, false
	var previous rune
	for i, r := range run {
		switch {
		case r >= utf8.RuneSelf && !spaceless(r) && !alphabetic(r):
			if word := run[start:i]; r == '》' && len(word) <= maxSymbolBytes && word != "" && strings.HasSuffix(run[:start], "《") {
				found(run[start-len("《") : i+len("》")])
			} else {
				scanRun(word, found)
			}
			_, size := utf8.DecodeRuneInString(run[i:])
			start, inPath, r = i+size, false, 0
		case r == '/':
			inPath = true
		case spaceless(r) && alphanumeric(previous) || spaceless(previous) && alphanumeric(r):
			numbered := unicode.IsDigit(r) || unicode.IsDigit(previous)
			if hasExtension(run[start:i]) || !inPath && !numbered || !extensionAhead(run[i:]) {
				scanRun(run[start:i], found)
				start, inPath = i, false
			}
		}
		previous = r
	}
	scanRun(run[start:], found)
}

func alphanumeric(r rune) bool {
	return r < utf8.RuneSelf && (isLetter(byte(r)) || isDigit(byte(r)))
}

func extensionAhead(s string) bool {
	const reachBytes = 32
	_, after, _ := strings.Cut(prefix(s, reachBytes), ".")
	return after != "" && isLetter(after[0])
}

// isSymbol reports whether s was coined: it joins words, or mixes cases, or
// letters and digits. A long number counts unless it is part of a fraction.
func isSymbol(s string, fraction bool) bool {
	if len(s) < minNameBytes || len(s) > maxSymbolBytes {
		return false
	}
	var classes uint8
	humped := false
	for i := range len(s) {
		class := byteClass[s[i]]
		humped = humped || class == upperByte && classes&lowerByte != 0
		classes |= class
	}
	switch {
	case classes&(lowerByte|upperByte|wideByte) == 0:
		return classes == digitByte && len(s) >= minNumberDigits && !fraction
	case classes&wideByte != 0:
		return strings.ContainsAny(strings.Trim(s, "_-"), "_0123456789") || humped || wideHump(s)
	}
	return humped || classes&digitByte != 0 || classes&joinByte != 0 && strings.ContainsAny(strings.Trim(s, "_-"), "_-") ||
		strings.HasPrefix(s, "_")
}

// isQuantity reports whether s is digits and a unit, as in a test's 347ms.
func isQuantity(s string) bool {
	switch strings.ToLower(strings.TrimLeft(s, "0123456789")) {
	case "s", "ms", "us", "ns", "µs", "kb", "mb", "gb", "kib", "mib", "gib", "px":
		return true
	}
	return false
}

func wideHump(s string) bool {
	lower := false
	for _, r := range s {
		if lower && unicode.IsUpper(r) {
			return true
		}
		lower = unicode.IsLower(r)
	}
	return false
}

// isPath reports whether s is a file's name, a path, a URL or a mail address.
func isPath(s string) bool {
	if len(s) < minNameBytes || len(s) > maxPathBytes {
		return false
	}
	slashes := strings.Count(s, "/") + strings.Count(s, `\`)
	switch {
	case slashes == 0:
		return hasExtension(s) && (strings.Contains(s, "@") || extensions[s[strings.LastIndexByte(s, '.')+1:]])
	case strings.IndexFunc(s, unicode.IsLetter) < 0:
		return false
	}
	return hasExtension(s) || strings.Count(s, "/") >= 2 && !strings.HasPrefix(s, "//")
}

// isCodeSymbol reports whether a name is words joined as a program joins them.
func isCodeSymbol(name string) bool {
	digits, humped := 0, false
	for i := range len(name) {
		if isDigit(name[i]) {
			digits++
		}
		humped = humped || i > 0 && isUpper(name[i]) && isLower(name[i-1])
	}
	return digits <= 2 && !strings.ContainsAny(name, "-/.") && (humped || strings.Contains(strings.Trim(name, "_"), "_"))
}

// isReference reports whether a name is capitals and digits, as an order's or a flight's is.
func isReference(name string) bool {
	const maxReferenceBytes = 12
	return len(name) <= maxReferenceBytes && isUpper(name[0]) && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-") == ""
}

// isFile reports whether a name is the path of a file of a known kind.
func isFile(name string) bool {
	return isPath(name) && extensions[name[strings.LastIndexByte(name, '.')+1:]] && !strings.Contains(name, "://")
}

func hasExtension(s string) bool {
	const maxExtensionBytes = 7
	for i := len(s) - 1; i > 0 && i >= len(s)-1-maxExtensionBytes; i-- {
		if s[i] == '.' {
			return i+1 < len(s) && isLetter(s[i+1])
		}
		if !isLetter(s[i]) && !isDigit(s[i]) {
			break
		}
	}
	return false
}

// extensions tell a file with no folder from a field of an object.
var extensions = func() map[string]bool {
	set := map[string]bool{}
	for e := range strings.FieldsSeq(`c cc cfg conf cpp cs css csv dart docx ex gif go gradle gz h hpp html ini ipynb java jpeg
		jpg js json jsonl jsx kt lock lua md mjs mod pdf php png pptx proto py rb rs rst scala scss sh sql svg swift tex tf toml
		ts tsv tsx txt vue xlsx xml yaml yml zig zip`) {
		set[e] = true
	}
	return set
}()
