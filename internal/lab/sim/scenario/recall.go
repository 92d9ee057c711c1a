package scenario

import (
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/loop"
	"github.com/pleat/pleat/internal/lab/sim/runner"
	"github.com/pleat/pleat/internal/lab/sim/stage"
	"github.com/pleat/pleat/internal/lab/sim/trace"
	"github.com/pleat/pleat/internal/lab/sim/witness"
)

// recallScenarios have the model use the tools that pleat answers itself, or the user's questions draw passages.
var recallScenarios = []*runner.Scenario{
	rarely(inLoop("recall.calls_alone_and_beside", "The model calls pleat's tools alone, several at once, beside the agent's, wrongly and for ever.",
		labels{witness.RoundAnswered, witness.CalledBeside, witness.FactRecalled}, func(p *plot) {
			p.recalling()
			p.sprinkle(2*roundsPerBudget, 6, func() loop.Step { return pick(p.r, p.say(), loop.Step(p.look())) })
		}), witness.CallRefused, witness.ReplyEndedForModel),
	inLoop("recall.agent_rewrites_replies", "The agent re-serializes arguments, invents or drops ids, or drops thinking, and its instances keep restarting.",
		labels{witness.RoundAnswered, witness.CalledBeside}, func(p *plot) {
			p.recalling()
			p.Habit = pick(p.r, loop.Habits...)
			p.sprinkle(2*roundsPerBudget, 2, func() loop.Step { return pick(p.r, p.say(), p.elsewhere(), p.elsewhere()) })
		}),
	inLoop("recall.later_round_fails", "The provider fails, overflows or breaks off after the agent has had a part of its reply.",
		labels{witness.LaterRoundFailed, witness.LaterRoundOverflowed}, func(p *plot) {
			p.recalling()
			p.sprinkle(roundsPerBudget*3/2, 2, p.failingLook)
			p.settle()
		}),
	inLoop("recall.interrupted_between_rounds", "The agent hangs up or pleat is killed within a reply. The agent tries again, or keeps what it had.",
		labels{witness.InterruptedInRecall}, func(p *plot) {
			p.recalling()
			p.sprinkle(roundsPerBudget*3/2, 2, func() loop.Step {
				return pick[loop.Step](p.r, p.interruptedLook(), p.interruptedLook(), p.interruptedLook(), p.elsewhere(), loop.Rewind{Requests: between(p.r, 1, 3)})
			})
			p.settle()
		}),
	inLoop("recall.stays_in_its_history", "The model asks after what is in another conversation, a branch that was rewound, or another tenant.",
		labels{witness.CallRefused, witness.FactRecalled, witness.Interleaved}, func(p *plot) {
			p.recalling()
			p.add(loop.Neighbour{}, loop.Switch{To: trace.OtherConversation})
			p.fill()
			p.sprinkle(2*roundsPerBudget, 4, func() loop.Step {
				return pick[loop.Step](p.r, loop.Switch{To: trace.OtherConversation}, loop.Rewind{Requests: between(p.r, 1, 4)})
			})
		}),
	inLoop("recall.back_end_refuses_tools", "The provider takes the agent's tools, and no more.",
		labels{witness.ToolsRefused, witness.Refolded}, func(p *plot) {
			p.MaxTools = 1
			p.recalling()
			p.sprinkle(2*roundsPerBudget, 8, func() loop.Step { return pick(p.r, p.say(), p.elsewhere()) })
		}),
	inLoop("recall.passages_without_tools", "A plain chat's user asks about what was said long ago, here or elsewhere.",
		labels{witness.PassagesAttached}, func(p *plot) {
			p.Recall, p.Toolless = true, true
			p.resize(between(p.r, 7000, 10000))
			for range 2 * roundsPerBudget {
				p.add(loop.Mention{Tokens: p.size / between(p.r, 8, 16)})
				p.add(pick[loop.Step](p.r, loop.Inquire{}, loop.Inquire{}, loop.Inquire{}, loop.Inquire{}, p.elsewhere(),
					loop.Switch{To: trace.OtherConversation}, loop.Rewind{Requests: 1}, loop.Fault{Fault: pick(p.r, stage.Transient...)}))
			}
		}),
	rarely(inLoop("recall.all_faults_then_progress", "Any provider, any agent and every fault, with a model that keeps looking back.", nil, func(p *plot) {
		p.curious()
		p.Habit = pick(p.r, "", "", loop.Reserializes, loop.InventsIDs, loop.DropsItemIDs)
		allFaults(p)
	}), witness.RoundAnswered, witness.CalledBeside, witness.LaterRoundFailed, witness.InterruptedInRecall, witness.StoreFailed),
}

// curious leaves room for pleat's tools, and has a model that often uses them.
func (p *plot) curious() {
	p.Recall, p.Curiosity, p.Stream, p.Thinks = true, between(p.r, 2, 4), oneIn(p.r, 2), !oneIn(p.r, 4)
	p.resize(between(p.r, 5000, 9000))
}

// recalling is curious, and works until the tools have joined.
func (p *plot) recalling() {
	p.curious()
	p.fill()
}

func (p *plot) look() loop.Look {
	return loop.Look{Rounds: pick(p.r, 1, 1, 2, 3, loop.Forever), Beside: oneIn(p.r, 3), Silent: oneIn(p.r, 6)}
}

func (p *plot) failingLook() loop.Step {
	look := p.look()
	look.Trouble = loop.Trouble{Round: between(p.r, 1, max(look.Rounds, 1)), Fault: pick(p.r, fake.FalseOverflow, pick(p.r, stage.Transient...))}
	return look
}

func (p *plot) interruptedLook() loop.Step {
	const longestReply = 8 << 10
	look := p.look()
	look.Trouble = loop.Trouble{
		Round: between(p.r, 0, max(look.Rounds, 1)), Interruption: pick(p.r, loop.HangsUp, loop.Killed, loop.Closes),
		Bytes: p.r.IntN(longestReply), Keep: oneIn(p.r, 2),
	}
	return look
}
