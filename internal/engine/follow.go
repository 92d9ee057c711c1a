package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/line"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/store"
)

const (
	// maxRepliesBack is how many replies a request may have that this profile has not seen, and still be followed.
	maxRepliesBack = 16
	// maxRivals is how many of the histories with one last reply are compared with a request.
	maxRivals = 16
)

// A forerunner is a stored history that a request follows, though it does not begin with it.
type forerunner struct {
	transcript
	change *line.Change
	steps  []*Step
}

// follow looks for the last step among the histories that the client has changed
// since. It takes only one that is deeper than p's.
func (p *past) follow(ctx context.Context, s store.Store, a *attempt) error {
	var ends []int
	var keys []ident.ID
	for end := range line.OpenEnds(line.WithoutPrefill(a.history.Messages)) {
		if len(ends) == maxRepliesBack || p.step != nil && end < p.replyAt {
			break
		}
		ends = append(ends, end)
		keys = append(keys, a.cache.keyAt(a.history.Messages, end))
	}
	if len(ends) == 0 || ends[0] == 0 {
		return nil
	}
	stored, err := s.ByLastReply(ctx, keys, maxRivals)
	if err != nil {
		return err
	}

	// resent is this same request, as it came before.
	resent, err := nearest(ctx, s, a, ends[0], stored[keys[0]])
	if err != nil {
		return err
	}
	for n := 1; n < len(ends); n++ {
		f, err := nearest(ctx, s, a, ends[n], stored[keys[n]])
		if err != nil {
			return err
		}
		if f == nil {
			continue
		}
		if resent != nil && f.explains(resent) {
			if done, err := p.adopt(ctx, s, a, resent); done || err != nil {
				return err
			}
		}
		resent = nil
		if done, err := p.adopt(ctx, s, a, f); done || err != nil {
			return err
		}
	}
	if resent != nil && (resent.change.Older == 0 || resent.change.Rewritten[0] >= p.replyAt) {
		_, err = p.adopt(ctx, s, a, resent)
	}
	return err
}

// explains reports whether all that sets a later history apart from the request
// has changed since f. If not, the later one is a sibling's.
func (f *forerunner) explains(later *forerunner) bool {
	return !slices.ContainsFunc(later.change.Rewritten[:later.change.Older], func(i int) bool {
		_, changed := slices.BinarySearch(f.change.Rewritten, i)
		_, shortened := slices.BinarySearch(later.change.Shortened, i)
		// Where f had a note, any reply differs from it. Another reply there is still a sibling's.
		return !changed || i >= f.change.ReplyAt && !shortened
	})
}

