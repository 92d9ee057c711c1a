package scenario

import (
	"slices"
	"testing"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/loop"
	"github.com/pleat/pleat/internal/lab/sim/stage"
	"github.com/pleat/pleat/internal/lab/sim/witness"
)

// A new system prompt or a rewrite makes the thinking of a raw history stale, and the first clip comes with it or after it.
func TestClipBehindThinkingThatTheAgentMadeStale(t *testing.T) {
	small, giant, reprompt := loop.Work{Round: stage.Round{Output: 50}}, loop.Work{Round: stage.Round{Output: 5000}}, loop.Reprompt{Tokens: 50}
	for name, steps := range map[string][]loop.Step{
		"after":          {small, reprompt, small, giant, small, small},
		"with":           {small, giant, reprompt, small, small},
		"with a rewrite": {small, small, small, small, small, small, giant, loop.Rewrite{}, small, small},
	} {
		for _, api := range []fake.API{fake.Anthropic, fake.Responses} {
			for _, recall := range []bool{false, true} {
				r, err := inLoop(name, "", nil, func(p *plot) {
					p.API, p.Thinks, p.Recall = api, true, recall
					p.add(steps...)
				}).Play(t.Context(), 1, nil, false)
				if err != nil {
					t.Fatal(err)
				}
				// A first clip is a refold only if it brings the recall tools, or follows a rewrite.
				refolds := recall || slices.Contains(r.Witnesses, witness.Rewritten)
				if r.Violation != nil || !slices.Contains(r.Witnesses, witness.Clipped) || slices.Contains(r.Witnesses, witness.Refolded) != refolds {
					t.Errorf("%s, on %s, recall %t: %v; reached %v", name, api, recall, r.Violation, r.Witnesses)
				}
			}
		}
	}
}
