package record

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

const (
	// shortMessageBytes is the most that a person is taken to have typed, not pasted.
	shortMessageBytes = 700
	// statementBytes is the longest sentence that can be a short statement.
	statementBytes = 400
	// plainStatements is how many sentences inside a long message may count as
	// statements when nothing but their novelty marks them.
	plainStatements = 3

	lineGap = "\n" + indent
)

// What a sentence of the user's gains or loses. A sentence that is short, novel
// and no question needs no cue to outrank chatter and pastes.
const (
	bindingGain   = 4.0
	guidingGain   = 0.5
	reversingGain = 2.5 // without it, the record would show as done what was taken back
	noveltyGain   = 4.0 // for words that no other sentence has
	edgeGain      = 1.0 // people write ahead of a paste, or after it
	outerGain     = 1.0 // for the first and the last sentence of a long message
	commandGain   = 1.5 // in a long message
	crowdLoss     = 0.3 // for each doubling of the sentences in its message
	headingLoss   = 3.0
	questionLoss  = 2.0
	passingLoss   = 8.0 // if all its words are of the moment
	promptLoss    = 1.0
	fragmentLoss  = 2.0 // for a word or two
	repeatLoss    = 4.0
	codeLoss      = 6.0
	lengthLoss    = 1.0 / 150 // per byte
	companionLoss = 0.5       // against the rule that it stands beside

	// excerptScale discounts all that a sentence in a long message has in its favour.
	excerptScale = 0.3
	// asideScore is the most that a sentence gets for following a rule in passing.
	asideScore = 2.5
	// replyScore is the least for an answer to the agent's question, however bare.
	replyScore = 2.0
	// leastNovelty is what a sentence needs to stand out from a long message.
	leastNovelty = 0.45
)

