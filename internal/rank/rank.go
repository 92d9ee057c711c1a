// Package rank orders texts by how well they answer a query, and speaks the
// line protocol of "pleat rank". It uses no model, tokenizer or store.
package rank

import (
	"cmp"
	"math"
	"slices"
)

// A Baseline names a ranker.
type Baseline string

// The rankers. docs/protocol.md gives their formulas.
const (
	FixedOrder     Baseline = "fixed_order"
	BM25           Baseline = "bm25"
	LexicalOrdered Baseline = "lexical_ordered"
	NarrowRule     Baseline = "narrow_rule"
)

// Baselines lists every ranker.
var Baselines = []Baseline{FixedOrder, BM25, LexicalOrdered, NarrowRule}

const (
	bm25K1 = 1.2  // how soon the repetition of a word stops counting
	bm25B  = 0.75 // how much a text's length counts against it
)

// Scored is one text's place in the input, and its score.
type Scored struct {
	Index int
	Score float64
}

// Order returns every text once, best first, with ties in input order. None of
// the protocol's limits applies: texts may be any number, empty or long.
func Order(baseline Baseline, query string, texts []string) []Scored {
	var r ranker
	r.load(query, texts)
	r.rank(baseline)
	return r.order
}

// A ranker holds one query and its texts. It keeps its buffers from one load to
// the next, and nothing that was in them.
type ranker struct {
	query document
	texts []document
	order []Scored

	normalized []byte         // every document, back to back
	wordEnds   []int          // every word's end in normalized
	terms      map[string]int // numbers the query's distinct words from 0
	sequence   []int          // every word's number in terms, or notInQuery
	tallies    []tally        // by term
	pairs      map[[2]int]int // for the query's adjacent terms, the last text that had them, from 1
}

const notInQuery = -1

// A document is the query or one text.
type document struct {
	raw          string
	normalized   []byte
	first, words int // its span of ranker.wordEnds and ranker.sequence
}

// A tally is what is known of one of the query's words.
type tally struct {
	inText int // occurrences in the text at hand
	texts  int // texts that have it
	idf    float64
}

func (r *ranker) load(query string, texts []string) {
	r.normalized, r.wordEnds, r.texts = r.normalized[:0], r.wordEnds[:0], r.texts[:0]
	r.query = r.add(query)
	for _, text := range texts {
		r.texts = append(r.texts, r.add(text))
	}
}

func (r *ranker) add(raw string) document {
	start, first := len(r.normalized), len(r.wordEnds)
	r.normalized, r.wordEnds = appendNormalized(r.normalized, r.wordEnds, raw)
	return document{raw, r.normalized[start:], first, len(r.wordEnds) - first}
}

// rank fills r.order, and says why the baseline gave way to BM25 if it did.
func (r *ranker) rank(baseline Baseline) (fallbackReason string) {
	r.order = r.order[:0]
	for i := range r.texts {
		r.order = append(r.order, Scored{Index: i})
	}
	switch baseline {
	case FixedOrder:
	case BM25:
		r.scoreBM25()
	case LexicalOrdered:
		r.scoreLexical()
	case NarrowRule:
		r.scoreBM25()
		fallbackReason = r.scoreRules()
	default:
		panic("rank: unknown baseline " + string(baseline))
	}
	slices.SortStableFunc(r.order, func(a, b Scored) int { return cmp.Compare(b.Score, a.Score) })
	return fallbackReason
}

// numberWords turns words into terms, so that the rankers compare integers.
func (r *ranker) numberWords() {
	if r.terms == nil {
		r.terms, r.pairs = map[string]int{}, map[[2]int]int{}
	}
	clear(r.terms)
	r.sequence = r.sequence[:0]
	query := string(r.query.normalized)
	var seen sieve
	start := 0
	for i, end := range r.wordEnds {
		if r.normalized[start] == ' ' {
			start++
		}
		word := r.normalized[start:end]
		term, known := 0, false
		if seen.mayHave(word) {
			term, known = r.terms[string(word)]
		}
		switch {
		case known:
		case i < r.query.words:
			term = len(r.terms)
			r.terms[query[start:end]] = term
			seen.add(word)
		default:
			term = notInQuery
		}
		r.sequence = append(r.sequence, term)
		start = end
	}
	r.tallies = append(r.tallies[:0], make([]tally, len(r.terms))...)
}

// A sieve knows words by their first byte and length. Most of a text's words
// are not in the query, and it spares them the hashing.
type sieve [32]uint32

func (s *sieve) add(word []byte)          { s[word[0]%32] |= 1 << (len(word) % 32) }
func (s *sieve) mayHave(word []byte) bool { return s[word[0]%32]&(1<<(len(word)%32)) != 0 }

func (r *ranker) termsOf(d document) []int { return r.sequence[d.first:][:d.words] }

// count sets each tally's inText for one text.
func (r *ranker) count(text document) {
	for i := range r.tallies {
		r.tallies[i].inText = 0
	}
	for _, term := range r.termsOf(text) {
		if term != notInQuery {
			r.tallies[term].inText++
		}
	}
}

func (r *ranker) scoreBM25() {
	r.numberWords()
	for _, text := range r.texts {
		r.count(text)
		for i := range r.tallies {
			r.tallies[i].texts += min(r.tallies[i].inText, 1)
		}
	}
	n := float64(len(r.texts))
	for i, t := range r.tallies {
		if df := float64(t.texts); df > 0 {
			r.tallies[i].idf = math.Log(1 + (n-df+0.5)/(df+0.5))
		}
	}
	meanWords := float64(len(r.sequence)-r.query.words) / n
	for i, text := range r.texts {
		r.count(text)
		damping := bm25K1 * (1 - bm25B + bm25B*float64(text.words)/meanWords)
		for _, t := range r.tallies {
			if tf := float64(t.inText); tf > 0 {
				r.order[i].Score += t.idf * tf * (bm25K1 + 1) / (tf + damping)
			}
		}
	}
}

func (r *ranker) scoreLexical() {
	if r.query.words == 0 {
		return
	}
	r.numberWords()
	clear(r.pairs)
	query := r.termsOf(r.query)
	for i := range query[1:] {
		r.pairs[[2]int(query[i:])] = 0
	}
	for i, text := range r.texts {
		r.count(text)
		words, pairs := 0, 0
		for _, t := range r.tallies {
			words += min(t.inText, 1)
		}
		for terms := r.termsOf(text); len(terms) > 1; terms = terms[1:] {
			if terms[0] == notInQuery || terms[1] == notInQuery {
				continue
			}
			if last, ok := r.pairs[[2]int(terms)]; ok && last != i+1 {
				r.pairs[[2]int(terms)] = i + 1
				pairs++
			}
		}
		// One division of integers, so that equal means are equal scores and tie.
		found, all := words, len(r.terms)
		if len(r.pairs) > 0 {
			found, all = words*len(r.pairs)+pairs*len(r.terms), 2*len(r.terms)*len(r.pairs)
		}
		r.order[i].Score = float64(found) / float64(all)
	}
}
