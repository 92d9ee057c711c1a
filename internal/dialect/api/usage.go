package api

import "strings"

// Usage is what a provider counted, in its own tokens.
type Usage struct {
	// Input is the size of the request, CacheRead and CacheWrite included. All
	// three are 0 where the provider's figures measure something else, as when
	// it ran tools or compacted the history itself, or where they do not add up.
	Input, CacheRead, CacheWrite int
	Output                       int
}

// CacheDetails is the part of OpenAI's usage that tells of its cache.
type CacheDetails struct {
	Cached  int `json:"cached_tokens"`
	Written int `json:"cache_write_tokens"`
}

// Remarks is what a reply of any API may say of its request, beside its usage.
type Remarks struct {
	Timings struct {
		Prompt    int `json:"prompt_n"`
		Cached    int `json:"cache_n"`
		Predicted int `json:"predicted_n"`
	} `json:"timings"`
	Transformations []struct {
		Reason string `json:"reason"`
	} `json:"input_transformations"`
	Management struct {
		Applied []Typed `json:"applied_edits"`
	} `json:"context_management"`
}

// A Meter adds up what a reply says of its request.
type Meter struct {
	// Usage is as the provider gave it.
	Usage Usage
	// Looped is set once the provider has called the model again with a tool's
	// results, after which its totals overstate the request.
	Looped bool
	// Edited is set once the provider has shortened the history itself.
	Edited bool
	// unbound counts the thinking that the provider found stale and did not refuse.
	unbound int
}

// Read notes a reply's remarks. Its usage, which comes after them, overrules llama.cpp's timings.
func (m *Meter) Read(r *Remarks) {
	unbound := 0
	for _, t := range r.Transformations {
		if strings.HasPrefix(t.Reason, "prefix_") {
			unbound++
		}
	}
	m.unbound = max(m.unbound, unbound) // a stream may repeat the list
	m.Edited = m.Edited || len(r.Management.Applied) > 0
	if t := r.Timings; t.Prompt+t.Cached > 0 && m.Usage.Input == 0 {
		m.Usage = Usage{Input: t.Prompt + t.Cached, CacheRead: t.Cached, Output: t.Predicted}
	}
}

func (m *Meter) total() Usage {
	u := m.Usage
	if m.Edited || !isCount(u.Input) || !isCount(u.CacheRead) || !isCount(u.CacheWrite) || u.CacheRead > u.Input-u.CacheWrite {
		u = Usage{Output: u.Output}
	}
	u.Output = CountOrZero(u.Output)
	return u
}

// maxTokens is beyond any model's window. A larger count is a server's mistake.
const maxTokens = 1 << 30

func isCount(tokens int) bool { return tokens >= 0 && tokens <= maxTokens }

// CountOrZero returns a number of tokens, or 0 if no model could have so many.
func CountOrZero(tokens int) int {
	if !isCount(tokens) {
		return 0
	}
	return tokens
}
