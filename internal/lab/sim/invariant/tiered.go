package invariant

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/trace"
	"github.com/pleat/pleat/internal/tiered"
)

// These rules work the policy out again from the trace. Only its constants are shared.

// toolsEstimate is more than the scripted tool's definition, which is in no transcript, adds to an estimate.
const toolsEstimate = 20

// slack is how far the policy's estimate may be above the one made here.
func (s *State) slack() int { return min(s.request.Unfoldable, toolsEstimate) }

// effective returns the effective window of the request in hand.
func (s *State) effective() int {
	if s.request.Window == 0 {
		return s.request.Budget
	}
	return s.request.Window - tiered.ReserveTokens
}

func (s *State) reaches(tokens, percent int) bool { return tokens*100 >= percent*s.effective() }

// estimate is a lower bound on the policy's, with all but the newest keep results shortened.
func (s *State) estimate(keep int) int {
	chars := length(string(s.prompt))
	for _, p := range slices.Backward(s.history) {
		text := p.Text
		if p.Kind == fake.ToolResult {
			if keep--; keep < 0 {
				text, _ = tiered.Preview(text)
			}
		}
		chars += length(text) + len(p.Name)
	}
	return chars / tiered.CharsPerToken
}

func length(text string) int { return utf8.RuneCountInString(text) }

func exhausted(e trace.Event) bool {
	failure, ok := e.(*trace.ViewFailed)
	return ok && failure.Cause == trace.Exhausted
}

func smallEffectiveContextFailsOpen(s *State, e trace.Event) error {
	if e, ok := e.(*trace.PolicyDecided); ok {
		if d, open := e.Decision, s.effective() <= 0; d.FailOpen != open || open && d.Tier != tiered.None {
			return fmt.Errorf("with an effective window of %d, the policy says: %v", s.effective(), d)
		}
	}
	if exhausted(e) && s.effective() <= 0 {
		return fmt.Errorf("with an effective window of %d, the policy is exhausted", s.effective())
	}
	return nil
}

// tierFor returns the tier for a count of tokens, which is actual if the request has a last input.
func (s *State) tierFor(tokens int) (tier tiered.Tier) {
	percents := []int{tiered.EstimateLightPercent, tiered.EstimateHeavyPercent, tiered.EstimateEmergencyPercent}
	if s.request.LastInput > 0 {
		percents = []int{tiered.ActualLightPercent, tiered.ActualHeavyPercent, tiered.ActualEmergencyPercent}
	}
	for _, percent := range percents {
		if s.overflowed || s.reaches(tokens, percent) {
			tier++
		}
	}
	return tier
}

func actualTokensSelectCompactionTier(s *State, e trace.Event) error {
	decided, ok := e.(*trace.PolicyDecided)
	if !ok && !exhausted(e) || s.effective() <= 0 {
		return nil
	}
	least, most := s.request.LastInput, s.request.LastInput
	if least == 0 {
		least = s.estimate(len(s.history))
		most = least + s.slack()
	}
	if !ok {
		if s.tierFor(most) != tiered.Emergency {
			return fmt.Errorf("%d of %d tokens is no emergency, yet the policy is exhausted", most, s.effective())
		}
		return nil
	}
	d := decided.Decision
	if !s.overflowed && (d.Tokens < least || d.Tokens > most) {
		return fmt.Errorf("the last call had %d tokens and the estimate is about %d, but the policy says: %v", s.request.LastInput, s.estimate(len(s.history)), d)
	}
	keep := map[tiered.Tier]int{tiered.Light: tiered.LightKeep, tiered.Heavy: tiered.HeavyKeep, tiered.Emergency: d.Keep}
	if want := s.tierFor(d.Tokens); d.Tier != want || d.Keep != keep[want] {
		return fmt.Errorf("the tier should be %v, but the policy says: %v", want, d)
	}
	return nil
}

// emergencyExhaustionUsesEstimate wants the first emergency whose estimate is low enough, whatever the actual tokens.
func emergencyExhaustionUsesEstimate(s *State, e trace.Event) error {
	keep := 0
	if decided, ok := e.(*trace.PolicyDecided); ok && decided.Decision.Tier == tiered.Emergency {
		keep = decided.Decision.Keep
	} else if !exhausted(e) {
		return nil
	}
	for _, tried := range []int{tiered.EmergencyKeep, tiered.LastResortKeep} {
		estimate := s.estimate(tried)
		switch {
		case tried == keep && s.reaches(estimate, tiered.ExhaustionPercent):
			return fmt.Errorf("keeping %d results leaves an estimate of %d of %d tokens, and it was sent", keep, estimate, s.effective())
		case tried == keep:
			return nil
		case !s.overflowed && !s.reaches(estimate+s.slack(), tiered.ExhaustionPercent):
			return fmt.Errorf("keeping %d results leaves an estimate of only %d of %d tokens, and it was passed over", tried, estimate, s.effective())
		}
	}
	if keep != 0 {
		return fmt.Errorf("an emergency that keeps %d results", keep)
	}
	return nil
}

func payloadCompactedButHistoryUncompacted(s *State, e trace.Event) error {
	switch e := e.(type) {
	case *trace.HistoryReadBack:
		if !e.History.Equal(s.request.History) {
			return errors.New("the history that pleat holds is not the one that the agent sent")
		}
	case *trace.ProviderCallPrepared:
		if s.decision != nil {
			return compactedAsDecided(withoutThinking(e.Payload), withoutThinking(s.history), *s.decision)
		}
	}
	return nil
}

func compactedAsDecided(payload, history trace.Transcript, d tiered.Decision) error {
	if len(payload) != len(history) {
		return fmt.Errorf("the payload has %d parts and the history %d", len(payload), len(history))
	}
	whole := d.Keep
	for i, original := range slices.Backward(history) {
		shown, older := payload[i], false
		if original.Kind == fake.ToolResult && d.Tier != tiered.None {
			whole--
			older = whole < 0
		}
		switch start := fmt.Sprintf("%.*s", tiered.PreviewChars, original.Text); {
		case !older && !shown.Same(original):
			return fmt.Errorf("%v should be whole under %v", original, d)
		case older && (!strings.HasPrefix(shown.Text, start) || length(shown.Text) > min(length(original.Text), 2*tiered.PreviewChars)):
			return fmt.Errorf("%v has %d characters, of which %d are sent under %v", original, length(original.Text), length(shown.Text), d)
		}
	}
	return nil
}
