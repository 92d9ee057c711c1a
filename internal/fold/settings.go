package fold

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
)

// Settings shape the pyramid. Sizes are in tokens, and a zero field takes a
// default that follows from the budget.
type Settings struct {
	// Chunk is the target size of what one level 1 node stands for.
	Chunk int `json:"chunk,omitzero"`
	// Summary is the most that one node's text may take.
	Summary int `json:"summary,omitzero"`
	// Head is the room for the messages before the first reply. Below 0 they fold like any others.
	Head int `json:"head,omitzero"`
	// Recent is how much raw history a refold leaves, where LowWater allows it.
	Recent int `json:"recent,omitzero"`
	// MergeThreshold is how many neighbours of one level make a merge on cadence.
	MergeThreshold int `json:"merge_threshold,omitzero"`
	// LowWater is the share of the room behind the head that a refold fills.
	LowWater float64 `json:"low_water,omitzero"`
	// Shadow is the share of the budget from which summaries are made ahead of need.
	Shadow float64 `json:"shadow,omitzero"`
	// Pins keep every message in view in which the user typed one of these texts.
	Pins []string `json:"pins,omitempty"`

	// These switch off what keeps the pyramid from wedging, to show that it is needed. See experiment.go.
	NoDemand   bool `json:"no_demand,omitzero"`
	NoDigests  bool `json:"no_digests,omitzero"`
	HoldRecent bool `json:"hold_recent,omitzero"`
}

const (
	defaultMergeThreshold = 6
	// A cycle from low water L to a full view rewrites L and adds 1-L, so the
	// cache is written 1/(1-L) times over while the view is (1+L)/2 full.
	defaultLowWater = 0.45
	defaultShadow   = 0.75

	minChunkTokens = 200
	// A chunk must fit the window of a small summarizer.
	maxChunkTokens   = 16_000
	minSummaryTokens = 60
	maxSummaryTokens = 1_500
	maxMergeMembers  = 64
	maxSettingTokens = 100_000_000
)

// Validate reports the first setting that cannot work.
func (s Settings) Validate() error {
	switch {
	case s.Chunk < 0 || s.Summary < 0 || s.Recent < 0:
		return errors.New("the chunk, summary and recent sizes cannot be negative; leave one at 0 for its default")
	case max(s.Chunk, s.Summary, s.Head, s.Recent) > maxSettingTokens:
		return fmt.Errorf("the chunk, summary, head and recent sizes can be at most %d tokens; leave one out for its default", maxSettingTokens)
	case s.MergeThreshold != 0 && (s.MergeThreshold < 2 || s.MergeThreshold > maxMergeMembers):
		return fmt.Errorf("the merge threshold is %d; choose one from 2 to %d", s.MergeThreshold, maxMergeMembers)
	case !(s.LowWater >= 0 && s.LowWater < 1):
		return fmt.Errorf("the low-water mark, how full a request is just after folding, is %v; give a share of the budget between 0 and 1, such as %v", s.LowWater, defaultLowWater)
	case !(s.Shadow >= 0 && s.Shadow <= 1):
		return fmt.Errorf("the shadow mark, how full a request is when summaries are begun, is %v; give a share of the budget between 0 and 1, such as %v", s.Shadow, defaultShadow)
	case slices.ContainsFunc(s.Pins, func(pin string) bool { return strings.TrimSpace(pin) == "" }):
		return errors.New("a blank pin would keep every message; give the text that marks one to keep")
	}
	return nil
}

// Resolve fills in the defaults for a budget.
func (s Settings) Resolve(budget int) Settings {
	// Chunks are shared only between equal sizes, so budgets that differ a
	// little, as they do with the room left for output, get the same.
	coarse := leadingBits(budget, 4)
	s.Chunk = cmp.Or(s.Chunk, min(max(coarse/10, minChunkTokens), maxChunkTokens))
	s.Summary = cmp.Or(s.Summary, min(max(coarse/40, minSummaryTokens), maxSummaryTokens))
	s.Head = cmp.Or(s.Head, max(coarse/4, 1))
	s.Recent = cmp.Or(s.Recent, coarse/6)
	s.MergeThreshold = cmp.Or(s.MergeThreshold, defaultMergeThreshold)
	s.LowWater = cmp.Or(s.LowWater, defaultLowWater)
	s.Shadow = cmp.Or(s.Shadow, defaultShadow)
	return s
}

// leadingBits rounds n down to that many significant bits.
func leadingBits(n, keep int) int {
	drop := max(bits.Len(uint(n))-keep, 0)
	return n >> drop << drop
}
