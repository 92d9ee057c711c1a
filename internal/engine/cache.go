package engine

import (
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/tiered"
)

const (
	// cacheLookBack is how many new messages a request may have and still find its cache.
	cacheLookBack = 256
	// A history counts as a rewriting of another if they end alike and at most
	// one message in rewriteRatio differs. Otherwise it is a branch.
	rewriteRatio = 4
	// minRewriteLength keeps short histories that end alike by chance apart.
	minRewriteLength = 8
)

// A historyCache is what one step of a conversation leaves for the next, to spare it
// hashing the history and decoding the cut again. One request owns it at a time.
type historyCache struct {
	// chain[i] is the ID of the history of from+i messages.
	from  int
	chain []ident.ID
	// messages holds the IDs of a whole history. A named conversation has no use for them.
	messages []ident.ID

	// compacted is set for a history that hooks made, which must not pass for a rewriting of its original.
	compacted bool

	// last is the length of the history at the last step, where the next looks first.
	last int
	// rewritten lists where the client has changed that history, whose ID was original.
	rewritten []int
	original  ident.ID

	layout fold.Layout
	// shadowed is the size of the view when the shadow plan last had nothing to ask for.
	shadowed int
	// memo serves the tiered strategy.
	memo tiered.Memo
}

// A cacheKey is cheap to try for each length of a history.
type cacheKey struct {
	length      int
	first, last ident.ID
	compacted   bool
}

func (c *historyCache) length() int            { return c.from + len(c.chain) - 1 }
func (c *historyCache) at(length int) ident.ID { return c.chain[length-c.from] }
func (c *historyCache) tip() ident.ID          { return c.chain[len(c.chain)-1] }

func (c *historyCache) extend(messages []*message.Message) {
	for _, m := range messages {
		c.chain = append(c.chain, c.tip().Chain(m.ID))
	}
}

// takeCache returns the cache for a history, built on that of its last step if it can be found.
func (e *Engine) takeCache(body []*message.Message, compacted bool) *historyCache {
	c := &historyCache{chain: make([]ident.ID, 1, len(body)+1), compacted: compacted}
	for n := len(body); n > max(len(body)-cacheLookBack, 0); n-- {
		key := cacheKey{n, body[0].ID, body[n-1].ID, compacted}
		if old, ok := e.caches.Peek(key); ok && e.claim(key, old) {
			if old.follow(body) {
				c = old
				break
			}
			e.caches.Add(key, old)
		}
	}
	c.extend(body[c.length():])
	for _, m := range body[len(c.messages):] {
		c.messages = append(c.messages, m.ID)
	}
	return c
}

// claim takes a cache out of the Engine, unless another request has.
func (e *Engine) claim(key cacheKey, c *historyCache) bool {
	e.claiming.Lock()
	defer e.claiming.Unlock()
	current, _ := e.caches.Peek(key)
	return current == c && e.caches.Remove(key)
}

// follow turns the cache to a history that continues or rewrites its own, if body is one.
func (c *historyCache) follow(body []*message.Message) bool {
	var rewritten []int
	for i, id := range c.messages {
		if body[i].ID != id {
			rewritten = append(rewritten, i)
			if len(c.messages) < max(minRewriteLength, len(rewritten)*rewriteRatio) {
				return false
			}
		}
	}
	c.last, c.rewritten, c.original = len(c.messages), rewritten, c.tip()
	if rewritten != nil {
		c.chain, c.messages = c.chain[:rewritten[0]+1], c.messages[:rewritten[0]]
	}
	return true
}

func (e *Engine) keepCache(c *historyCache) {
	if n := len(c.messages); n > 0 {
		e.caches.Add(cacheKey{n, c.messages[0], c.messages[n-1], c.compacted}, c)
	}
}
