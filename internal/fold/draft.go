package fold

import (
	"slices"

	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/token"
)

// A planner holds what stays the same while a refold is worked out for one
// budget. Its methods are stages: each takes a draft and returns the next.
type planner struct {
	*Refold
	stored  Stored
	pyramid *pyramid
	room    int
	// shadow is set if only the plan's work is wanted, and no view.
	shadow bool
	// leaves holds the older nodes, which the last cut has left, then a node for every chunk.
	leaves []*node
	older  int
	// briefer is nil for a shadow.
	briefer *briefer
}

// A draft is a refold as far as it has been decided.
type draft struct {
	// layout has the clips and the stale thinking so far. Its cut has no texts yet.
	layout Layout
	// head lists the messages that stand ahead of the record, of which ahead are the latest request's.
	head  []int
	ahead int
	// free is the room behind the head, and target the part of it to fill.
	free, target int
	// folded counts the chunks that are folded.
	folded int

	// nodeTokens and ledgerTokens are what those are allowed.
	nodeTokens, ledgerTokens int
	// heldTokens is how much the notes may take before they are merged without a call in context.
	heldTokens int
	ledger     record.Ledger
	// briefLimit is the most that the brief may take, and briefTokens what it is expected to.
	briefLimit, briefTokens int
	// wanted is the frontier once all its summaries are made, with the merges
	// that are due. shown is the one that goes into the view.
	wanted, shown []*node
}

// draft chooses the tail and the nodes that bring the view down to the low-water mark.
func (p *planner) draft() draft {
	if len(p.rounds) == 0 {
		return draft{}
	}
	d := p.begin()
	recent := p.recentTokens(d)
	d = p.foldChunks(d, p.chunksToFold(d, recent))
	d = p.reserveBrief(d)
	d = p.reserveLedger(d, recent)
	d = p.fill(d, recent, p.in.Settings.Chunk)
	return p.queueMerges(p.showReadiest(d))
}

// begin clips the head and the newest round, and measures the room that the head leaves.
func (p *planner) begin() draft {
	in := p.in
	l := p.base
	if !in.KeepThinking {
		l = l.Strip(in.History, 0)
	}
	if n := len(l.Stale); n > 0 {
		// Nothing before the tail keeps its thinking, so one span says it all.
		l.Stale = []Span{{0, l.Stale[n-1].To}}
	}
	l.Cut = &Cut{keep: p.keep}
	l = in.clipWords(l, p.keep.opening(), in.Settings.Head)
	l = p.clipNewest(l)

	standing := p.standingRequest(l)
	head := slices.Concat(p.keep.opening(), p.keep.Anchor.indexes(), p.keep.Pins, standing)
	free := max(p.room-in.shownTotal(l, head), 0)
	return draft{layout: l, head: head, ahead: len(standing), free: free, target: share(free, in.Settings.LowWater)}
}

// clipNewest keeps the newest round from crowding out everything else.
func (p *planner) clipNewest(l Layout) Layout {
	in, newest := p.in, p.newest().indexes()
	for _, i := range newest {
		if l.tokens(in.History, i) > oversized.of(in.Budget) {
			l = in.clipWithin(l, []int{i}, clippedSize.of(in.Budget))
		}
	}
	if in.shownTotal(l, newest) > oversizedRound.of(in.Budget) {
		l = in.clipWithin(l, newest, oversized.of(in.Budget))
	}
	return l
}

// standingRequest returns the messages of a long request that the last cut
// carried and this one will carry again. Behind the record it would be written
// to the cache anew at each refold, so it goes ahead of it.
func (p *planner) standingRequest(l Layout) []int {
	in := p.in
	request := in.withoutAdditions(p.keep.Requests)
	// The next request may lie before the last tail, if a compaction block has moved that.
	since := Span{p.unread[0].From, in.History.Len()}
	if in.shownTotal(l, request) <= longRequest.of(p.room) || slices.ContainsFunc(since.indexes(), in.asks) {
		return nil
	}
	return request
}

func (p *planner) recentTokens(d draft) int { return min(p.in.Settings.Recent, maxRecent.of(d.target)) }

// chunksBefore returns how many chunks to fold for the tail to be nearest to that size.
func (p *planner) chunksBefore(l Layout, recent int) int {
	return p.chunksUntil(l, func(tail, chunk int) bool { return tail+chunk-min(chunk, p.in.Settings.Chunk)/2 > recent })
}

// chunksUntil leaves the newest chunks to the tail until it is full, and counts the others.
func (p *planner) chunksUntil(l Layout, full func(tail, nextChunk int) bool) int {
	h := p.in.History
	n := len(p.chunks)
	tail := l.spanTokens(h, Span{p.boundary(n), h.Len()})
	for ; n > 0 && p.boundary(n-1) >= p.lastTail; n-- {
		chunk := l.spanTokens(h, p.chunks[n-1])
		if full(tail, chunk) {
			break
		}
		tail += chunk
	}
	return n
}

// foldChunks folds the first n chunks.
func (p *planner) foldChunks(d draft, n int) draft {
	d.folded = n
	return p.startTail(d, p.boundary(n))
}

