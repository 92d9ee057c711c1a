package digest

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/token"
)

const (
	// never is the score of an entry that is not worth any room.
	never = -math.MaxFloat64
	// briefBytes is the length of a line's short form. All that is kept gets its
	// short form before any gets its whole text.
	briefBytes = 120
	// workShare is the part of Size.Tokens that reports the agent's work when
	// the user has said far more than fits.
	workShare = 0.4
	// maxMisses is how many entries in a row may be too large before the room
	// counts as full.
	maxMisses = 8
)

// worth ranks the agent's work, on the scale of the user's sentences.
var worth = [kinds]float64{changed: 6, replied: 5, failed: 4.5, prose: 4, noted: 3, ran: 2.5, viewed: 2.5, event: 2}

// rankWork scores all that is not the user's. The latest of each kind in each
// member counts most, which gives a mix of kinds from all over the span.
func (d *draft) rankWork() {
	var later [kinds]int
	group := -1
	for i := len(d.entries) - 1; i >= 0; i-- {
		e := &d.entries[i]
		if e.kind.byUser() {
			continue
		}
		if e.group != group {
			group, later = e.group, [kinds]int{}
		}
		if e.text == "" || d.repeats(e.kind, e.text) || e.kind == viewed && d.seen[entryKey{changed, e.text}] {
			e.score = never
			continue
		}
		later[e.kind]++
		e.score = worth[e.kind]
		switch {
		case e.kind == prose: // a summary leads with what matters
			e.score += math.Log(float64(later[prose])) / 4
		case e.kind <= noted && announces(e.text):
			e.score = 0
			fallthrough
		default:
			e.score -= math.Log(float64(later[e.kind]))
		}
	}
}

// sortByScore puts the best first, and leaves equals in order.
func sortByScore(entries []*entry) {
	slices.SortStableFunc(entries, func(a, b *entry) int { return cmp.Compare(b.score, a.score) })
}

// fit chooses what to show within size, and renders it.
func (d *draft) fit(size Size) string {
	size.UserTokens = max(size.UserTokens, size.Tokens)
	ranking := d.ranking[:0]
	gather := func(statement bool) {
		start := len(ranking)
		for i := len(d.entries) - 1; i >= 0; i-- {
			if e := &d.entries[i]; e.statement == statement && e.score != never {
				ranking = append(ranking, e)
			}
		}
		sortByScore(ranking[start:])
	}
	gather(true)
	count := len(ranking)
	gather(false)
	d.ranking = ranking
	statements, others := ranking[:count], ranking[count:]

	// Statements come first. Only when many must go anyway do the least of them
	// make way for the agent's work; rules never do.
	wanted, rules := 0, 0
	for _, e := range statements {
		if wanted > 3*size.UserTokens {
			break
		}
		wanted += costOf(e, e.text)
		if e.score >= bindingGain {
			rules = wanted
		}
	}
	reserve := min(int(workShare*float64(size.Tokens)), max(wanted-size.UserTokens, 0)/4, max(size.UserTokens-rules, 0))
	p := packing{labelled: make([]bool, d.messages+1)}
	p.admit(statements, size.UserTokens-reserve)
	limit := max(size.Tokens, min(p.used+int(workShare*float64(size.Tokens)), size.UserTokens))
	if p.used <= size.Tokens && reserve == 0 {
		limit = size.Tokens
	}
	p.admit(others, limit)
	p.lengthen(others, limit)
	p.admit(statements, size.UserTokens)

	// Costs were summed by the entry, so the whole has the last word.
	limit = min(max(limit, p.used), size.UserTokens)
	for text := d.render(); text != ""; text = d.render() {
		excess := token.Estimate(text) - limit
		if excess <= 0 {
			return text
		}
		for i := len(ranking) - 1; i >= 0 && excess > 0; i-- {
			if e := ranking[i]; e.shown != "" {
				excess, e.shown = excess-e.cost, ""
			}
		}
	}
	return lastResort(ranking, size.Tokens)
}

// A packing tracks the room that the shown entries take.
type packing struct {
	used     int
	labelled []bool // by message of the user's: its label is paid for
}

// admit shows entries, in order and in their short forms, while they fit limit.
func (p *packing) admit(entries []*entry, limit int) {
	misses := 0
	for _, e := range entries {
		if e.shown != "" {
			continue
		}
		text := e.brief()
		cost := costOf(e, text)
		if e.kind.byUser() && p.labelled[e.group] {
			cost -= labelTokens[e.kind] - 1
		}
		if p.used+cost > limit {
			if misses++; misses == maxMisses {
				return
			}
			continue
		}
		e.shown, e.cost, misses = text, cost, 0
		p.used += cost
		if e.kind.byUser() {
			p.labelled[e.group] = true
		}
	}
}

// lengthen replaces short forms with whole texts while they fit limit.
func (p *packing) lengthen(entries []*entry, limit int) {
	for _, e := range entries {
		if e.shown == "" || e.shown == e.text || limit-p.used < (len(e.text)-len(e.shown))/8 {
			continue
		}
		if cost := costOf(e, e.text); p.used+cost-e.cost <= limit {
			p.used += cost - e.cost
			e.shown, e.cost = e.text, cost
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

func costOf(e *entry, text string) int { return labelTokens[e.kind] + token.Estimate(text) }

// brief returns the short form of an entry. Statements and files have none.
func (e *entry) brief() string {
	if e.statement || e.kind.isFiles() || len(e.text) <= briefBytes {
		return e.text
	}
	if call, outcome, ok := strings.Cut(e.text, arrow); ok && (e.kind == ran || e.kind == failed) {
		return shorten(call, briefBytes*2/3) + arrow + shorten(outcome, briefBytes*2/3)
	}
	return shorten(e.text, briefBytes*3/2)
}

// lastResort is the digest when no entry fits whole: the start of the best one.
func lastResort(ranking []*entry, tokens int) string {
	if len(ranking) > 0 {
		best := ranking[0]
		for n := len(best.text); n > 0; n = n * 7 / 8 {
			if line := labels[best.kind] + shorten(best.text, n); token.Estimate(line) <= tokens {
				return line
			}
		}
	} else if token.Estimate(nothing) <= tokens {
		return nothing
	}
	return ellipsis
}
