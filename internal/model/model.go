// Package model holds what pleat learns of a model: the window that its upstream
// tells, how it counts tokens, and the quirks that its refusals show.
package model

import (
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/ident"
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

// An Upstream is where a request goes. It is zero for one that pleat does not send itself.
type Upstream struct {
	// ID keeps what is learned of its models apart from others of the same name.
	ID string
	// Told is the window that it tells for the request's model, or 0.
	Told int
	// Room, unless 0, is what that window leaves for the input, where the user's budget is beyond it.
	Room int
}

// upstreamID is a hash, since it is stored and some gateways take a key in the path.
func (k Key) upstreamID() string {
	return ident.Sum("upstream", []byte(strings.ToLower(k.Host)), []byte(strings.TrimSuffix(k.Route.Base, "/v1"))).String()
}

// Known is what an agent's own settings say of a model. Each number may be 0.
type Known struct {
	// Window is what the agent believes. It serves where the upstream tells none.
	Window int
	// Ceiling caps a budget that the user did not set, to stay under the agent's own compaction.
	Ceiling int
}

// Quirks are what refusals have shown of a model, apart from its window.
type Quirks struct {
	// MaxOutput, unless 0, is the largest output cap that leaves room for the input.
	MaxOutput     int
	NeedsThinking bool
	// RefusesTools is set if it takes a request only without pleat's tools.
	RefusesTools bool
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
