// Package tiered is the model-free policy that many agents use: the fuller the
// window, the fewer tool results stay whole. It has no I/O or clock.
//
// It has a known flaw, which is kept. A shortened request reports low usage, so
// the next goes out whole, and may overflow. See [Input.Refused].
package tiered

import (
	"fmt"

	"github.com/pleat/pleat/internal/message"
)

// The policy. Percentages are of the effective window, and a tier starts at its own.
const (
	// ReserveTokens of a model's window are not part of the effective window.
	ReserveTokens = 75_000

	// These apply to the last call's actual input tokens.
	ActualLightPercent     = 60
	ActualHeavyPercent     = 75
	ActualEmergencyPercent = 85

	// These apply to the estimate, where there are no actual tokens.
	EstimateLightPercent     = 70
	EstimateHeavyPercent     = 85
	EstimateEmergencyPercent = 95

	// ExhaustionPercent is what an emergency must bring the estimate under.
	ExhaustionPercent = 95

	// These count the newest results that stay whole.
	LightKeep      = 10
	HeavyKeep      = 5
	EmergencyKeep  = 3
	LastResortKeep = 1

	// CharsPerToken turns characters into the estimate.
	CharsPerToken = 7
	// PreviewChars is how much of an older result stays.
	PreviewChars = 80
)

// A Tier is how hard the policy presses.
type Tier int

// The tiers, mildest first.
const (
	None Tier = iota
	Light
	Heavy
	Emergency
)

func (t Tier) String() string { return [...]string{"none", "light", "heavy", "emergency"}[t] }

// A Basis is what a tier was chosen by.
type Basis string

// The bases.
const (
	ByActual   Basis = "actual"
	ByEstimate Basis = "estimate"
	ByOverflow Basis = "overflow"
)

// Effective returns the effective window of a model whose own is given, or is 0 for unknown.
func Effective(window int) int { return max(window-ReserveTokens, 0) }

// Input is what one step is decided from.
type Input struct {
	// Messages is the whole request: system prompt, tools and history.
	Messages []*message.Message
	// Effective is the effective window. Unless it is positive the policy fails open.
	Effective int
	// Actual is the last call's input tokens, or 0 if they are not known.
	Actual int
	// Refused, unless nil, is a decision for these messages that the provider
	// called too long. The next is an emergency that keeps fewer results.
	Refused *Decision
	// Memo may be nil.
	Memo Memo
}

// A Decision says which results stay whole. The zero Decision keeps them all.
type Decision struct {
	Tier Tier `json:"tier,omitzero"`
	// FailOpen is set when there is no effective window. All else is then zero.
	FailOpen bool  `json:"fail_open,omitzero"`
	Basis    Basis `json:"basis,omitzero"`
	// Tokens is the figure that was held against Effective. It is 0 after an overflow.
	Tokens    int `json:"tokens,omitzero"`
	Effective int `json:"effective,omitzero"`
	// Keep counts the newest results that stay whole, unless Tier is None.
	Keep int `json:"keep,omitzero"`
}

func (d Decision) String() string {
	if d.FailOpen {
		return "fails open: there is no effective window"
	}
	why := fmt.Sprintf("%s %d of %d tokens", d.Basis, d.Tokens, d.Effective)
	if d.Basis == ByOverflow {
		why = "after an overflow"
	}
	if d.Tier == None {
		return fmt.Sprintf("tier none (%s): every result stays whole", why)
	}
	return fmt.Sprintf("tier %s (%s): the newest %d of the results stay whole", d.Tier, why, d.Keep)
}

// An ExhaustedError says that a request is too large even with all but one of its results shortened.
type ExhaustedError struct {
	// Estimate is that of the smallest request that the policy can make.
	Estimate, Effective int
	// Overflowed is set if the provider has refused that request. Otherwise Estimate is too high to try it.
	Overflowed bool
}

func (e *ExhaustedError) Error() string {
	why := fmt.Sprintf("is estimated at %d tokens, which is not under %d%% of the effective window of %d", e.Estimate, ExhaustionPercent, e.Effective)
	if e.Overflowed {
		why = "is still too long for the provider"
	}
	return "the tiered strategy is exhausted: with only the newest tool result whole, the request " + why +
		". Use the pyramid strategy, or start a new conversation"
}

// Decide chooses the tier. Its one error is an [*ExhaustedError], which comes
// with the last decision that was tried.
func Decide(in Input) (Decision, error) {
	if in.Effective <= 0 {
		return Decision{FailOpen: true}, nil
	}
	d := Decision{Effective: in.Effective}
	switch {
	case in.Refused != nil:
		d.Basis, d.Tier = ByOverflow, Emergency
	case in.Actual > 0:
		d.Basis, d.Tokens = ByActual, in.Actual
		d.Tier = d.tierAmong(ActualLightPercent, ActualHeavyPercent, ActualEmergencyPercent)
	default:
		d.Basis = ByEstimate
		d.Tokens, _ = d.measure(in.Messages, in.Memo)
		d.Tier = d.tierAmong(EstimateLightPercent, EstimateHeavyPercent, EstimateEmergencyPercent)
	}
	switch d.Tier {
	case None:
	case Light:
		d.Keep = LightKeep
	case Heavy:
		d.Keep = HeavyKeep
	case Emergency:
		return in.emergency(d)
	}
	return d, nil
}

func (d Decision) tierAmong(light, heavy, emergency int) (tier Tier) {
	for _, percent := range []int{light, heavy, emergency} {
		if reaches(d.Tokens, percent, d.Effective) {
			tier++
		}
	}
	return tier
}

// reaches uses floats because a budget may be any int. They are exact for every real one.
func reaches(tokens, percent, effective int) bool {
	return float64(tokens)*100 >= float64(percent)*float64(effective)
}

func (in Input) emergency(d Decision) (Decision, error) {
	exhausted := &ExhaustedError{Effective: in.Effective}
	refused := -1
	if in.Refused != nil {
		_, refused = in.Refused.measure(in.Messages, in.Memo)
	}
	for _, d.Keep = range []int{EmergencyKeep, LastResortKeep} {
		estimate, shortened := d.measure(in.Messages, in.Memo)
		exhausted.Estimate, exhausted.Overflowed = estimate, shortened <= refused
		if !exhausted.Overflowed && !reaches(exhausted.Estimate, ExhaustionPercent, in.Effective) {
			return d, nil
		}
	}
	return d, exhausted
}
