package record

import (
	"math"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/token"
)

const (
	// never is the score of an entry that is not worth any room.
	never = -math.MaxFloat64
	// scoreSteps is how finely scores are told apart.
	scoreSteps = 1 << 10
	// briefBytes is the length of a line's short form. All that is kept gets its
	// short form before any gets its whole text.
	briefBytes = 120
	// workShare is the part of Size.Tokens that reports the agent's work when
	// the user has said far more than fits.
	workShare = 0.4
	// staleLoss is taken from a line that tells nothing new: it announces the
	// next one, has the outcome of a later one, or is a failure that was run again.
	staleLoss = 3
	// outlivedLoss is taken from a failure in any member but the newest. If it
	// still mattered it would have come up again.
	outlivedLoss = 2
	// writingGain lifts a command that changes files towards a changed file's worth.
	writingGain = 2
	// maxMisses is how many entries in a row may be too large before the room
	// counts as full.
	maxMisses = 8
)

// worth ranks the agent's work, on the scale of the user's sentences.
var worth = [kinds]float64{changed: 6, replied: 5, failed: 4.5, prose: 4, noted: 3, ran: 2.5, viewed: 2.5, event: 2}

// writingCommands are how an agent that has only a shell changes files.
var writingCommands = []string{"sed -i", "cat > ", "cat >> ", "| tee ", "git apply", "git commit", "patch -p", " mv ", " cp "}

// rankWork scores all that is not the user's. The latest of each kind in each
// member counts most, which gives a mix of kinds from all over the span.
func (d *draft) rankWork() {
	var later [kinds]int
	group, newest := -1, -1
	for i := range slices.Backward(d.entries) {
		e := &d.entries[i]
		if e.kind.byUser() {
			continue
		}
		if e.group != group {
			group, newest, later = e.group, max(newest, e.group), [kinds]int{}
		}
		if e.text == "" || d.repeats(e.kind, e.text) || e.kind == viewed && d.seen[entryKey{changed, e.text}] {
			e.score = never
			continue
		}
		e.score = worth[e.kind]
		switch e.kind {
		case ran, failed:
			call, outcome, ok := strings.Cut(e.text, arrow)
			rerun := d.repeats(anyCall, call)
			switch {
			case ok && d.repeats(anyOutcome, prefix(outcome, briefBytes/2)), rerun && e.kind == failed:
				e.score -= staleLoss
			case e.kind == failed && e.group != newest:
				e.score -= outlivedLoss
			case e.kind == ran && hasAny(call, writingCommands...):
				e.score += writingGain
			}
		case noted:
			if announces(e.text) || len(e.text) <= briefBytes && strings.HasSuffix(e.text, ":") {
				e.score -= staleLoss
			}
		}
		later[e.kind]++
		if place := math.Log(float64(later[e.kind])); e.kind == prose {
			e.score += place / 4 // a summary leads with what matters
		} else {
			e.score -= place
		}
	}
}

// fit chooses what to show within size, and renders it.
func (d *draft) fit(size Size) string {
	size.UserTokens = max(size.UserTokens, size.Tokens)
	statements, others := d.rank()
	work := int(workShare * float64(size.Tokens))
	p := packing{labelled: make([]bool, d.messages+1)}
	p.admit(statements, size.UserTokens-d.reserve(statements, work, size.UserTokens))
	limit := max(size.Tokens, min(p.used+work, size.UserTokens))
	p.admit(others, limit)
	p.lengthen(others, limit)
	p.admit(statements, size.UserTokens)

	// Costs were summed by the entry, so the whole has the last word.
	limit = max(limit, p.used)
	for text := d.render(); text != ""; text = d.render() {
		excess := token.Estimate(text) - limit
		if excess <= 0 {
			return text
		}
		for i := len(d.ranking) - 1; i >= 0 && excess > 0; i-- {
			if e := d.ranking[i]; e.shown != "" {
				excess, e.shown = excess-e.cost, ""
			}
		}
	}
	return lastResort(d.ranking, size.Tokens)
}

// rank fills d.ranking with the statements and then the other entries, each
// best first. Among equals the newest leads.
func (d *draft) rank() (statements, others []*entry) {
	d.ranking = d.ranking[:0]
	start := 0
	for _, statement := range [...]bool{true, false} {
		// Plain numbers sort several times faster than entries do.
		keys := d.keys[:0]
		for i := range d.entries {
			if e := &d.entries[i]; e.statement == statement && e.score != never {
				keys = append(keys, int64(e.score*scoreSteps)<<32|int64(i))
			}
		}
		slices.Sort(keys)
		start, d.keys = len(d.ranking), keys
		for _, key := range slices.Backward(keys) {
			d.ranking = append(d.ranking, &d.entries[uint32(key)])
		}
	}
	return d.ranking[:start], d.ranking[start:]
}

// reserve returns how much of room, at most work, the statements must leave to
// the agent. They leave none unless many must go anyway, and rules never do.
func (d *draft) reserve(statements []*entry, work, room int) int {
	const overflowPerToken = 4
	wanted, rules := 0, 0
	for _, e := range statements {
		if wanted > room+overflowPerToken*work {
			break
		}
		if wanted += costOf(e, e.text); e.rule && wanted <= room {
			rules = wanted
		}
	}
	if !d.dialogue {
		work = min(work, max(wanted-room, 0)/overflowPerToken)
	}
	return max(min(work, room-rules), 0)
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

func costOf(e *entry, text string) int {
	cost := labelTokens[e.kind] + token.Estimate(text)
	if e.kind == excerpted && !e.opens {
		cost++ // for the resumption
	}
	return cost
}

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
