package digest

import (
	"math"
	"slices"
	"strings"
)

const (
	// userScanBytes is how much is read at each end of a user's text.
	userScanBytes = 32 << 10
	// shortMessageBytes is the most that a person is taken to have typed, not pasted.
	shortMessageBytes = 700
	// statementBytes is the longest sentence that can be a short statement.
	statementBytes = 400
	// plainStatements is how many sentences of a long message may count as
	// statements when nothing marks them as rules.
	plainStatements = 3

	lineGap = "\n" + indent
)

// What a sentence of the user's gains or loses. A sentence that is short, novel
// and no question needs no cue to outrank chatter and pastes.
const (
	bindingGain   = 4.0
	guidingGain   = 1.0
	noveltyGain   = 4.0 // for words that no other sentence has
	edgeGain      = 1.5 // people write ahead of a paste, or after it
	excerptLoss   = 2.0
	crowdLoss     = 0.4 // for each doubling of the sentences in its message
	questionLoss  = 2.0
	passingLoss   = 8.0 // if all its words are of the moment
	fragmentLoss  = 2.0 // for a word or two
	repeatLoss    = 4.0
	codeLoss      = 6.0
	lengthLoss    = 1.0 / 150 // per byte
	companionLoss = 0.5       // against the rule that it stands beside

	// statementScore is the least that a statement scores.
	statementScore = 0.5
)

// addUser adds what the user typed in one text.
func (d *draft) addUser(text string) {
	k := said
	if len(text) > shortMessageBytes {
		k = excerpted
	}
	d.addSentences(k, ends(text, userScanBytes))
}

// addSentences adds one message of the user's, unless it is a repeat.
func (d *draft) addSentences(k kind, text string) {
	text = strings.TrimSpace(text)
	if d.repeats(k, text) {
		return
	}
	d.messages++
	for gap := ""; text != ""; {
		sentence, rest := cutSentence(text)
		if sentence = verbatim(shorten(sentence, 2*statementBytes)); sentence != "" {
			d.entries = append(d.entries, entry{kind: k, text: sentence, group: d.messages, gap: gap})
		}
		text = strings.TrimSpace(rest)
		if gap = rest[:len(rest)-len(text)]; strings.Trim(gap, " ") != "" {
			gap = lineGap
		}
	}
}

// repeats reports whether it has been asked about this text before.
func (d *draft) repeats(k kind, text string) bool {
	before := len(d.seen)
	d.seen[entryKey{k, text}] = true
	return len(d.seen) == before
}

type sentenceReading struct {
	reading
	firstWord int // in draft.words
	repeated  bool
}

// wordCounts counts, by hash, the sentences that have a word.
type wordCounts [1 << 13]struct{ sentences, last uint16 }

func (c *wordCounts) add(words []hash, sentence int) {
	for _, w := range words {
		if slot := &c[int(w>>8)%len(c)]; slot.last != uint16(sentence+1) && slot.sentences < math.MaxUint16 {
			slot.sentences, slot.last = slot.sentences+1, uint16(sentence+1)
		}
	}
}

// novelty is 1 for words that no other sentence has, and nears 0 for stock phrases.
func (c *wordCounts) novelty(words []hash) float64 {
	sum := 0.0
	for _, w := range words {
		sum += 2 / float64(1+int(max(c[int(w>>8)%len(c)].sentences, 1)))
	}
	return sum / float64(max(len(words), 1))
}

// rankSentences scores the user's sentences, and says which are statements.
func (d *draft) rankSentences() {
	if d.messages == 0 {
		return
	}
	var counts wordCounts
	d.words = d.words[:0]
	d.readings = slices.Grow(d.readings[:0], len(d.entries))[:len(d.entries)]
	for i := range d.entries {
		if e, r := &d.entries[i], &d.readings[i]; e.kind.byUser() {
			r.firstWord, r.repeated = len(d.words), d.repeats(kinds, e.text)
			r.reading, d.words = read(e.text, d.words)
			counts.add(d.words[r.firstWord:], i)
		}
	}
	for start, end := 0, 0; start < len(d.entries); start = end {
		for end = start + 1; end < len(d.entries) && sameMessage(&d.entries[start], &d.entries[end]); {
			end++
		}
		if d.entries[start].kind.byUser() {
			d.rankMessage(d.entries[start:end], d.readings[start:end], &counts)
		}
	}
}

