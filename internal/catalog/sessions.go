package catalog

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/line"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/store"
)

// The store lists every history that is not the base of another. Some are only
// earlier requests of a session that went on: all of them, if its client writes
// notes and they were stored in format 1, and since then a few, such as those
// that were sent twice. This file finds out which, from their content.

const (
	// maxHeirs is how many histories are tried as the next after one.
	maxHeirs = 32
	// heirsPerLineage is how many of those may come from one conversation.
	heirsPerLineage = 3
	// A request without a reply is looked for in the histories begun this soon after it.
	maxFirstReplyTime = time.Hour
	// openEndPage is how many messages are read at a time, back to a history's last reply.
	openEndPage = 4

	cachedMessages, cachedTranscripts = 1024, 4 * maxHeirs
)

// A linker works out which histories follow which.
type linker struct {
	ctx   context.Context
	store store.Store

	histories map[ident.ID]*store.History
	// lineages holds each tip after its bases.
	lineages map[ident.ID][]*store.History

	messages    *simplelru.LRU[ident.ID, *message.Message]
	transcripts *simplelru.LRU[ident.ID, []ident.ID]
}

// A tip is a history that none is based on.
type tip struct {
	*store.History
	// reply is its last, and ends at 0 if it has none.
	reply reply
}

type reply struct {
	end     int
	message ident.ID
}

// An heir is a history that may follow a tip, with a tip that it leads to.
type heir struct {
	*store.History
	tip ident.ID
}

// successors returns, for each of the conversations that others carry on, the tips of those others.
func successors(ctx context.Context, s store.Store, conversations []store.Conversation) (map[ident.ID][]ident.ID, error) {
	conversations = slices.DeleteFunc(slices.Clone(conversations), func(c store.Conversation) bool { return c.Name != "" })
	if len(conversations) < 2 {
		return nil, nil
	}
	l := &linker{
		ctx: ctx, store: s,
		histories: map[ident.ID]*store.History{}, lineages: map[ident.ID][]*store.History{},
	}
	l.messages, _ = simplelru.NewLRU[ident.ID, *message.Message](cachedMessages, nil) // fails only for a size below 1
	l.transcripts, _ = simplelru.NewLRU[ident.ID, []ident.ID](cachedTranscripts, nil)
	for _, c := range conversations {
		if err := l.readLineage(c.History); unexpected(err) {
			return nil, err
		}
	}
	var tips []tip
	for id := range l.lineages {
		h := l.histories[id]
		last, err := l.lastReply(h)
		if unexpected(err) {
			return nil, err
		} else if err == nil {
			tips = append(tips, tip{h, last})
		}
	}
	slices.SortFunc(tips, func(a, b tip) int { return compareHistories(a.History, b.History) })
	return l.link(tips)
}

// unexpected reports whether an error is more than a record that is damaged or
// has just been forgotten. Such a conversation is listed by itself.
func unexpected(err error) bool {
	return err != nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, store.ErrDamaged)
}

func compareHistories(a, b *store.History) int {
	return cmp.Or(cmp.Compare(a.Length, b.Length), a.Used.Compare(b.Used), a.ID.Compare(b.ID))
}

func (l *linker) readLineage(id ident.ID) error {
	lineage, err := l.store.Lineage(l.ctx, id)
	if err != nil {
		return err
	}
	for _, h := range lineage {
		if l.histories[h.ID] == nil {
			l.histories[h.ID] = &h
		}
		l.lineages[id] = append(l.lineages[id], l.histories[h.ID])
	}
	return nil
}

func (l *linker) transcript(h *store.History, from int) []ident.ID {
	t := store.Transcriber{From: from}
	for h != nil && t.Add(h) {
		h = l.histories[h.Base]
	}
	return t.IDs
}

func (l *linker) line(h *store.History) line.History {
	ids, ok := l.transcripts.Get(h.ID)
	if !ok {
		ids = l.transcript(h, 0)
		l.transcripts.Add(h.ID, ids)
	}
	return line.Stored(ids, l.load)
}

func (l *linker) load(ids []ident.ID) ([]*message.Message, error) {
	messages := make([]*message.Message, len(ids))
	var missing []ident.ID
	for i, id := range ids {
		if messages[i], _ = l.messages.Get(id); messages[i] == nil {
			missing = append(missing, id)
		}
	}
	if len(missing) == 0 {
		return messages, nil
	}
	parsed, err := Parsed(l.ctx, l.store, missing)
	if err != nil {
		return nil, err
	}
	for i, id := range ids {
		if messages[i] == nil {
			messages[i], parsed = parsed[0], parsed[1:]
			l.messages.Add(id, messages[i])
		}
	}
	return messages, nil
}

func (l *linker) lastReply(h *store.History) (reply, error) {
	for to, page := h.Length, openEndPage; to > 0; page = min(2*page, pageMessages) {
		from := max(to-page, 0)
		ids := l.transcript(h, from)[:to-from]
		messages, err := l.load(ids)
		if err != nil {
			return reply{}, err
		}
		if to == h.Length {
			messages = line.WithoutPrefill(messages)
		}
		if end := line.OpenEnd(messages); end > 0 {
			return reply{from + end, ids[end-1]}, nil
		}
		to = from
	}
	return reply{}, nil
}

