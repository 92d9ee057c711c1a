package engine

import (
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/tiered"
)

const (
	// trailLookBack is how many new messages a request may have and still find its trail.
	trailLookBack = 256
	// A history counts as a rewriting of another if they end alike and at most
	// one message in rewriteRatio differs. Otherwise it is a branch.
	rewriteRatio = 4
	// minRewriteLength keeps short histories that end alike by chance apart.
	minRewriteLength = 8
)

// A trail is what one step of a conversation leaves for the next, to spare it
// hashing the history and decoding the cut again. One request owns it at a time.
type trail struct {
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

// A trailKey is cheap to try for each length of a history.
type trailKey struct {
	length      int
	first, last ident.ID
	compacted   bool
}

func (t *trail) length() int            { return t.from + len(t.chain) - 1 }
func (t *trail) at(length int) ident.ID { return t.chain[length-t.from] }
func (t *trail) tip() ident.ID          { return t.chain[len(t.chain)-1] }

func (t *trail) extend(messages []*message.Message) {
	for _, m := range messages {
		t.chain = append(t.chain, t.tip().Chain(m.ID))
	}
}

// takeTrail returns the trail for a history, built on that of its last step if it can be found.
func (e *Engine) takeTrail(body []*message.Message, compacted bool) *trail {
	t := &trail{chain: make([]ident.ID, 1, len(body)+1), compacted: compacted}
	for n := len(body); n > max(len(body)-trailLookBack, 0); n-- {
		key := trailKey{n, body[0].ID, body[n-1].ID, compacted}
		if old, ok := e.trails.Peek(key); ok && e.claim(key, old) {
			if old.follow(body) {
				t = old
				break
			}
			e.trails.Add(key, old)
		}
	}
	t.extend(body[t.length():])
	for _, m := range body[len(t.messages):] {
		t.messages = append(t.messages, m.ID)
	}
	return t
}

// claim takes a trail out of the cache, unless another request has.
func (e *Engine) claim(key trailKey, t *trail) bool {
	e.claiming.Lock()
	defer e.claiming.Unlock()
	current, _ := e.trails.Peek(key)
	return current == t && e.trails.Remove(key)
}

// follow turns the trail to a history that continues or rewrites its own, if body is one.
func (t *trail) follow(body []*message.Message) bool {
	var rewritten []int
	for i, id := range t.messages {
		if body[i].ID != id {
			if rewritten = append(rewritten, i); len(t.messages) < max(minRewriteLength, len(rewritten)*rewriteRatio) {
				return false
			}
		}
	}
	t.last, t.rewritten, t.original = len(t.messages), rewritten, t.tip()
	if rewritten != nil {
		t.chain, t.messages = t.chain[:rewritten[0]+1], t.messages[:rewritten[0]]
	}
	return true
}

func (e *Engine) keepTrail(t *trail) {
	if n := len(t.messages); n > 0 {
		e.trails.Add(trailKey{n, t.messages[0], t.messages[n-1], t.compacted}, t)
	}
}
