package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/memory"
)

// damage replaces the rig's store with a copy in which some records are spoiled.
func (r *rig) damage(spoil func(*store.Records)) {
	var all store.Records
	must(0, r.store.Dump(context.Background(), func(some *store.Records) error {
		all.Append(some)
		return nil
	}))
	spoil(&all)
	r.store, r.damaged = memory.New(), true
	must(0, r.store.Restore(context.Background(), 0, &all))
	r.restart()
}

func each[T any](records []T, spoil func(*T)) {
	for i := range records {
		spoil(&records[i])
	}
}

var damages = map[string]func(*store.Records){
	"a cut fails its checksum": func(r *store.Records) { each(r.Cuts, func(c *store.Cut) { c.Damaged = true }) },
	"a cut cannot be read":     func(r *store.Records) { each(r.Cuts, func(c *store.Cut) { c.Data = []byte("noise") }) },
	"a cut is out of bounds": func(r *store.Records) {
		each(r.Cuts, func(c *store.Cut) {
			cut := must(DecodeCut(*c))
			cut.Folded, cut.Length = fold.Span{From: cut.Folded.From + 1000, To: cut.Folded.To + 1000}, 2000
			c.Data = must(pack(cut))
		})
	},
	"a cut is missing":      func(r *store.Records) { r.Cuts = nil },
	"a clip cannot be read": func(r *store.Records) { each(r.Blobs, func(b *store.Blob) { b.Data = []byte("noise") }) },
	"a clip is missing":     func(r *store.Records) { r.Blobs = nil },
	"no step can be read":   func(r *store.Records) { each(r.Steps, func(s *store.Step) { s.Data = []byte("noise") }) },
	"the nodes are missing": func(r *store.Records) { r.Nodes = nil },
	"the digests are lost":  func(r *store.Records) { each(r.Nodes, func(n *store.Node) { n.Digest = "" }) },
}

func TestDamagedRecordsAreMadeAnew(t *testing.T) {
	for name, spoil := range damages {
		for _, named := range []bool{false, true} {
			r := newRig(t, dialect.Anthropic, window, Config{})
			c, appended := newChecker(r), 0
			var history []*message.Message
			step := func(added []*message.Message) (v *View) {
				c.wrote(added)
				history = slices.Concat(history, added)
				if named {
					appended = must(r.Append(t.Context(), "n", history[appended:]))
					v = must(r.View(t.Context(), "n", r.request))
				} else {
					v = r.view(history)
				}
				c.previous, c.fresh = v.Messages, nil
				if broken := c.fits(v.Messages) + c.valid(history, v.Messages, v); broken != "" {
					t.Fatalf("%s: %s", name, broken)
				}
				return v
			}
			work := func(tokens int) *View {
				return step(r.toolRound(fmt.Sprint("signature", len(history)), r.prose(tokens)))
			}
			for v := step(r.user(task)); v.Cut.IsZero(); {
				v = work(200)
			}
			work(2 * window)

			r.damage(spoil)
			step(nil)
			var v *View
			for range 15 {
				r.restart()
				v = work(200)
			}
			if broken := c.lossless(history, v.Messages); broken != "" || r.rebuilds > 1 {
				t.Errorf("%s, named %v: %d rebuilds; %s", name, named, r.rebuilds, broken)
			}
			for _, n := range v.Layout.Cut.Nodes {
				if stored := must(r.store.Nodes(t.Context(), []ident.ID{n.ID})); stored[0].Digest == "" {
					t.Errorf("%s, named %v: a node of the view has no digest", name, named)
				}
			}
		}
	}
}

func TestAMessageIsRepairedWhenItArrivesAgain(t *testing.T) {
	a := newAgent(newRig(t, dialect.Chat, window, Config{}))
	a.workUntilRefold()
	old := []ident.ID{a.history[2].ID}
	a.damage(func(r *store.Records) { each(r.Messages, func(m *store.Message) { m.Damaged = m.ID == old[0] }) })
	if _, err := a.store.Messages(t.Context(), old); !isLost(err) {
		t.Fatal("the message is not damaged:", err)
	}
	a.work(1, 20)
	if _, err := a.store.Messages(t.Context(), old); err != nil {
		t.Error(err)
	}
}

func TestEveryAlteredAsideIsRefused(t *testing.T) {
	said := []*message.Message{must(dialect.Parse([]byte(`{"role":"assistant","content":"I looked it up: 8417"}`)))}
	packed := must(packAside(&Aside{Said: said, Shown: said}))
	if got := must(Said(store.Call{Aside: packed})); got[0].ID != said[0].ID {
		t.Fatalf("got %s", got[0].Raw)
	}
	for i := range packed {
		flipped := slices.Clone(packed)
		flipped[i] ^= 1
		for _, altered := range [][]byte{flipped, packed[:i]} {
			if _, err := Said(store.Call{Aside: altered}); !errors.Is(err, store.ErrDamaged) {
				t.Fatalf("altered at byte %d: %v", i, err)
			}
		}
	}
}
