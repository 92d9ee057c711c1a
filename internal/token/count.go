// Package token measures text in o200k tokens: exactly, or by a cheap estimate.
package token

import (
	"hash/maphash"
	"sync"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/tiktoken-go/tokenizer/codec"
)

const (
	// maxRunBytes bounds what the tokenizer gets at once, since it needs some
	// 40 bytes of memory for each byte of one word.
	maxRunBytes = 64 << 10
	// memoSlots, at 8 bytes each, hold the vocabulary of many conversations.
	memoSlots = 1 << 18
	// countMask is the part of a slot that holds a count. The rest is a hash.
	countMask = 1<<14 - 1
)

var (
	o200k = sync.OnceValue(codec.NewO200kBase)

	memo     [memoSlots]atomic.Uint64
	memoSeed = maphash.MakeSeed()
)

// Count returns the number of o200k tokens in text. It is exact, except that an
// unbroken run of more than 64 KiB (one word, or nothing but spaces) is counted
// in parts and rounded up. It is safe for concurrent use.
//
// The tokenizer splits text by a pattern and encodes each match by itself. Count
// cuts where no match can cross, and remembers what the segments came to.
func Count(text string) int {
	tokens, start, digits := 0, 0, 0
	before := other
	for i := 0; i < len(text); {
		this, size := asciiClasses[text[i]%utf8.RuneSelf], 1
		if text[i] >= utf8.RuneSelf {
			this, size = firstClass(text[i:])
		}
		var cut bool
		switch boundaries[before][this] {
		case always:
			cut = true
		case unlessContraction:
			cut = i < 2 || text[i-2] != '\''
		case everyThirdDigit:
			cut = digits%3 == 0
		case unlessSpaceFollows:
			next, _ := firstClass(text[i+size:])
			cut = !next.isSpace()
		}
		if !cut && i-start >= maxRunBytes {
			cut = true
			tokens++ // the parts may encode slightly better than the whole
		}
		if cut && i > start {
			tokens += countSegment(text[start:i])
			start = i
		}
		if digits++; this != digit {
			digits = 0
		}
		before = this
		i += size
	}
	if start < len(text) {
		tokens += countSegment(text[start:])
	}
	return tokens
}

func countSegment(segment string) int {
	hash := maphash.String(memoSeed, segment)
	slot := &memo[hash%memoSlots]
	if known := slot.Load(); (known^hash)&^countMask == 0 {
		return int(known & countMask)
	}
	tokens, err := o200k().Count(segment)
	if err != nil {
		return len(segment) // no token is shorter than a byte
	}
	if tokens <= countMask {
		slot.Store(hash&^countMask | uint64(tokens))
	}
	return tokens
}

// A class is a set of characters that the o200k pattern treats alike.
type class uint8

const (
	other class = iota
	lower
	upper
	caseless // a letter that may stand for either case
	mark
	digit
	apostrophe
	slash
	blank // white space within a line
	newline
	classes
)

func (c class) isLetter() bool { return c == lower || c == upper || c == caseless }
func (c class) isSpace() bool  { return c == blank || c == newline }

func classify(r rune) class {
	switch {
	case r == '\'':
		return apostrophe
	case r == '/':
		return slash
	case r == '\n' || r == '\r':
		return newline
	case unicode.IsLower(r):
		return lower
	case unicode.IsUpper(r):
		return upper
	case unicode.IsLetter(r):
		return caseless
	case unicode.IsNumber(r):
		return digit
	case unicode.IsSpace(r):
		return blank
	case unicode.IsMark(r):
		return mark
	}
	return other
}

// firstClass classifies the first character of text. Its end counts as a newline.
func firstClass(text string) (c class, size int) {
	r, size := utf8.DecodeRuneInString(text)
	switch {
	case size == 0:
		return newline, 0
	case r < utf8.RuneSelf:
		return asciiClasses[r], size
	}
	return classify(r), size
}

// A boundary says when text may be cut between two characters without changing
// how either side is split.
type boundary uint8

const (
	never boundary = iota
	always
	unlessContraction  // "we'lL" is one match
	everyThirdDigit    // numbers are matched three digits at a time
	unlessSpaceFollows // the last blank of a run belongs to what follows
)

func boundaryBetween(a, b class) boundary {
	switch {
	case a == digit && b == digit:
		return everyThirdDigit
	case a == digit, b == digit && a != blank, b == blank && !a.isSpace():
		return always
	case b == blank:
		return unlessSpaceFollows
	case a == lower && b == upper:
		return unlessContraction
	case a.isLetter() && (b == other || b == slash || b == newline):
		return always
	case a == newline && b != newline && b != slash:
		return always
	}
	return never
}

var asciiClasses = func() (table [utf8.RuneSelf]class) {
	for r := range table {
		table[r] = classify(rune(r))
	}
	return table
}()

var boundaries = func() (table [classes][classes]boundary) {
	for a := range classes {
		for b := range classes {
			table[a][b] = boundaryBetween(a, b)
		}
	}
	return table
}()
