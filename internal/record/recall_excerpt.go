package record

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	// wholeLineBytes is how far an excerpt's edge moves to reach the end of a line.
	// A longer line is a paragraph, which is cut between sentences, or minified.
	wholeLineBytes = 240
	// strideBytes is how far it moves in text that has neither lines nor sentences.
	strideBytes = 48
	// minifiedBytes is the length from which what is left out of one line is stated.
	minifiedBytes = 1000
	// minGapBytes is the least that is worth leaving out.
	minGapBytes = 24
)

var sentenceEnds = []string{". ", "? ", "! ", "。", "！", "？"}

// A Span is a range of bytes in a text.
type Span struct{ Start, End int }

// Widen returns the whole lines that s touches, with as many around them as
// keep it within size bytes.
func Widen(text string, s Span, size int) Span {
	s = Span{edgeBefore(text, s.Start), edgeAfter(text, s.End)}
	for {
		before := s
		if end := edgeAfter(text, s.End+1); end-s.Start <= size {
			s.End = end
		}
		if start := edgeBefore(text, s.Start-1); s.End-start <= size {
			s.Start = start
		}
		if s == before {
			return s
		}
	}
}

// Opening returns the first lines of text, within size bytes if there are several.
func Opening(text string, size int) Span {
	start := len(text) - len(strings.TrimLeft(text, " \t\r\n"))
	return Span{0, Widen(text, Span{start, start}, size).End}
}

// Closing is Opening for the last lines, ahead of any notices that a harness added.
func Closing(text string, size int) Span {
	text, _ = trailingNotices(text)
	end := len(strings.TrimRight(text, " \t\r\n"))
	return Span{Widen(text, Span{end, end}, size).Start, len(text)}
}

// edgeAfter returns the first place from at on where an excerpt may end.
func edgeAfter(text string, at int) int {
	ahead := text[min(at, len(text)):min(at+wholeLineBytes, len(text))]
	if i := strings.IndexByte(ahead, '\n'); i >= 0 {
		return at + i
	}
	if at+wholeLineBytes >= len(text) {
		return len(text)
	}
	nearest := len(ahead) + 1
	for _, stop := range sentenceEnds {
		if i := strings.Index(ahead, stop); i >= 0 {
			nearest = min(nearest, i+len(strings.TrimSpace(stop)))
		}
	}
	if nearest > len(ahead) {
		return len(wordPrefix(text, at+strideBytes))
	}
	return at + nearest
}

// edgeBefore returns the last place up to at where an excerpt may start.
func edgeBefore(text string, at int) int {
	from := max(at-wholeLineBytes, 0)
	behind := text[from:max(at, 0)]
	if i := strings.LastIndexByte(behind, '\n'); i >= 0 || from == 0 {
		return from + i + 1
	}
	nearest := 0
	for _, stop := range sentenceEnds {
		if i := strings.LastIndex(behind, stop); i >= 0 {
			nearest = max(nearest, i+len(stop))
		}
	}
	if nearest == 0 {
		return len(text) - len(wordSuffix(text, len(text)-at+strideBytes))
	}
	return from + nearest
}

var colourCode = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// Excerpt quotes the spans of a text, and marks what it leaves out.
func Excerpt(text string, spans []Span) string {
	var b strings.Builder
	done := 0
	for _, s := range slices.SortedFunc(slices.Values(spans), func(a, b Span) int { return cmp.Compare(a.Start, b.Start) }) {
		if s.End <= done {
			continue
		}
		start := max(s.Start, done)
		b.WriteString(omission(text, Span{done, start}))
		b.WriteString(text[start:s.End])
		done = s.End
	}
	b.WriteString(omission(text, Span{done, len(text)}))
	excerpt := colourCode.ReplaceAllString(b.String(), "")
	return Quote(strings.Trim(withoutEncodedData(excerpt), "\r\n"))
}

// omission returns what stands for a span that is left out.
func omission(text string, s Span) string {
	left := text[s.Start:s.End]
	if len(left) < minGapBytes {
		return left
	}
	mark := ellipsis
	if len(left) >= minifiedBytes && !strings.Contains(strings.TrimSpace(left), "\n") {
		mark = fmt.Sprintf("[… %d bytes of one line …]", len(left))
	}
	if left[0] == '\n' {
		mark = "\n" + mark
	}
	if left[len(left)-1] == '\n' {
		mark += "\n"
	}
	return mark
}
