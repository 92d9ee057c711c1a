package tools

import (
	"context"
	"slices"
	"time"

	"github.com/pleat/pleat/internal/lexicon"
	"github.com/pleat/pleat/internal/rank"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/record"
)

const (
	// passagePatience is short, since a request waits that nobody asked to.
	passagePatience = 100 * time.Millisecond
	// maxQuestionBytes is the length past which a message is a text to work on, not a question.
	maxQuestionBytes = 2000
	maxPassages      = 4
	// A passage must hold askedCoverage of a message that asks something, and statedCoverage of any other.
	askedCoverage  = 0.5
	statedCoverage = 0.8
	// chanceMessages is how many messages may be expected to hold a passage's terms by chance.
	chanceMessages = 4
	// stockRepeats is how often something must have been said before to be a stock phrase.
	stockRepeats = 2
)

// Passages returns what the folded messages say on the user's newest message,
// framed as a record within s.Tokens, or "" unless they match it well.
func Passages(ctx context.Context, r *recall.Recall, s Scope, question string, folded recall.Range) (string, error) {
	question = record.UserWords(question)
	if len(question) > maxQuestionBytes || folded.Empty() || len(lexicon.Query(question)) == 0 {
		return "", nil
	}
	thread, err := r.Open(ctx, s.History.String())
	if err != nil {
		return "", err
	}
	found, err := thread.Find(ctx, recall.Probe{Text: question, Within: folded, Patience: passagePatience})
	if err != nil {
		return "", err
	}
	asks := lexicon.Asks(question)
	telling := float32(rank.Rarity(chanceMessages, thread.All().End))
	strong := slices.DeleteFunc(found.Passages, func(p recall.Passage) bool {
		if asks {
			return p.Coverage < askedCoverage || p.Weight < telling
		}
		return p.Coverage < statedCoverage || p.Weight < telling || p.Terms < 2
	})
	if isStock(question, strong) {
		return "", nil
	}
	list := hitList{thread: thread, within: folded, notes: []string{record.Unasked}, limit: maxPassages, tokens: s.Tokens}
	text, err := list.write(ctx, strong)
	if len(list.hits) == 0 {
		return "", err
	}
	return text, err
}

// isStock reports whether the matches show other occasions for the same words. The subject of
// "How much is a ticket?" is in the turn before it, so an earlier answer would be about something else.
func isStock(text string, matches []recall.Passage) bool {
	asks, repeats := lexicon.Asks(text), map[int]bool{}
	for _, p := range matches {
		if said := p.Message.Sayings[p.Saying].Text; len(said) <= 2*len(text) && lexicon.Asks(said) == asks {
			repeats[p.Message.Number] = true
		}
	}
	return len(repeats) >= stockRepeats
}
