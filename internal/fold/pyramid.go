package fold

import (
	"cmp"
	"slices"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/token"
)

// A frontier longer than exactNodes is far too large, and only estimated.
const exactNodes = 256

// A node is a stored node, or one to be stored, as a plan sees it.
type node struct {
	store.Node
	stored bool
	digest record.Digest
	// parts are the nodes that this plan merged into it.
	parts   []*node
	partial bool

	// text is the summary or the digest, and size what it takes in a view.
	text       string
	summarized bool
	size       int
	exact      bool
}

// A pyramid turns a frontier, the nodes that cover the folded span, into a smaller one.
type pyramid struct {
	settings    Settings
	summarizing bool
	known       map[ident.ID]store.Node
	// merges lists the known merges by their first member, but for those written in context, which may be another branch's.
	merges map[ident.ID][]store.Node
	// made holds this plan's merges, since it tries many frontiers.
	made map[ident.ID]*node
	// demand is shortMerges, unless an experiment replaces it.
	demand func(frontier []*node, tokens int) []Span
}

func newPyramid(in *Input, known []store.Node) *pyramid {
	p := &pyramid{settings: in.Settings, summarizing: in.Summarizing, known: map[ident.ID]store.Node{}, merges: map[ident.ID][]store.Node{}}
	p.made = map[ident.ID]*node{}
	p.demand = p.shortMerges
	for _, n := range known {
		if _, repeated := p.known[n.ID]; !repeated && n.Level > 1 && n.History.IsZero() {
			p.merges[n.Members[0]] = append(p.merges[n.Members[0]], n)
		}
		p.known[n.ID] = n
	}
	for _, merges := range p.merges {
		slices.SortFunc(merges, func(a, b store.Node) int {
			return cmp.Or(cmp.Compare(min(len(b.Summary), 1), min(len(a.Summary), 1)), b.Length-a.Length, a.ID.Compare(b.ID))
		})
	}
	return p
}

// node returns the known node with the wanted one's ID, or else a new one with a digest from write.
func (p *pyramid) node(wanted store.Node, write func(record.Size) record.Digest) *node {
	n := &node{Node: wanted}
	if known, ok := p.known[wanted.ID]; ok {
		n.Node, n.stored = known, true
	}
	size, limit := p.digestSize(n.Level, n.Weight), p.settings.Summary
	if !n.History.IsZero() {
		size = record.Size{Tokens: 2 * limit, UserTokens: noteSummaries * limit}
		limit *= mergeSummaries + 1
	}
	if n.stored {
		n.digest = record.DecodeDigest(n.Digest)
	} else {
		n.digest = write(size)
		n.Digest = n.digest.Encode()
	}
	n.summarized = n.Summary != ""
	switch {
	case !n.summarized:
		n.text = n.digest.String()
	case !n.History.IsZero() && token.Count(n.Summary) < scantNote.of(p.settings.Summary):
		n.text = n.Summary + "\n" + n.digest.String()
	default:
		// Nodes are shared, so a text may have been written for a larger budget.
		n.text = record.Trim(n.Summary, limit)
	}
	n.size = token.Estimate(n.text) + record.NodeFrameTokens
	if n.stored && !n.summarized && n.size > size.UserTokens+record.NodeFrameTokens {
		return n.shrunk(size)
	}
	return n
}

// digestSize lets a merge's digest grow with its span, unless it only stands in
// for a summary: then the plan must be the one that holds once the summary is there.
func (p *pyramid) digestSize(level, weight int) record.Size {
	if level == 1 || p.summarizing {
		return record.DigestSize(p.settings.Summary, 1)
	}
	return record.DigestSize(p.settings.Summary, float64(weight)/float64(p.settings.Chunk))
}

// shrunk returns the node with a shorter digest in place of its text, or with the start of its note.
func (n node) shrunk(size record.Size) *node {
	n.summarized = n.summarized && !n.History.IsZero()
	if n.summarized {
		n.text = record.Trim(n.text, size.Tokens)
	} else {
		n.text = record.Merge([]record.Digest{n.digest}, size).String()
	}
	n.size, n.exact = token.Estimate(n.text)+record.NodeFrameTokens, false
	return &n
}

