// Package rank orders texts by how well they answer a query, and speaks the
// line protocol of "pleat rank". It uses no model, tokenizer or store.
package rank

import (
	"bytes"
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// A Baseline names a ranker.
type Baseline string

// The rankers. docs/reference/protocol.md gives their formulas.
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

// Rarity is BM25's weight for a term that holders of all texts have.
func Rarity(holders, all int) float64 {
	return math.Log(1 + (float64(all-holders)+0.5)/(float64(holders)+0.5))
}

// Weigh is BM25's score for a term that comes count times in a text of this length.
func Weigh(rarity float64, count, length int, meanLength float64) float64 {
	damping := bm25K1 * (1 - bm25B + bm25B*float64(length)/meanLength)
	return rarity * float64(count) * (bm25K1 + 1) / (float64(count) + damping)
}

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

	normalizer
	terms    []term  // the query's distinct words
	slots    []int32 // a hash table of places in terms, counted from 1
	sequence []int   // every word's place in terms, or notInQuery
	pairs    []pair
	addends  []float64 // of one text's BM25 score
}

const notInQuery = -1

// A document is the query or one text.
type document struct {
	raw          string
	normalized   []byte
	first, words int // its span of ranker.words and ranker.sequence
}

// A term is one of the query's words.
type term struct {
	word   word
	inText int // occurrences in the text at hand
	texts  int // texts that have it
	idf    float64
	pairs  int // the first pair that starts with it, counted from 1
}

// A pair is a term that follows another in the query.
type pair struct {
	second   int
	next     int // the next pair that starts the same way, counted from 1
	lastText int // the last text that had it, counted from 1
}

func (r *ranker) load(query string, texts []string) {
	r.normalized, r.words, r.texts = r.normalized[:0], r.words[:0], r.texts[:0]
	r.query = r.add(query)
	for _, text := range texts {
		r.texts = append(r.texts, r.add(text))
	}
}

func (r *ranker) add(raw string) document {
	start, first := len(r.normalized), len(r.words)
	r.normalize(raw)
	return document{raw, r.normalized[start:], first, len(r.words) - first}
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

// numberWords turns words into terms, so that the rankers compare integers. The
// table is open-addressed: filling and probing a map took as long as all the scoring.
func (r *ranker) numberWords() {
	shift := 64 - bits.Len(uint(4*r.query.words))
	r.slots = append(r.slots[:0], make([]int32, 1<<(64-shift))...)
	r.terms, r.sequence = r.terms[:0], r.sequence[:0]
	for i, w := range r.words {
		word := r.normalized[w.start:w.end]
		slot := int(w.hash * hashMultiplier >> shift)
		for r.slots[slot] != 0 {
			if known := r.terms[r.slots[slot]-1].word; known.hash == w.hash && bytes.Equal(r.normalized[known.start:known.end], word) {
				break
			}
			slot = (slot + 1) & (len(r.slots) - 1)
		}
		if r.slots[slot] == 0 && i < r.query.words {
			r.terms = append(r.terms, term{word: w})
			r.slots[slot] = int32(len(r.terms))
		}
		r.sequence = append(r.sequence, int(r.slots[slot])-1)
	}
}

func (r *ranker) termsOf(d document) []int { return r.sequence[d.first:][:d.words] }

// count sets each term's inText for one text.
func (r *ranker) count(text document) {
	for i := range r.terms {
		r.terms[i].inText = 0
	}
	for _, term := range r.termsOf(text) {
		if term != notInQuery {
			r.terms[term].inText++
		}
	}
}

func (r *ranker) scoreBM25() {
	r.numberWords()
	for _, text := range r.texts {
		r.count(text)
		for i := range r.terms {
			r.terms[i].texts += min(r.terms[i].inText, 1)
		}
	}
	for i, t := range r.terms {
		if t.texts > 0 {
			r.terms[i].idf = Rarity(t.texts, len(r.texts))
		}
	}
	meanWords := float64(len(r.sequence)-r.query.words) / float64(len(r.texts))
	for i, text := range r.texts {
		r.count(text)
		r.addends = r.addends[:0]
		for _, t := range r.terms {
			if t.inText > 0 {
				r.addends = append(r.addends, Weigh(t.idf, t.inText, text.words, meanWords))
			}
		}
		// Rounding depends on the order of a sum, and must not break a tie.
		slices.Sort(r.addends)
		for _, addend := range r.addends {
			r.order[i].Score += addend
		}
	}
}

func (r *ranker) scoreLexical() {
	if r.query.words == 0 {
		return
	}
	r.numberWords()
	r.pairs = r.pairs[:0]
	query := r.termsOf(r.query)
	for i, second := range query[1:] {
		if first := &r.terms[query[i]]; r.findPair(query[i], second) == nil {
			r.pairs = append(r.pairs, pair{second: second, next: first.pairs})
			first.pairs = len(r.pairs)
		}
	}
	for i, text := range r.texts {
		r.count(text)
		words, pairs := 0, 0
		for _, t := range r.terms {
			words += min(t.inText, 1)
		}
		for terms := r.termsOf(text); len(terms) > 1; terms = terms[1:] {
			if p := r.findPair(terms[0], terms[1]); p != nil && p.lastText != i+1 {
				p.lastText = i + 1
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

func (r *ranker) findPair(first, second int) *pair {
	if first == notInQuery {
		return nil
	}
	for at := r.terms[first].pairs; at != 0; at = r.pairs[at-1].next {
		if r.pairs[at-1].second == second {
			return &r.pairs[at-1]
		}
	}
	return nil
}
