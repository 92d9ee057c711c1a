package recall

import (
	"cmp"
	"math"
	"slices"

	"github.com/pleat/pleat/internal/recall/segment"
)

const (
	bm25K1 = 1.2  // how soon the repetition of a term stops counting
	bm25B  = 0.75 // how much a message's length counts against it
	// typedBoost favours the user's own words. They hold the facts and the
	// instructions, which replies and tool results go on to repeat.
	typedBoost = 1.5
	// reach is how many messages away the talk is still likely to be of the same thing.
	reach = 8
	// borrowed is the share of a term's score that an adjacent message can claim.
	borrowed = 0.5
	// crowding is the share of its score that a message loses when an adjacent one is a hit.
	crowding = 0.5
	// The finalists, whose neighbours are weighed, are the best by their own words.
	minFinalists    = 256
	finalistsPerHit = 2 * reach
)

// nearness falls from 1 for adjacent messages to 0 beyond reach.
func nearness(a, b int) float32 { return max(0, float32(reach+1-max(a-b, b-a))/reach) }

// A candidate is a message that matches.
type candidate struct {
	*segment.Document
	place int
	score float32
}

// compareCandidates puts the best first, and of equals the latest.
func compareCandidates(a, b candidate) int {
	return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.place, a.place))
}

// weigh is BM25's score for a term of rarity 1.
func (l *layout) weigh(d *segment.Document, count int) float32 {
	relativeLength := float32(d.Length) * float32(l.messages) / float32(max(l.tokens, 1))
	weight := float32(count) * (bm25K1 + 1) / (float32(count) + bm25K1*(1-bm25B+bm25B*relativeLength))
	if d.Typed {
		weight *= typedBoost
	}
	return weight
}

// match appends the messages that hold a term, scored for it alone, and gives its rarity.
func (l *layout) match(matches []candidate, postings []segment.Postings) ([]candidate, float32) {
	for i, p := range l.parts {
		for document, count := range postings[i].All(len(p.Documents)) {
			if place := p.places[document]; place != outside {
				d := &p.Documents[document]
				matches = append(matches, candidate{d, p.base + int(place), l.weigh(d, count)})
			}
		}
	}
	holders := float64(len(matches))
	return matches, float32(math.Log(1 + (float64(l.messages)-holders+0.5)/(holders+0.5)))
}

// score returns the finalists for limit hits, and each term's rarity. For each
// term a finalist scores the greater of its own weight and what it can borrow,
// since a message often leaves unsaid the subject that its neighbours name.
func (l *layout) score(terms [][]segment.Postings, limit int) (finalists []candidate, rarities []float32) {
	rarities = make([]float32, len(terms))
	line := make([]float32, l.length)
	var matches, all []candidate
	for t, postings := range terms {
		matches, rarities[t] = l.match(matches[:0], postings)
		all = slices.Grow(all, len(matches))
		for _, m := range matches {
			if line[m.place] == 0 {
				all = append(all, m)
			}
			line[m.place] += rarities[t] * m.score
		}
	}
	for i := range all {
		all[i].score = line[all[i].place]
	}
	finalists = shortlist(all, limit)

	clear(line)
	for t, postings := range terms {
		matches, _ = l.match(matches[:0], postings)
		for _, m := range matches {
			line[m.place] = m.score
		}
		for i := range finalists {
			f := &finalists[i]
			best := line[f.place]
			for place := max(0, f.place-reach); place < min(l.length, f.place+reach+1); place++ {
				best = max(best, borrowed*nearness(place, f.place)*line[place])
			}
			f.score += rarities[t] * (best - line[f.place])
		}
		for _, m := range matches {
			line[m.place] = 0
		}
	}
	return finalists, rarities
}

// shortlist returns the finalists for limit hits, without sorting the rest.
func shortlist(all []candidate, limit int) []candidate {
	size := max(minFinalists, finalistsPerHit*limit)
	var best []candidate
	trimmed := false
	trim := func() {
		slices.SortFunc(best, compareCandidates)
		best = best[:min(size, len(best))]
	}
	// Ties go to the latest, so going backwards lets few of them in.
	for _, c := range slices.Backward(all) {
		if trimmed && compareCandidates(c, best[size-1]) > 0 {
			continue
		}
		if best = append(best, c); len(best) == 2*size {
			trim()
			trimmed = true
		}
	}
	trim()
	return best
}

// spread picks the hits one by one, each of which lowers the scores around it.
func spread(finalists []candidate, limit int) []candidate {
	limit = min(limit, len(finalists))
	for picked := range limit {
		rest := finalists[picked:]
		for i := range rest {
			if compareCandidates(rest[i], rest[0]) < 0 {
				rest[0], rest[i] = rest[i], rest[0]
			}
		}
		for i := 1; i < len(rest); i++ {
			rest[i].score *= 1 - crowding*nearness(rest[i].place, rest[0].place)
		}
	}
	return finalists[:limit]
}
