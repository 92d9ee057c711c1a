package loop

import (
	"bytes"
	"context"
	"time"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/lab/sim/stage"
	"github.com/pleat/pleat/internal/lab/sim/trace"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/store"
)

// openingMessages are the system prompt and the task, which conversations have in common.
const openingMessages = 2

// A faultyStore fails on cue, and watches what pleat writes.
type faultyStore struct {
	store.Store
	world *world
	fault StoreFault
	// overtake has the agent take a step while the next summary is being stored, if it is idle then.
	overtake, idle bool
	// dead is set from when the instance is killed within a request until that has ended.
	dead bool

	held      map[ident.ID]bool
	restored  int
	published map[string]bool
}

func newFaultyStore(w *world, s store.Store) *faultyStore {
	return &faultyStore{Store: s, world: w, held: map[ident.ID]bool{}, published: map[string]bool{}}
}

// StoreFault fails Count uses of the store, after the next Skip. With Written, writes are made all the same.
type StoreFault struct {
	Skip    int  `json:"skip"`
	Count   int  `json:"count"`
	Written bool `json:"written,omitzero"`
}

func (f StoreFault) play(w *world) { w.store.fault = f }

func (s *faultyStore) due() bool {
	if s.fault.Skip--; s.fault.Skip >= 0 || s.fault.Count == 0 {
		return false
	}
	s.fault.Count--
	return true
}

func (s *faultyStore) write(operation string, do func() error) error {
	if s.dead {
		return store.ErrUnavailable
	}
	if !s.due() {
		return do()
	}
	s.world.run.Emit(&trace.StoreFailed{Operation: operation, Written: s.fault.Written && do() == nil})
	return store.ErrUnavailable
}

func read[T any](s *faultyStore, operation string, do func() (T, error)) (none T, err error) {
	if !s.due() {
		return do()
	}
	s.world.run.Emit(&trace.StoreFailed{Operation: operation})
	return none, store.ErrUnavailable
}

func (s *faultyStore) Commit(ctx context.Context, batch *store.Batch) error {
	return s.write("commit", func() error {
		if err := s.Store.Commit(ctx, batch); err != nil {
			return err
		}
		for _, m := range batch.Messages {
			// The sentence with which pleat ends a reply is the same each time.
			if s.held[m.ID] && m.Index >= openingMessages && !bytes.Contains(m.Raw, []byte(record.Unanswered)) {
				s.restored++
			}
		}
		for _, m := range batch.Messages {
			s.held[m.ID] = true
		}
		return nil
	})
}

func (s *faultyStore) Settle(ctx context.Context, settlement store.Settlement) error {
	return s.write("settle", func() error { return s.Store.Settle(ctx, settlement) })
}

func (s *faultyStore) Claim(ctx context.Context, id ident.ID, now, until time.Time) (n store.Node, fence store.Fence, err error) {
	err = s.write("claim", func() (err error) {
		n, fence, err = s.Store.Claim(ctx, id, now, until)
		return err
	})
	return n, fence, err
}

func (s *faultyStore) Publish(ctx context.Context, id ident.ID, fence store.Fence, summary string, now time.Time) error {
	if s.overtake && s.idle {
		s.overtake = false
		s.world.change(trace.Publishing)
		s.world.work(stage.RandomRound(s.world.rand, smallRoundTokens), false)
	}
	return s.write("publish", func() error {
		err := s.Store.Publish(ctx, id, fence, summary, now)
		s.published[summary] = s.published[summary] || err == nil
		return err
	})
}

func (s *faultyStore) Release(ctx context.Context, id ident.ID, fence store.Fence, retryAt time.Time) error {
	return s.write("release", func() error { return s.Store.Release(ctx, id, fence, retryAt) })
}

func (s *faultyStore) Find(ctx context.Context, histories []ident.ID) (store.Found, error) {
	return read(s, "find", func() (store.Found, error) { return s.Store.Find(ctx, histories) })
}

func (s *faultyStore) Messages(ctx context.Context, ids []ident.ID) ([]store.Message, error) {
	return read(s, "messages", func() ([]store.Message, error) { return s.Store.Messages(ctx, ids) })
}

func (s *faultyStore) Calls(ctx context.Context, histories []ident.ID) ([]store.Call, error) {
	return read(s, "calls", func() ([]store.Call, error) { return s.Store.Calls(ctx, histories) })
}

func (s *faultyStore) Nodes(ctx context.Context, ids []ident.ID) ([]store.Node, error) {
	return read(s, "nodes", func() ([]store.Node, error) { return s.Store.Nodes(ctx, ids) })
}

func (s *faultyStore) Merges(ctx context.Context, firsts []ident.ID) ([]store.Node, error) {
	return read(s, "merges", func() ([]store.Node, error) { return s.Store.Merges(ctx, firsts) })
}

func (s *faultyStore) Cut(ctx context.Context, id ident.ID) (store.Cut, error) {
	return read(s, "cut", func() (store.Cut, error) { return s.Store.Cut(ctx, id) })
}

func (s *faultyStore) Calibration(ctx context.Context, model string) (store.Calibration, error) {
	return read(s, "calibration", func() (store.Calibration, error) { return s.Store.Calibration(ctx, model) })
}
