package tools

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/record"
)

const (
	// passagePatience is short, since a request waits that nobody asked to.
	passagePatience = 100 * time.Millisecond
	// maxQuestionBytes is the length past which a message is a text to work on, not a question.
	maxQuestionBytes = 2000
	maxPassages      = 4
	minCoverage      = 0.6
	minTerms         = 2
)

// Passages returns what the folded messages say on the user's newest message,
// framed as a record within s.Tokens, or "" unless they match it well.
func Passages(ctx context.Context, r *recall.Recall, s Scope, question string, folded recall.Range) (string, error) {
	question = record.UserWords(question)
	if strings.TrimSpace(question) == "" || len(question) > maxQuestionBytes || folded.Empty() {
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
	strong := slices.DeleteFunc(found.Passages, func(p recall.Passage) bool { return p.Coverage < minCoverage || p.Terms < minTerms })
	list := hitList{thread: thread, within: folded, notes: []string{record.Unasked}, limit: maxPassages, tokens: s.Tokens}
	text, err := list.write(ctx, strong)
	if len(list.hits) == 0 {
		return "", err
	}
	return text, err
}
