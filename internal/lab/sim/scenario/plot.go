package scenario

import (
	"math/rand/v2"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/loop"
	"github.com/pleat/pleat/internal/lab/sim/runner"
	"github.com/pleat/pleat/internal/lab/sim/stage"
	"github.com/pleat/pleat/internal/lab/sim/trace"
)

// roundsPerBudget is how many ordinary rounds fill a budget.
const roundsPerBudget = 24

// A plot is a case of layer 1 being put together.
type plot struct {
	loop.Setup
	r     *rand.Rand
	steps []loop.Step
	// size is the budget, also where pleat is left to find it out.
	size int
}

// inLoop returns a scenario of layer 1, whose story writes into a plot with an ordinary setup.
func inLoop(id, story string, witnesses labels, write func(*plot)) *runner.Scenario {
	return &runner.Scenario{ID: id, Layer: 1, Subject: trace.Pyramid, Story: story, Witnesses: witnesses, Case: func(r *rand.Rand) runner.Case {
		p := &plot{r: r, Setup: loop.Setup{
			API: pick(r, fake.APIs...), Stream: oneIn(r, 3), Cache: oneIn(r, 2), Thinks: oneIn(r, 2), Prompt: between(r, 10, 200),
			Scale: pick(r, 1, 1, 0.85, 1.3), Summarizer: pick(r, "", loop.Healthy),
		}}
		p.resize(between(r, 2500, 5000))
		p.Recall, p.Curiosity, p.ToolsAsItem = !oneIn(r, 6), between(r, 3, 12), oneIn(r, 3)
		write(p)
		return loop.Case(p.Setup, p.steps)
	}}
}

// resize sets the budget, and a window that leaves room for a miscount.
func (p *plot) resize(budget int) {
	p.size, p.Budget, p.Windows = budget, budget, [2]int{budget * 5 / 4, budget * 5 / 4}
}

// discover leaves pleat to ask a provider that tells its windows.
func (p *plot) discover(first, other int) {
	if p.size, p.Budget, p.Windows = first, 0, [2]int{first, other}; p.API.IsOpenAI() {
		p.Dialect = pick(p.r, fake.VLLM, fake.OpenRouter)
	}
}

func (p *plot) add(steps ...loop.Step) { p.steps = append(p.steps, steps...) }

func (p *plot) round() stage.Round { return stage.RandomRound(p.r, p.size/roundsPerBudget*2/3) }

func (p *plot) work(rounds int) {
	for range rounds {
		p.add(loop.Work{Round: p.round()})
	}
}

// fill works until there has been a refold.
func (p *plot) fill() { p.add(loop.Fill{Round: stage.Round{Output: p.size / between(p.r, 12, 30)}}) }

// sprinkle works for some rounds, with a step before every so many.
func (p *plot) sprinkle(rounds, every int, step func() loop.Step) {
	for i := range rounds {
		if i%every == every-1 {
			p.add(step())
		}
		p.work(1)
	}
}

func (p *plot) say() loop.Step { return loop.Say{Tokens: between(p.r, 5, 60)} }

// elsewhere has the next request go to an instance that did not take the last.
func (p *plot) elsewhere() loop.Step {
	if oneIn(p.r, 4) {
		return loop.Crash{}
	}
	return loop.Switch{To: trace.OtherInstance}
}

func (p *plot) takeNotes() {
	p.Note = pick(p.r, loop.ChangingNote, loop.ConstantNote, loop.AttachedNote, loop.SystemNote)
	if p.Note == loop.SystemNote && !p.API.IsOpenAI() {
		p.Note = loop.ChangingNote
	}
}

// settle ends the faults, and wants progress from then on.
func (p *plot) settle() {
	p.add(loop.Calm{})
	p.work(4)
	p.add(loop.Settle{}, loop.Recall{})
}

func same(step loop.Step) func() loop.Step { return func() loop.Step { return step } }
