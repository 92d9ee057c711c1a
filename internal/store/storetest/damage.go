package storetest

import (
	"slices"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// DamagedSample is the sample as it is dumped after the first of its messages, blobs and cuts were altered.
func DamagedSample() *store.Records {
	r, altered := Sample(), []byte("altered")
	r.Messages[0].Raw, r.Messages[0].Damaged = altered, true
	r.Blobs[0].Data, r.Blobs[0].Damaged = altered, true
	r.Cuts[0].Data, r.Cuts[0].Damaged = altered, true
	return r
}

func testDamage(f *Fixture) {
	ctx := f.Context()
	f.OK(f.Store.Restore(ctx, 0, DamagedSample()))
	f.Equal(len(f.Find().Damaged), 3)
	f.Equal(len(f.Tenant("other").Find().Damaged), 0)
	f.RepairSample()

	// A damaged copy does not harm a sound one, and its notes go when it does.
	f.OK(f.Store.Restore(ctx, 0, DamagedSample()))
	f.Equal(len(f.Find().Damaged), 0)
	f.holdsSample()
	f.Forget(f.Conversations()...)
	f.OK(f.Store.Restore(ctx, 0, DamagedSample()))
	f.Forget(f.Conversations()...)
	f.Equal(len(f.Find().Damaged), 0)
}

// RepairSample takes a store that holds the sample, with the text of its first
// message, blob and cut altered. Each must be refused until it is written again.
func (f *Fixture) RepairSample() {
	f.Helper()
	ctx, s, r := f.Context(), f.Store, Sample()
	damaged := ids(r.Messages[0].ID, r.Blobs[0].ID, r.Cuts[0].ID)
	f.Is(errorOf(s.Messages(ctx, ids(r.Messages[1].ID, damaged[0]))), store.ErrDamaged)
	f.Is(errorOf(s.Blobs(ctx, damaged[1:2])), store.ErrDamaged)
	f.Is(errorOf(s.Cut(ctx, damaged[2])), store.ErrDamaged)
	want(f, r.Messages[1:2])(s.Messages(ctx, ids(r.Messages[1].ID)))
	f.Equal(f.Find().Damaged, slices.SortedFunc(slices.Values(damaged), ident.ID.Compare))
	f.Equal(f.Dump().Damaged(), damaged)

	f.Commit(&store.Batch{Messages: r.Messages})
	f.Equal(f.Dump().Damaged(), damaged[1:])
	f.OK(s.Restore(ctx, 0, r))
	f.Equal(len(f.Find().Damaged), 0)
	f.holdsSample()
}

func testReplace(f *Fixture) {
	ctx, r := f.Context(), f.commitSample()
	cut, blob := r.Cuts[0], r.Blobs[0]
	cut.Data, blob.Data = []byte("rebuilt"), []byte("not listed")
	f.Commit(&store.Batch{Cuts: []store.Cut{cut}, Blobs: []store.Blob{blob}, Replace: ids(cut.ID, r.Messages[0].ID)})
	want(f, cut)(f.Store.Cut(ctx, cut.ID))
	want(f, r.Blobs)(f.Store.Blobs(ctx, ids(blob.ID)))
	want(f, r.Messages[:1])(f.Store.Messages(ctx, ids(r.Messages[0].ID)))
}

// RewriteNodes takes a store that holds the sample, with every digest and summary
// altered. Each must read as empty until it is written again.
func (f *Fixture) RewriteNodes() {
	f.Helper()
	r := Sample()
	for _, n := range r.Nodes {
		n.Digest, n.Summary = "", ""
		want(f, []store.Node{n})(f.Store.Nodes(f.Context(), ids(n.ID)))
	}
	f.OK(f.Store.Restore(f.Context(), 0, r))
	f.holdsSample()
}
