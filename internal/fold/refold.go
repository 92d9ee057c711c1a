package fold

import (
	"cmp"
	"slices"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/store"
)

// A Refold replaces a cut. It reads the last cut's nodes and the messages after
// them, and nothing older, so its cost follows the view.
type Refold struct {
	in *Input
	// base is the last layout, without the thinking that any new cut makes stale.
	base Layout

	keep keep
	// lastNodes are the last cut's whole nodes. They cover from start up to the first of rounds.
	start     int
	lastNodes []CutNode
	// lastTail is where the last tail began. What was folded stays folded.
	lastTail int
	// unread holds the rounds that no cut has yet looked through for what to carry.
	unread []Span
	rounds []Span
	chunks []Span
	// chunkNodes holds each chunk's node, without a digest.
	chunkNodes []store.Node
	// reused counts the first chunks, which are stored nodes of any level. If hasNote, the one such is the note's.
	reused  int
	hasNote bool
}

// Refold starts a refold of a history that is not empty, from the layout that Extend returned.
func (in *Input) Refold(last Layout) *Refold {
	h := in.History
	r := &Refold{in: in, base: last}
	if cut := last.Cut; cut != nil {
		r.keep = cut.keep
		r.start, r.lastTail = cut.Folded.From, cut.Folded.To
		r.lastNodes = slices.DeleteFunc(slices.Clone(cut.Nodes), func(t CutNode) bool { return t.Partial })
		r.rounds = h.rounds(cut.Resume())
	} else {
		r.rounds = h.rounds(0)
		r.keep.Opening = in.openingLength(r.rounds)
		r.keep.TaskDue = in.Settings.Head >= 0 && !slices.ContainsFunc(r.keep.opening(), in.speaks)
		r.start, r.lastTail = r.keep.Opening, r.keep.Opening
		r.rounds = roundsFrom(r.rounds, r.start)
	}
	r.unread = roundsFrom(r.rounds, r.lastTail)
	// A late result can make one round of messages on both sides of where the last tail began.
	if n := len(r.rounds) - len(r.unread); n > 0 && r.rounds[n-1].To > r.lastTail {
		r.unread = slices.Concat([]Span{{r.lastTail, r.rounds[n-1].To}}, r.unread)
	}
	for _, round := range slices.Backward(r.unread) {
		if slices.ContainsFunc(h.slice(round), func(m *message.Message) bool { return m.Has(message.Compaction) }) {
			r.anchor(round)
			break
		}
	}
	if len(r.rounds) > 0 {
		rest := r.reuse(r.rounds[:len(r.rounds)-1])
		r.chunks = append(r.chunks, h.chunks(rest, in.Settings.Chunk)...)
	}
	for _, chunk := range r.chunks[r.reused:] {
		r.chunkNodes = append(r.chunkNodes, h.chunkNode(chunk))
	}
	return r
}

// anchor starts the pyramid anew behind a compaction block.
func (r *Refold) anchor(round Span) {
	r.keep.Anchor = round
	r.lastNodes = nil
	r.start, r.lastTail = round.To, round.To
	r.rounds = roundsFrom(r.rounds, round.To)
}

func (r *Refold) newest() Span { return r.rounds[len(r.rounds)-1] }

// boundary returns where the first n chunks end.
func (r *Refold) boundary(n int) int {
	if n == 0 {
		return r.rounds[0].From
	}
	return r.chunks[n-1].To
}

func roundsFrom(rounds []Span, index int) []Span {
	at, _ := slices.BinarySearchFunc(rounds, index, func(s Span, i int) int { return s.From - i })
	return rounds[at:]
}

// Wanted lists the nodes to look up. Plan can also use the merges that begin
// with one of them, those that begin with one of those, and so on.
func (r *Refold) Wanted() []ident.ID {
	ids := r.in.lateMerges()
	if r.hasNote {
		ids = append(ids, r.in.Note.State)
	}
	for _, t := range r.lastNodes {
		ids = append(ids, t.ID)
	}
	for _, n := range r.chunkNodes {
		ids = append(ids, n.ID)
	}
	return ids
}

