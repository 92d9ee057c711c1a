package record

import (
	"math"
	"slices"
	"unicode/utf8"
)

const (
	// never is the score of an entry that is not worth any room.
	never = -math.MaxFloat64
	// staleLoss is taken from a line that tells nothing new: a later one has its
	// outcome, or it is a failure that was run again.
	staleLoss = 2.5
	// restatingLoss is taken from a sentence of the agent's as far as later ones have its words.
	restatingLoss = 5
	// outlivedLoss is taken from a failure or a changed file in any member but the
	// newest. If the one still mattered it would have come up again, and the brief has the other.
	outlivedLoss = 1
	// ageLoss is taken each time that the later lines of a kind in a member multiply by e.
	ageLoss = 0.6
	// fruitfulGain is for a request that led to a change, and effortGain for each doubling of the work that this took.
	fruitfulGain, effortGain = 1.0, 0.5
)

// pairAnswers gives each message of the user's the best sentence of its last answer.
func (d *draft) pairAnswers() {
	var answer *entry
	fruitful, steps, group := false, 0, -1
	for i := range slices.Backward(d.entries) {
		e := &d.entries[i]
		if group >= 0 && e.group != group {
			answer, fruitful, steps, group = nil, false, 0, -1
		}
		if !e.Kind.byUser() && !e.Adrift && !e.Joined {
			steps++
		}
		switch {
		case e.Kind.byUser():
			group = e.group
			e.answer = answer
			e.Answered = e.Answered || answer != nil
			if fruitful {
				e.Worth = max(e.Worth, tenths(fruitfulGain+effortGain*math.Log2(float64(max(steps, 1)))))
			}
			if answer != nil {
				answer.requestGain = float64(e.Worth) / 10
			}
		case e.Adrift:
		case e.Kind == changed:
			fruitful = true
		case e.Kind == replied && (answer == nil || answer.group == e.group && e.Worth >= answer.Worth):
			answer = e
		}
	}
}

// rankWork scores all that is not the user's. The latest of each kind in each
// member counts most, which gives a mix of kinds from all over the span.
func (d *draft) rankWork() {
	var later [kinds]int
	var phrases phraseSet
	member, group := -1, -1
	for i := range slices.Backward(d.entries) {
		e := &d.entries[i]
		if e.Kind.byUser() {
			continue
		}
		if e.member != member {
			member = e.member
			later = [kinds]int{}
		}
		e.again = e.Kind == changed && d.repeats(anyFile, e.Text)
		if d.repeats(e.Kind, e.Text+e.With) || e.again && e.With == "" || e.Kind == viewed && d.seen[entryKey{anyFile, e.Text}] {
			e.score = never
			continue
		}
		e.score = float64(e.Worth)/10 + e.requestGain
		switch e.Kind {
		case ran, failed:
			rerun := d.repeats(anyCall, e.Text)
			sameOutcome := d.repeats(anyOutcome, prefix(e.With, briefBytes/2)) && (e.Kind == failed || len(e.With) > argumentBytes/2)
			if sameOutcome || rerun {
				e.score -= staleLoss
			} else if e.Kind == failed && e.member < d.member-1 {
				e.score -= outlivedLoss
			}
		case changed:
			if e.again {
				e.score -= staleLoss
			}
			if e.member < d.member-1 {
				e.score -= outlivedLoss
			}
		case replied, noted:
			e.score -= restatingLoss * phrases.add(e.Text)
		}
		if e.group != group || e.Kind == noted {
			later[e.Kind]++
		}
		group = e.group
		if age := ageLoss * math.Log(float64(later[e.Kind])); e.Kind == prose {
			e.score += age // a summary leads with what matters
		} else {
			e.score -= age
		}
	}
}

// A phraseSet holds long words and pairs of neighbouring words, by their hashes.
type phraseSet [1 << 10]uint64

// add returns how much of a text was there already, from 0 to 1.
func (s *phraseSet) add(text string) float64 {
	const longBytes = 7
	var pairs, longWords repetition
	var previous, word hash
	start := 0
	for i := range len(text) + 1 {
		if i < len(text) && (inWord(text[i]) || text[i] >= utf8.RuneSelf) {
			word = word.add(rune(text[i] | 0x20))
			continue
		}
		if i > start {
			pairs.add(s.put(previous.add(rune(word >> 1))))
			if i-start >= longBytes {
				longWords.add(s.put(word))
			}
			previous, word = word, 0
		}
		start = i + 1
	}
	return (pairs.share() + longWords.share()) / 2
}

// put reports whether h was there already.
func (s *phraseSet) put(h hash) bool {
	slot, bit := &s[h>>14%hash(len(s))], uint64(1)<<(h>>8%64)
	known := *slot&bit != 0
	*slot |= bit
	return known
}

type repetition struct{ known, all int }

func (r *repetition) add(known bool) {
	r.all++
	if known {
		r.known++
	}
}

func (r repetition) share() float64 { return float64(r.known) / float64(max(r.all, 1)) }
