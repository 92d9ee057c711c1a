package recall

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/lexicon"
	"github.com/pleat/pleat/internal/record"
)

// The bounds of a search's Limit, in hits.
const (
	DefaultLimit = 10
	MaxLimit     = 1000
)

// sparesPerHit is how many candidates are kept for each hit, in case their snippets repeat.
const sparesPerHit = 3

// A Match is a way of matching a query.
type Match int

// The ways of matching.
const (
	// Words ranks messages by the query's words. No character has a special meaning.
	Words Match = iota
	// Exact finds the query as it is written.
	Exact
	// Regexp reads the query as an RE2 expression, in which ^ and $ match at each line.
	Regexp
)

// MatchOf returns the way of matching that two flags choose.
func MatchOf(exact, regexp bool) (Match, error) {
	switch {
	case exact && regexp:
		return Words, badRequest("a search cannot be both exact and a regexp: choose one")
	case exact:
		return Exact, nil
	case regexp:
		return Regexp, nil
	}
	return Words, nil
}

// A Query asks for a search. With neither Handle nor Conversation it covers every message.
type Query struct {
	Text  string
	Match Match
	// Handle keeps the search to the messages that it stands for.
	Handle string
	// Conversation keeps the search to the conversation of that name.
	Conversation string
	// Among, unless empty, keeps a search that has neither to those messages.
	Among []ident.ID
	// Limit is the most hits to return. 0 means DefaultLimit.
	Limit int
}

// A Hit is a message that a search found.
type Hit struct {
	// Index is the message's place, from 0, leading system messages counted: in
	// the history that was searched, or else in the first one that held it.
	Index  int    `json:"index"`
	Handle string `json:"handle"`
	Role   string `json:"role"`
	// Score orders the hits of one search, and means nothing beyond it.
	Score float64 `json:"score"`
	// Snippet is the passage that matches best, on one line.
	Snippet string `json:"snippet"`
}

// String returns the hit as a heading line and its snippet.
func (h Hit) String() string {
	return Entry{Handle: h.Handle, Kind: h.Role, Index: h.Index, Text: h.Snippet}.String()
}

// Search returns the best hits first. It sees every message that was stored before it began.
func (r *Recall) Search(ctx context.Context, q Query) (hits []Hit, err error) {
	s := search{Recall: r, limit: cmp.Or(q.Limit, DefaultLimit)}
	if err := s.prepare(ctx, q); err != nil {
		return nil, err
	}
	err = retry(func() error {
		hits, err = s.run(ctx)
		return err
	})
	return hits, err
}

// A search is one query, made ready to run.
type search struct {
	*Recall
	limit int
	// It has either terms or a pattern.
	terms   []string
	pattern *pattern
	// scope is nil to search everything. If indexed, its places are the hits' indexes.
	scope   *scope
	indexed bool
}

func (s *search) prepare(ctx context.Context, q Query) (err error) {
	switch {
	case s.limit < 1 || s.limit > MaxLimit:
		return badRequest("the limit is %d: ask for 1 to %d hits", q.Limit, MaxLimit)
	case q.Handle != "" && q.Conversation != "":
		return badRequest("the search has both a handle and a conversation: give one of them")
	}
	if s.terms, s.pattern, err = parseQuery(q.Text, q.Match); err != nil {
		return err
	}

	var t *target
	switch {
	case q.Handle != "":
		t, err = s.resolve(ctx, q.Handle)
	case q.Conversation != "":
		t, err = s.findNamed(ctx, q.Conversation)
	case len(q.Among) > 0:
		s.scope = newScope(&target{}, q.Among)
	}
	if t != nil && err == nil {
		s.indexed = t.whole()
		s.scope, err = s.scopeOf(ctx, t)
	}
	return err
}

// parseQuery returns either terms or a pattern.
func parseQuery(text string, match Match) ([]string, *pattern, error) {
	if match == Words {
		text = strings.TrimSpace(text)
	}
	switch {
	case text == "":
		return nil, nil, badRequest("the query is empty: give some text to look for")
	case match < Words || match > Regexp:
		return nil, nil, badRequest("%d is not a way of matching: use words, exact or regexp", match)
	}
	if err := checkQuery(text); err != nil {
		return nil, nil, err
	}
	// A query without words, such as "=>", can only mean itself.
	if terms := lexicon.Query(text); match == Words && len(terms) > 0 {
		return terms, nil, nil
	}
	p, err := compile(text, match == Regexp)
	return nil, p, err
}

func (s *search) run(ctx context.Context) ([]Hit, error) {
	l, postings, err := s.index.lookUp(ctx, s.scope, s.terms)
	if err != nil {
		return nil, err
	}
	if s.pattern != nil {
		finalists, err := s.pattern.scan(ctx, forgiving{s.store}, l, s.limit)
		if err != nil {
			return nil, err
		}
		return s.describe(ctx, spread(finalists, s.limit), s.pattern.locate)
	}
	finalists, rarities := l.score(weighing{postings: postings}, shortlistFor(s.limit))
	return s.describe(ctx, spread(finalists, sparesPerHit*s.limit), newLocator(s.terms, rarities).locate)
}

// describe makes hits of the best candidates. One whose snippet repeats an
// earlier one's is taken only if there are too few others.
func (s *search) describe(ctx context.Context, best []candidate, locate func(string) record.Span) ([]Hit, error) {
	best, err := s.withoutSuperseded(ctx, best)
	if err != nil {
		return nil, err
	}
	ids := make([]ident.ID, len(best))
	for i, c := range best {
		ids[i] = c.Message
	}
	var hits, repeats []Hit
	shown := map[string]bool{}
	next := 0
	for m, err := range readMessages(ctx, forgiving{s.store}, ids) {
		if err != nil {
			return nil, err
		}
		message := read(m.Raw)
		c, text := best[next], message.searchable()
		next++
		passage := locate(text)
		if s.pattern == nil && passage.End == 0 {
			continue // It is damaged, or was scored for the words of a message that it replaced.
		}
		hit := Hit{Index: m.Index, Handle: m.ID.String(), Role: message.role, Snippet: record.Snippet(text, passage.Start, passage.End)}
		hit.Score = math.Round(float64(c.score)*1e4) / 1e4
		if s.indexed {
			hit.Index = c.place
		}
		if shown[hit.Snippet] {
			repeats = append(repeats, hit)
			continue
		}
		shown[hit.Snippet] = true
		if hits = append(hits, hit); len(hits) == s.limit {
			break
		}
	}
	hits = append(hits, repeats[:min(len(repeats), s.limit-len(hits))]...)
	slices.SortStableFunc(hits, func(a, b Hit) int { return cmp.Compare(b.Score, a.Score) })
	return hits, nil
}

// withoutSuperseded keeps, where the client has rewritten a message, the version that the scope reads.
func (s *search) withoutSuperseded(ctx context.Context, candidates []candidate) ([]candidate, error) {
	if s.scope == nil {
		return candidates, nil
	}
	var kept []candidate
	for _, c := range candidates {
		if _, rewritten := s.scope.originals[c.place]; rewritten {
			versions, err := s.scope.read(ctx, s.store, []int{c.place})
			if err != nil {
				return nil, err
			}
			if versions[0].ID != c.Message {
				continue
			}
		}
		kept = append(kept, c)
	}
	return kept, nil
}
