package fold

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/token"
)

const (
	// MinNoteRoom is the least room in which a view and the instruction for a note fit together.
	MinNoteRoom = 5 * record.NotePromptTokens
	// noteShadow is later than the default, since all that follows a note stays in the next tail.
	noteShadow = 0.85
	// noteLowWater is higher than the default, since a model's notes are worth more for each token than digests.
	noteLowWater = 0.5

	// A note and a merge in context may take so many times the size of a summary.
	noteSummaries, mergeSummaries = 3, 6
	maxStateTokens                = 600
)

// Shares of the nodes' room.
var (
	leastNote  = ratio{1, 4}
	maxNote    = ratio{1, 2} // if the others leave that much
	maxMerged  = ratio{3, 5}
	mergeSlack = ratio{1, 8} // lets one more note follow a merge, since each rewriting loses something
)

var (
	noteOfSpan    = ratio{1, 3} // the most that a note may take of the history that it stands for
	tailAfterNote = ratio{2, 5} // of the free room: with a longer tail the cut goes past what the writer saw
	scantNote     = ratio{1, 8} // of a summary's size: a shorter note is shown with the digest
)

// ForNotes returns the settings for a conversation whose notes are written in context.
func (s Settings) ForNotes() Settings {
	s.Shadow = cmp.Or(s.Shadow, noteShadow)
	s.LowWater = cmp.Or(s.LowWater, noteLowWater)
	return s
}

// A Note names the nodes whose texts one call writes with a view in sight. Those
// have seen more than their spans, so their IDs depend on the history as well. It is stored as JSON.
type Note struct {
	History ident.ID `json:"history"`
	// Seen counts the messages that the writer had.
	Seen int `json:"seen"`
	// Node stands for Span, which begins where the next refold does.
	Span Span     `json:"span"`
	Node ident.ID `json:"node"`
	// Merge, unless zero, stands for older nodes. State only holds the model's part of the brief.
	Merge ident.ID `json:"merge,omitzero"`
	State ident.ID `json:"state"`
}

func (n *Note) String() string {
	line := fmt.Sprintf("queued a note in context on %d messages", n.Span.To-n.Span.From)
	if !n.Merge.IsZero() {
		line += ", with a merge"
	}
	return line
}

// A NotePlan is a note, what to ask for it, and the nodes to store first.
type NotePlan struct {
	Note    Note
	Request record.NoteRequest
	New     []store.Node
}

// A Sight is the view that a note's writer has.
type Sight struct {
	// Length is that of its history. Spare is what the budget leaves for the
	// instruction, and Growth how much more history is expected before the refold.
	Length, Spare, Growth int
}

// NearNote reports whether it is time for a note: the view is over the shadow
// budget, or will soon have no room for the instruction.
func (in *Input) NearNote(v View) bool {
	return v.Tokens > min(in.shadowRoom(), in.room()-record.NotePromptTokens*3/2)
}

// Growth returns how much can be added to a view before it is refolded.
func (in *Input) Growth(v View) int { return max(in.room()-v.Tokens, 0) }

