// Package stage is the world outside an agent: the fake provider with its
// faults, scripted tools and virtual time, all recorded in a run's trace.
package stage

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/lab/sim/runner"
	"github.com/pleat/pleat/internal/lab/sim/trace"
	"github.com/pleat/pleat/internal/produce"
)

// Epoch returns when every run begins.
func Epoch() time.Time { return time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC) }

// Never stands in for time.After, so that nothing depends on how fast the machine is.
func Never(time.Duration) <-chan time.Time { return nil }

// Transient lists the provider's faults after which the same request can succeed.
var Transient = []fake.Fault{fake.RateLimited, fake.ServerError, fake.Overloaded, fake.BrokenStream, fake.StreamError, fake.MissingUsage}

// A Stage is a provider whose calls go into a trace.
type Stage struct {
	*fake.Provider
	Clock *produce.Manual
	// Preparing, unless nil, comes before each call is recorded, and may add what led to it.
	Preparing func(*trace.ProviderCallPrepared, *trace.ProviderResult)
	// Elsewhere, unless nil, may record a call in another form, and then reports that it has.
	Elsewhere func(*fake.Call) bool

	run *runner.Run
}

// New returns a Stage. It sets the clock and the observer of c.
func New(r *runner.Run, c fake.Config) *Stage {
	s := &Stage{Clock: produce.NewManual(Epoch()), run: r}
	c.Now, c.Observe = s.Clock.Now, s.observe
	s.Provider = fake.New(c)
	r.Elapsed = func() time.Duration { return s.Clock.Now().Sub(Epoch()) }
	return s
}

func (s *Stage) observe(c *fake.Call) {
	if c.Counting || s.Elsewhere != nil && s.Elsewhere(c) {
		return
	}
	call, result := trace.OfCall(c, aside(c.Request))
	call.Handles = call.Payload.Handles()
	if s.Preparing != nil {
		s.Preparing(call, result)
	}
	s.run.Emit(call)
	s.run.Emit(result)
}

// aside reports whether a request is for a summary or a title, and not for the next step.
func aside(r *fake.Request) bool { return len(r.Tools) == 0 || r.NoTools || r.Compacting }

// A Script is a kind of text. Tokenizers disagree on each in a different way.
type Script string

// The scripts.
const (
	Prose   Script = ""
	Chinese Script = "chinese"
	Figures Script = "figures"
)

// Text returns about that many tokens.
func (s Script) Text(r *rand.Rand, tokens int) string {
	const tokensPerRow = 9
	switch s {
	case Chinese:
		return messagetest.CJK(r, tokens)
	case Figures:
		var b strings.Builder
		for range tokens/tokensPerRow + 1 {
			fmt.Fprintf(&b, "%06d,%d,%04x\n", r.IntN(1e6), r.IntN(1000), r.IntN(1<<16))
		}
		return b.String()
	}
	return messagetest.Prose(r, tokens)
}

// A Round is one reply of the scripted model, and the results of its calls.
// Its text is messagetest's. Unlike a whole conversation from there, it can be left out when a case is shrunk.
type Round struct {
	// Calls is 1 if it is 0.
	Calls int `json:"calls,omitzero"`
	// Arguments and Output are the tokens of each call and of each result.
	Arguments int    `json:"arguments,omitzero"`
	Output    int    `json:"output"`
	Script    Script `json:"script,omitzero"`
	// ExitCode, unless 0, comes with a message on standard error.
	ExitCode int `json:"exit_code,omitzero"`
}

// Reply returns the model's part of the round.
func (round Round) Reply(r *rand.Rand, tool string, thinks bool) fake.Reply {
	const maxHiddenTokens = 40
	var reply fake.Reply
	if thinks {
		reply.Thinking, reply.HiddenTokens = "One more file.", r.IntN(maxHiddenTokens)
	}
	for range max(round.Calls, 1) {
		command := fmt.Sprint("check ", messagetest.Name(r), " ", r.IntN(1000))
		if round.Arguments > 0 {
			command += " " + Prose.Text(r, round.Arguments)
		}
		reply.Calls = append(reply.Calls, fake.Invocation{Name: tool, Arguments: fmt.Sprintf(`{"command":%q}`, command)})
	}
	return reply
}

// Run returns the scripted tool's result for one call.
func (round Round) Run(r *rand.Rand, callID string) *trace.ToolResultAppended {
	result := &trace.ToolResultAppended{CallID: callID, Stdout: trace.Text(round.Script.Text(r, round.Output)), ExitCode: round.ExitCode}
	if round.ExitCode != 0 {
		result.Stderr = trace.Text("error: cannot open " + messagetest.Name(r))
	}
	return result
}

// RandomRound returns a round whose results take that many tokens on average.
func RandomRound(r *rand.Rand, tokens int) Round {
	round := Round{Calls: []int{1, 1, 1, 1, 2, 3}[r.IntN(6)]}
	round.Output = 1 + r.IntN(2*tokens)/round.Calls
	if r.IntN(8) == 0 {
		round.Arguments, round.Output = round.Output, 1+r.IntN(20)
	}
	if r.IntN(8) == 0 {
		round.ExitCode = 1 + r.IntN(2)
	}
	return round
}