// startTail moves the start of the raw tail, and works out what is carried over it.
func (p *planner) startTail(d draft, index int) draft {
	in := p.in
	index = max(index, p.lastTail)
	folded := p.unread[:len(p.unread)-len(roundsFrom(p.unread, index))]
	cut := &Cut{Length: in.History.Len(), Folded: Span{p.start, index}, keep: in.carry(p.keep, folded, index)}
	d.layout.Cut = cut
	d.layout = in.clipWords(d.layout, cut.Pins, in.Settings.Head)
	d.layout = in.clipWords(d.layout, cut.Requests, maxCarried.of(in.Budget))
	d.layout = in.clipWithin(d.layout, cut.Carried, maxCarried.of(in.Budget))
	return d
}

// reserveLedger reads the new history into the ledger, and sets aside the room that it can use.
func (p *planner) reserveLedger(d draft, recent int) draft {
	last := p.base.Cut
	d.ledgerTokens = maxLedger.of(d.target - recent)
	if p.shadow {
		// The shadow is planned often and shown never, so the last ledger's size will do.
		if last != nil {
			d.ledgerTokens = min(d.ledgerTokens, max(token.Estimate(last.Outro)-last.BriefTokens, 0))
		}
		return d
	}
	read := 0
	if last != nil {
		d.ledger, read = last.Ledger, last.Length
	}
	d.ledger = d.ledger.Add(p.in.History.from(read), d.ledgerTokens)
	d.ledgerTokens = token.Count(d.ledger.Text(d.ledgerTokens, nil))
	return d
}

// fill merges the nodes down to the room that a tail of recent tokens leaves.
// They seldom fill it exactly, and the rest is best spent on raw history, in
// which messages of over large tokens may be clipped.
func (p *planner) fill(d draft, recent, large int) draft {
	tokens := p.fillTokens(d)
	// A large newest round is soon folded itself, so it does not squeeze the nodes.
	d.nodeTokens = tokens - recent
	d.heldTokens = d.nodeTokens + 2*summaryAllowance.of(d.free)
	d = p.merge(d)
	for {
		next, ok := p.unfoldChunk(d, tokens, large)
		if !ok {
			break
		}
		d = next
	}
	// What a short tail leaves goes to the nodes, unless summaries were made ahead for the merges as they are.
	h := p.in.History
	if left := tokens - d.layout.spanTokens(h, d.layout.tail(h)); left > d.nodeTokens && !p.in.Summarizing {
		d.nodeTokens = left
		d = p.merge(d)
	}
	return d
}

// fillTokens returns what the low-water mark leaves for the nodes and the tail.
func (p *planner) fillTokens(d draft) int {
	// The brief and what is carried are rewritten at each refold, so they count towards the mark.
	carried := d.briefTokens + p.in.shownTotal(d.layout, without(d.layout.Cut.Kept(), d.head))
	return max(d.target-carried, leastUncarried.of(d.target)) - record.FrameTokens - d.ledgerTokens
}

// merge brings the folded nodes within their room.
func (p *planner) merge(d draft) draft {
	d.wanted = p.deepen(d, p.leavesOf(d.folded), d.nodeTokens)
	return d
}

// unfoldChunk gives the newest folded chunk back to the tail, if that brings
// the nodes and the tail nearer to tokens and costs no summary.
func (p *planner) unfoldChunk(d draft, tokens, large int) (draft, bool) {
	in, h, n := p.in, p.in.History, d.folded-1
	if n < 0 || p.boundary(n) < p.lastTail || p.older+n == 0 || p.hasNote && n == 0 {
		return d, false
	}
	others := sizeOf(d.wanted) - p.leaves[p.older+n].size
	spare := tokens - others - d.layout.spanTokens(h, d.layout.tail(h))
	layout := in.clipLarge(d.layout, p.chunks[n], spare, large)
	chunk := layout.spanTokens(h, p.chunks[n])
	left := others + spare + min(chunk, in.Settings.Chunk)/2 - chunk
	if left < others {
		return d, false
	}
	wanted := p.deepen(d, p.leavesOf(n), min(left, d.nodeTokens))
	if sizeOf(wanted) > left || in.Summarizing && unsummarized(wanted) > unsummarized(d.wanted) {
		return d, false
	}
	d.wanted, d.layout = wanted, layout
	return p.foldChunks(d, n), true
}

// unsummarized counts the messages that only a digest stands for.
func unsummarized(frontier []*node) (messages int) {
	for _, n := range frontier {
		if !n.summarized {
			messages += n.Length
		}
	}
	return messages
}

// showReadiest settles what is shown of the wanted nodes, and adds a partial
// node for what is folded beyond the last whole chunk.
func (p *planner) showReadiest(d draft) draft {
	d.shown = readiest(d.wanted, d.nodeTokens+summaryAllowance.of(d.free))
	if rest := (Span{p.boundary(d.folded), d.layout.TailStart()}); rest.From != rest.To {
		n := p.pyramid.node(p.in.History.chunkNode(rest), p.read(rest).Digest)
		n.partial = true
		d.wanted = append(slices.Clip(d.wanted), n)
		d.shown = append(slices.Clip(d.shown), n)
	}
	return d
}

// queueMerges adds the merges that are due on cadence to what is wanted.
func (p *planner) queueMerges(d draft) draft {
	whole := slices.DeleteFunc(slices.Clone(d.wanted), func(n *node) bool { return n.partial })
	if due := p.pyramid.cadence(whole); p.in.Summarizing && !p.in.Noting && due != nil {
		d.wanted = p.pyramid.apply(d.wanted, due, 0)
	}
	return d
}

// leavesOf returns the unmerged frontier that ends with the first n chunks.
func (p *planner) leavesOf(n int) []*node { return p.leaves[:p.older+n] }
