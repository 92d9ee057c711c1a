package fold

import (
	"slices"

	"github.com/pleat/pleat/internal/record"
)

// minDigestTokens is the least that a digest is worth showing at.
const minDigestTokens = 20

// finish writes the layout, and gives up what it must for it to fit: first the
// raw history before the newest round, then detail in the nodes and the ledger,
// then the middles of the largest messages, and last all but the cut's handle.
func (d *draft) finish() Layout {
	in, h := d.in, d.in.History
	if len(d.rounds) == 0 {
		// The newest round holds a compaction block, and nothing may go between the two.
		l := in.clipWithin(d.base, in.onlyClippable(d.keep.Anchor.indexes()), d.room/2)
		return d.unfolded(l.Clips)
	}
	l := d.write(false)
	excess := func() int { return l.measure(h, unlimited) - d.room }
	if in.Settings.NoDigests {
		return l
	}

	// A view this full would be refolded again within a step or two.
	if excess() > -d.free/4 && d.tail().From < d.newest().From {
		d.folded = len(d.chunks)
		d.startTail(d.newest().From)
		d.deepen()
		d.choose()
		l = d.write(false)
	}
	if over := excess(); over > 0 {
		d.condense(max(sizeOf(d.shown)+d.ledgerTokens-over-d.free/20, d.free/10))
		l = d.write(false)
	}
	if excess() <= 0 {
		return l
	}
	return d.squeeze()
}

// squeeze clips what is in view until it fits. The record's texts go before the
// words that say what to do, and those only before a refusal.
func (d *draft) squeeze() Layout {
	in, h, unclipped := d.in, d.in.History, d.layout
	cut, tail := unclipped.Cut, d.tail().indexes()
	all := in.onlyClippable(slices.Concat(cut.Kept(), tail))
	essential := slices.Concat(
		in.essential(slices.Concat(Span{0, cut.Opening}.indexes(), cut.Pins)),
		in.essential(slices.Concat(cut.Requests, tail)),
		slices.DeleteFunc([]int{h.Len() - 1}, in.long))

	excess := func(l Layout) int { return l.measure(h, unlimited) - d.room }
	attempt := func(clippable []int, bare bool, margins ...int) Layout {
		// Each starts from the same clips, so that a bare cut leaves the messages more.
		d.layout = unclipped
		l := d.write(bare)
		for _, margin := range margins {
			if excess(l) > 0 {
				d.layout = in.clipWithin(d.layout, clippable, in.shownTotal(d.layout, clippable)-excess(l)-margin)
				l = d.write(bare)
			}
		}
		return l
	}
	least := attempt(all, true, unlimited)
	if excess(least) > 0 {
		return least
	}
	for _, clippable := range [][]int{without(all, essential), all} {
		for _, bare := range []bool{false, true} {
			if l := attempt(clippable, bare, d.room/10, d.room/3, unlimited); excess(l) <= 0 {
				return l
			}
		}
	}
	return least
}

// condense brings the nodes and the ledger within tokens, as far as they go.
func (d *draft) condense(tokens int) {
	d.ledgerTokens = min(d.ledgerTokens, tokens/2)
	d.nodeTokens = tokens - d.ledgerTokens
	d.free = 0
	d.deepen()
	d.choose()
	if sizeOf(d.shown) <= d.nodeTokens || len(d.shown) == 0 {
		return
	}
	size := max(d.nodeTokens/len(d.shown)-nodeFrameTokens, minDigestTokens)
	for i, n := range d.shown {
		if n.size > size+nodeFrameTokens {
			shorter := *n
			shorter.shrink(record.Size{Tokens: size, UserTokens: size})
			d.shown[i] = &shorter
		}
	}
}
