package tools

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/memory"
)

// A slowStore takes a millisecond to read each message.
type slowStore struct{ store.Store }

func (s slowStore) Messages(ctx context.Context, ids []ident.ID) ([]store.Message, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(time.Duration(len(ids)) * time.Millisecond):
		return s.Store.Messages(ctx, ids)
	}
}

func TestAColdIndexIsNotWaitedFor(t *testing.T) {
	for _, match := range []string{``, `,"exact":true`} {
		synctest.Test(t, func(t *testing.T) {
			m := modelOn(t, slowStore{memory.New()}, user("The kiln is old."), filler("a", 1500), user("The kiln is new."), filler("b", 1))
			began := time.Now()
			got := m.search(`{"query":"kiln"` + match + `}`)
			if waited := time.Since(began); waited > 2*patience+patience/10 {
				t.Errorf("the call took %v", waited)
			}
			m.holds(got, "time to search only the messages after", "is new")
			m.lacks(got, "is old")
			for range 3 {
				if rest := regexp.MustCompile(`messages ("0-\d+")`).FindStringSubmatch(got); rest != nil {
					got = m.search(`{"query":"kiln","messages":` + rest[1] + match + `}`)
				}
			}
			m.holds(got, "is old")
		})
	}
}

func TestAShortConversationIsSearchedHoweverSlowly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := modelOn(t, slowStore{memory.New()}, assistant("The kiln is by the gate."), filler("a", 200))
		got, err := Passages(t.Context(), m.recall, m.Scope, "Where is the kiln?", recall.Range{End: m.tip.Length})
		m.OK(err)
		m.holds(got, "by the gate")
	})
}

func TestACallThatFindsTheIndexColdWarmsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := modelOn(t, slowStore{memory.New()}, user("The kiln is old."), filler("a", 1500))
		defer m.recall.Follow(slog.New(slog.DiscardHandler)).Stop()
		m.holds(m.search(`{"query":"kiln"}`), record.NoHits, "time to search only")
		time.Sleep(3 * time.Second)
		got := m.search(`{"query":"kiln"}`)
		m.holds(got, "is old")
		m.lacks(got, "time to search")
	})
}

// A damagedStore cannot give one message.
type damagedStore struct {
	store.Store
	lost *ident.ID
}

func (s damagedStore) Messages(ctx context.Context, ids []ident.ID) ([]store.Message, error) {
	if slices.Contains(ids, *s.lost) {
		return nil, fmt.Errorf("message %v: %w", s.lost, store.ErrDamaged)
	}
	return s.Store.Messages(ctx, ids)
}

func TestADamagedMessageHidesNoOther(t *testing.T) {
	for _, indexedFirst := range []bool{false, true} {
		history, lost := slices.Concat(user("The kiln is old."), assistant("The kiln is lost."), filler("a", 3)), new(ident.ID)
		m := modelOn(t, damagedStore{memory.New(), lost}, history)
		if indexedFirst {
			m.OK(m.recall.CatchUp(t.Context()))
		}
		*lost = history[1].ID
		m.holds(m.search(`{"query":"kiln"}`), "is old")
		m.holds(m.expand(`{"messages":"0-2"}`), "is old", "[message 1, unknown]\nThis message is damaged", "Next item")
		for _, match := range []recall.Match{recall.Words, recall.Exact} {
			hits, err := m.recall.Search(t.Context(), recall.Query{Text: "kiln", Match: match})
			m.OK(err)
			m.Equal(len(hits), 1)
		}
	}
}
