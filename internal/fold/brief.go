package fold

import (
	"maps"
	"slices"

	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/token"
)

// A briefer brings the last cut's brief up to any later index. It reads only
// what that cut left in its tail and what has come since.
type briefer struct {
	events record.Events
	tokens int
	// known holds the briefs so far, by the index that each has read up to.
	known map[int]record.Brief
}

// newBriefer takes the events of each chunk.
func (p *planner) newBriefer(chunks []record.Events) *briefer {
	h, rest := p.in.History, p.boundary(len(p.chunks))
	events := slices.Concat(append(chunks, record.Read(h.from(rest), rest))...)
	b := &briefer{events: events, tokens: maxBrief.of(p.in.Budget)}
	var last record.Brief
	if cut := p.base.Cut; cut != nil {
		last = cut.Brief.Resumed(cut.TaskDue)
	}
	// No chunk holds the head, or what precedes a compaction block.
	b.known = map[int]record.Brief{p.lastTail: last.After(p.read(Span{p.base.TailStart(), p.lastTail}), b.tokens)}
	// No tail begins much earlier than this, so a backlog is gone through once.
	b.at(max(p.lastTail, p.boundary(p.chunksUntil(p.base, func(tail, _ int) bool { return tail > p.room }))))
	return b
}

func (b *briefer) at(index int) record.Brief {
	from := -1
	for known := range b.known {
		if known <= index {
			from = max(from, known)
		}
	}
	if from < index {
		b.known[index] = b.known[from].After(b.events.Within(from, index), b.tokens)
	}
	return b.known[index]
}

// reserveBrief sets aside the room that the brief needs.
func (p *planner) reserveBrief(d draft) draft {
	d.briefLimit = min(maxBrief.of(p.in.Budget), maxBriefOfTarget.of(d.target))
	if !p.shadow {
		d.briefTokens = token.Count(p.briefText(d))
	} else if last := p.base.Cut; last != nil {
		// The shadow is planned often and shown never, so the last brief's size will do.
		d.briefTokens = min(d.briefLimit, last.BriefTokens)
	}
	return d
}

// briefText knows of the tail too, so that it states nothing that the tail has overtaken.
func (p *planner) briefText(d draft) string {
	h, cut := p.in.History, d.layout.Cut
	setting := record.Setting{Tail: cut.Folded.To, Kept: cut.Kept(), First: h.Lead, Recall: p.in.Recall, Notes: p.stored.Notes}
	return p.briefer.at(h.Len()).Text(d.briefLimit, setting)
}

// pointBack adds a handle to each result from an index on that only points at
// one which the layout has folded.
func (in *Input) pointBack(l Layout, from int) Layout {
	h := in.History
	from = min(max(from, l.TailStart()), h.Len())
	if l.Cut == nil || !slices.ContainsFunc(h.from(from), record.MayHaveStub) {
		return l
	}
	clips := map[int]*Clip{}
	maps.Copy(clips, l.Clips)
	for i, texts := range l.Cut.Brief.Pointers(h.from(l.TailStart()), l.TailStart(), l.Cut.ID, in.Recall) {
		if old := clips[i]; old != nil {
			maps.Copy(texts, old.Texts)
		}
		if i >= from {
			clips[i] = newClip(i, h.At(i).ID, texts)
		}
	}
	l.Clips = clips
	return l
}
