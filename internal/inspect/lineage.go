package inspect

import (
	"context"
	"math"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

const (
	// cachedHistories is how many histories' records are kept. One takes some 400 bytes.
	cachedHistories = 1 << 17
	// firstReach is how many messages back a known base is looked for at first, and reachGrowth how much further each time.
	firstReach, reachGrowth = 16, 8
)

// lineages is a store that remembers the bases it has read, so that following
// a conversation reads only what that has gained. A base's Used time may be old.
type lineages struct {
	store.Store
	known *lru.Cache[ident.ID, store.History]
}

func rememberLineages(s store.Store) *lineages {
	known, _ := lru.New[ident.ID, store.History](cachedHistories) // Only a size below 1 fails.
	return &lineages{s, known}
}

// Lineage always asks the store for the history itself, which may have been forgotten.
func (l *lineages) Lineage(ctx context.Context, id ident.ID) ([]store.History, error) {
	var lineage []store.History
	for length, reach := math.MaxInt32, firstReach; ; reach *= reachGrowth {
		read, err := l.LineageFrom(ctx, id, length)
		if err != nil {
			return nil, err
		}
		for _, h := range slices.Backward(read) {
			l.known.Add(h.ID, h)
			lineage = append(lineage, h)
		}
		lineage = l.withKnownBases(lineage)
		oldest := lineage[len(lineage)-1]
		if oldest.Base.IsZero() {
			slices.Reverse(lineage)
			return lineage, nil
		}
		id, length = oldest.Base, max(oldest.BaseLength()-reach, 0)
	}
}

// withKnownBases extends a lineage that has the newest first.
func (l *lineages) withKnownBases(lineage []store.History) []store.History {
	for {
		oldest := lineage[len(lineage)-1]
		base, ok := l.known.Get(oldest.Base)
		// Two of one length may have been forgotten, and stored again the other way round.
		if !ok || base.Length >= oldest.Length {
			return lineage
		}
		lineage = append(lineage, base)
	}
}