// Stored is what a refold needs from outside.
type Stored struct {
	// Nodes holds those of the wanted nodes and their merges that exist.
	Nodes []store.Node
	// History is the ID of the whole history.
	History ident.ID
	// Notes, unless empty, is a model's part of the brief.
	Notes string
	// Each, unless nil, calls do for 0 to n-1 in any order, so that a caller can digest a backlog in parallel.
	Each func(n int, do func(i int))
}

// Plan decides on the new layout. With a [*NotReadyError] it still returns the
// work to do. Its other errors are [*TooLargeError], and [store.ErrNotFound] if
// a node of the last cut is missing.
func (r *Refold) Plan(s Stored) (*Plan, error) {
	p, err := r.planner(s, false)
	if err != nil {
		return nil, err
	}
	if r.in.Settings.experimental() {
		return p.experiment()
	}
	plan := p.conclude(p.fit(p.draft()))
	if plan.Tokens > plan.Budget {
		// A user cannot take back a line that pins, so it must not end the conversation.
		r.in.clipMarked = true
		plan = p.conclude(p.fit(p.draft()))
	}
	return p.ifFits(plan)
}

// Shadow plans for the shadow budget, and returns only the work. That plan
// folds deeper than the real one will, so the summaries are there in time.
func (r *Refold) Shadow(s Stored) (*Plan, error) {
	p, err := r.planner(s, true)
	if err != nil {
		return nil, err
	}
	draft := p.draft
	if r.in.Settings.experimental() {
		draft = p.experimentalDraft
	}
	wanted := draft().wanted
	plan := &Plan{Budget: r.in.Budget, foreseen: wanted}
	plan.account(r.in, wanted, wanted)
	return plan, nil
}

func (in *Input) shadowRoom() int { return share(in.room(), in.Settings.Shadow) }

// NearRefold reports whether a view of that size is over the shadow budget.
func (in *Input) NearRefold(v View) bool { return v.Tokens > in.shadowRoom() }

func (r *Refold) planner(s Stored, shadow bool) (*planner, error) {
	p := &planner{Refold: r, stored: s, pyramid: newPyramid(r.in, s.Nodes), room: r.in.room(), shadow: shadow}
	if shadow {
		p.room = r.in.shadowRoom()
	}
	for _, last := range r.lastNodes {
		known, ok := p.pyramid.known[last.ID]
		if !ok {
			return nil, store.ErrNotFound
		}
		p.leaves = append(p.leaves, p.pyramid.node(known, nil))
	}
	p.leaves = p.pyramid.withMerges(p.leaves, r.in.lateMerges())
	p.older = len(p.leaves)
	for _, n := range r.chunkNodes[:r.reused] {
		if _, ok := p.pyramid.known[n.ID]; !ok {
			return nil, store.ErrNotFound
		}
	}
	p.stored.Notes = cmp.Or(s.Notes, p.modelsBrief())
	chunks := make([]*node, len(r.chunks))
	events := make([]record.Events, len(r.chunks))
	digest := func(i int) {
		chunks[i], events[i] = p.leaf(i)
	}
	if s.Each != nil {
		s.Each(len(chunks), digest)
	} else {
		for i := range chunks {
			digest(i)
		}
	}
	p.leaves = append(p.leaves, chunks...)
	if !shadow && len(r.rounds) > 0 {
		p.briefer = p.newBriefer(events)
	}
	return p, nil
}

// closeChunks is how many of a backlog's newest chunks are read closely: some
// thirteen budgets. Older ones end under three or more merges.
const closeChunks = 128

// leaf returns a chunk's node, and its events unless a shadow can do without them.
func (p *planner) leaf(i int) (*node, record.Events) {
	chunk, wanted := p.chunks[i], p.chunkNodes[i]
	if _, known := p.pyramid.known[wanted.ID]; known && p.shadow {
		return p.pyramid.node(wanted, nil), nil
	}
	if i >= len(p.chunks)-closeChunks {
		events := p.read(chunk)
		return p.pyramid.node(wanted, events.Digest), events
	}
	events, digest := record.Skim(p.in.History.slice(chunk), chunk.From, p.pyramid.digestSize(1, 0))
	return p.pyramid.node(wanted, func(record.Size) record.Digest { return digest }), events
}

func (r *Refold) read(s Span) record.Events { return record.Read(r.in.History.slice(s), s.From) }
