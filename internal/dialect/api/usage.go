package api

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/message"
)

// Usage is what a provider counted, in its own tokens.
type Usage struct {
	// Input is the size of the request, CacheRead and CacheWrite included. All
	// three are 0 where the provider's figures measure something else, as when
	// it ran tools or compacted the history itself, or where they do not add up.
	Input, CacheRead, CacheWrite int
	Output                       int
}

type cacheDetails struct {
	Cached  int `json:"cached_tokens"`
	Written int `json:"cache_write_tokens"`
}

// usageFields is the union of the three APIs' usage objects.
type usageFields struct {
	Type string `json:"type"` // of an iteration

	Input        *int         `json:"input_tokens"`
	Output       int          `json:"output_tokens"`
	InputDetails cacheDetails `json:"input_tokens_details"`

	CacheRead   *int          `json:"cache_read_input_tokens"`
	CacheWrite  *int          `json:"cache_creation_input_tokens"`
	Iterations  []usageFields `json:"iterations"`
	ServerTools struct {
		Searches int `json:"web_search_requests"`
		Fetches  int `json:"web_fetch_requests"`
	} `json:"server_tool_use"`

	Prompt        int          `json:"prompt_tokens"`
	Completion    int          `json:"completion_tokens"`
	PromptDetails cacheDetails `json:"prompt_tokens_details"`
	CacheHit      int          `json:"prompt_cache_hit_tokens"`
	CacheMiss     int          `json:"prompt_cache_miss_tokens"`
}

// replyFields is what a whole reply, or the part of one in an event, says of its request.
type replyFields struct {
	Usage   *usageFields `json:"usage"`
	Timings struct {
		Prompt    int `json:"prompt_n"`
		Cached    int `json:"cache_n"`
		Predicted int `json:"predicted_n"`
	} `json:"timings"`
	Content         []typed `json:"content"`
	Output          []typed `json:"output"`
	Transformations []struct {
		Reason string `json:"reason"`
	} `json:"input_transformations"`
	Management struct {
		Applied []typed `json:"applied_edits"`
	} `json:"context_management"`
}

// A meter adds up what a reply says of its request.
type meter struct {
	format message.Format
	usage  Usage
	// unbound counts the thinking that the provider found stale and did not refuse.
	unbound int
	// looped is set once the provider has called the model again with a tool's
	// results, after which its totals overstate the request.
	looped bool
	// edited is set once the provider has shortened the history itself.
	edited bool
}

func (m *meter) read(reply *replyFields) {
	unbound := 0
	for _, t := range reply.Transformations {
		if strings.HasPrefix(t.Reason, "prefix_") {
			unbound++
		}
	}
	m.unbound = max(m.unbound, unbound) // a stream may repeat the list
	m.edited = m.edited || len(reply.Management.Applied) > 0
	for _, part := range slices.Concat(reply.Content, reply.Output) {
		m.see(part.Type)
	}

	u := reply.Usage
	switch {
	case u == nil:
		if t := reply.Timings; t.Prompt+t.Cached > 0 && m.usage.Input == 0 {
			m.usage = Usage{Input: t.Prompt + t.Cached, CacheRead: t.Cached, Output: t.Predicted}
		}
	case m.format == message.Anthropic:
		m.readAnthropic(u)
	case m.format == message.Responses:
		m.usage.Output = u.Output
		if u.Input != nil && !m.looped {
			m.usage = Usage{*u.Input, u.InputDetails.Cached, u.InputDetails.Written, u.Output}
		}
	case u.Prompt+u.CacheHit+u.CacheMiss > 0:
		m.usage = Usage{
			cmp.Or(u.Prompt, u.CacheHit+u.CacheMiss), cmp.Or(u.PromptDetails.Cached, u.CacheHit), u.PromptDetails.Written, u.Completion,
		}
	}
}

// see notes a block or an item of the reply.
func (m *meter) see(kind string) {
	switch kind {
	case "compaction":
		m.edited = true
	case "server_tool_use", "mcp_tool_use", "web_search_call", "file_search_call", "code_interpreter_call", "mcp_call", "image_generation_call":
		m.looped = true
	}
}

// readAnthropic lets the fields that are present overwrite the earlier ones.
func (m *meter) readAnthropic(u *usageFields) {
	m.usage.Output = max(m.usage.Output, u.Output)
	m.looped = m.looped || u.ServerTools.Searches+u.ServerTools.Fetches > 0
	for _, iteration := range u.Iterations {
		m.see(iteration.Type)
	}
	// Of several calls to the model, the first read the request as it was sent.
	if first := slices.IndexFunc(u.Iterations, func(i usageFields) bool { return i.Type == "message" }); first >= 0 {
		u = &u.Iterations[first]
	} else if m.looped {
		return
	}
	uncached := m.usage.Input - m.usage.CacheRead - m.usage.CacheWrite
	uncached = *cmp.Or(u.Input, &uncached)
	read, written := *cmp.Or(u.CacheRead, &m.usage.CacheRead), *cmp.Or(u.CacheWrite, &m.usage.CacheWrite)
	// Compatible servers send zeros for what they gave in the first event.
	if total := uncached + read + written; total > 0 {
		m.usage = Usage{total, read, written, m.usage.Output}
	}
}

func (m *meter) total() Usage {
	u := m.usage
	if m.edited || !isCount(u.Input) || !isCount(u.CacheRead) || !isCount(u.CacheWrite) || u.CacheRead > u.Input-u.CacheWrite {
		u = Usage{Output: u.Output}
	}
	u.Output = countOrZero(u.Output)
	return u
}

// maxTokens is beyond any model's window. A larger count is a server's mistake.
const maxTokens = 1 << 30

func isCount(tokens int) bool { return tokens >= 0 && tokens <= maxTokens }

func countOrZero(tokens int) int {
	if !isCount(tokens) {
		return 0
	}
	return tokens
}
