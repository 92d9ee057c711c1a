package inspect

import (
	"context"
	"fmt"
	"time"

	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/store"
)

const (
	// pageConversations is how many conversations are listed, unless more are asked for.
	pageConversations = 30
	// searchHits is the most that the search route returns.
	searchHits = 50
)

func (h *Handler) conversations(ctx context.Context, q *query) (any, error) {
	from, limit := q.numberOr("from", 0), q.numberOr("limit", pageConversations)
	if q.err != nil {
		return nil, q.err
	}
	return list(ctx, h.store, q.Get("filter"), from, limit)
}

// latest returns what a history has grown into. One that has branched stays as it is.
func (h *Handler) latest(ctx context.Context, q *query) (any, error) {
	history := q.handle("history")
	if q.err != nil {
		return nil, q.err
	}
	all, err := catalog.Open(ctx, h.store)
	if err != nil {
		return nil, err
	}
	if grown, err := all.Find(ctx, history.String()); err == nil {
		history = grown.History
	}
	return history, nil
}

// news tells of a run only to a page that has it open, and so gives since.
func (h *Handler) news(ctx context.Context, q *query) (any, error) {
	history, since := q.handleOrZero("history"), q.timeOrZero("since")
	if q.err != nil {
		return nil, q.err
	}
	n, err := newsOf(ctx, h.store, history, q.Get("name"), since)
	if err != nil || history.IsZero() || since.IsZero() {
		return n, err
	}
	r, err := h.run(ctx, q)
	if err == nil {
		n.Stale, err = r.stale(ctx)
		n.Edition = r.edition
	}
	return n, err
}

// overview reads the run afresh. The requests that follow it use what it read.
func (h *Handler) overview(ctx context.Context, q *query) (any, error) {
	r, err := h.load(ctx, q)
	if err != nil {
		return nil, err
	}
	o, err := r.overview(ctx, h.prices)
	if err == nil {
		o.Name, err = nameOf(ctx, h.store, o.History)
	}
	return o, err
}

func (h *Handler) load(ctx context.Context, q *query) (*run, error) {
	key := q.runKey()
	if q.err != nil {
		return nil, q.err
	}
	r, err := loadRun(ctx, h.store, key, h.prices, func(store.StepKey) bool { return true })
	if err == nil {
		h.runs.Add(runKey{key.history, r.id}, r)
	}
	return r, err
}

// run fails if any parameter that has been read was bad.
func (h *Handler) run(ctx context.Context, q *query) (*run, error) {
	if r, ok := h.runs.Get(q.runKey()); ok {
		return r, q.err
	}
	return h.load(ctx, q)
}

func (h *Handler) page(ctx context.Context, q *query) (any, error) {
	number := q.number("number")
	r, err := h.run(ctx, q)
	if err != nil {
		return nil, err
	}
	return r.page(ctx, min(number, len(r.messages)))
}

func (h *Handler) view(ctx context.Context, q *query) (any, error) {
	step, steps := q.number("step"), q.number("of")
	r, err := h.run(ctx, q)
	switch {
	case err != nil:
		return nil, err
	case steps != len(r.steps):
		return nil, errChanged
	case step >= steps:
		return nil, queryError{fmt.Errorf("there are only %d steps", steps)}
	}
	v, err := r.view(ctx, engine.NewPlayback(h.store), step, time.Now())
	if err == nil {
		v.describeOthers()
		v.Said.describeOthers()
	}
	return v, err
}

func (h *Handler) node(ctx context.Context, q *query) (any, error) {
	id, from := q.handle("id"), q.numberOr("from", 0)
	r, err := h.run(ctx, q)
	if err == nil && !q.Has("from") {
		from, err = r.locate(ctx, id)
	}
	if err != nil {
		return nil, err
	}
	u, err := r.unfold(ctx, id, from)
	if err == nil {
		u.describeOthers()
	}
	return u, err
}

func (h *Handler) brief(ctx context.Context, q *query) (any, error) {
	cut := q.handle("cut")
	r, err := h.run(ctx, q)
	if err != nil {
		return nil, err
	}
	return r.brief(ctx, cut)
}

// search takes one text, and gives the best hits as "pleat search" does.
func (h *Handler) search(ctx context.Context, q *query) (any, error) {
	search := recall.Query{Text: q.Get("text"), Handle: q.handle("history").String(), Limit: searchHits}
	if q.err != nil {
		return nil, q.err
	}
	if q.Get("exact") == "true" {
		search.Match = recall.Exact
	}
	return h.recall.Search(ctx, search)
}

// hits takes several words and phrases, and gives the hits at their indexes in a run.
func (h *Handler) hits(ctx context.Context, q *query) (any, error) {
	r, err := h.run(ctx, q)
	if err != nil {
		return nil, err
	}
	return r.search(ctx, h.recall, q.Values["word"], q.Values["phrase"])
}
