package inspect

import (
	"context"
	"time"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// maxQueue is the most summaries that a queue lists. A backlog can hold thousands.
const maxQueue = 100

// A demand is a summary that was asked for, and what has become of it by now.
type demand struct {
	ID       ident.ID `json:"id"`
	Level    int      `json:"level"`
	Length   int      `json:"length"`
	State    string   `json:"state"`
	Failures int      `json:"failures,omitzero"`
}

// queue lists nodes, each after the members whose summaries it still waits for. It reports whether it stopped short.
func (r *run) queue(ctx context.Context, ids []ident.ID, now time.Time) (queue []demand, goesOn bool, err error) {
	listed := map[ident.ID]bool{}
	var visit func(ids []ident.ID, members bool) error
	visit = func(ids []ident.ID, members bool) error {
		records, err := store.NodesInOrder(ctx, r.store, ids)
		for _, n := range records {
			if listed[n.ID] || members && n.Summary != "" {
				continue
			}
			if len(listed) == maxQueue {
				goesOn = true
				break
			}
			listed[n.ID] = true
			if n.Level > 1 && n.Summary == "" {
				if err := visit(n.Members, true); err != nil {
					return err
				}
			}
			queue = append(queue, demand{n.ID, n.Level, n.Length, stateOf(n, now), n.Failures})
		}
		return err
	}
	err = visit(ids, false)
	return queue, goesOn, err
}

func stateOf(n store.Node, now time.Time) string {
	switch {
	case n.Summary != "":
		return "written"
	case n.Leased && n.Busy.After(now):
		return "in flight"
	case n.Failures > 0:
		return "failed"
	}
	return "waiting"
}
