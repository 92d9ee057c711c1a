package fold

import (
	"slices"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/token"
)

// frameTokens is about what the record's intro and outro take.
const frameTokens = 110

// A draft is a refold being worked out for one budget.
type draft struct {
	*Refold
	pyramid *pyramid
	history ident.ID
	room    int
	shadow  bool
	// leaves holds the last cut's tiles, then a node for every chunk.
	leaves []*node

	// layout has the clips and the stale thinking so far. Its cut has no texts yet.
	layout Layout
	// ahead is the cut's Ahead.
	ahead int
	// free is the room behind the head, and target the part of it to fill.
	free, target int
	// nodeTokens and ledgerTokens are what those are allowed.
	nodeTokens, ledgerTokens int
	ledger                   record.Ledger
	// folded counts the chunks that are folded.
	folded int
	// wanted is the frontier once all its summaries are made, with the merges
	// that are due. shown is the one that goes into the view.
	wanted, shown []*node
}

func (d *draft) newest() Span { return d.rounds[len(d.rounds)-1] }

// boundary returns where the first n chunks end.
func (d *draft) boundary(n int) int {
	if n == 0 {
		return d.rounds[0].From
	}
	return d.chunks[n-1].To
}

func (d *draft) tail() Span { return Span{d.layout.Cut.Folded.To, d.in.History.Len()} }

func (d *draft) tailTokens() int { return d.layout.spanTokens(d.in.History, d.tail()) }

// startTail moves the start of the raw tail, and works out what is carried over it.
func (d *draft) startTail(index int) {
	index = max(index, d.floor)
	folded := d.unread[:len(d.unread)-len(roundsFrom(d.unread, index))]
	cut := &Cut{Length: d.in.History.Len(), Folded: Span{d.start, index}, keep: d.in.carry(d.keep, folded, index)}
	d.layout.Cut = cut
	d.clipWords(cut.Pins, d.in.Settings.Head)
	d.clipWords(cut.Requests, d.in.Budget/4)
	d.clipGroup(cut.Carried, d.in.Budget/4)
}

func (d *draft) clipGroup(indexes []int, tokens int) {
	d.layout = d.in.clipWithin(d.layout, d.in.onlyClippable(indexes), tokens)
}

// clipWords is clipGroup for what the user wrote, of which the essential stays whole.
func (d *draft) clipWords(indexes []int, tokens int) {
	whole := d.in.essential(indexes)
	rest := without(indexes, whole)
	d.clipGroup(rest, max(tokens-d.in.shownTotal(d.layout, without(indexes, rest)), tokens/4))
}

// standingRequest returns the messages of a long request that the last cut
// carried and this one will carry again. Behind the record it would be written
// to the cache anew at each refold, so it goes ahead of it.
func (d *draft) standingRequest() []int {
	in := d.in
	request := slices.DeleteFunc(slices.Clone(d.keep.Requests), in.besideResult)
	// The next request may lie before the floor, if a compaction block has moved that.
	since := Span{d.unread[0].From, in.History.Len()}
	if in.shownTotal(d.layout, request) <= d.room/10 || slices.ContainsFunc(since.indexes(), in.asks) {
		return nil
	}
	return request
}

// shape chooses the tail and the nodes that bring the view down to the low-water mark.
func (d *draft) shape() {
	in, s := d.in, d.in.Settings
	d.layout.Cut = &Cut{keep: d.keep}
	d.clipWords(Span{0, d.keep.Opening}.indexes(), s.Head)
	d.clipNewest()
	standing := d.standingRequest()
	head := slices.Concat(Span{0, d.keep.Opening}.indexes(), d.keep.Anchor.indexes(), d.keep.Pins, standing)
	d.ahead, d.free = len(standing), max(d.room-in.shownTotal(d.layout, head), 0)
	d.target = share(d.free, s.LowWater)

	recent := min(s.Recent, d.target*2/5)
	d.folded = d.chunksBefore(recent)
	d.startTail(d.boundary(d.folded))

	// What is carried is rewritten at each refold, so it counts towards the mark.
	carried := in.shownTotal(d.layout, without(d.layout.Cut.Kept(), head))
	spend := max(d.target-carried, d.target*2/3) - frameTokens
	d.reserveLedger(min(in.Budget/10, d.target/4))
	if s.HoldRecent {
		recent = s.Recent
	}
	// A large newest round is soon folded itself, so it does not squeeze the nodes.
	d.nodeTokens = spend - d.ledgerTokens - recent
	d.deepen()

	for unfolding := true; unfolding; {
		unfolding = d.unfoldChunk(spend - d.ledgerTokens)
	}
	d.choose()
}