// addSentences adds one message of the user's, with the question that it answers if that is needed.
func (d *draft) addSentences(k kind, text, question string) {
	text = strings.TrimSpace(text)
	l := line{Kind: k, With: question, Opens: k == excerpted}
	if rest, ok := strings.CutPrefix(text, resumption); ok && k == excerpted {
		text = strings.TrimSpace(rest)
		l.Opens = false
	}
	for text != "" {
		sentence, rest := cutSentence(text)
		if l.Text = verbatim(shorten(sentence, 2*statementBytes)); l.Text != "" {
			d.addLine(l)
			l = line{Kind: k, Joined: true}
		}
		text = strings.TrimSpace(rest)
		l.Gap = rest[:len(rest)-len(text)]
		if strings.Trim(l.Gap, " ") != "" {
			l.Gap = lineGap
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
	novelty   float64
}

// wordCounts counts, by hash, the sentences and the messages that have a word.
type wordCounts [1 << 13]struct{ sentences, messages counter }

// A counter counts runs of equal numbers.
type counter struct{ count, last uint8 }

func (c *counter) add(number int) {
	if (c.count == 0 || c.last != uint8(number)) && c.count < math.MaxUint8 {
		c.count, c.last = c.count+1, uint8(number)
	}
}

func (c *wordCounts) add(words []hash, sentence, message int) {
	for _, w := range words {
		slot := &c[int(w>>8)%len(c)]
		slot.sentences.add(sentence)
		slot.messages.add(message)
	}
}

// novelty is 1 for words that are found nowhere else, and nears 0 for stock
// phrases. To a short message, a paste counts once however often it has a word.
func (c *wordCounts) novelty(words []hash, k kind) float64 {
	sum := 0.0
	for _, w := range words {
		slot := &c[int(w>>8)%len(c)]
		count := slot.messages.count
		if k == excerpted {
			count = slot.sentences.count
		}
		sum += 2 / (1 + float64(count))
	}
	return sum / float64(max(len(words), 1))
}

// rankSentences scores the user's sentences, and says which are statements.
func (d *draft) rankSentences() {
	if !slices.ContainsFunc(d.entries, func(e entry) bool { return e.Kind.byUser() }) {
		return
	}
	var counts wordCounts
	d.words = d.words[:0]
	d.readings = slices.Grow(d.readings[:0], len(d.entries))[:len(d.entries)]
	for i := range d.entries {
		if e, r := &d.entries[i], &d.readings[i]; e.Kind.byUser() {
			r.firstWord = len(d.words)
			r.repeated = d.repeats(anySentence, e.With+e.Text)
			r.reading, d.words = read(e.Text, d.words)
			counts.add(d.words[r.firstWord:], i, e.group)
		}
	}
	for start := 0; start < len(d.entries); {
		end := start + 1
		for end < len(d.entries) && d.entries[start].group == d.entries[end].group {
			end++
		}
		if d.entries[start].Kind.byUser() {
			d.rankMessage(d.entries[start:end], d.readings[start:end], &counts)
		}
		start = end
	}
}

func (d *draft) rankMessage(sentences []entry, readings []sentenceReading, counts *wordCounts) {
	crowd := crowdLoss * math.Log2(float64(len(sentences)))
	for i := range sentences {
		e, r := &sentences[i], &readings[i]
		r.novelty = counts.novelty(d.words[r.firstWord:][:r.words], e.Kind)
		e.score = r.score(e.Text, e.Worth > 0) + noveltyGain*r.novelty - crowd + float64(e.Worth)/10
		e.statement = r.isSpeech(e.Text) && !r.repeated
		e.rule = e.statement && r.cues&binding != 0 && !isHeading(e.Text)
	}
	if sentences[0].Kind == excerpted {
		rankExcerpt(sentences, readings)
	}
	pairUp(sentences, readings)
	if sentences[0].Kind == said {
		keepTogether(sentences, readings)
	}
	allRepeated := !slices.ContainsFunc(readings, func(r sentenceReading) bool { return !r.repeated })
	for i := range sentences {
		switch e, r := &sentences[i], &readings[i]; {
		case allRepeated:
			e.score, e.rule = never, false
		case e.With != "":
			e.score = max(e.score, replyScore)
			e.statement = true
		case !e.rule && (r.isChatter() || len(sentences) == 1 && r.symbols == 0 && !strings.Contains(e.Text, " ") && len(e.Text) < 2*minNameBytes):
			e.score = never // "wow"
		}
	}
}

// keepTogether gives the new sentences of a terse message the rank of its best,
// since part of one is easily misread. In a longer one, a word or two is no statement.
func keepTogether(sentences []entry, readings []sentenceReading) {
	size, best := 0, never
	for i, e := range sentences {
		size += len(e.Text)
		if e.statement && (readings[i].words > 2 || e.rule) {
			best = max(best, e.score)
		}
	}
	for i := range sentences {
		switch e, r := &sentences[i], &readings[i]; {
		case size > wholeRuleBytes:
			e.statement = e.statement && (e.rule || r.words > 3)
		case best == never:
			e.statement = e.statement && (len(sentences) <= 2 || readings[i].words > 2)
		case !r.repeated && !r.isChatter() && !opensWith(e.Text, pastedOpenings) && r.novelty >= leastNovelty:
			e.score = max(e.score, best-companionLoss/2)
			e.statement = true
		}
	}
}

// rankExcerpt keeps a paste from passing as many statements, and drops what it
// repeats. Of its sentences, only a command can outrank a short message.
func rankExcerpt(sentences []entry, readings []sentenceReading) {
	var novel [plainStatements + 1]int // the most novel so far, and a candidate
	found, lead := 0, 0
	for i := range sentences {
		e, r := &sentences[i], &readings[i]
		if e.statement && !isHeading(e.Text) {
			lead++
		}
		atEdge := lead <= plainStatements || i == len(sentences)-1
		if i == len(sentences)-1 {
			e.score += edgeGain
		} else if atEdge {
			e.score += edgeGain / float64(max(lead, 1))
		}
		binds := e.rule
		if r.cues&advising != 0 && !r.commands {
			e.score -= bindingGain - guidingGain
		}
		e.score = excerptScale*e.score - lengthLoss*float64(len(e.Text))/2
		e.rule = binds && r.commands
		if e.rule {
			e.score += commandGain
		}
		outer := e.Opens || i == len(sentences)-1
		if outer && e.statement {
			e.score += outerGain
		}
		switch {
		case r.repeated, r.words <= 2 && !outer && !binds && !isListItem(e.Text):
			e.score = never
		case !e.statement, binds, isListItem(e.Text), len(sentences) <= 2*plainStatements:
		case r.novelty < leastNovelty:
			e.statement = false
		case !atEdge:
			e.statement, novel[found] = false, i
			slices.SortStableFunc(novel[:found+1], func(a, b int) int { return cmp.Compare(readings[b].novelty, readings[a].novelty) })
			found = min(found+1, plainStatements)
		}
	}
	for _, i := range novel[:found] {
		sentences[i].statement = true
	}
}

// pairUp keeps together two sentences that make up a message or a line, and a
// rule and the short sentence after it. One is often the exception to the
// other, or says what "it" is.
func pairUp(sentences []entry, readings []sentenceReading) {
	opensLine := func(i int) bool { return i == 0 || i == len(sentences) || sentences[i].Gap == lineGap }
	for i := 1; i < len(sentences); i++ {
		a, b, weaker := &sentences[i-1], &sentences[i], &readings[i]
		alone := len(sentences) == 2 || opensLine(i-1) && !opensLine(i) && opensLine(i+1)
		if !alone && (!a.rule || opensLine(i) || len(b.Text) > briefBytes) {
			continue
		}
		if alone && a.score < b.score {
			a, b, weaker = b, a, &readings[i-1]
		}
		if !a.statement || !weaker.isSpeech(b.Text) {
			continue
		}
		score := a.score - companionLoss
		if !alone || weaker.repeated {
			score = min(score, asideScore)
		}
		b.score, b.statement = max(b.score, score), true
		b.rule = b.rule || a.rule && alone
	}
}

// score is what a sentence is worth by its wording. A question that led to a change was a request.
func (r sentenceReading) score(text string, fruitful bool) float64 {
	score := -lengthLoss * float64(len(text))
	switch {
	case r.cues&binding != 0:
		score += bindingGain
	case r.isChatter():
		score -= passingLoss
	default:
		score -= passingLoss * float64(r.passing) / float64(r.words)
		if r.prompts {
			score -= promptLoss
		}
		if r.cues&guiding != 0 || isListItem(text) {
			score += guidingGain
		} else if r.words <= 2 {
			score -= fragmentLoss
		}
	}
	if r.cues&reversing != 0 {
		score += reversingGain
	}
	if isQuestion(text) && !fruitful {
		score -= questionLoss
	}
	if isHeading(text) {
		score -= headingLoss
	}
	if r.isCode(text) {
		score -= codeLoss
	}
	if r.repeated {
		score -= repeatLoss
	}
	return score
}

// isSpeech reports whether text could be a short statement.
func (r reading) isSpeech(text string) bool {
	return len(text) <= statementBytes && !r.isChatter() && !r.isCode(text)
}

func (r reading) isChatter() bool { return 2*r.passing >= r.words && r.cues&binding == 0 }

// pastedOpenings begin a shell's prompt, or a file that was dropped on the terminal.
var pastedOpenings = []string{"➜", "❯", "$ ", ">>> ", "'/"}

// isCode reports whether text looks more like code, data or a log than speech.
func (r reading) isCode(text string) bool {
	if opensWith(text, pastedOpenings) {
		return true
	}
	last := text[len(text)-1]
	if last == '.' || last == '!' || strings.HasSuffix(text, "。") {
		return 3*r.symbols > len(text)
	}
	if r.cues&binding != 0 && r.words > 2 && 3*r.symbols <= len(text) && !strings.HasPrefix(text, "//") {
		return false
	}
	return r.symbols > 4 && 5*r.symbols > len(text) || strings.IndexByte("{};>", last) >= 0 ||
		strings.HasPrefix(text, "at ") && last == ')' || strings.HasPrefix(text, "//") || strings.HasPrefix(text, "```")
}

// isHeading reports whether text only introduces what follows it.
func isHeading(text string) bool {
	return strings.HasSuffix(text, ":") || strings.HasSuffix(text, "：") || strings.HasPrefix(text, "##")
}

func isQuestion(text string) bool {
	return strings.HasSuffix(text, "?") || strings.HasSuffix(text, "？")
}

func isListItem(text string) bool {
	marker, _, ok := strings.Cut(prefix(text, 5), " ")
	return ok && (marker == "-" || marker == "*" || marker == "•" ||
		len(marker) > 1 && isDigit(marker[0]) && strings.IndexByte(".)", marker[len(marker)-1]) >= 0)
}
