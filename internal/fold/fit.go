package fold

import (
	"slices"

	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/token"
)

// fit writes the layout, and gives up what it must for it to fit: first the
// raw history before the newest round, then detail in the record,
// then the middles of the largest messages, and last all but the cut's handle.
func (p *planner) fit(d draft) (draft, Layout) {
	if len(p.rounds) == 0 {
		// The newest round holds a compaction block, and nothing may go between the two.
		l := p.in.clipWithin(p.base, p.keep.Anchor.indexes(), oversized.of(p.room))
		return d, p.unfolded(l.Clips)
	}
	l := p.write(d, wholeRecord)
	if p.excess(l) > -leastGrowth.of(d.free) && d.layout.TailStart() < p.newest().From {
		d = p.foldAllButNewest(d)
		l = p.write(d, wholeRecord)
	}
	if excess := p.excess(l); excess > 0 {
		d = p.condense(d, excess)
		l = p.write(d, wholeRecord)
	}
	if p.excess(l) > 0 {
		l = p.clipToFit(d)
	}
	return d, l
}

// excess returns by how much a layout's view is too large.
func (p *planner) excess(l Layout) int { return l.measure(p.in.History, unlimited) - p.room }

func (p *planner) foldAllButNewest(d draft) draft {
	d.folded = len(p.chunks)
	d = p.startTail(d, p.newest().From)
	return p.queueMerges(p.showReadiest(p.merge(d)))
}

// condense takes excess tokens out of the record, as far as they go.
func (p *planner) condense(d draft, excess int) draft {
	tokens := max(sizeOf(d.shown)+d.ledgerTokens+d.briefTokens-excess-condenseMargin.of(d.free), leastRecord.of(d.free))
	d.ledgerTokens = min(d.ledgerTokens, maxLedger.of(tokens))
	d.briefLimit = min(d.briefLimit, condensedBrief.of(tokens))
	d.briefTokens = token.Count(p.briefText(d))
	d.nodeTokens = tokens - d.ledgerTokens - d.briefTokens
	d.free = 0
	d = p.queueMerges(p.showReadiest(p.merge(d)))
	if sizeOf(d.shown) <= d.nodeTokens || len(d.shown) == 0 {
		return d
	}
	each := max(d.nodeTokens/len(d.shown)-record.NodeFrameTokens, record.MinDigestTokens)
	for i, n := range d.shown {
		if n.size > each+record.NodeFrameTokens {
			d.shown[i] = n.shrunk(record.Size{Tokens: each, UserTokens: each})
		}
	}
	return d
}

// clipToFit clips what is in view until it fits. The record's texts go before
// the words that say what to do, and those only before a refusal.
func (p *planner) clipToFit(d draft) Layout {
	in, cut := p.in, d.layout.Cut
	tail := d.layout.tail(in.History).indexes()
	all := in.onlyClippable(slices.Concat(cut.Kept(), tail))
	essential := slices.Concat(
		in.essential(slices.Concat(cut.opening(), cut.Pins)),
		in.essential(slices.Concat(cut.Requests, tail)),
		slices.DeleteFunc([]int{in.History.Len() - 1}, in.long))

	least := p.clipBy(d, all, bareRecord, unlimited)
	if p.excess(least) > 0 {
		return least
	}
	for _, clippable := range [][]int{without(all, essential), all} {
		for _, form := range []recordForm{wholeRecord, bareRecord} {
			if l := p.clipBy(d, clippable, form, p.room/10, p.room/3, unlimited); p.excess(l) <= 0 {
				return l
			}
		}
	}
	return least
}

// clipBy clips those messages by the view's excess and by each margin in turn, until it fits.
func (p *planner) clipBy(d draft, indexes []int, form recordForm, margins ...int) Layout {
	l := p.write(d, form)
	for _, margin := range margins {
		if excess := p.excess(l); excess > 0 {
			d.layout = p.in.clipWithin(d.layout, indexes, p.in.shownTotal(d.layout, indexes)-excess-margin)
			l = p.write(d, form)
		}
	}
	return l
}
