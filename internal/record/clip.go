package record

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/token"
)

const (
	// leastStartBytes is how much of its start a clipped piece always keeps.
	leastStartBytes = 64

	// maxSeparateBlocks is the longest run of text blocks that are clipped one by one.
	maxSeparateBlocks = 8

	// maxTokenBytes is the length of the longest o200k token.
	maxTokenBytes = 128

	// The shares of a clipped piece's room. The start gets the rest.
	endShare       = 0.25
	nameShare      = 0.25
	highlightShare = 0.15
)

// Clip returns texts for m.Replace that bring m within tokens, or as near as
// its skeleton allows. It returns nil if nothing can be gained.
//
// The largest pieces are clipped first. Each keeps its start, its end, the
// names, errors and rules from between them, and the handle of m. Where many
// pieces leave no room for that, they keep their starts and share one handle.
func Clip(m *message.Message, tokens int, recall Recall) map[int]string {
	if m.Tokens() <= tokens {
		return nil
	}
	var (
		plan  clipPlan
		texts map[int]string
		least int
	)
	for _, terse := range [...]bool{false, true} {
		plan = planClip(m, tokens, recall.pointer(m.ID), terse)
		texts = plan.spend(0)
		if least = m.Replace(texts).Tokens(); least <= tokens {
			break
		}
	}
	if least >= m.Tokens() {
		return nil
	}
	// Escapes, and tokens that join across a seam, show only in the whole.
	for spare := tokens - least; spare > 0; {
		fuller := plan.spend(spare)
		used := m.Replace(fuller).Tokens() - least
		if least+used <= tokens {
			return fuller
		}
		spare = spare*(tokens-least)/used - 1 - spare/200
	}
	return texts
}

// A clipPlan lists the pieces that clipping makes smaller, the smallest first.
type clipPlan struct {
	clips []clip
	// sharedHandle is set if the pieces have no handles of their own.
	sharedHandle string
}

// A clip is a piece that can be made smaller.
type clip struct {
	index  int
	joined int // how many of the pieces after it are part of text
	text   string
	handle string // as Recall words it; empty if another piece has it
	media  bool
	byUser bool
	least  string // its shortest form
	extra  int    // how many more tokens it takes whole
}

func planClip(m *message.Message, tokens int, handle string, terse bool) clipPlan {
	var plan clipPlan
	if terse {
		plan.sharedHandle, handle = handle, ""
	}
	pieces := m.Pieces()
	byUser := SpeechIn(nil, m).Typed != ""
	for i := 0; i < len(pieces); i++ {
		p := pieces[i]
		if p.Fixed {
			continue
		}
		c := clip{index: i, text: p.Text, handle: handle, media: p.Kind == message.MediaPiece}
		run := pieces[i : i+runLength(pieces[i:])]
		if len(run) > 1 {
			c.text, c.joined = joinTexts(run), len(run)-1
			i += c.joined
		}
		c.byUser = byUser && p.Kind == message.TextPiece
		if p.Kind == message.CallPiece {
			c.text = argumentText(p)
		}
		c.least = c.shortest()
		// Counting a giant exactly would only confirm that it cannot stay whole.
		whole := len(c.text)
		if c.media || whole/maxTokenBytes <= max(tokens, leastStartBytes) {
			whole = 0
			for _, p := range run {
				whole += p.Tokens()
			}
		}
		short := message.Piece{Kind: p.Kind, Name: p.Name, Text: c.least}
		if c.media || p.Kind == message.OtherPiece {
			short.Kind = message.TextPiece
		}
		if c.extra = whole - short.Tokens(); c.extra > 0 {
			plan.clips = append(plan.clips, c)
		}
	}
	slices.SortStableFunc(plan.clips, func(a, b clip) int { return cmp.Compare(a.extra, b.extra) })
	return plan
}

// runLength returns how many of the first pieces are clipped as one. A tool that
// lists things may give each a block, and their starts alone would not fit.
func runLength(pieces []message.Piece) int {
	n := 1
	for n < len(pieces) && pieces[n].Continues {
		n++
	}
	if n <= maxSeparateBlocks {
		return 1
	}
	return n
}

func joinTexts(pieces []message.Piece) string {
	texts := make([]string, len(pieces))
	for i, p := range pieces {
		texts[i] = p.Text
	}
	return strings.Join(texts, "\n")
}

// spend shares spare tokens out evenly. A piece that needs less than its share
// stays whole, and leaves the rest to the larger ones.
func (p clipPlan) spend(spare int) map[int]string {
	texts := map[int]string{}
	var cut []clip
	for i, c := range p.clips {
		switch {
		case c.extra <= spare/(len(p.clips)-i+len(cut)):
			spare -= c.extra
		case c.media:
			texts[c.index] = c.least
		default:
			cut = append(cut, c)
		}
	}
	for i, c := range cut {
		share := spare / (len(cut) - i)
		if c.extra <= share {
			spare -= c.extra
			continue
		}
		least := token.Count(c.least)
		texts[c.index] = c.within(least + share)
		spare -= token.Count(texts[c.index]) - least
		for n := range c.joined {
			texts[c.index+1+n] = ""
		}
	}
	if p.sharedHandle != "" && len(texts) > 0 {
		texts[slices.Min(slices.Collect(maps.Keys(texts)))] += "\n[all of this message: " + p.sharedHandle + "]"
	}
	return texts
}

