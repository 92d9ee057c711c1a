package inspect

import (
	"context"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/recall"
)

// found is the answer to a search. Cut is set if there may be more hits than it has.
type found struct {
	Hits []recall.Hit `json:"hits"`
	Cut  bool         `json:"cut"`
}

// search ranks the messages by words or, given phrases, finds those that have each phrase as it
// is written and each word in any case.
func (r *run) search(ctx context.Context, index *recall.Recall, words, phrases []string) (*found, error) {
	q := recall.Query{Text: strings.Join(words, " "), Handle: r.tip.ID.String(), Limit: recall.MaxLimit}
	if len(phrases) > 0 {
		q.Text = slices.MaxFunc(phrases, func(a, b string) int { return len(a) - len(b) })
		q.Match = recall.Exact
	}
	hits, err := index.Search(ctx, q)
	if err != nil {
		return nil, err
	}
	f := &found{Cut: len(hits) == recall.MaxLimit}
	for _, hit := range hits {
		// The index has the system messages of the first run on this history.
		if hit.Index >= r.storedLead {
			hit.Index += r.lead() - r.storedLead
		}
		if hit.Index >= len(r.messages) || r.messages[hit.Index].String() != hit.Handle {
			continue
		}
		if len(phrases) > 0 && len(phrases)+len(words) > 1 {
			parsed, err := catalog.Parsed(ctx, r.store, []ident.ID{r.messages[hit.Index]})
			if err != nil {
				return nil, err
			}
			if !hasAll(parsed[0], words, phrases) {
				continue
			}
		}
		f.Hits = append(f.Hits, hit)
	}
	return f, nil
}

func hasAll(m *message.Message, words, phrases []string) bool {
	var texts []string
	for _, p := range describe(m, nil).Pieces {
		texts = append(texts, p.Name, p.Text)
		for _, a := range p.Arguments {
			texts = append(texts, a.Value)
		}
	}
	text := strings.Join(texts, "\n")
	lower := strings.ToLower(text)
	return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(text, phrase) }) &&
		!slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(lower, strings.ToLower(word)) })
}