// unfoldChunk gives the newest chunk back to the tail, if that brings the nodes
// and the tail nearer to tokens and costs no summary. Nodes seldom fill their
// room exactly, and what they leave is best spent on raw history.
func (d *draft) unfoldChunk(tokens int) bool {
	h, n := d.in.History, d.folded-1
	if n < 0 || d.boundary(n) < d.floor || len(d.tiles)+n == 0 {
		return false
	}
	layout, nominal := d.layout, d.in.Settings.Chunk
	others := sizeOf(d.wanted) - d.leaves[len(d.tiles)+n].size
	spare := tokens - others - d.tailTokens()
	// The ends of a large recent message tell the model more than its node does.
	large := slices.DeleteFunc(d.chunks[n].indexes(), func(i int) bool { return layout.tokens(h, i) <= nominal })
	if excess := layout.spanTokens(h, d.chunks[n]) - spare; excess > nominal/2 && !d.in.Settings.NoDigests {
		if size := d.in.shownTotal(layout, large) - excess; size > len(large)*nominal/2 {
			layout = d.in.clipWithin(layout, d.in.onlyClippable(large), size)
		}
	}
	chunk := layout.spanTokens(h, d.chunks[n])
	left := others + spare + min(chunk, nominal)/2 - chunk
	if left < others {
		return false
	}
	wanted := d.pyramid.deepen(d.leaves[:len(d.tiles)+n], min(left, d.nodeTokens))
	if sizeOf(wanted) > left || d.in.Summarizing && unsummarized(wanted) > unsummarized(d.wanted) {
		return false
	}
	d.folded, d.wanted, d.layout = n, wanted, layout
	d.startTail(d.boundary(n))
	return true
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

// clipNewest keeps the newest round from crowding out everything else.
func (d *draft) clipNewest() {
	in, newest := d.in, d.newest().indexes()
	for _, i := range newest {
		if d.layout.tokens(in.History, i) > in.oversized() {
			d.clipGroup([]int{i}, in.clipTokens())
		}
	}
	if in.shownTotal(d.layout, newest) > in.Budget*3/5 {
		d.clipGroup(newest, in.oversized())
	}
}

// chunksBefore returns how many chunks to fold for the tail to be nearest to that size.
func (d *draft) chunksBefore(recent int) int {
	h, s := d.in.History, d.in.Settings
	n := len(d.chunks)
	tail := d.layout.spanTokens(h, Span{d.boundary(n), h.Len()})
	for ; n > 0 && d.boundary(n-1) >= d.floor; n-- {
		chunk := d.layout.spanTokens(h, d.chunks[n-1])
		if s.HoldRecent && tail >= s.Recent || !s.HoldRecent && tail+chunk-min(chunk, s.Chunk)/2 > recent {
			break
		}
		tail += chunk
	}
	return n
}

// reserveLedger reads the new history into the ledger, and sets aside the room that it can use.
func (d *draft) reserveLedger(tokens int) {
	if d.in.Settings.NoDigests {
		return
	}
	from := 0
	if d.shadow {
		// The shadow is planned often and shown never, so the last ledger's size will do.
		if d.ledgerTokens = tokens; d.base.Cut != nil {
			d.ledgerTokens = min(tokens, token.Estimate(d.base.Cut.Outro))
		}
		return
	}
	if cut := d.base.Cut; cut != nil {
		d.ledger, from = cut.Ledger, cut.Length
	}
	d.ledger = d.ledger.Add(d.in.History.from(from), tokens)
	d.ledgerTokens = token.Count(d.ledger.Text(tokens, nil))
}

func (d *draft) deepen() {
	d.wanted = d.pyramid.deepen(d.leaves[:len(d.tiles)+d.folded], d.nodeTokens)
}

// choose settles what is shown of the wanted nodes, and queues the merges that are due.
func (d *draft) choose() {
	switch {
	case d.in.Settings.NoDigests:
		d.shown, _ = summariesOf(d.wanted)
		end := d.start
		for _, n := range d.shown {
			end += n.Length
		}
		d.startTail(end)
	default:
		// Summaries in hand are worth a view somewhat over the mark.
		d.shown = readiest(d.wanted, d.nodeTokens+d.free/10)
		d.coverRest()
	}
	if due := d.pyramid.cadence(d.wanted[:len(d.wanted)-d.partials()]); d.in.Summarizing && due != nil {
		d.wanted = d.pyramid.apply(d.wanted, due, 0)
	}
}

func (d *draft) partials() int {
	if n := len(d.wanted); n > 0 && d.wanted[n-1].partial {
		return 1
	}
	return 0
}

// coverRest adds a node for what is folded beyond the last whole chunk.
func (d *draft) coverRest() {
	rest := Span{d.boundary(d.folded), d.tail().From}
	if rest.From == rest.To {
		return
	}
	h := d.in.History
	n := d.pyramid.node(h.chunkNode(rest), func(size record.Size) string { return record.Extract(h.slice(rest), size) })
	n.partial = true
	d.wanted, d.shown = append(slices.Clip(d.wanted), n), append(slices.Clip(d.shown), n)
}
