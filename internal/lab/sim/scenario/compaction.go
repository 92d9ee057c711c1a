package scenario

import (
	"math/rand/v2"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/loop"
	"github.com/pleat/pleat/internal/lab/sim/policy"
	"github.com/pleat/pleat/internal/lab/sim/runner"
	"github.com/pleat/pleat/internal/lab/sim/stage"
	"github.com/pleat/pleat/internal/lab/sim/trace"
	"github.com/pleat/pleat/internal/lab/sim/witness"
	"github.com/pleat/pleat/internal/tiered"
)

// around is just below a threshold, at it, and just above.
var around = []int{-1, 0, 1}

var policyScenarios = []*runner.Scenario{
	ofPolicy("compaction.tiers_start_at_their_thresholds", "Actual and estimated tokens lie just below, at and just above each threshold.",
		labels{witness.TierLight, witness.TierHeavy, witness.TierEmergency, witness.TierByActual, witness.TierByEstimate},
		func(r *rand.Rand) (asks []policy.Step) {
			effective := pick(r, 100*between(r, 20, 2000), between(r, 2000, 200_000))
			for _, offset := range around {
				for _, percent := range []int{tiered.ActualLightPercent, tiered.ActualHeavyPercent, tiered.ActualEmergencyPercent} {
					asks = append(asks, policy.Ask{Window: tiered.ReserveTokens + effective, Actual: effective*percent/100 + offset})
				}
				for _, percent := range []int{tiered.EstimateLightPercent, tiered.EstimateHeavyPercent, tiered.EstimateEmergencyPercent} {
					asks = append(asks, policy.AskAtEstimate{Percent: percent, Offset: offset})
				}
			}
			return asks
		}),
	ofPolicy("compaction.emergency_exhaustion_estimate_gated", "Actual tokens start an emergency, and only the estimate ends it.",
		labels{witness.TierEmergency, witness.TierLastResort, witness.Exhausted},
		func(*rand.Rand) (asks []policy.Step) {
			for _, keep := range []int{tiered.EmergencyKeep, tiered.LastResortKeep} {
				for _, offset := range around {
					asks = append(asks, policy.AskAtEstimate{Percent: tiered.ExhaustionPercent, Offset: offset, Keep: keep})
				}
			}
			return asks
		}),
	ofPolicy("compaction.actual_tokens_small_context_fail_open", "The window is unknown, or no larger than the reserve, however full it is.",
		labels{witness.FailedOpen, witness.Exhausted},
		func(r *rand.Rand) (asks []policy.Step) {
			for _, window := range []int{0, between(r, 1, tiered.ReserveTokens), tiered.ReserveTokens - 1, tiered.ReserveTokens, tiered.ReserveTokens + 1} {
				asks = append(asks, policy.Ask{Window: window}, policy.Ask{Window: window, Actual: between(r, 1, 2*tiered.ReserveTokens)})
			}
			return asks
		}),
}

// ofPolicy returns a scenario of layer 0, which asks about a history whose results are of any size.
func ofPolicy(id, story string, witnesses labels, asks func(*rand.Rand) []policy.Step) *runner.Scenario {
	return &runner.Scenario{ID: id, Subject: trace.Tiered, Story: story, Witnesses: witnesses, Case: func(r *rand.Rand) runner.Case {
		var steps []policy.Step
		for range r.IntN(2 * tiered.LightKeep) {
			round := stage.RandomRound(r, pick(r, tiered.PreviewChars/4, 100))
			round.Script = pick(r, stage.Prose, stage.Prose, stage.Chinese)
			steps = append(steps, policy.Add{Round: round})
		}
		for range tiered.EmergencyKeep {
			steps = append(steps, policy.Add{Round: stage.Round{Output: between(r, 50, 200)}})
		}
		return policy.Case(pick(r, fake.APIs...), append(steps, asks(r)...))
	}}
}

var compactionScenarios = []*runner.Scenario{
	inTiers("compaction.actual_tokens_drive_next_step", "Each reply's usage chooses the next tier, across errors and restarts. Without usage, the estimate does.",
		labels{witness.TierByActual, witness.UsageMissing}, func(p *plot) {
			p.Windows[0] = 10 * p.size
			p.add(loop.Fault{Fault: fake.MissingUsage})
			p.sprinkle(roundsPerBudget*3/2, between(p.r, 3, 9), func() loop.Step {
				return pick[loop.Step](p.r, loop.Crash{}, p.say(), loop.Fault{Fault: pick(p.r, fake.MissingUsage, fake.RateLimited, fake.ServerError)})
			})
			p.add(loop.ReadBack{})
		}),
	inTiers("compaction.provider_payload_vs_uncompacted_history_pressure",
		"A shortened call reports low usage, so the next goes out whole and overflows. The retry saves it.",
		labels{witness.TieredFlawSavedByRetry}, func(p *plot) {
			// Most seeds play this to scale. Some have pleat take the reserve off a real window.
			p.resize(between(p.r, 8000, 10_000))
			if p.Scale, p.Thinks = 1, false; oneIn(p.r, 20) {
				p.size = between(p.r, 50_000, 60_000)
				p.discover(tiered.ReserveTokens+p.size, 0)
				p.size -= tiered.ReserveTokens
			}
			output := p.size / (3 * tiered.LightKeep)
			for range p.Windows[0]/output + 2 {
				p.add(loop.Work{Round: stage.Round{Output: output}})
			}
			p.add(loop.ReadBack{})
		}),
	rarely(inLoop("compaction.system_messages_hidden_from_compactors",
		"A hook passes, trims, inflates, breaks or fails a conversation that has system messages.",
		labels{witness.HookCompacted}, func(p *plot) {
			p.Hooked, p.API = true, pick(p.r, fake.Chat, fake.Responses, p.API)
			p.add(loop.Decide{Decision: loop.Slide})
			p.work(8)
			p.sprinkle(2*roundsPerBudget, 3, func() loop.Step {
				if oneIn(p.r, 3) && p.API.IsOpenAI() {
					return loop.Remind{}
				}
				return loop.Decide{Decision: pick(p.r, loop.Pass, loop.Pass, loop.Trim, loop.Trim, loop.Slide, pick(p.r, loop.Inflate, loop.Orphan, loop.Fail))}
			})
			p.add(loop.ReadBack{})
			p.settle()
		}), witness.HookRefused, witness.Clipped),
}

// inTiers is inLoop for the tiered strategy, which takes the budget for its effective window.
func inTiers(id, story string, witnesses labels, write func(*plot)) *runner.Scenario {
	s := inLoop(id, story, witnesses, func(p *plot) {
		p.Strategy, p.Summarizer = engine.Tiered, ""
		write(p)
	})
	s.Subject = trace.Tiered
	return s
}