// heirs returns the shortest histories that have each of the tips' last replies.
func (l *linker) heirs(tips []tip) map[reply][]heir {
	found := map[reply][]heir{}
	for _, t := range tips {
		found[t.reply] = nil
	}
	for id, lineage := range l.lineages {
		for n, h := range lineage {
			holds := func(index int, m ident.ID) {
				r := reply{index + 1, m}
				list, wanted := found[r]
				if !wanted {
					return
				}
				for _, later := range lineage[n:min(n+heirsPerLineage, len(lineage))] {
					list = append(list, heir{later, id})
				}
				if len(list) > 4*maxHeirs {
					list = shortest(list)
				}
				found[r] = list
			}
			for _, r := range h.Rewritten {
				holds(r.Index, r.Message)
			}
			for i, m := range h.Appended {
				holds(h.BaseLength()+i, m)
			}
		}
	}
	for r, list := range found {
		found[r] = shortest(list)
	}
	return found
}

func shortest(heirs []heir) []heir {
	slices.SortFunc(heirs, func(a, b heir) int { return cmp.Or(compareHistories(a.History, b.History), a.tip.Compare(b.tip)) })
	return heirs[:min(len(heirs), maxHeirs)]
}

// roots returns the histories that have no base and may have a reply, in the order of their use.
func (l *linker) roots() (roots []heir) {
	for id, lineage := range l.lineages {
		if lineage[0].Length > 2 {
			roots = append(roots, heir{lineage[0], id})
		}
	}
	slices.SortFunc(roots, func(a, b heir) int { return cmp.Or(a.Used.Compare(b.Used), a.tip.Compare(b.tip)) })
	return roots
}

func soonAfter(roots []heir, t time.Time) []heir {
	search := func(t time.Time) int {
		i, _ := slices.BinarySearchFunc(roots, t, func(h heir, t time.Time) int { return h.Used.Compare(t) })
		return i
	}
	from := search(t)
	return roots[from:min(from+maxHeirs, search(t.Add(maxFirstReplyTime)))]
}

// A claim is that a history follows a tip.
type claim struct {
	from     tip
	to       heir
	distance int
}

// compare puts first the claim whose tip has the later reply, and then the nearer.
func (c claim) compare(other claim) int {
	return cmp.Or(cmp.Compare(other.from.reply.end, c.from.reply.end), cmp.Compare(c.distance, other.distance))
}

// link compares the tips, shortest first, with their heirs. Of the claims on one history, only the best hold.
func (l *linker) link(tips []tip) (map[ident.ID][]ident.ID, error) {
	var claims []claim
	best := map[ident.ID]claim{}
	noted := map[ident.ID]bool{}
	heirs, roots := l.heirs(tips), l.roots()
	for _, t := range tips {
		candidates := heirs[t.reply]
		if t.reply.end == 0 {
			candidates = soonAfter(roots, t.Used)
		}
		writesNotes := slices.ContainsFunc(l.lineages[t.ID], func(h *store.History) bool { return noted[h.ID] })
		for _, h := range candidates {
			if h.tip == t.ID {
				continue
			}
			change, err := l.follows(t, h, writesNotes)
			if unexpected(err) {
				return nil, err
			} else if change == nil {
				continue
			}
			noted[h.ID] = noted[h.ID] || change.Noted
			c := claim{t, h, change.Distance()}
			if rival, ok := best[h.ID]; !ok || c.compare(rival) <= 0 {
				best[h.ID] = c
				claims = append(claims, c)
			}
		}
	}
	next := map[ident.ID][]ident.ID{}
	for _, c := range claims {
		if c.compare(best[c.to.ID]) == 0 {
			next[c.from.ID] = append(next[c.from.ID], c.to.tip)
		}
	}
	return next, nil
}

// follows returns how a history follows a tip, or nil unless it does so as closely as it follows its own base.
func (l *linker) follows(t tip, h heir, noted bool) (*line.Change, error) {
	change, err := line.Compare(l.line(t.History), l.line(h.History), t.reply.end, noted)
	if err != nil || change == nil || change.Edits > 0 || change.Distance() == 0 {
		return nil, err
	}
	if !change.Answered && (change.Older > 0 || compareHistories(t.History, l.histories[h.tip]) > 0) {
		return nil, nil
	}
	base := l.histories[h.Base]
	if base == nil {
		return change, nil
	}
	last, err := l.lastReply(base)
	if err != nil {
		return nil, err
	} else if last.end < t.reply.end {
		return change, nil
	}
	// Format 1 took a sibling for a base now and then, if they ended in the same note.
	own, err := line.Compare(l.line(base), l.line(h.History), last.end, true)
	if err != nil || own != nil && own.Edits == 0 && (last.end > t.reply.end || own.Distance() < change.Distance()) {
		return nil, err
	}
	return change, nil
}
