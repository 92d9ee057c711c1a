// Package model holds what pleat learns of a model: the window that its upstream
// tells, how it counts tokens, and the quirks that its refusals show.
package model

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/pleat/pleat/internal/dialect/api"
)

const (
	// maxModels bounds each kind of thing that is remembered.
	maxModels = 1024
	// quirkLifetime is short, since a server may be restarted with another model
	// or window, and learning a quirk again costs one refused request.
	quirkLifetime = time.Hour
)

// A Key names a model at one upstream.
type Key struct {
	Host  string
	Route api.Route
	Name  string
}

// Quirks are what refusals have shown of a model, apart from its window.
type Quirks struct {
	// MaxOutput, unless 0, is the largest output cap that leaves room for the input.
	MaxOutput     int
	NeedsThinking bool
}

// A QuirkCache remembers Quirks for a while. It is safe for concurrent use.
type QuirkCache struct {
	known *lru.Cache[Key, learnedQuirks]
}

type learnedQuirks struct {
	Quirks
	at time.Time
}

// NewQuirkCache returns an empty QuirkCache.
func NewQuirkCache() *QuirkCache { return &QuirkCache{newCache[Key, learnedQuirks]()} }

// Of returns a model's quirks, which are zero if it has shown none lately.
func (c *QuirkCache) Of(key Key) Quirks {
	if q, _ := c.known.Get(key); time.Since(q.at) < quirkLifetime {
		return q.Quirks
	}
	return Quirks{}
}

// Remember keeps a model's quirks for its later requests.
func (c *QuirkCache) Remember(key Key, q Quirks) { c.known.Add(key, learnedQuirks{q, time.Now()}) }

func newCache[K comparable, V any]() *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](maxModels) // fails only for a size below 1
	return cache
}