// Note plans the note for a refold that has none. It returns nil if the writer sees nothing to fold.
func (r *Refold) Note(s Stored, sight Sight) (*NotePlan, error) {
	p, err := r.planner(s, true)
	if err != nil || len(p.rounds) == 0 {
		return nil, err
	}
	p.room = p.in.room()
	d := p.begin()
	recent := p.recentTokens(d)
	n := p.chunksBefore(d.layout, recent-sight.Growth)
	for n > 0 && p.boundary(n) > sight.Length {
		n--
	}
	span := Span{p.boundary(0), p.noteEnd(d.layout, p.boundary(n), sight, recent)}
	if span.To <= p.lastTail {
		return nil, nil
	}
	d = p.reserveLedger(p.reserveBrief(p.foldChunks(d, n)), recent)
	room := p.fillTokens(d) - recent

	h, summary := p.in.History, p.in.Settings.Summary
	older := p.leavesOf(0)
	chunks := slices.Clip(p.leavesOf(n)[len(older):])
	if rest := (Span{p.boundary(n), span.To}); rest.From != rest.To {
		chunks = append(chunks, p.pyramid.node(h.chunkNode(rest), p.read(rest).Digest))
	}
	fresh := p.pyramid.noted("note", s.History, chunks)
	state := fresh.Node
	state.ID, state.Digest = ident.Sum("state", fresh.ID[:]), ""
	plan := &NotePlan{
		Note: Note{History: s.History, Seen: sight.Length, Span: span, Node: fresh.ID, State: state.ID},
		Request: record.NoteRequest{
			Tokens:    min(max(room-sizeOf(older), leastNote.of(room)), maxNote.of(room), noteSummaries*summary, noteOfSpan.of(fresh.Weight)),
			HasRecord: len(older) > 0 || span.From < p.lastTail, Staying: record.Landmark(h.slice(Span{span.To, min(sight.Length, h.Len())})),
			HasHead:     len(p.keep.opening()) > 0,
			StateTokens: min(summary, maxStateTokens),
		},
	}
	request, spare := &plan.Request, sight.Spare-record.NotePromptTokens
	request.Tokens = max(request.Tokens, summary)
	nodes := []*node{fresh}
	if run, tokens := p.mergeFor(older, fresh, room-request.Tokens-record.NodeFrameTokens, room); run != (Span{}) {
		if members, supplied := p.members(older, run); supplied <= spare {
			merged := p.pyramid.noted("merged", s.History, older[run.From:run.To])
			plan.Note.Merge, request.Members, request.MergeTokens = merged.ID, members, tokens
			nodes, spare = append(nodes, merged), spare-supplied
		}
	}
	if tokens := min(spare*3/4, p.in.Settings.Chunk); span.From < p.lastTail && tokens > summary {
		request.Unseen = record.Transcript(h.slice(Span{span.From, p.lastTail}), tokens)
	}
	var work Plan
	work.account(p.in, nodes, nil)
	plan.New = slices.Concat(work.New, []store.Node{state})
	return plan, nil
}

// noteEnd takes a note on from the end of a chunk, round by round, while the next
// tail is left its size. Chunks fall back into step after it, as after a rewritten message.
func (p *planner) noteEnd(l Layout, end int, sight Sight, recent int) int {
	h := p.in.History
	tail := l.spanTokens(h, Span{end, h.Len()}) + sight.Growth
	for _, round := range roundsFrom(p.rounds[:len(p.rounds)-1], end) {
		tail -= l.spanTokens(h, round)
		if tail < recent || round.To > sight.Length {
			break
		}
		end = round.To
	}
	return end
}

// noted returns the node over parts whose summary is written at a history. Its digest may have to stand in for a whole note.
func (p *pyramid) noted(kind string, history ident.ID, parts []*node) *node {
	merged, digests := over(parts)
	merged.ID, merged.History = ident.Sum(kind, history[:], ident.Pack(merged.Members)), history
	n := p.node(merged, func(size record.Size) record.Digest { return record.Merge(digests, size) })
	n.parts = slices.Clone(parts)
	return n
}

