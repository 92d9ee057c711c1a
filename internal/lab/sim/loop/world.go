// Package loop plays an agent against pleat's own request path: the transport,
// the engine, summary production and a store, all in one goroutine.
package loop

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/runner"
	"github.com/pleat/pleat/internal/lab/sim/stage"
	"github.com/pleat/pleat/internal/lab/sim/trace"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/store/memory"
)

// PinMark is the text that pins a message.
const PinMark = "#keep"

// maxOutputTokens is the cap on the agent's replies.
const maxOutputTokens = 256

// A Setup is what stays the same through a run.
type Setup struct {
	API     fake.API     `json:"api"`
	Dialect fake.Dialect `json:"dialect,omitzero"`
	// Alternating and Lenient are a provider's StrictTemplate and AllowUnpaired.
	Alternating bool `json:"alternating,omitzero"`
	Lenient     bool `json:"lenient,omitzero"`
	// MaxTools, unless 0, is the most tools that the provider takes.
	MaxTools int `json:"max_tools,omitzero"`
	// Windows are those of the agent's first model and its other one.
	Windows [2]int  `json:"windows"`
	Scale   float64 `json:"scale"`
	// HideWindow is the provider's. Vertex tells none.
	HideWindow bool `json:"hide_window,omitzero"`

	Stream bool  `json:"stream,omitzero"`
	Cache  bool  `json:"cache,omitzero"`
	Thinks bool  `json:"thinks,omitzero"`
	Note   Note  `json:"note,omitzero"`
	Habit  Habit `json:"habit,omitzero"`
	// Toolless is a plain chat, and ToolsAsItem the client's.
	Toolless    bool `json:"toolless,omitzero"`
	ToolsAsItem bool `json:"tools_as_item,omitzero"`
	// Recall lets pleat offer its tools and attach passages. Unless Curiosity is 0, one reply in that many uses the tools.
	Recall    bool `json:"recall,omitzero"`
	Curiosity int  `json:"curiosity,omitzero"`
	// Prompt is the size of the system prompt.
	Prompt int `json:"prompt"`

	// Budget is 0 for pleat to ask the provider, or to learn it from an overflow.
	Budget   int             `json:"budget,omitzero"`
	Strategy engine.Strategy `json:"strategy,omitzero"`
	Settings fold.Settings   `json:"settings,omitzero"`
	Wait     bool            `json:"wait,omitzero"`
	// Named has the history appended to a named conversation, which can only grow.
	Named  bool `json:"named,omitzero"`
	Hooked bool `json:"hooked,omitzero"`
	// Summarizer is its first behaviour, or empty if there is none. It reads SummaryWindow tokens.
	Summarizer    Behaviour `json:"summarizer,omitzero"`
	SummaryWindow int       `json:"summary_window,omitzero"`
	// InContext has the provider write notes.
	InContext bool `json:"in_context,omitzero"`
}

// TellsWindow reports whether pleat can find out the window of each model.
func (s *Setup) TellsWindow() bool {
	if s.HideWindow {
		return false
	}
	return s.Dialect == fake.Vendor && !s.API.IsOpenAI() || s.Dialect == fake.VLLM || s.Dialect == fake.OpenRouter || s.Dialect == fake.DeepSeek
}

// modelName tells pleat, as real names do, whether the provider wants its reasoning back.
func (s *Setup) modelName(model int) string {
	return cmp.Or(string(s.Dialect), "vendor") + [...]string{"-first", "-other"}[model]
}

// A Step is something that the agent does, or that happens to it.
type Step interface{ play(*world) }

// Case returns the case that plays steps in a setup.
func Case(setup Setup, steps []Step) runner.Case {
	return runner.Case{Setup: setup, API: setup.API, Steps: len(steps), Play: func(ctx context.Context, r *runner.Run) error {
		w := newWorld(ctx, r, setup)
		for i, step := range steps {
			if w.err == nil && !w.over && ctx.Err() == nil && r.Begin(i, step) {
				step.play(w)
			}
		}
		return w.err
	}}
}

type world struct {
	Setup
	ctx   context.Context
	run   *runner.Run
	rand  *rand.Rand
	stage *stage.Stage
	// err is a fault of the simulation's own. over is set when the agent cannot go on.
	err  error
	over bool
	calm bool

	agent
	// reply and faults are for the provider's next calls.
	reply  fake.Reply
	faults []Fault
	flight
	nextLook *Look
	leads    leads

	// instances share the store. The agent talks to the first.
	instances  [2]*instance
	store      *faultyStore
	summarizer *summarizer
	decision   Decision
	recall     *recall.Recall
	// handles lists those that the model has been shown, and nodes what is under each node.
	handles []shownHandle
	nodes   map[ident.ID]trace.Transcript
}

func newWorld(ctx context.Context, r *runner.Run, setup Setup) *world {
	w := &world{Setup: setup, ctx: ctx, run: r, rand: r.Rand, decision: Pass, nodes: map[ident.ID]trace.Transcript{}}
	w.stage = stage.New(r, fake.Config{
		Window: setup.Windows[0], Windows: map[string]int{setup.modelName(0): setup.Windows[0], setup.modelName(1): setup.Windows[1]},
		TokenScale: setup.Scale, Dialect: setup.Dialect, StrictTemplate: setup.Alternating, AllowUnpaired: setup.Lenient, SharedThinking: true,
		MaxTools: setup.MaxTools, HideWindow: setup.HideWindow, Model: w.answer, Faults: w.nextFault,
	})
	w.stage.Preparing, w.stage.Elsewhere = w.preparing, w.recordNote
	w.store = newFaultyStore(w, memory.New())
	w.recall = recall.New(w.store.Store)
	w.summarizer = newSummarizer(w)
	w.buildPrompt(setup.Prompt)
	w.conversations = [2]*conversation{w.newConversation("conversation_alpha"), w.newConversation("conversation_omega")}
	return w
}

func (w *world) fail(err error) { w.err = cmp.Or(w.err, err) }

func (w *world) nextFault(r *fake.Request) fake.Fault {
	if askedParts(r) != nil {
		return fake.NoFault
	}
	if fault := w.troubleFault(); fault != fake.NoFault {
		return fault
	}
	for i, f := range w.faults {
		// A provider that called a small request too long would teach pleat a window that nothing fits.
		tooSmall := f.Fault == fake.FalseOverflow && trace.Flatten(r.Messages).Tokens() < w.Windows[w.model]/2
		if !tooSmall && (!f.AtRefold || w.instance().view.Refolded) {
			w.faults = slices.Delete(w.faults, i, i+1)
			return f.Fault
		}
	}
	return fake.NoFault
}

// change records what the agent's next request comes after.
func (w *world) change(c trace.Change) {
	w.run.Emit(&trace.WorldChanged{Change: c})
	w.trigger = trace.Trigger(c)
}

// pass lets time go by, and with it pleat's work in the background.
func (w *world) pass(d time.Duration) {
	w.store.idle = true
	w.stage.Clock.Advance(d)
	w.store.idle = false
}
