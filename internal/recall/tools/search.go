package tools

import (
	"context"
	"slices"

	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/record"
)

const (
	// maxHits is about as many as fit in MaxTextTokens.
	maxHits = 30
	// hitTokens is the room that each hit earns a model that asks for many.
	hitTokens = 250
	// weakCoverage is the share of a query under which its best passage is a weak match.
	weakCoverage = 0.4
)

var orderNotes = map[recall.Order]string{recall.Best: record.BestFirst, recall.Newest: record.NewestFirst, recall.Oldest: record.OldestFirst}

func (c *call) search(ctx context.Context, part recall.Part) (Answer, error) {
	probe, err := c.probe(part)
	if err != nil {
		return Answer{}, err
	}
	found, err := c.thread.Find(ctx, probe)
	if err != nil {
		return Answer{}, err
	}
	if !c.byHandle {
		found.Passages = slices.DeleteFunc(found.Passages, c.isTheQuestion)
	}

	notes := []string{orderNotes[c.order]}
	switch {
	case len(found.Passages) == 0:
		notes = []string{record.NoHits}
	case !slices.ContainsFunc(found.Passages, func(p recall.Passage) bool { return p.Coverage >= weakCoverage }):
		notes = append(notes, record.WeakMatch)
	case c.order != recall.Best && found.Passages[0].Whole() && !found.Passages[len(found.Passages)-1].Whole():
		notes = append(notes, record.WholeFirst)
	}
	if !found.Unsearched.Empty() {
		notes = append(notes, record.PartlySearched(found.Unsearched.First, found.Unsearched.End-1))
	}
	limit := maxHits
	if c.limit > 0 {
		limit = min(c.limit, maxHits)
	}
	tokens := min(c.Tokens, MaxTextTokens, max(DefaultTokens, min(c.limit, maxHits)*hitTokens))
	list := hitList{thread: c.thread, within: c.thread.All(), notes: notes, handles: c.byHandle, limit: limit, tokens: tokens}
	text, err := list.write(ctx, found.Passages)
	return Answer{Text: text}, err
}

func (c *call) probe(part recall.Part) (p recall.Probe, err error) {
	p = recall.Probe{Text: c.query, Within: part.Range, From: c.from, Order: c.order, Patience: patience}
	if c.Tail > 0 {
		p.Seen = recall.Range{First: c.Tail, End: c.thread.All().End}
	}
	switch {
	case !c.messages.Empty():
		if p.Within, err = c.numbered(); err != nil {
			return p, err
		}
	case part.Conversation():
		p.Within = c.thread.All() // The record's handle names the history as it was at the last refold.
	}
	p.Match, err = recall.MatchOf(c.exact, c.regexp)
	return p, err
}

// isTheQuestion reports whether p is in the user's message that the model is
// answering, and that is too short to have been clipped.
func (c *call) isTheQuestion(p recall.Passage) bool {
	s := p.Message.Sayings[p.Saying]
	return p.Message.Number == c.thread.All().End-1 && s.Speaker == record.FromUser && len(s.Text) <= leadingBytes
}
