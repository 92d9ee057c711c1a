package record

import (
	"math"
	"slices"
)

const (
	// never is the score of an entry that is not worth any room.
	never = -math.MaxFloat64
	// staleLoss is taken from a line that tells nothing new: a later one has its
	// outcome or most of its words, or it is a failure that was run again.
	staleLoss = 2.5
	// outlivedLoss is taken from a failure or a changed file in any member but the
	// newest. If the one still mattered it would have come up again, and the brief has the other.
	outlivedLoss = 1
	// ageLoss is taken each time that the later lines of a kind in a member multiply by e.
	ageLoss = 0.6
	// fruitfulGain is for a request that led to a change.
	fruitfulGain = 1.0
)

// pairAnswers gives each message of the user's the best sentence of its last answer.
func (d *draft) pairAnswers() {
	var answer *entry
	fruitful, group := false, -1
	for i := range slices.Backward(d.entries) {
		e := &d.entries[i]
		if group >= 0 && e.group != group {
			answer, fruitful, group = nil, false, -1
		}
		switch {
		case e.Kind.byUser():
			group = e.group
			e.answer = answer
			e.Answered = e.Answered || answer != nil
			if fruitful {
				e.Worth = tenths(fruitfulGain)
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
		e.score = float64(e.Worth) / 10
		switch e.Kind {
		case ran, failed:
			rerun := d.repeats(anyCall, e.Text)
			sameOutcome := d.repeats(anyOutcome, prefix(e.With, briefBytes/2)) && len(e.With) > argumentBytes/2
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
			e.score -= staleLoss * phrases.add(e.Text)
		}
		if e.group != group || later[e.Kind] == 0 {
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

// A phraseSet holds pairs of neighbouring words, by their hashes.
type phraseSet [1 << 10]uint64

// add returns the share of a text's pairs that were there already.
func (s *phraseSet) add(text string) float64 {
	pairs, known := 0, 0
	var previous, word hash
	for i := range len(text) + 1 {
		if i < len(text) && text[i] != ' ' {
			word = word.add(rune(text[i] | 0x20))
			continue
		}
		pair := previous.add(rune(word>>1)) >> 8
		slot, bit := &s[pair/64%hash(len(s))], uint64(1)<<(pair%64)
		if *slot&bit != 0 {
			known++
		}
		*slot |= bit
		pairs++
		previous, word = word, 0
	}
	return float64(known) / float64(pairs)
}
