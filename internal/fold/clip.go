package fold

import (
	"maps"
	"slices"

	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/record"
)

// clipWithin clips the largest of those messages that may be clipped to one size,
// so that together they keep within tokens or else are down to their skeletons.
func (in *Input) clipWithin(l Layout, indexes []int, tokens int) Layout {
	size := func(i int) int { return in.shownTokens(l, i) }
	open := in.onlyClippable(indexes)
	l.Clips = maps.Clone(l.Clips)
	// A message that cannot come down to the level takes more than its share,
	// and the level falls for the others.
	for len(open) > 0 {
		level := commonSize(open, size, tokens)
		before := len(open)
		open = slices.DeleteFunc(open, func(i int) bool {
			if size(i) > level {
				in.clip(&l, i, level)
			}
			if size(i) <= level {
				return false
			}
			tokens -= size(i)
			return true
		})
		if len(open) == before {
			break
		}
	}
	return l
}

// clipWords is clipWithin for what the user wrote, of which the essential stays
// whole. The rest keeps a quarter of the room even so.
func (in *Input) clipWords(l Layout, indexes []int, tokens int) Layout {
	rest := without(indexes, in.essential(indexes))
	whole := in.shownTotal(l, without(indexes, rest))
	return in.clipWithin(l, rest, max(tokens-whole, tokens/4))
}

// clipLarge brings a chunk within tokens by clipping its messages of over large
// tokens, if each keeps half a chunk: their ends tell the model more than a node does.
func (in *Input) clipLarge(l Layout, chunk Span, tokens, large int) Layout {
	h, nominal := in.History, in.Settings.Chunk
	excess := l.spanTokens(h, chunk) - tokens
	if excess <= nominal/2 {
		return l
	}
	indexes := slices.DeleteFunc(chunk.indexes(), func(i int) bool { return l.tokens(h, i) <= large })
	size := in.shownTotal(l, indexes) - excess
	if size <= len(indexes)*nominal/2 {
		return l
	}
	return in.clipWithin(l, indexes, size)
}

// commonSize returns the largest size to which the messages can be cut to total at most tokens.
func commonSize(indexes []int, size func(int) int, tokens int) int {
	sizes := make([]int, len(indexes))
	for n, i := range indexes {
		sizes[n] = size(i)
	}
	slices.Sort(sizes)
	for n, s := range sizes {
		if level := tokens / (len(sizes) - n); s > level {
			return max(level, 0)
		}
		tokens -= s
	}
	return unlimited
}

// clip shortens one message in l, whose Clips the caller owns.
func (in *Input) clip(l *Layout, i, tokens int) {
	m := in.History.At(i)
	if l.stale(i) && m.Has(message.Thinking) {
		if bare := m.WithoutThinking(); bare != nil {
			tokens += m.Tokens() - bare.Tokens()
		}
	}
	texts := record.Clip(m, tokens, in.Recall)
	if texts == nil {
		return
	}
	clip := newClip(i, m.ID, texts)
	if old := l.Clips[i]; old != nil && old.apply(m).Tokens() <= clip.apply(m).Tokens() {
		return
	}
	if l.Clips == nil {
		l.Clips = map[int]*Clip{}
	}
	l.Clips[i] = clip
}

// shownTokens is what a message takes in the view. Of a carried request or a
// pin, that is the user's words without the results beside them.
func (in *Input) shownTokens(l Layout, i int) int {
	if l.Cut != nil && (slices.Contains(l.Cut.Requests, i) || slices.Contains(l.Cut.Pins, i)) {
		return l.show(in.History, i).UserWords().Tokens()
	}
	return l.tokens(in.History, i)
}

func (in *Input) shownTotal(l Layout, indexes []int) (tokens int) {
	for _, i := range indexes {
		tokens += in.shownTokens(l, i)
	}
	return tokens
}

// essential returns those of the messages that say what to do, if they are
// short: the first and last in which the user spoke, and in which the user asked.
func (in *Input) essential(indexes []int) []int {
	var ends []int
	for _, is := range []func(int) bool{in.speaks, in.asks} {
		if found := slices.DeleteFunc(slices.Clone(indexes), func(i int) bool { return !is(i) }); len(found) > 0 {
			ends = append(ends, found[0], found[len(found)-1])
		}
	}
	return slices.DeleteFunc(ends, in.long)
}

func (in *Input) long(i int) bool { return in.History.At(i).Tokens() > maxEssential.of(in.Budget) }

func without(indexes, others []int) []int {
	return slices.DeleteFunc(slices.Clone(indexes), func(i int) bool { return slices.Contains(others, i) })
}

func (in *Input) onlyClippable(indexes []int) []int {
	return slices.DeleteFunc(slices.Clone(indexes), func(i int) bool { return !in.clippable(i) })
}