func (c clip) shortest() string {
	if c.media {
		return "[" + strings.TrimSpace(strings.Trim(c.text, "[]")+" left out"+c.pointer()) + "]"
	}
	if c.handle == "" {
		return c.leastStart() + ellipsis
	}
	return c.join(c.leastStart(), "", "")
}

// leastStart includes any character that straddles leastStartBytes.
func (c clip) leastStart() string { return prefix(c.text, leastStartBytes+utf8.UTFMax-1) }

func (c clip) pointer() string {
	if c.handle == "" {
		return ""
	}
	return "; " + c.handle
}

// join puts the notice of what is left out between the start and the end.
func (c clip) join(start, details, end string) string {
	return fmt.Sprintf("%s\n[… %d bytes left out%s%s]\n%s", start, len(c.text)-len(start)-len(end), c.pointer(), details, end)
}

// within returns the piece in at most tokens, or in its shortest form.
func (c clip) within(tokens int) string {
	least := c.leastStart()
	room := tokens - token.Count(c.join(least, "", ""))
	if room <= 0 {
		return c.least
	}
	share := func(part float64) int { return int(part * float64(room)) }
	rest := c.text[len(least):]
	end := fitEdge(rest, share(endShare), wordSuffix)
	rest = rest[:len(rest)-len(end)]
	more := fitEdge(rest, share(1-endShare-nameShare-highlightShare), wordPrefix)
	start, middle := c.text[:len(least)+len(more)], rest[len(more):]

	lifted := Redact(ends(middle, scanBytes))
	details := c.highlights(lifted, share(highlightShare))
	const nameLabel = ". Names in it: "
	if names := hiddenNames(lifted, share(nameShare)-token.Count(nameLabel), start, end, details); names != "" {
		details = nameLabel + names + details
	}
	// What the details left unused goes to the start.
	unused := tokens - token.Count(c.join(start, details, end)) - 1
	if more = fitEdge(middle, unused, wordPrefix); more == middle {
		return c.text // arguments, which took more room as JSON
	}
	return c.join(c.text[:len(start)+len(more)], details, end)
}

// fitEdge returns nearly the longest edge of text that is within tokens. It
// counts a few times that many tokens, however long the text.
func fitEdge(text string, tokens int, edge func(string, int) string) string {
	const rounds, typicalTokenBytes = 8, 3
	best, tooLong := "", len(text)+1
	n := min(tokens*typicalTokenBytes, len(text))
	for range rounds {
		if n <= len(best) {
			break
		}
		part := edge(text, n)
		count := token.Count(part)
		if count > tokens {
			tooLong = len(part)
		} else if best = part; count >= tokens-tokens/100 || n == len(text) {
			break
		}
		if n = min(n*tokens/max(count, 1)*199/200, len(text)); n >= tooLong || n <= len(best) {
			n = (len(best) + min(tooLong, 2*len(best)+typicalTokenBytes)) / 2
		}
	}
	return best
}

// highlights returns lines from what is left out that must not be missed: the
// user's rules, or a tool's errors.
func (c clip) highlights(middle string, tokens int) string {
	var b strings.Builder
	var words []hash
	seen := map[string]bool{}
	for text, misses := middle, 0; text != "" && misses < maxMisses; {
		var line string
		if c.byUser {
			var r reading
			line, text = cutSentence(strings.TrimSpace(text))
			if r, words = read(prefix(line, statementBytes), words[:0]); r.cues&binding == 0 || r.isCode(line) {
				continue
			}
		} else if line, text, _ = strings.Cut(text, "\n"); severity(strings.TrimSpace(line)) == 0 {
			continue
		}
		if line = "\n> " + oneLine(line, statementBytes); seen[line] {
			continue
		}
		seen[line] = true
		if cost := token.Count(line); cost <= tokens {
			tokens -= cost
			b.WriteString(line)
		} else {
			misses++
		}
	}
	return b.String()
}

// hiddenNames returns the names that what is left out uses most and shown lacks.
func hiddenNames(left string, tokens int, shown ...string) string {
	if tokens <= 0 {
		return ""
	}
	var t tally
	scanNames(left, func(name string) {
		at := t.at(name, 0)
		t.mentions[at].weight++
	})
	names := make([]string, len(t.mentions))
	for i, m := range t.ranked() {
		names[i] = m.name
	}
	list := newNameList(names)
	for _, text := range shown {
		list.exclude(text)
	}
	return list.text(tokens)
}

// argumentText gives a call's arguments unescaped, one to a line. Long ones go
// last, so that a path survives the clipping of the content beside it.
func argumentText(call message.Piece) string {
	var b strings.Builder
	arguments := call.Arguments()
	for _, long := range [...]bool{false, true} {
		for _, a := range arguments {
			if len(a.Value) > maxPathBytes != long {
				continue
			}
			if b.Len() > 0 {
				b.WriteByte('\n')
			}
			if a.Key != "" {
				b.WriteString(a.Key + ": ")
			}
			b.WriteString(a.Value)
		}
	}
	return b.String()
}