// over returns the node over parts, without its ID and digest, and the digests of the parts.
func over(parts []*node) (merged store.Node, digests []record.Digest) {
	for _, part := range parts {
		merged.Level = max(merged.Level, part.Level+1)
		merged.Members = append(merged.Members, part.ID)
		merged.Length += part.Length
		merged.Weight += part.Weight
		digests = append(digests, part.digest)
	}
	return merged, digests
}

func (p *pyramid) merge(parts []*node) *node {
	merged, digests := over(parts)
	merged.ID = ident.Sum("merge", ident.Pack(merged.Members))
	if n := p.made[merged.ID]; n != nil {
		return n
	}
	n := p.node(merged, func(size record.Size) record.Digest { return record.Merge(digests, size) })
	n.parts = slices.Clone(parts)
	p.made[n.ID] = n
	return n
}

func sizeOf(frontier []*node) (tokens int) {
	for _, n := range frontier {
		if !n.exact && len(frontier) <= exactNodes {
			n.size, n.exact = token.Count(n.text)+record.NodeFrameTokens, true
		}
		tokens += n.size
	}
	return tokens
}

func weightOf(frontier []*node) (weight int) {
	for _, n := range frontier {
		weight += n.Weight
	}
	return weight
}

// deepen merges until the frontier keeps within tokens or is one node. It takes
// the merges that exist, then those that are due on cadence, and then demands
// short ones: a pyramid that waited for six neighbours would wedge.
func (p *pyramid) deepen(frontier []*node, tokens int) []*node {
	for len(frontier) > 1 && sizeOf(frontier) > tokens {
		groups := p.existing(frontier)
		if groups == nil {
			groups = p.cadence(frontier)
		}
		if groups == nil {
			groups = p.demand(frontier, tokens)
		}
		if groups == nil {
			break
		}
		frontier = p.apply(frontier, groups, tokens)
	}
	if least := p.digestSize(1, 0); len(frontier) == 1 && sizeOf(frontier) > max(tokens, least.UserTokens+record.NodeFrameTokens) && !frontier[0].summarized {
		// The digest of a long span may be larger than all the nodes' room.
		room := max(tokens-record.NodeFrameTokens, least.UserTokens)
		return []*node{frontier[0].shrunk(record.Size{Tokens: max(room*5/6, least.Tokens), UserTokens: room})}
	}
	return frontier
}

// existing finds the known merges of neighbours. Its spans index the frontier.
func (p *pyramid) existing(frontier []*node) (groups []Span) {
	for i := 0; i < len(frontier); i++ {
		for _, merge := range p.merges[frontier[i].ID] {
			if end := i + len(merge.Members); holdsMembers(frontier[i:], merge) {
				groups = append(groups, Span{i, end})
				i = end - 1
				break
			}
		}
	}
	return groups
}

// holdsMembers reports whether a frontier begins with a merge's members.
func holdsMembers(frontier []*node, merge store.Node) bool {
	return slices.EqualFunc(frontier[:min(len(merge.Members), len(frontier))], merge.Members, func(n *node, id ident.ID) bool { return n.ID == id })
}

// cadence finds each run of MergeThreshold neighbours of one level.
func (p *pyramid) cadence(frontier []*node) (groups []Span) {
	start := 0
	for i, n := range frontier {
		if i > start && n.Level != frontier[start].Level {
			start = i
		}
		if i+1-start == p.settings.MergeThreshold {
			groups = append(groups, Span{start, i + 1})
			start = i + 1
		}
	}
	return groups
}

// coarseness is a span's weight against that of all that is newer. Merging
// where it is least makes detail fall off with age, and rewrites the oldest
// nodes, which the prompt cache holds, only as often as the history multiplies.
func (p *pyramid) coarseness(frontier []*node) func(Span) float64 {
	newer := make([]int, len(frontier)+1)
	for i, n := range slices.Backward(frontier) {
		newer[i] = newer[i+1] + n.Weight
	}
	return func(s Span) float64 {
		return float64(newer[s.From]-newer[s.To]) / float64(newer[s.To]+p.settings.Recent+2*p.settings.Chunk)
	}
}