func (d *draft) rankMessage(sentences []entry, readings []sentenceReading, counts *wordCounts) {
	crowd := crowdLoss * math.Log2(float64(len(sentences)))
	for i := range sentences {
		e, r := &sentences[i], readings[i]
		e.score = r.score(e.text) + noveltyGain*counts.novelty(d.words[r.firstWord:][:r.words]) - crowd
		if e.kind == excerpted {
			e.score -= excerptLoss
			if i == 0 || i == len(sentences)-1 {
				e.score += edgeGain
			}
		}
		e.statement = e.score >= statementScore && len(e.text) <= statementBytes
	}
	if sentences[0].kind == excerpted {
		d.limitStatements(sentences, readings)
	}
	// Two sentences that make up a message or a line are one thought: the
	// second is often the exception to the first, or names what "it" is.
	for i := 1; i < len(sentences); i++ {
		a, b := &sentences[i-1], &sentences[i]
		alone := b.gap != lineGap && (i == 1 || a.gap == lineGap) && (i+1 == len(sentences) || sentences[i+1].gap == lineGap)
		if !alone && len(sentences) > 2 {
			continue
		}
		weaker := readings[i]
		if a.score < b.score {
			a, b, weaker = b, a, readings[i-1]
		}
		if a.statement && !weaker.isChatter() && !weaker.isCode(b.text) && len(b.text) <= statementBytes {
			b.score, b.statement = max(b.score, a.score-companionLoss), true
		}
	}
}

// limitStatements keeps a paste from passing as many statements, and drops
// what it repeats.
func (d *draft) limitStatements(sentences []entry, readings []sentenceReading) {
	plain := d.ranking[:0]
	for i := range sentences {
		switch e := &sentences[i]; {
		case readings[i].repeated:
			e.score, e.statement = never, false
		case e.statement && readings[i].cues&binding == 0 && !isListItem(e.text):
			plain = append(plain, e)
		}
	}
	sortByScore(plain)
	for _, e := range plain[min(len(plain), plainStatements):] {
		e.statement = false
	}
	d.ranking = plain
}

// score is what a sentence is worth by its wording alone.
func (r sentenceReading) score(text string) float64 {
	score := -lengthLoss * float64(len(text))
	switch {
	case r.cues&binding != 0:
		score += bindingGain
	case r.isChatter():
		score -= passingLoss
	default:
		score -= passingLoss * float64(r.passing) / float64(r.words)
		if r.cues&guiding != 0 || isListItem(text) {
			score += guidingGain
		} else if r.words <= 2 {
			score -= fragmentLoss
		}
	}
	if strings.HasSuffix(text, "?") || strings.HasSuffix(text, "？") {
		score -= questionLoss
	}
	if r.isCode(text) {
		score -= codeLoss
	}
	if r.repeated {
		score -= repeatLoss
	}
	return score
}

func (r reading) isChatter() bool { return 2*r.passing >= r.words && r.cues&binding == 0 }

// isCode reports whether text looks more like code, data or a log than speech.
func (r reading) isCode(text string) bool {
	last := text[len(text)-1]
	if last == '.' || last == '!' || strings.HasSuffix(text, "。") {
		return 3*r.symbols > len(text)
	}
	return r.symbols > 4 && 6*r.symbols > len(text) || strings.IndexByte("{};>", last) >= 0 && r.cues&binding == 0 ||
		strings.HasPrefix(text, "//") || strings.HasPrefix(text, "```")
}

func isListItem(text string) bool {
	marker, _, ok := strings.Cut(prefix(text, 5), " ")
	return ok && (marker == "-" || marker == "*" || marker == "•" ||
		len(marker) > 1 && isDigit(marker[0]) && strings.IndexByte(".)", marker[len(marker)-1]) >= 0)
}
