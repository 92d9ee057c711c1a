package engine

import (
	"slices"

	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/line"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/tiered"
)

const (
	// cacheLookBack is how many new replies a request may have and still find its cache.
	cacheLookBack = 128
	// A cache serves a history in which at most one older message in rewriteRatio differs.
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
	// last is the length of the history at the last step, where the next looks first.
	last int

	// The next four are for a whole history. A named conversation has no use for them.
	messages []ident.ID
	// key is the history's line.Key, for the open end that starts at end.
	key ident.ID
	end int
	// opening is the line.Opening of the first message.
	opening ident.ID
	// previous is the history that the cache was for before this request.
	previous transcript
	// compacted is set for a history that hooks made, which must not pass for a rewriting of its original.
	compacted bool

	layout fold.Layout
	// shadowed is the size of the view when the shadow plan last had nothing to ask for.
	shadowed int
	// memo serves the tiered strategy.
	memo tiered.Memo
}

func (c *historyCache) length() int            { return c.from + len(c.chain) - 1 }
func (c *historyCache) at(length int) ident.ID { return c.chain[length-c.from] }
func (c *historyCache) tip() ident.ID          { return c.chain[len(c.chain)-1] }

func (c *historyCache) extend(messages []*message.Message) {
	for _, m := range messages {
		c.chain = append(c.chain, c.tip().Chain(m.ID))
	}
}

// grow moves the cache on to a whole history that begins with its own.
func (c *historyCache) grow(body []*message.Message) {
	c.extend(body[c.length():])
	c.messages = append(c.messages, idsOf(body[len(c.messages):])...)
	c.end = line.OpenEnd(line.WithoutPrefill(body))
	c.key = c.keyAt(body, c.end)
}

// keyAt returns the key of the histories whose last reply is that of body just before end.
func (c *historyCache) keyAt(body []*message.Message, end int) ident.ID {
	key := line.Key(c.opening, body, end)
	if c.compacted {
		return ident.Sum("compacted", key[:])
	}
	return key
}

// takeCache returns the cache for a history, built on that of its last step if it can be found.
func (e *Engine) takeCache(body []*message.Message, compacted bool) *historyCache {
	c := &historyCache{chain: make([]ident.ID, 1, len(body)+1), compacted: compacted}
	c.opening = e.openingOf(body)
	if old := e.findCache(c, body); old != nil {
		c = old
	}
	c.grow(body)
	return c
}

// findCache claims the cache of body's last step, or returns nil. It makes the keys with blank.
// Replies of calls without ids share a key, so a cache with another last reply, which may be
// that of a branch that was left, is taken only if none has the same.
func (e *Engine) findCache(blank *historyCache, body []*message.Message) *historyCache {
	var doubtful []cacheKey
	tried := 0
	for end := range line.OpenEnds(line.WithoutPrefill(body)) {
		tried++
		if len(body) == 0 || tried > cacheLookBack {
			break
		}
		key := cacheKey{body[0].ID, blank.keyAt(body, end)}
		old := e.claim(key, func(c *historyCache) bool {
			if end > 0 && c.messages[end-1] != body[end-1].ID {
				doubtful = append(doubtful, key)
				return false
			}
			return c.turnTo(body)
		})
		if old != nil {
			return old
		}
	}
	for _, key := range doubtful {
		if old := e.claim(key, func(c *historyCache) bool { return c.turnTo(body) }); old != nil {
			return old
		}
	}
	return nil
}

// openingOf spares each step reading the first message, which may be long.
func (e *Engine) openingOf(body []*message.Message) ident.ID {
	if len(body) == 0 {
		return ident.ID{}
	}
	opening, known := e.openings.Get(body[0].ID)
	if !known {
		opening = line.Opening(body[0])
		e.openings.Add(body[0].ID, opening)
	}
	return opening
}

type cacheKey struct{ first, lastReply ident.ID }

// claim takes a cache out of the Engine, and puts it back unless it serves.
// It returns nil then, as it does if there is none or another request has it.
func (e *Engine) claim(key cacheKey, serves func(*historyCache) bool) *historyCache {
	e.claiming.Lock()
	c, _ := e.caches.Peek(key)
	taken := e.caches.Remove(key)
	e.claiming.Unlock()
	if !taken {
		return nil
	}
	if !serves(c) {
		e.caches.Add(key, c)
		return nil
	}
	return c
}

// turnTo cuts the cache back to what it shares with body, unless they are too unlike.
func (c *historyCache) turnTo(body []*message.Message) bool {
	common, rewritten := min(len(c.messages), len(body)), 0
	for i, id := range c.messages[:common] {
		if body[i].ID == id {
			continue
		}
		common = min(common, i)
		if i < c.end {
			rewritten++
		}
	}
	if rewritten > 0 && len(c.messages) < max(minRewriteLength, rewritten*rewriteRatio) {
		return false
	}
	c.previous = transcript{c.tip(), slices.Clip(c.messages)}
	c.last = len(c.messages)
	if common < len(c.messages) {
		c.last = max(c.end, 1)
		c.chain = c.chain[:common+1]
		c.messages = slices.Clone(c.messages[:common])
	}
	return true
}

func (e *Engine) keepCache(c *historyCache) {
	c.previous = transcript{}
	if len(c.messages) > 0 {
		e.caches.Add(cacheKey{c.messages[0], c.key}, c)
	}
}
