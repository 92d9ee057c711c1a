package storetest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/memory"
)

// testRandomUse does the same to the store and to one in memory. They must
// agree, and forgetting must leave every other conversation whole.
func testRandomUse(f *Fixture) {
	for seed := range uint64(4) {
		f.Log("seed", seed)
		r := rand.New(rand.NewPCG(seed, 0))
		got, model := f.Tenant(fmt.Sprint(seed)), &Fixture{f.TB, memory.New()}
		for second := range 120 {
			if listed := model.Conversations(); len(listed) > 0 && r.IntN(12) == 0 {
				r.Shuffle(len(listed), func(i, j int) { listed[i], listed[j] = listed[j], listed[i] })
				n := 1 + r.IntN(min(len(listed), 3))
				f.Equal(got.Forget(listed[:n]...), model.Forget(listed[:n]...))
				for _, c := range listed[n:] {
					f.Equal(len(got.Find(c.History).Steps), 1)
				}
				got.Whole()
				continue
			}
			b := randomBatch(r, model.dumpInOrder(), second)
			err, wanted := got.Store.Commit(f.Context(), b), model.Store.Commit(f.Context(), b)
			if errors.Is(wanted, store.ErrConflict) {
				wanted = store.ErrConflict
			}
			f.Is(err, wanted)
			settlement := store.Settlement{Step: b.Steps[0].StepKey, Call: &store.Call{ID: ID(fmt.Sprint(second % 5)), Aside: []byte("aside")[:second%2]}}
			got.Settle(settlement)
			model.Settle(settlement)
		}
		all := model.Dump()
		f.Equal(got.Dump(), all)
		f.Equal(got.Conversations(), model.Conversations())
		for _, h := range all.Histories {
			from := r.IntN(h.Length)
			f.Equal(got.transcript(h.ID, from), model.transcript(h.ID, from))
		}
		for range all.Histories {
			got.Forget(got.Conversations()...) // A base that was used later outlasts its tip.
		}
		f.Equal(got.Dump(), &store.Records{})
	}
}

func (f *Fixture) transcript(history ident.ID, from int) []ident.ID {
	f.Helper()
	_, messages, err := f.Store.Transcript(f.Context(), history, from)
	f.OK(err)
	return messages
}

func randomBatch(r *rand.Rand, stored *store.Records, second int) *store.Batch {
	word := func() string { return fmt.Sprint("word ", r.IntN(40)) }
	anyHistory := func() store.History {
		if len(stored.Histories) == 0 || r.IntN(10) == 0 {
			return root
		}
		return stored.Histories[r.IntN(len(stored.Histories))]
	}
	base := anyHistory()
	b := Extend(base, second, []string{word(), word(), word()}[r.IntN(3):]...)
	h := &b.Histories[0]
	extra := Message(word())
	b.Messages = append(b.Messages, extra)
	step := Step(*h)
	switch r.IntN(6) {
	case 0:
		h.Lead = ids(extra.ID)
	case 1:
		if base.Length > 0 {
			h.ID, h.Rewritten = h.ID.Chain(ID("rewritten")), []store.Rewrite{{Index: r.IntN(base.Length), Message: extra.ID}}
			step = Step(*h)
		}
	case 2:
		if at := anyHistory(); at.Length > 0 {
			b.Cuts = []store.Cut{{ID: at.ID.Chain(ID("cut")), History: at.ID}}
			step.Cut = b.Cuts[0].ID
		}
	case 3:
		b.Blobs = []store.Blob{{ID: ID("blob of " + word())}}
		step.Lead, step.Blobs = ids(extra.ID), ids(b.Blobs[0].ID)
	case 4:
		b.Move = Name(fmt.Sprint(r.IntN(3)), *h)
		if i := slices.IndexFunc(stored.Named, func(n store.Named) bool { return n.Name == b.Move.To.Name }); i >= 0 {
			n := stored.Named[i]
			b.Move.From, b.Move.To.Version, b.Move.To.Viewed = n.History, n.Version+1, n.History
		}
	case 5:
		step.History = anyHistory().ID
	}
	b.Steps, b.Nodes = []store.Step{step}, []store.Node{Node(1, h.Appended...)}
	if len(stored.Nodes) > 0 {
		other := stored.Nodes[r.IntN(len(stored.Nodes))]
		b.Nodes = append(b.Nodes, Node(other.Level+1, other.ID, b.Nodes[0].ID))
	}
	return b
}
