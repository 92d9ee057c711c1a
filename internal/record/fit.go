package record

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/token"
)

const (
	// scoreSteps is how finely scores are told apart.
	scoreSteps = 1 << 10
	// briefBytes is the length of a line's short form. All that is kept gets its
	// short form before any gets its whole text.
	briefBytes = 120
	// workShare is the part of Size.Tokens that the agent's work gets beside the user's
	// words, and leastWorkShare the part that only the user's rules can take from it.
	workShare, leastWorkShare = 0.7, 0.4
	// answerShare is the part of the work's room that answers to the shown requests get first.
	answerShare = 0.6
	// maxMisses is how many entries in a row may be too large before the room
	// counts as full.
	maxMisses = 8
)

// fit chooses what to show within size: the user's rules, the user's other
// statements, their answers, and then the rest of the work.
func (d *draft) fit(size Size) Digest {
	size.UserTokens = max(size.UserTokens, size.Tokens)
	statements, others := d.rank()
	work := int(workShare * float64(size.Tokens))
	p := packing{labelled: make([]bool, d.groups+1)}
	p.admit(slices.DeleteFunc(slices.Clone(statements), func(e *entry) bool { return !e.rule }), size.UserTokens)
	p.admit(statements, size.UserTokens-int(leastWorkShare*float64(size.Tokens)))
	limit := max(size.Tokens, min(p.used+work, size.UserTokens))
	p.admit(d.shownAnswers(), p.used+int(answerShare*float64(limit-p.used)))
	p.admit(others, limit)
	p.lengthen(others, limit)
	p.admit(statements, size.UserTokens)

	// Costs were summed by the entry, so the whole has the last word.
	limit = max(limit, p.used)
	for digest := d.chosen(); len(digest.Lines) > 0; digest = d.chosen() {
		excess := token.Estimate(digest.text) - limit
		if excess <= 0 {
			return digest
		}
		for i := len(d.ranking) - 1; i >= 0 && excess > 0; i-- {
			if e := d.ranking[i]; e.shown {
				e.shown = false
				excess -= e.cost
			}
		}
	}
	return d.lastResort(size.Tokens)
}

// rank fills d.ranking with the statements and then the other entries, each
// best first. Among equals the newest leads.
func (d *draft) rank() (statements, others []*entry) {
	d.ranking = d.ranking[:0]
	start := 0
	for _, statement := range [...]bool{true, false} {
		// Plain numbers sort several times faster than entries do.
		d.keys = d.keys[:0]
		for i := range d.entries {
			if e := &d.entries[i]; e.statement == statement && e.score != never {
				d.keys = append(d.keys, int64(e.score*scoreSteps)<<32|int64(i))
			}
		}
		slices.Sort(d.keys)
		start = len(d.ranking)
		for _, key := range slices.Backward(d.keys) {
			d.ranking = append(d.ranking, &d.entries[uint32(key)])
		}
	}
	return d.ranking[:start], d.ranking[start:]
}

// shownAnswers returns the answers to the user's words that are shown, best first.
// One that says little is not among them, since the label says that there was one.
func (d *draft) shownAnswers() (answers []*entry) {
	for _, e := range d.ranking {
		if e.shown && e.answer != nil && e.answer.score != never && e.answer.Worth >= tenths(worthOf[replied]) {
			answers = append(answers, e.answer)
		}
	}
	slices.SortStableFunc(answers, func(a, b *entry) int { return cmp.Compare(b.score, a.score) })
	return answers
}

// A packing tracks the room that the shown entries take.
type packing struct {
	used     int
	labelled []bool // by group: its label is paid for
}

// admit shows entries, in order and in their short forms, while they fit limit.
func (p *packing) admit(entries []*entry, limit int) {
	misses := 0
	for _, e := range entries {
		if e.shown {
			continue
		}
		e.clean()
		cost := e.form(true).cost()
		if p.labelled[e.group] {
			cost -= labelTokens[e.Kind] - 1
		} else if e.Answered {
			cost++ // some will need the longer label
		}
		if p.used+cost > limit {
			misses++
			if misses == maxMisses {
				return
			}
			continue
		}
		e.shown, e.short, e.cost = true, true, cost
		p.used += cost
		p.labelled[e.group] = true
		misses = 0
	}
}

// lengthen replaces short forms with whole texts while they fit limit.
func (p *packing) lengthen(entries []*entry, limit int) {
	for _, e := range entries {
		if !e.shown {
			continue
		}
		if short := e.form(true); short != e.line {
			if more := e.line.cost() - short.cost(); p.used+more <= limit {
				p.used += more
				e.cost += more
				e.short = false
			}
		}
	}
}

// labelTokens is what a line costs besides its text.
var labelTokens = func() (tokens [kinds]int) {
	for k, label := range labels {
		tokens[k] = token.Estimate("\n" + strings.TrimSpace(label))
	}
	return tokens
}()

func (l line) cost() int {
	cost := labelTokens[l.Kind] + token.Estimate(l.Text)
	switch {
	case l.With != "" && l.Kind.byUser():
		cost += labelTokens[noted] + token.Estimate(l.With)
	case l.With != "":
		cost += 1 + token.Estimate(l.With)
	case l.Kind == excerpted && !l.Opens:
		cost++ // for the resumption
	}
	return cost
}

func (e *entry) clean() {
	if e.raw {
		e.Text = cleanProse(e.Text)
		e.raw = false
	}
}

// form returns the entry's line, whole or short. Of the agent's prose, only a list has a short form.
func (e *entry) form(short bool) line {
	l := e.line
	switch {
	case short && l.Kind.isFiles() && !e.again:
		l.With = ""
	case !short || e.statement || l.Kind.isFiles() || len(l.Text)+len(l.With) <= briefBytes:
	case l.Kind.isProse():
		if end := strings.LastIndex(prefix(l.Text, briefBytes*3/2), "; "); end > briefBytes/2 && len(l.Text) > briefBytes*3/2 {
			l.Text = l.Text[:end+len("; ")] + ellipsis
		}
	case l.With != "":
		l.Text = shorten(l.Text, briefBytes*2/3)
		l.With = shorten(l.With, briefBytes*5/4)
	default:
		l.Text = shorten(l.Text, briefBytes*3/2)
	}
	return l
}

// lastResort is the digest when no entry fits whole: the start of the best one.
func (d *draft) lastResort(tokens int) Digest {
	if len(d.ranking) == 0 && token.Estimate(nothing) <= tokens {
		return d.chosen()
	}
	digest := Digest{Adrift: d.lastWords >= 0 || d.adrift, Answers: d.answers}
	if len(d.ranking) > 0 {
		best := d.ranking[0]
		best.clean()
		for n := len(best.Text); n > 0; n = n * 7 / 8 {
			digest.Lines = []line{{Kind: best.Kind, Text: shorten(best.Text, n), Opens: best.Opens}}
			if token.Estimate(digest.String()) <= tokens {
				return digest
			}
		}
	}
	digest.Lines = []line{{Kind: prose, Text: ellipsis}}
	return digest
}
