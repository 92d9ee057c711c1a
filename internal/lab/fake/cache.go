package fake

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const (
	anthropicShortTTL = "5m"
	anthropicLongTTL  = "1h"
	openAIShortTTL    = "30m"
	openAILongTTL     = "12h"

	maxBreakpoints    = 4
	lookBackPositions = 20 // from each Anthropic breakpoint, itself included
	maxCacheEntries   = 1 << 18
)

// AutomaticStep is the tokens to which automatic hits are rounded down.
const AutomaticStep = 128

// lifetimes gives each TTL's length, and the price of writing a token for that long.
var lifetimes = map[string]lifetime{
	anthropicShortTTL: {5 * time.Minute, 1.25},
	anthropicLongTTL:  {time.Hour, 2},
	openAIShortTTL:    {30 * time.Minute, 1.25},
	openAILongTTL:     {12 * time.Hour, 2.5},
}

type lifetime struct {
	ttl        time.Duration
	writePrice float64
}

// CacheConfig describes the prompt cache.
type CacheConfig struct {
	// MinTokens is the shortest prefix that is cached. Zero means 1,024.
	MinTokens int
	// ReadPrice is the price of a cached token against an uncached one. Zero means 0.1.
	ReadPrice float64
	// Automatic makes the OpenAI APIs cache every prefix, with free writes, as
	// older models and local servers do. Otherwise they write at breakpoints. Gemini always does the first.
	Automatic bool
}

func (c CacheConfig) withDefaults() CacheConfig {
	c.MinTokens, c.ReadPrice = cmp.Or(c.MinTokens, 1024), cmp.Or(c.ReadPrice, 0.1)
	return c
}

type promptCache struct {
	CacheConfig
	entries  map[uint64]cacheEntry
	prefixes []prefix // scratch space
}

type cacheEntry struct {
	used time.Time
	ttl  time.Duration
}

func (e cacheEntry) live(now time.Time) bool { return now.Sub(e.used) < e.ttl }

// A prefix is the prompt up to the end of one block.
type prefix struct {
	key      uint64
	tokens   int
	position int
	lifetime // of the breakpoint here, or zero
}

// A cachePlan is what a request reads and writes if it is answered.
type cachePlan struct {
	hit    prefix
	writes []prefix
}

// plan checks the request's breakpoints and finds its longest cached prefix.
func (pc *promptCache) plan(c *Call, l layout, scale func(int) int) (plan cachePlan) {
	if len(l) == 0 {
		return plan
	}
	prefixes := pc.measure(c.Request, l, scale)
	var marks []int
	if c.API == Anthropic {
		var problem *Problem
		marks, problem = markAnthropic(c.Request, l, prefixes)
		c.note(problem)
	} else {
		marks = pc.markOpenAI(c.Request, l, prefixes)
	}
	for _, mark := range marks {
		for i := mark; i >= 0 && prefixes[i].tokens > plan.hit.tokens; i-- {
			if c.API == Anthropic && prefixes[mark].position-prefixes[i].position >= lookBackPositions {
				break
			}
			if entry, ok := pc.entries[prefixes[i].key]; ok && entry.live(c.Time) {
				plan.hit = prefixes[i]
				plan.hit.ttl = entry.ttl
			}
		}
		if prefixes[mark].tokens >= pc.MinTokens {
			plan.writes = append(plan.writes, prefixes[mark])
		}
	}
	return plan
}

func (pc *promptCache) measure(r *Request, l layout, scale func(int) int) []prefix {
	salt := r.params.cacheSalt
	if r.API == Anthropic && slices.ContainsFunc(l, func(b placed) bool { return b.images > 0 }) {
		salt++
	}
	pc.prefixes = pc.prefixes[:0]
	key, tokens, position := r.params.model, 0, 0
	for i, b := range l {
		if key = mix(key, b.sum); b.role != "" {
			key = mix(key, salt+uint64(b.role[0]))
		}
		tokens += b.Tokens
		if i == 0 || b.Kind != l[i-1].Kind || b.Kind != ToolCall && b.Kind != ToolResult {
			position++
		}
		pc.prefixes = append(pc.prefixes, prefix{key: key, tokens: scale(tokens), position: position})
	}
	return pc.prefixes
}

// markAnthropic sets the lifetimes of the prefixes that end in a breakpoint, and returns their indexes.
func markAnthropic(r *Request, l layout, prefixes []prefix) (marks []int, _ *Problem) {
	last := len(l) - 1
	for last > 0 && l[last].Kind == Thinking {
		last--
	}
	automatic := r.params.lifetime()
	for i, b := range l {
		ttl := b.Cache
		if i == last && automatic != "" {
			if ttl != "" && ttl != automatic {
				return nil, refuse(Malformed, "cache_control: the last block has a cache_control with another ttl")
			}
			ttl = automatic
		}
		switch {
		case ttl == "":
			continue
		case ttl != anthropicShortTTL && ttl != anthropicLongTTL:
			return nil, refuse(Malformed, "cache_control.ttl: Input should be '5m' or '1h'")
		case len(marks) > 0 && lifetimes[ttl].ttl > prefixes[marks[len(marks)-1]].ttl:
			return nil, refuse(Malformed, "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block")
		}
		prefixes[i].lifetime, marks = lifetimes[ttl], append(marks, i)
	}
	if len(marks) > maxBreakpoints {
		return nil, refuse(Malformed, "A maximum of %d blocks with cache_control may be provided. Found %d.", maxBreakpoints, len(marks))
	}
	return marks, nil
}

// markOpenAI is markAnthropic for the OpenAI APIs, where surplus breakpoints are ignored.
func (pc *promptCache) markOpenAI(r *Request, l layout, prefixes []prefix) (marks []int) {
	options := r.params.CacheOptions
	life := cmp.Or(lifetimes[options.TTL], lifetimes[openAIShortTTL])
	automatic := pc.Automatic || r.API == Google
	if automatic {
		life.writePrice = 1
	}
	for i, b := range l {
		if automatic || b.Cache == openAIShortTTL || i == len(l)-1 && options.Mode != "explicit" {
			prefixes[i].lifetime, marks = life, append(marks, i)
		}
	}
	if automatic {
		return marks
	}
	return marks[max(0, len(marks)-maxBreakpoints):]
}

// commit writes the plan's entries and bills the call.
func (pc *promptCache) commit(c *Call, plan cachePlan) {
	if len(pc.entries) > maxCacheEntries {
		maps.DeleteFunc(pc.entries, func(_ uint64, e cacheEntry) bool { return !e.live(c.Time) })
	}
	if pc.entries == nil || len(pc.entries) > maxCacheEntries {
		pc.entries = map[uint64]cacheEntry{}
	}
	u, automatic := &c.Usage, pc.Automatic && c.API != Anthropic || c.API == Google
	if u.CacheRead = min(plan.hit.tokens, u.Input); u.CacheRead > 0 {
		pc.entries[plan.hit.key] = cacheEntry{c.Time, plan.hit.ttl}
	}
	if automatic && c.API != Google {
		u.CacheRead -= u.CacheRead % AutomaticStep
	}
	c.Cost = float64(u.CacheRead) * pc.ReadPrice
	for _, w := range plan.writes {
		pc.entries[w.key] = cacheEntry{c.Time, w.ttl}
		if written := min(w.tokens, u.Input) - u.CacheRead - u.CacheWrite; written > 0 && !automatic {
			u.CacheWrite += written
			c.Cost += float64(written) * w.writePrice
		}
	}
	c.Cost += float64(u.Input - u.CacheRead - u.CacheWrite)
}
