package recall

import (
	"bytes"
	"context"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/store"
)

const (
	// maxCounted is the number of matches in one message past which more add next to nothing.
	maxCounted = 16
	// maxRegexpSize bounds the work for each byte searched. A short expression
	// can stand for a million steps, and a match cannot be interrupted.
	maxRegexpSize = 2500
)

// A pattern is an exact or regular-expression query. It reads each message,
// because the index holds neither punctuation nor the insides of words.
type pattern struct {
	*regexp.Regexp
	// needle is a run of letters and digits that every match holds.
	needle []byte
}

var plainRun = regexp.MustCompile(`[A-Za-z0-9_]+`)

func compile(query string, isRegexp bool) (*pattern, error) {
	if !isRegexp {
		query = regexp.QuoteMeta(strings.ToValidUTF8(query, "\uFFFD"))
	} else if err := checkRegexp(query); err != nil {
		return nil, err
	}
	re, err := regexp.Compile("(?m)" + query)
	if err != nil {
		return nil, RequestError{err}
	}
	p := &pattern{Regexp: re}
	prefix, _ := re.LiteralPrefix()
	for _, run := range plainRun.FindAllString(prefix, -1) {
		if len(run) > len(p.needle) {
			p.needle = []byte(run)
		}
	}
	return p, nil
}

// checkRegexp takes the query as given, so that an error quotes only what the user wrote.
func checkRegexp(query string) error {
	re, err := syntax.Parse(query, syntax.Perl)
	if err != nil {
		return badRequest("%w: use RE2 syntax, or an exact search for literal text", err)
	}
	if size := writtenOut(re); size > maxRegexpSize {
		return badRequest("the expression has %d parts with its repeats written out: keep it within %d, with * or + for long repeats", size, maxRegexpSize)
	}
	return nil
}

// writtenOut counts an expression's characters, classes and operators, taking x{3} as xxx.
func writtenOut(re *syntax.Regexp) int {
	size := 0
	for _, sub := range re.Sub {
		size += writtenOut(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpConcat:
		return size
	case syntax.OpRepeat:
		return size * max(re.Min, re.Max, 1)
	}
	return size + 1
}

// asciiEscape finds the one way in which JSON can hide a letter or digit.
var asciiEscape = regexp.MustCompile(`\\u00(?:3[0-9]|[4-7])`)

// mayMatch rules most messages out without decoding them.
func (p *pattern) mayMatch(raw []byte) bool {
	return bytes.Contains(raw, p.needle) || asciiEscape.Match(raw)
}

// scan returns the finalists for limit hits.
func (p *pattern) scan(ctx context.Context, s store.Store, l *layout, limit int) ([]candidate, error) {
	best, w := &shortlist{size: shortlistFor(limit)}, l.weigher()
	var all []candidate
	var ids []ident.ID
	for _, part := range l.parts {
		for i, place := range part.places {
			if place != outside {
				all = append(all, candidate{Document: &part.Documents[i], place: part.base + int(place)})
				ids = append(ids, part.Documents[i].Message)
			}
		}
	}
	for m, err := range readMessages(ctx, s, ids) {
		if err != nil {
			return nil, err
		}
		c := all[0]
		if all = all[1:]; !p.mayMatch(m.Raw) {
			continue
		}
		if count := len(p.FindAllStringIndex(read(m.Raw).searchable(), maxCounted)); count > 0 {
			c.score = w.weigh(c.Document, count)
			best.offer(c)
		}
	}
	return best.finalists(), nil
}

// locate returns the first match in a text, or its empty start.
func (p *pattern) locate(text string) record.Span {
	at := p.FindStringIndex(text)
	if at == nil {
		return record.Span{}
	}
	return record.Span{Start: at[0], End: at[1]}
}
