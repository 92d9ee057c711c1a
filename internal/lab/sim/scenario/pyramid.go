package scenario

import (
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/loop"
	"github.com/pleat/pleat/internal/lab/sim/runner"
	"github.com/pleat/pleat/internal/lab/sim/stage"
	"github.com/pleat/pleat/internal/lab/sim/trace"
	"github.com/pleat/pleat/internal/lab/sim/witness"
)

var pyramidScenarios = []*runner.Scenario{
	rarely(inLoop("pyramid.tight_budget_never_wedges", "Large summaries fill a small budget before any level has enough neighbours for a merge.",
		labels{witness.NodesMerged}, tightBudget), witness.ViewNotReady),
	inLoop("pyramid.unknown_window_learned_from_overflow", "Nobody tells pleat the window, until a request overflows it.",
		labels{witness.Retried}, func(p *plot) {
			p.HideWindow, p.Budget, p.Windows[0] = true, 0, p.size
			p.work(3 * roundsPerBudget)
		}),
	rarely(inLoop("pyramid.all_faults_then_progress", "Any provider, any settings and every fault, until they stop.", nil, allFaults),
		witness.Refolded, witness.Clipped, witness.SummaryInView, witness.DigestInView, witness.ThinkingStripped, witness.Retried,
		witness.StreamBroken, witness.RateLimited, witness.UsageMissing, witness.ToolDenied, witness.StoreFailed, witness.WriteUnconfirmed,
		witness.SummaryUnfit, witness.Rewritten, witness.Interleaved, witness.RequestWhilePublishing),
	inLoop("pyramid.notes_written_in_context", "The agent's own model writes one note for each refold, through restarts, leaps and bad replies.",
		labels{witness.NoteInContext, witness.SummaryInView}, notesInContext),
}

func notesInContext(p *plot) {
	r := p.r
	p.resize(between(r, 8000, 11000))
	p.Summarizer, p.InContext, p.Wait = loop.Healthy, true, oneIn(r, 4)
	p.work(2 * roundsPerBudget)
	p.sprinkle(3*roundsPerBudget, 6, func() loop.Step {
		return pick[loop.Step](r, p.say(), loop.Crash{},
			loop.Work{Round: stage.Round{Output: between(r, p.size/6, p.size/2)}},
			loop.Fault{Fault: pick(r, stage.Transient...)},
			loop.Summarize{Behaviour: pick(r, loop.Healthy, loop.Slow, loop.Forging, loop.Refusing, loop.Empty)})
	})
	p.settle()
}

func rarely(s *runner.Scenario, rare ...witness.Label) *runner.Scenario {
	s.Rare = rare
	return s
}

// tightBudget often takes away the digests and the yielding of the recent
// window, so that nothing but demanded merges can save a view.
func tightBudget(p *plot) {
	p.resize(between(p.r, 2400, 2800))
	p.Scale, p.Prompt, p.Thinks, p.Summarizer = 1, 10, false, loop.Healthy
	p.Settings = fold.Settings{Chunk: 500, Summary: 330, Recent: 900, Head: -1}
	if !oneIn(p.r, 3) {
		p.Settings.NoDigests, p.Settings.HoldRecent, p.Wait = true, true, oneIn(p.r, 2)
		p.Summarizer = pick(p.r, loop.Healthy, loop.Slow)
		p.Recall = false // No proxy has these settings, which leave no room for the tools.
	}
	for range 80 {
		p.add(loop.Work{Round: stage.Round{Output: between(p.r, 120, 200)}})
	}
	p.settle()
}

func allFaults(p *plot) {
	r := p.r
	switch r.IntN(6) {
	case 0:
		p.discover(p.size, pick(r, p.size*2/3, 3*p.size))
	case 1:
		p.API, p.Dialect = fake.Chat, pick(r, fake.DeepSeek, fake.Gemini, fake.LlamaCPP)
		p.Alternating = p.Dialect == fake.LlamaCPP
	case 2:
		p.Lenient = true
	}
	p.Settings = fold.Settings{MergeThreshold: pick(r, 0, 0, 3), LowWater: pick(r, 0, 0, 0.3, 0.6), Head: pick(r, 0, 0, -1), Chunk: pick(r, 0, 0, p.size/5)}
	p.Summarizer, p.Wait = pick(r, "", loop.Healthy, loop.Healthy, loop.Slow), oneIn(r, 5)
	if p.Named = oneIn(r, 5); p.Named {
		p.Cache = false
	}

	// A run with a few kinds of fault goes deeper into each than one with them all.
	var kinds []func() loop.Step
	for _, kind := range p.disturbances() {
		if oneIn(r, 2) {
			kinds = append(kinds, kind)
		}
	}
	for range between(r, 1, 4) * roundsPerBudget {
		if len(kinds) > 0 && oneIn(r, 3) {
			p.add(pick(r, kinds...)())
		}
		p.work(1)
	}
	p.settle()
	p.add(loop.ReadBack{})
}

// disturbances lists what can happen in the plot's setup.
func (p *plot) disturbances() []func() loop.Step {
	r := p.r
	kinds := []func() loop.Step{
		p.say,
		func() loop.Step { return loop.Fault{Fault: pick(r, stage.Transient...)} },
		func() loop.Step { return loop.Fault{Fault: pick(r, fake.FalseOverflow, fake.MissingUsage)} },
		func() loop.Step {
			return loop.StoreFault{Skip: r.IntN(12), Count: between(r, 1, 3), Written: oneIn(r, 2)}
		},
		func() loop.Step {
			return loop.Summarize{Behaviour: pick(r, loop.Healthy, loop.Slow, loop.Dead, loop.Forging, pick(r, loop.Unfit...))}
		},
		func() loop.Step { return loop.Idle{Minutes: pick(r, 1, 6, 90)} },
		func() loop.Step {
			return loop.Work{Round: stage.Round{Output: between(r, p.size/8, p.size), Script: pick(r, stage.Prose, stage.Chinese, stage.Figures)}}
		},
		func() loop.Step { return loop.Work{Round: p.round(), Denied: true} },
		same(loop.Crash{}),
		same(loop.Switch{To: trace.OtherInstance}),
		same(loop.Switch{To: trace.OtherModel}),
		same(loop.Switch{To: trace.OtherConversation}),
	}
	allow := func(allowed bool, more ...func() loop.Step) {
		if allowed {
			kinds = append(kinds, more...)
		}
	}
	allow(!p.Named, same(loop.Rewrite{}),
		func() loop.Step { return loop.Rewind{Requests: between(r, 1, 12)} },
		func() loop.Step { return loop.Reprompt{Tokens: between(r, 10, 200)} })
	allow(p.Recall, p.failingLook, p.interruptedLook)
	allow(!p.Wait, same(loop.Overtake{}))
	allow(p.Lenient, same(loop.Abort{}))
	allow(p.API.IsOpenAI() && p.Dialect == fake.Vendor, same(loop.Remind{}))
	allow(p.Dialect == fake.Vendor, func() loop.Step { return loop.Backlog{Rounds: between(r, 1, 12), Round: p.round()} })
	return kinds
}
