package inspect

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/store"
)

const (
	// maxAbandoned is the most messages that a conversation may take back and still be followed,
	// as it does after a side request or an edit of its last message.
	maxAbandoned = 4
	// watchedSteps is how many of the last steps may still gain a call, such as a summary's.
	watchedSteps = 16
	// openingMessages is how far a first reply is looked for.
	openingMessages = 17
)

// news is what a page asks for again and again, to keep up with the store.
type news struct {
	// Used is the latest use of any conversation, and Conversations their number.
	Used          time.Time `json:"used"`
	Conversations int       `json:"conversations"`
	// Stale is set if the run has gained a step or a call since its overview.
	Stale bool `json:"stale,omitzero"`
	// Edition is that of the latest overview, which another page may have asked for.
	Edition int `json:"edition"`
	// Next is where the conversation has gone on, if it has.
	Next *branch `json:"next,omitzero"`
}

// A branch is a conversation that has some of a history.
type branch struct {
	History ident.ID `json:"history"`
	// Abandoned counts the messages at the end of the history that it lacks.
	Abandoned int `json:"abandoned"`
	// Near is set if that is few enough to follow it unasked.
	Near bool `json:"near"`
}

// newsOf tells of the store, and unless history is zero of the branches of it that were used after
// since. With a zero since, it tells only what an earlier request has grown into. A name may be empty.
func newsOf(ctx context.Context, s store.Store, history ident.ID, name string, since time.Time) (*news, error) {
	all, err := s.Conversations(ctx)
	if err != nil {
		return nil, err
	}
	n := &news{Conversations: len(all)}
	if len(all) > 0 {
		n.Used = all[0].Used
	}
	// A named conversation has no branches.
	if i := slices.IndexFunc(all, func(c store.Conversation) bool { return c.Name == name }); name != "" && i >= 0 {
		if all[i].History != history {
			n.Next = &branch{History: all[i].History, Near: true}
		}
		return n, nil
	}
	own := slices.IndexFunc(all, func(c store.Conversation) bool { return c.History == history })
	if history.IsZero() || own >= 0 && since.IsZero() {
		return n, nil
	}
	if own >= 0 {
		all = all[:own]
	}
	rivals := slices.DeleteFunc(slices.Clone(all), func(c store.Conversation) bool {
		return c.History.IsZero() || own >= 0 && !c.Used.After(since)
	})
	if len(rivals) > 0 {
		n.Next, err = nearest(ctx, s, history, rivals)
	}
	return n, err
}

// nearest returns the first of the conversations that has all of a history, or else the one that has
// the most of it. Those that have only its opening are not its branches.
func nearest(ctx context.Context, s store.Store, history ident.ID, conversations []store.Conversation) (*branch, error) {
	lineage, err := s.Lineage(ctx, history)
	if err != nil {
		return nil, err
	}
	messages := transcriptOf(lineage)
	opening, err := catalog.Parsed(ctx, s, window(messages, 0, openingMessages))
	if err != nil {
		return nil, err
	}
	firstReply := slices.IndexFunc(opening, message.IsReply)
	if firstReply < 0 {
		firstReply = len(opening)
	}
	var best *branch
	for _, c := range conversations {
		other, err := s.Lineage(ctx, c.History)
		if errors.Is(err, store.ErrNotFound) {
			continue // It has just been forgotten.
		} else if err != nil {
			return nil, err
		}
		shared := commonStart(messages, transcriptOf(other), func(id ident.ID) ident.ID { return id })
		// A client that rewrites old messages keeps its bases.
		if bases := commonStart(lineage, other, func(h store.History) ident.ID { return h.ID }); bases > 0 {
			shared = max(shared, lineage[bases-1].Length)
		}
		abandoned := len(messages) - shared
		b := &branch{c.History, abandoned, abandoned <= maxAbandoned}
		if abandoned == 0 {
			return b, nil
		}
		if shared > firstReply && (best == nil || !best.Near && abandoned < best.Abandoned) {
			best = b
		}
	}
	return best, nil
}

func commonStart[T any](a, b []T, id func(T) ident.ID) (n int) {
	for n < min(len(a), len(b)) && id(a[n]) == id(b[n]) {
		n++
	}
	return n
}

// stale reports whether the store has steps or calls at the run's last histories that were not there when it was read.
func (r *run) stale(ctx context.Context) (bool, error) {
	found, err := r.store.Find(ctx, []ident.ID{r.tip.ID})
	if err != nil {
		return false, err
	}
	steps, stored := found.Steps[r.tip.ID]
	if !stored {
		return false, store.ErrNotFound
	}
	histories := historiesOf(r.steps[max(len(r.steps)-watchedSteps, 0):])
	calls, err := r.store.Calls(ctx, histories)
	known := 0
	for _, history := range histories {
		known += r.callsAt[history]
	}
	return len(steps) != r.stepsAtTip || len(calls) != known, err
}
