package fold

import "fmt"

// This file plans with the safeguards against wedging switched off, so that
// tests and the formal model can show that each is needed. No user can reach it.

func (s Settings) experimental() bool { return s.NoDemand || s.NoDigests || s.HoldRecent }

// A NotReadyError means that summaries alone do not fit yet. It can arise only under Settings.NoDigests.
type NotReadyError struct{ Plan *Plan }

func (e *NotReadyError) Error() string {
	return "the summaries that are ready do not fit: " + e.Plan.String()
}

// experiment is [Refold.Plan] under the switches.
func (p *planner) experiment() (*Plan, error) {
	s, d := p.in.Settings, p.experimentalDraft()
	var layout Layout
	if s.NoDigests && len(p.rounds) > 0 {
		layout = p.write(d, wholeRecord)
	} else {
		d, layout = p.fit(d)
	}
	plan := p.conclude(d, layout)
	if s.NoDigests && plan.Tokens > plan.Budget {
		if s.NoDemand && plan.Idle == allFolded && len(d.shown) > 1 {
			plan.Idle = fmt.Sprintf("no level has %d neighbours, and shorter merges are switched off", s.MergeThreshold)
		}
		return plan, &NotReadyError{plan}
	}
	return p.ifFits(plan)
}

func (p *planner) experimentalDraft() draft {
	if len(p.rounds) == 0 {
		return draft{}
	}
	s, d := p.in.Settings, p.begin()
	if s.NoDemand {
		p.pyramid.demand = func([]*node, int) []Span { return nil }
	}
	recent := p.recentTokens(d)
	chunks := p.chunksBefore(d.layout, recent)
	if s.HoldRecent {
		recent = s.Recent
		chunks = p.chunksUntil(d.layout, func(tail, _ int) bool { return tail >= recent })
	}
	d = p.foldChunks(d, chunks)
	if !s.NoDigests {
		return p.queueMerges(p.showReadiest(p.fill(p.reserveLedger(p.reserveBrief(d), min(recent, d.target)), recent, s.Chunk)))
	}
	d = p.fill(d, recent, unlimited)
	d.shown, _ = summariesOf(d.wanted)
	end := p.start
	for _, n := range d.shown {
		end += n.Length
	}
	return p.queueMerges(p.startTail(d, end))
}