// mergeFor chooses the one run of older nodes to merge for them to keep within
// tokens, and the size of its text. It begins where a merge loses least, and
// takes in neighbours until that size does justice to the span.
func (p *planner) mergeFor(older []*node, fresh *node, tokens, room int) (run Span, size int) {
	all := sizeOf(older)
	if len(older) < 2 || all <= tokens+mergeSlack.of(room) {
		return Span{}, 0
	}
	coarseness := p.pyramid.coarseness(append(slices.Clip(older), fresh))
	finest := func(runs []Span) Span {
		return slices.MinFunc(runs, func(a, b Span) int { return cmp.Compare(coarseness(a), coarseness(b)) })
	}
	var runs []Span
	for i := range len(older) - 1 {
		runs = append(runs, Span{i, i + 2})
	}
	summary := p.in.Settings.Summary
	most := max(min(maxMerged.of(room), mergeSummaries*summary), summary)
	for {
		run = finest(runs)
		members := older[run.From:run.To]
		size = min(tokens-(all-sizeOf(members))-record.NodeFrameTokens, most)
		due := share(min(leastNote.of(room), noteSummaries*summary), math.Sqrt(float64(weightOf(members))/float64(fresh.Weight)))
		runs = slices.DeleteFunc([]Span{{run.From - 1, run.To}, {run.From, run.To + 1}}, func(s Span) bool { return s.From < 0 || s.To > len(older) })
		if size >= min(due, most) || len(runs) == 0 {
			return run, max(size, summary)
		}
	}
}

// members describes a run of the older nodes, and sizes the texts that the instruction has to supply.
func (p *planner) members(older []*node, run Span) (members []record.Member, supplied int) {
	first := p.in.History.Lead + p.start
	for _, n := range older[:run.From] {
		first += n.Length
	}
	// The view's entries are those of the last cut, whatever has been merged since.
	at := p.in.History.Lead + p.start
	end := first
	for _, n := range older[run.From:run.To] {
		end += n.Length
	}
	for _, shown := range p.lastNodes {
		if first <= at && at < end {
			m := record.Member{First: at, Last: at + shown.Length - 1}
			if !shown.Summarized || shown.Text == "" {
				m.Text = p.pyramid.known[shown.ID].Summary
			}
			members = append(members, m)
			supplied += token.Count(m.Text)
		}
		at += shown.Length
	}
	return members, supplied
}

// lateMerges lists the merges that were asked for in context and that no cut has yet taken, oldest first.
func (in *Input) lateMerges() []ident.ID {
	ids := []ident.ID{in.LateMerge}
	if in.Note != nil {
		ids = append(ids, in.Note.Merge)
	}
	return slices.DeleteFunc(ids, ident.ID.IsZero)
}

// withMerges puts those of the merges that have their summaries in the place of their members.
func (p *pyramid) withMerges(frontier []*node, merges []ident.ID) []*node {
	for _, id := range merges {
		merge := p.known[id]
		if merge.Summary == "" {
			continue
		}
		at := slices.IndexFunc(frontier, func(n *node) bool { return n.ID == merge.Members[0] })
		if at >= 0 && holdsMembers(frontier[at:], merge) {
			frontier = slices.Replace(frontier, at, at+len(merge.Members), p.node(merge, nil))
		}
	}
	return frontier
}

// modelsBrief returns the model's part of the brief, or "".
func (p *planner) modelsBrief() string {
	if !p.hasNote {
		return ""
	}
	note := p.in.Note
	if state := p.pyramid.known[note.State].Summary; state != "" {
		return record.AsOf(p.in.History.Lead+note.Seen-1, state)
	}
	return ""
}

// chunksToFold stops the cut where the note does, if the tail from there is not too long.
func (p *planner) chunksToFold(d draft, recent int) int {
	n, h := p.chunksBefore(d.layout, recent), p.in.History
	if p.hasNote && (n == 0 || d.layout.spanTokens(h, Span{p.boundary(1), h.Len()}) <= tailAfterNote.of(d.free)) {
		return 1
	}
	return n
}

// deepen is the pyramid's, but leaves the notes for the next call in context to merge, unless they are far too large.
func (p *planner) deepen(d draft, frontier []*node, tokens int) []*node {
	held := len(frontier)
	for held > 0 && frontier[held-1].History.IsZero() {
		held--
	}
	size := sizeOf(frontier[:held])
	if !p.in.Noting || held == 0 || size > d.heldTokens {
		return p.pyramid.deepen(frontier, tokens)
	}
	return slices.Concat(frontier[:held], p.pyramid.deepen(frontier[held:], max(tokens-size, summaryAllowance.of(d.free))))
}