// shortMerges chooses the merges that are expected to bring the frontier within tokens.
func (p *pyramid) shortMerges(frontier []*node, tokens int) []Span {
	coarseness := p.coarseness(frontier)
	groups, sizes, sum := make([]Span, len(frontier)), make([]int, len(frontier)), 0
	for i, n := range frontier {
		groups[i], sizes[i] = Span{i, i + 1}, n.size
		sum += n.size
	}
	for sum > tokens {
		best := -1
		joined := func(i int) Span { return Span{groups[i].From, groups[i+1].To} }
		for i := range len(groups) - 1 {
			if s := joined(i); s.To-s.From <= p.settings.MergeThreshold && (best < 0 || coarseness(s) < coarseness(joined(best))) {
				best = i
			}
		}
		if best < 0 {
			break
		}
		both := sizes[best] + sizes[best+1]
		full := p.digestSize(2, weightOf(frontier[groups[best].From:groups[best+1].To])).Tokens + record.NodeFrameTokens
		size := min(both-record.NodeFrameTokens, max(sizes[best], sizes[best+1], full))
		sum += size - both
		groups = slices.Replace(groups, best, best+2, joined(best))
		sizes = slices.Replace(sizes, best, best+2, size)
	}
	return slices.DeleteFunc(groups, func(s Span) bool { return s.To-s.From == 1 })
}

// apply merges groups, the least coarse first, until the frontier keeps within tokens.
func (p *pyramid) apply(frontier []*node, groups []Span, tokens int) []*node {
	coarseness, sum := p.coarseness(frontier), sizeOf(frontier)
	slices.SortStableFunc(groups, func(a, b Span) int { return cmp.Compare(coarseness(a), coarseness(b)) })
	next := slices.Clone(frontier)
	for _, g := range groups {
		parts := frontier[g.From:g.To]
		merged := p.merge(parts)
		for _, part := range parts {
			sum -= part.size
		}
		clear(next[g.From:g.To])
		next[g.From] = merged
		sum += merged.size
		if sum <= tokens {
			break
		}
	}
	return slices.DeleteFunc(next, func(n *node) bool { return n == nil })
}

// readiest opens each new merge that lacks its summary back into its parts, if
// they have theirs and the frontier then keeps within tokens. The newest go first.
func readiest(frontier []*node, tokens int) []*node {
	frontier = slices.Clone(frontier)
	for i, n := range slices.Backward(frontier) {
		if parts, ready := n.summaries(); ready && !n.summarized && sizeOf(frontier)-n.size+sizeOf(parts) <= tokens {
			frontier = slices.Replace(frontier, i, i+1, parts...)
		}
	}
	return frontier
}

// summaries returns the deepest summaries that cover a node from its start, and whether they cover all of it.
func (n *node) summaries() (cover []*node, whole bool) {
	if n.summarized {
		return []*node{n}, true
	}
	return summariesOf(n.parts)
}

func summariesOf(frontier []*node) (cover []*node, whole bool) {
	for _, n := range frontier {
		parts, whole := n.summaries()
		cover = append(cover, parts...)
		if !whole {
			return cover, false
		}
	}
	return cover, len(frontier) > 0
}

// stable predicts how many leading nodes will outlast the folding of that much more history.
func (p *pyramid) stable(frontier []*node, coming, tokens int) int {
	future := slices.Clone(frontier)
	for ; coming > 0 && len(future) < exactNodes; coming -= p.settings.Chunk {
		future = append(future, &node{Node: store.Node{Weight: p.settings.Chunk}, size: p.settings.Summary + record.NodeFrameTokens})
	}
	stable := len(frontier)
	if groups := p.shortMerges(future, tokens); len(groups) > 0 {
		stable = min(stable, groups[0].From)
	}
	if i := slices.IndexFunc(frontier, func(n *node) bool { return n.partial || p.summarizing && !n.summarized }); i >= 0 {
		stable = min(stable, i)
	}
	return stable
}
