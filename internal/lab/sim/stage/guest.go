package stage

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/runner"
	"github.com/pleat/pleat/internal/lab/sim/trace"
)

const (
	// Task is what a guest is asked to do.
	Task = "Run the checks that you are asked for, until you are told that they are done."
	// maxIdleCalls is how many calls in a row may bring a guest no further.
	maxIdleCalls = 20
	// roundsPerWindow sizes a guest's results.
	roundsPerWindow = 12
)

// errOver ends a guest's requests once there is no point in more.
var errOver = errors.New("the simulation has ended: an invariant is broken, or the agent is stuck")

// A Fault is a step of a guest's script that fails the next call.
type Fault struct {
	Fault fake.Fault `json:"fault"`
}

// GuestScript returns the Rounds and Faults of a task that fills that many windows. Its last quarter has no faults.
func GuestScript(r *rand.Rand, window int, windows float64, faults bool) (steps []any) {
	rounds := int(windows*roundsPerWindow) + 1
	for i := range rounds {
		if faults && i < rounds*3/4 && r.IntN(4) == 0 {
			steps = append(steps, Fault{Transient[r.IntN(len(Transient))]})
		}
		steps = append(steps, RandomRound(r, window/roundsPerWindow))
	}
	return steps
}

// A Guest is an agent that runs its own loop, and of which only the requests
// are seen. The model leads it through a script. It is safe for concurrent use.
type Guest struct {
	mu     sync.Mutex
	stage  *Stage
	run    *runner.Run
	cancel context.CancelCauseFunc

	steps []any
	next  int
	// round is nil before the script and after it, and calls are those that were last made of it.
	round *Round
	calls trace.Transcript
	fault fake.Fault
	idle  int
	done  bool
	// prompted is set once the system prompt is known.
	prompted bool
}

// A Visit is what a guest is to do.
type Visit struct {
	Window int
	// Prompt is the system prompt that it should send, or empty if it has its own.
	Prompt string
	// Steps are those of the whole case, and its own begin at First.
	Steps []any
	First int
}

// Host lets an agent work through a script.
func Host(ctx context.Context, r *runner.Run, v Visit, agent func(context.Context, *Guest) error) {
	g := &Guest{run: r, steps: v.Steps, next: v.First, prompted: v.Prompt != ""}
	ctx, g.cancel = context.WithCancelCause(ctx)
	defer g.cancel(errOver)
	g.stage = New(r, fake.Config{Window: v.Window, Model: g.reply, Faults: g.advance})
	g.stage.Preparing = g.preparing
	if r.Emit(&trace.AgentStarted{Task: Task}); g.prompted {
		r.Emit(&trace.SystemPromptBuilt{Prompt: trace.Text(v.Prompt)})
	}
	err := agent(ctx, g)

	g.mu.Lock()
	defer g.mu.Unlock()
	end := &trace.AgentEnded{Finished: g.done}
	if err != nil {
		end.Error = err.Error()
	}
	r.Emit(end)
	g.idle = maxIdleCalls // The run is no longer the guest's to add to.
}

// RoundTrip implements http.RoundTripper.
func (g *Guest) RoundTrip(request *http.Request) (*http.Response, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.idle >= maxIdleCalls || g.run.Violation != nil {
		g.cancel(errOver)
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, errOver
	}
	if request.Method == http.MethodPost {
		g.idle++
	}
	return g.stage.RoundTrip(request)
}

// Emit records an event of the guest's own.
func (g *Guest) Emit(e trace.Event) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.run.Emit(e)
}

func (g *Guest) preparing(call *trace.ProviderCallPrepared, result *trace.ProviderResult) {
	if g.run.Steps++; call.Aside {
		return
	}
	g.calls = slices.DeleteFunc(slices.Clone(result.Reply), func(p trace.Part) bool { return p.Kind != fake.ToolCall })
	if !g.prompted {
		g.prompted = true
		g.run.Emit(&trace.SystemPromptBuilt{Prompt: call.System})
	}
}

// advance moves on to the next round once the agent has answered this one, and returns the call's fault.
func (g *Guest) advance(r *fake.Request) (fault fake.Fault) {
	if aside(r) || r.Counting {
		return fake.NoFault
	}
	if g.round == nil || len(g.calls) > 0 && slices.ContainsFunc(trace.Flatten(r.Messages), g.answers) {
		g.nextRound()
	}
	fault, g.fault = g.fault, fake.NoFault
	return fault
}

func (g *Guest) answers(p trace.Part) bool {
	return p.Kind == fake.ToolResult && p.ID == g.calls[len(g.calls)-1].ID
}

func (g *Guest) nextRound() {
	for g.round, g.calls, g.idle = nil, nil, 0; g.round == nil && g.next < len(g.steps); g.next++ {
		if !g.run.Begin(g.next, g.steps[g.next]) {
			continue
		}
		switch step := g.steps[g.next].(type) {
		case Round:
			g.round = &step
		case Fault:
			g.fault = step.Fault
		}
	}
}

func (g *Guest) reply(r *fake.Request) fake.Reply {
	switch {
	case aside(r) && r.Contains(Task):
		return fake.Reply{Text: "Some checks have been run. The user asked: " + Task}
	case aside(r):
		return fake.Reply{Text: "Some checks have been run."}
	case g.round == nil:
		g.done = true
		return fake.Reply{Text: "The checks are done."}
	}
	return g.round.Reply(g.run.Rand, r.Tools[0].Name, r.Thinks)
}

// Tool runs the scripted tool for one of the calls in the last reply.
func (g *Guest) Tool(callID string) (stdout, stderr string, exitCode int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.round == nil || g.idle >= maxIdleCalls {
		return "", "no check is waiting to be run", 1
	}
	// Calls may be run in any order, and each gets the same result in every one.
	index := slices.IndexFunc(g.calls, func(p trace.Part) bool { return p.ID == callID })
	result := g.round.Run(rand.New(rand.NewPCG(g.run.Seed, uint64(g.next<<8+index))), callID)
	g.run.Emit(result)
	return string(result.Stdout), string(result.Stderr), result.ExitCode
}

// Now returns the virtual time.
func (g *Guest) Now() time.Time { return g.stage.Clock.Now() }

// Sleep moves the virtual time on.
func (g *Guest) Sleep(d time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stage.Clock.Advance(max(d, 0))
}
