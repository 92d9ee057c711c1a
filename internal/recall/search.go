package recall

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/lexicon"
	"github.com/pleat/pleat/internal/recall/segment"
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
	case q.Text == "" || q.Match == Words && strings.TrimSpace(q.Text) == "":
		return badRequest("the query is empty: give some text to look for")
	case s.limit < 1 || s.limit > MaxLimit:
		return badRequest("the limit is %d: ask for 1 to %d hits", q.Limit, MaxLimit)
	case q.Handle != "" && q.Conversation != "":
		return badRequest("the search has both a handle and a conversation: give one of them")
	case q.Match < Words || q.Match > Regexp:
		return badRequest("%d is not a way of matching: use words, exact or regexp", q.Match)
	}
	if err := checkQuery(q.Text); err != nil {
		return err
	}
	if q.Match == Words {
		q.Text = strings.TrimSpace(q.Text)
		s.terms = lexicon.Query(q.Text)
	}
	// A query without words, such as "=>", can only mean itself.
	if len(s.terms) == 0 {
		if s.pattern, err = compile(q.Text, q.Match == Regexp); err != nil {
			return err
		}
	}

	var t *target
	switch {
	case q.Handle != "":
		t, err = s.resolve(ctx, q.Handle)
	case q.Conversation != "":
		t, err = s.findNamed(ctx, q.Conversation)
	}
	if t != nil && err == nil {
		s.indexed = t.whole()
		s.scope, err = s.scopeOf(ctx, t)
	}
	return err
}

func (s *search) run(ctx context.Context) ([]Hit, error) {
	var l *layout
	var postings [][]segment.Postings
	err := s.index.visit(ctx, func(snap *snapshot) (err error) {
		if err := s.index.open(ctx, snap.volumes...); err != nil {
			return err
		}
		if s.scope != nil {
			l = s.scope.layOut(snap.volumes)
		} else {
			l = layOutAll(snap.volumes)
		}
		postings, err = s.index.postings(ctx, snap, l.parts, s.terms)
		return err
	})
	if err != nil {
		return nil, err
	}
	if s.pattern != nil {
		finalists, err := s.pattern.scan(ctx, s.store, l, s.limit)
		if err != nil {
			return nil, err
		}
		return s.describe(ctx, spread(finalists, s.limit), s.pattern.locate)
	}
	finalists, rarities := l.score(postings, s.limit)
	return s.describe(ctx, spread(finalists, sparesPerHit*s.limit), newLocator(s.terms, rarities).locate)
}

// describe makes hits of the best candidates. One whose snippet repeats an
// earlier one's is taken only if there are too few others.
func (s *search) describe(ctx context.Context, best []candidate, locate func(string) span) ([]Hit, error) {
	ids := make([]ident.ID, len(best))
	for i, c := range best {
		ids[i] = c.Message
	}
	var hits, repeats []Hit
	shown := map[string]bool{}
	for m, err := range readMessages(ctx, s.store, ids) {
		if err != nil {
			return nil, err
		}
		message := read(m.Raw)
		c, text := best[len(hits)+len(repeats)], message.searchable()
		passage := locate(text)
		hit := Hit{Index: m.Index, Handle: m.ID.String(), Role: message.role, Snippet: record.Snippet(text, passage.start, passage.end)}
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
