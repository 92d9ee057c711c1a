package recall

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/pleat/pleat/internal/rank"
	"github.com/pleat/pleat/internal/recall/segment"
)

const (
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
	// maxKeptHolders bounds the memory of a query with many common words, at 8 bytes each.
	maxKeptHolders = 1 << 20
)

// nearness falls from 1 for adjacent messages to 0 beyond reach.
func nearness(a, b int) float32 { return max(0, float32(reach+1-max(a-b, b-a))/reach) }

// A candidate is a message that matches.
type candidate struct {
	*segment.Document
	place int
	score float32
	// whole is set by good, for a message that has every term.
	whole bool
}

// compareCandidates puts the best first, and of equals the latest.
func compareCandidates(a, b candidate) int {
	return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.place, a.place))
}

// A weigher gives BM25's score for a term of rarity 1.
type weigher struct{ meanLength float64 }

func (l *layout) weigher() weigher {
	return weigher{float64(max(l.tokens, 1)) / float64(l.messages)}
}

func (w weigher) weigh(d *segment.Document, count int) float32 {
	weight := float32(rank.Weigh(1, count, int(d.Length), w.meanLength))
	if d.Typed {
		weight *= typedBoost
	}
	return weight
}

// A holder is a message that holds a term, weighed for that term alone.
type holder struct {
	place  int32
	weight float32
}

// scratch is the memory of one scoring, which grows with the layout.
type scratch struct {
	// line has a score for each place.
	line []float32
	// holders are those of the first terms. ends has 0, and then where each term's end.
	holders []holder
	ends    []int
}

// holdersOf returns a term's holders, which are good until the next call. Those
// of the first terms are kept, since finding them is most of a search's work.
func (s *scratch) holdersOf(l *layout, q weighing, term int) []holder {
	if term < len(s.ends)-1 {
		return s.holders[s.ends[term]:s.ends[term+1]]
	}
	kept := s.ends[len(s.ends)-1]
	s.holders = l.holders(s.holders[:kept], q.postings[term])
	if term == len(s.ends)-1 && len(s.holders) <= maxKeptHolders {
		s.ends = append(s.ends, len(s.holders))
	}
	return s.holders[kept:]
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// holders appends the messages that hold a term.
func (l *layout) holders(holders []holder, postings []segment.Postings) []holder {
	w := l.weigher()
	for i, p := range l.parts {
		documents, places, base := p.Documents, p.places, int32(p.base)
		for document, count := range postings[i].All(len(documents)) {
			if place := places[document]; place != outside {
				holders = append(holders, holder{base + place, w.weigh(&documents[document], count)})
			}
		}
	}
	return holders
}

// A weighing is a query as a layout scores it.
type weighing struct {
	// postings are by term and then by part.
	postings [][]segment.Postings
	// emphases, unless nil, scale the terms' rarities.
	emphases []float32
	// prefer, unless nil, gives the share of its score that a message keeps.
	prefer func(d *segment.Document, place int) float32
}

func (q weighing) share(d *segment.Document, place int) float32 {
	if q.prefer == nil {
		return 1
	}
	return q.prefer(d, place)
}

// sum gives each place on the scratch's line its score or, for presence, just
// the weights of the terms that it holds. It returns each term's weight.
func (l *layout) sum(s *scratch, q weighing, presence bool) []float32 {
	s.line = slices.Grow(s.line[:0], l.length)[:l.length]
	clear(s.line)
	weights := make([]float32, len(q.postings))
	s.ends = append(s.ends[:0], 0)
	for t := range q.postings {
		holders := s.holdersOf(l, q, t)
		weights[t] = float32(rank.Rarity(len(holders), l.messages))
		if q.emphases != nil {
			weights[t] *= q.emphases[t]
		}
		for _, h := range holders {
			if presence {
				h.weight = 1
			}
			s.line[h.place] += weights[t] * h.weight
		}
	}
	return weights
}

// above yields the messages whose place on the line has more than *floor, as the query prefers them.
func (l *layout) above(line []float32, floor *float32, q weighing) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		for _, p := range l.parts {
			for i, place := range p.places {
				if place == outside || line[p.base+int(place)] <= *floor {
					continue
				}
				c := candidate{Document: &p.Documents[i], place: p.base + int(place)}
				c.score = line[c.place] * q.share(c.Document, c.place)
				if c.score > 0 && !yield(c) {
					return
				}
			}
		}
	}
}

// score returns up to size finalists, and each term's weight. For each term a
// finalist scores the greater of its own weight and what it can borrow, since
// a message often leaves unsaid the subject that its neighbours name.
func (l *layout) score(q weighing, size int) (finalists []candidate, weights []float32) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	weights = l.sum(s, q, false)
	line := s.line
	best := &shortlist{size: size}
	for c := range l.above(line, &best.floor, q) {
		best.offer(c)
	}
	finalists = best.finalists()

	clear(line)
	for t := range q.postings {
		holders := s.holdersOf(l, q, t)
		for _, h := range holders {
			line[h.place] = h.weight
		}
		for i := range finalists {
			f := &finalists[i]
			best := line[f.place]
			for place := max(0, f.place-reach); place < min(l.length, f.place+reach+1); place++ {
				best = max(best, borrowed*nearness(place, f.place)*line[place])
			}
			f.score += weights[t] * (best - line[f.place]) * q.share(f.Document, f.place)
		}
		for _, h := range holders {
			line[h.place] = 0
		}
	}
	return finalists, weights
}

// good returns every message that holds nearly as much of the query as any
// does, however long it is, and each term's weight.
func (l *layout) good(q weighing) (candidates []candidate, weights []float32) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	weights = l.sum(s, q, true)
	var floor, total float32
	for _, weight := range weights {
		total += weight
	}
	for c := range l.above(s.line, &floor, q) {
		c.whole = s.line[c.place] >= wholeShare*total
		floor = max(floor, goodShare*c.score)
		candidates = append(candidates, c)
	}
	return slices.DeleteFunc(candidates, func(c candidate) bool { return s.line[c.place] <= floor }), weights
}

// A shortlist keeps the best of the candidates that it is offered.
type shortlist struct {
	size int
	best []candidate
	// floor is a score that cannot get in.
	floor float32
}

// shortlistFor returns how many finalists to weigh for limit hits.
func shortlistFor(limit int) int { return max(minFinalists, finalistsPerHit*limit) }

func (s *shortlist) offer(c candidate) {
	if s.best = append(s.best, c); len(s.best) == 2*s.size {
		s.best = s.finalists()
		s.floor = math.Nextafter32(s.best[s.size-1].score, 0)
	}
}

func (s *shortlist) finalists() []candidate {
	slices.SortFunc(s.best, compareCandidates)
	return s.best[:min(s.size, len(s.best))]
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
