package fold

import (
	"maps"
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
	// tiles are the last cut's whole nodes. They cover from start up to the first of rounds.
	start int
	tiles []Tile
	// floor is where the last tail began. What was folded stays folded.
	floor int
	// unread holds the rounds that no cut has yet looked through for what to carry.
	unread []Span
	rounds []Span
	chunks []Span
	// records holds each chunk's node, without a digest.
	records []store.Node
}

// Refold starts a refold of a history that is not empty, from the layout that Extend returned.
func (in *Input) Refold(last Layout) *Refold {
	h := in.History
	r := &Refold{in: in, base: last}
	if cut := last.Cut; cut != nil {
		r.keep, r.start, r.floor = cut.keep, cut.Folded.From, cut.Folded.To
		r.tiles = slices.DeleteFunc(slices.Clone(cut.Nodes), func(t Tile) bool { return t.Partial })
		r.rounds = h.rounds(cut.Resume())
	} else {
		r.rounds = h.rounds(0)
		r.keep.Opening = in.opening(r.rounds)
		r.keep.TaskDue = in.Settings.Head >= 0 && !slices.ContainsFunc(Span{0, r.keep.Opening}.indexes(), in.typed)
		r.start, r.floor = r.keep.Opening, r.keep.Opening
		r.rounds = roundsFrom(r.rounds, r.start)
	}
	r.unread = roundsFrom(r.rounds, r.floor)
	// A late result can make one round of messages on both sides of the floor.
	if n := len(r.rounds) - len(r.unread); n > 0 && r.rounds[n-1].To > r.floor {
		r.unread = slices.Concat([]Span{{r.floor, r.rounds[n-1].To}}, r.unread)
	}
	for _, round := range slices.Backward(r.unread) {
		if slices.ContainsFunc(h.slice(round), func(m *message.Message) bool { return m.Has(message.Compaction) }) {
			r.anchor(round)
			break
		}
	}
	if len(r.rounds) > 0 {
		r.chunks = h.chunks(r.rounds[:len(r.rounds)-1], in.Settings.Chunk)
	}
	for _, chunk := range r.chunks {
		r.records = append(r.records, h.chunkNode(chunk))
	}
	return r
}

// anchor starts the pyramid anew behind a compaction block.
func (r *Refold) anchor(round Span) {
	r.keep.Anchor, r.tiles = round, nil
	r.start, r.floor = round.To, round.To
	r.rounds = roundsFrom(r.rounds, round.To)
}

func roundsFrom(rounds []Span, index int) []Span {
	at, _ := slices.BinarySearchFunc(rounds, index, func(s Span, i int) int { return s.From - i })
	return rounds[at:]
}

// Wanted lists the nodes to look up. Plan can also use the merges that begin
// with one of them, those that begin with one of those, and so on.
func (r *Refold) Wanted() []ident.ID {
	var ids []ident.ID
	for _, t := range r.tiles {
		ids = append(ids, t.ID)
	}
	for _, record := range r.records {
		ids = append(ids, record.ID)
	}
	return ids
}

// Stored is what a refold needs from outside.
type Stored struct {
	// Nodes holds those of the wanted nodes and their merges that exist.
	Nodes []store.Node
	// History is the ID of the whole history.
	History ident.ID
	// Each, unless nil, calls do for 0 to n-1 in any order, so that a caller can digest a backlog in parallel.
	Each func(n int, do func(i int))
}

// Plan decides on the new layout. With a [*NotReadyError] it still returns the
// work to do. Its other errors are [*TooLargeError], and [store.ErrNotFound] if
// a node of the last cut is missing.
func (r *Refold) Plan(s Stored) (*Plan, error) {
	d, err := r.draft(s, false)
	if err != nil {
		return nil, err
	}
	plan := &Plan{Budget: r.in.Budget, Layout: d.finish()}
	plan.Tokens = r.in.Fixed + plan.Layout.measure(r.in.History, unlimited)
	plan.account(r.in, d.wanted, d.shown)
	switch {
	case plan.Tokens <= plan.Budget:
		return plan, nil
	case r.in.Settings.NoDigests:
		return plan, &NotReadyError{plan}
	}
	return nil, &TooLargeError{Needed: plan.Tokens, Fixed: r.in.Fixed, Budget: plan.Budget}
}

// Shadow plans for the shadow budget, and returns only the work. That plan
// folds deeper than the real one will, so the summaries are there in time.
func (r *Refold) Shadow(s Stored) (*Plan, error) {
	d, err := r.draft(s, true)
	if err != nil {
		return nil, err
	}
	plan := &Plan{Budget: r.in.Budget}
	plan.account(r.in, d.wanted, d.wanted)
	return plan, nil
}

func (in *Input) shadowRoom() int { return share(in.room(), in.Settings.Shadow) }

// NearRefold reports whether a view of that size is over the shadow budget.
func (in *Input) NearRefold(v View) bool { return v.Tokens > in.shadowRoom() }

func (r *Refold) draft(s Stored, shadow bool) (*draft, error) {
	in, h := r.in, r.in.History
	d := &draft{Refold: r, pyramid: newPyramid(in.Settings, s.Nodes), history: s.History, room: in.room(), shadow: shadow}
	if shadow {
		d.room = in.shadowRoom()
	}
	for _, t := range r.tiles {
		record, ok := d.pyramid.known[t.ID]
		if !ok {
			return nil, store.ErrNotFound
		}
		d.leaves = append(d.leaves, d.pyramid.node(record, nil))
	}
	d.leaves = append(d.leaves, make([]*node, len(r.chunks))...)
	leaf := func(i int) {
		d.leaves[len(r.tiles)+i] = d.pyramid.node(r.records[i], func(size record.Size) string {
			return record.Extract(h.slice(r.chunks[i]), size)
		})
	}
	if s.Each != nil {
		s.Each(len(r.chunks), leaf)
	} else {
		for i := range r.chunks {
			leaf(i)
		}
	}

	d.layout = Layout{Cut: r.base.Cut, Stale: r.base.Stale, Clips: maps.Clone(r.base.Clips)}
	if !in.KeepThinking {
		d.layout = d.layout.Strip(h, 0)
	}
	if len(d.layout.Stale) > 0 {
		// Nothing before the tail keeps its thinking, so one span says it all.
		d.layout.Stale = []Span{{0, d.layout.Stale[len(d.layout.Stale)-1].To}}
	}
	if len(r.rounds) > 0 {
		d.shape()
	}
	return d, nil
}