// nearest returns the one of the histories, whose open ends start at end, that the request follows, or nil.
func nearest(ctx context.Context, s store.Store, a *attempt, end int, histories []ident.ID) (*forerunner, error) {
	histories = slices.DeleteFunc(histories, func(id ident.ID) bool { return id == a.id() })
	if len(histories) == 0 {
		return nil, nil
	}
	found, err := s.Find(ctx, histories)
	if err != nil {
		return nil, err
	}
	load := func(ids []ident.ID) ([]*message.Message, error) { return loadMessages(ctx, s, ids) }
	var best *forerunner
	for _, id := range histories {
		f := &forerunner{steps: a.relevant(found.Steps[id])}
		if f.transcript, err = a.cache.previous.advance(ctx, s, id); err != nil {
			return nil, err
		}
		f.change, err = line.Compare(line.Stored(f.ids, load), a.line(), end, notesOf(f.steps).Seen)
		if isLost(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		// Any other edit makes a branch, unless it is of the request that this process had last.
		if f.change == nil || f.change.Edits > 0 && id != a.cache.previous.id {
			continue
		}
		if best == nil || f.change.Distance() < best.change.Distance() {
			best = f
		}
	}
	return best, nil
}

// line returns the request's history, to be compared with another.
func (a *attempt) line() line.History {
	return line.History{IDs: a.cache.messages, Load: func(indexes []int) ([]*message.Message, error) {
		picked := make([]*message.Message, len(indexes))
		for n, i := range indexes {
			picked[n] = a.history.At(i)
		}
		return picked, nil
	}}
}

// adopt takes in a forerunner's steps, and reports whether the search is over.
func (p *past) adopt(ctx context.Context, s store.Store, a *attempt, f *forerunner) (done bool, err error) {
	c := f.change
	if p.base.id != a.id() && !p.base.followed && p.base.length <= c.ReplyAt && len(f.ids) <= a.history.Len() {
		p.base = base{id: f.id, length: len(f.ids), rewritten: c.Rewritten, followed: true}
	}
	if len(p.written[c.ReplyAt]) == 0 {
		p.wrote(c.ReplyAt, f.steps)
	}
	p.changed = p.changed || len(c.Rewritten) > 0
	if !p.followed {
		p.followed = true
		p.notes = notesOf(f.steps).after(c)
	}
	if c.Edits == 0 {
		p.notice(a, f.steps)
	}
	step := a.latest(f.steps)
	if step == nil {
		return false, nil
	}
	l, err := a.layoutOf(ctx, s, step)
	if isLost(err) {
		p.take(step, c.ReplyAt, fold.Layout{})
		p.lost = err
		return true, nil
	} else if err != nil {
		return true, err
	}
	shown, holds := shownChanges(a.history, l.Cut, c)
	if !holds {
		return true, nil
	}

	p.take(step, c.ReplyAt, l)
	if c.Edits == 0 {
		p.inContext = step.InContext // its writer saw nothing that the client has taken back
	}
	if c.Older < len(c.Rewritten) {
		p.seen = min(p.seen, c.Rewritten[c.Older])
	}
	if len(shown) > 0 {
		p.edited = shown[0]
	}
	if 0 < p.edited && p.edited < l.TailStart() {
		p.edited = 0 // what a cut keeps is not in the history's order
	}
	p.layout.Clips = maps.Clone(l.Clips)
	maps.DeleteFunc(p.layout.Clips, func(i int, _ *fold.Clip) bool { return i >= c.ReplyAt || slices.Contains(shown, i) })
	return true, nil
}

// shownChanges returns the changed messages that a cut, which may be nil, leaves in view, and whether
// it still serves the history. Its nodes go on standing for the messages that were shortened under them.
func shownChanges(h *fold.History, cut *fold.Cut, c *line.Change) (shown []int, holds bool) {
	if cut == nil {
		return c.Rewritten, true
	}
	tail := cut.Folded.To
	sawNotes := c.Notes > 0 && cut.Length > c.ReplyAt
	if tail > c.ReplyAt || tail >= h.Len() || cut.Length > h.Len() || sawNotes && lacksRequest(h, cut) {
		return nil, false
	}
	kept := cut.Kept()
	for _, i := range c.Rewritten {
		_, shortened := slices.BinarySearch(c.Shortened, i)
		switch {
		case i >= tail:
		case !shortened:
			return nil, false
		case !slices.Contains(kept, i):
			continue
		case !h.At(i).Has(message.Text) || h.At(i).Role != message.User:
			return nil, false // it was kept for what it no longer is
		}
		shown = append(shown, i)
	}
	return shown, true
}

// lacksRequest reports whether the user's latest request is under a cut's nodes
// alone, as it is if the cut took a note for that request.
func lacksRequest(h *fold.History, cut *fold.Cut) bool {
	for i := line.OpenEnd(h.Messages) - 1; i >= cut.Folded.From; i-- {
		if m := h.At(i); !m.Has(message.Result) && message.Typed(h.At(max(i-1, 0)), m) {
			return i < cut.Folded.To && !slices.Contains(cut.Kept(), i)
		}
	}
	return false
}

// A transcript is a history's ID and those of its messages.
type transcript struct {
	id  ident.ID
	ids []ident.ID
}

// advance returns the transcript of a stored history. If that descends from t, it reads only what lies between.
func (t transcript) advance(ctx context.Context, s store.Store, history ident.ID) (transcript, error) {
	if history == t.id {
		return t, nil
	}
	if len(t.ids) > 0 {
		lineage, err := s.LineageFrom(ctx, history, len(t.ids)-1)
		if err != nil {
			return t, err
		}
		if at := slices.IndexFunc(lineage, func(h store.History) bool { return h.Base == t.id }); at >= 0 {
			ids := slices.Clone(t.ids)
			for _, h := range lineage[at:] {
				for _, r := range h.Rewritten {
					ids[r.Index] = r.Message
				}
				ids = append(ids, h.Appended...)
			}
			return transcript{history, ids}, nil
		}
	}
	_, ids, err := s.Transcript(ctx, history, 0)
	return transcript{history, ids}, err
}
