package recall

import (
	"context"
	"slices"
	"time"

	"github.com/pleat/pleat/internal/recall/segment"
	"github.com/pleat/pleat/internal/record"
)

// lookUp returns the postings of the terms, from the index if it is ready in
// time, and else from as many of the newest messages as can be read.
func (t *Thread) lookUp(ctx context.Context, p Probe, terms []string) (l *layout, postings [][]segment.Postings, unsearched Range, err error) {
	waiting, cancel := context.WithTimeout(ctx, p.Patience)
	defer cancel()
	err = retry(func() (err error) {
		l, postings, err = t.recall.index.lookUp(waiting, t.scope, terms)
		return err
	})
	if err == nil || ctx.Err() != nil {
		return l, postings, Range{}, err
	}
	t.recall.Warm()

	var builder segment.Builder
	var scanned placement
	unsearched, err = t.scan(ctx, p.Within, p.Patience, func(m numbered) {
		d := builder.Add(document(m.Message))
		scanned.places = append(scanned.places, int32(m.number-t.first))
		scanned.messages++
		scanned.tokens += int(d.Length)
	})
	roster, pages := builder.Finish()
	l = &layout{length: len(t.scope.messages)}
	l.add(part{volume: &volume{Roster: roster}, placement: scanned})
	postings = make([][]segment.Postings, len(terms))
	for i, term := range terms {
		hash := segment.Hash(term)
		postings[i] = []segment.Postings{segment.Find(pages[roster.PageOf(hash)], hash)}
	}
	return l, postings, unsearched, err
}

// A scan goes on past its time until it has read one of these, so that what is
// found in a short conversation does not depend on the machine's load.
const leastScanned, leastScannedBytes = 512, 1 << 20

// scan visits messages, newest first, for a while. It returns those that it did not reach.
func (t *Thread) scan(ctx context.Context, r Range, while time.Duration, visit func(numbered)) (Range, error) {
	deadline := time.Now().Add(while)
	scanned, size := 0, 0
	for m, err := range t.each(ctx, r, true) {
		if err != nil {
			return Range{}, err
		}
		visit(m)
		scanned, size = scanned+1, size+len(m.Raw)
		if (scanned >= leastScanned || size >= leastScannedBytes) && time.Now().After(deadline) {
			return Range{r.First, m.number}, nil
		}
	}
	return Range{}, nil
}

// findPattern takes the user's words as the best matches, and then the newest.
func (t *Thread) findPattern(ctx context.Context, p Probe, pattern *pattern) (Findings, error) {
	var passages []Passage
	unsearched, err := t.scan(ctx, p.Within, 2*p.Patience, func(stored numbered) {
		full := p.Order == Newest && len(passages) >= maxRead
		if full || !pattern.mayMatch(stored.Raw) {
			return
		}
		for _, passage := range pattern.passages(newMessage(stored.number, stored.Message), p.admits) {
			passage.score *= p.novelty(stored.number)
			passages = append(passages, passage)
		}
		if len(passages) >= 2*maxRead {
			passages = slices.Clone(p.Order.sort(passages)[:maxRead])
		}
	})
	if p.Order == Newest && len(passages) >= maxRead {
		unsearched = Range{}
	}
	return Findings{p.Order.sort(passages), unsearched}, err
}

// passages returns the first few matches in each saying of a message.
func (p *pattern) passages(m *Message, admits func(record.Saying) bool) []Passage {
	var passages []Passage
	for i, s := range m.Sayings {
		if !admits(s) {
			continue
		}
		matches := p.FindAllStringIndex(s.Text, passagesPerSaying)
		if matches == nil && s.Name != "" && p.MatchString(s.Name) {
			matches = [][]int{{0, 0}}
		}
		for rank, at := range matches {
			span := record.Span{Start: at[0], End: record.RuneStart(s.Text, min(at[1], at[0]+windowBytes))}
			passages = append(passages, Passage{Message: m, Saying: i, Span: span, Coverage: 1, score: boost(s) / float32(1+rank)})
		}
	}
	return passages
}
