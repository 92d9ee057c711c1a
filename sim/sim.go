// Package sim tests an agent's own loop from go test, with no model, key or network.
//
// The agent sends its requests to a strict fake of Anthropic Messages, OpenAI
// Chat Completions and OpenAI Responses. A scripted model has it call a tool
// until the results have filled the window several times, the provider fails
// now and then, and every request is held to structural invariants: it fits the
// window, its calls and results are paired, its thinking is still valid, and it
// has the system prompt and the task. One seed always gives the same run, and a
// run that fails is shrunk to the fewest steps that show it.
package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/lab/sim/invariant"
	"github.com/pleat/pleat/internal/lab/sim/runner"
	"github.com/pleat/pleat/internal/lab/sim/stage"
	"github.com/pleat/pleat/internal/lab/sim/trace"
)

// The defaults and bounds of a Config.
const (
	defaultWindow, minWindow = 8000, 1000
	defaultWindows           = 3
	defaultSeeds             = 5
	maxWindows               = 1000
)

// Config describes the runs. The zero value is good.
type Config struct {
	// Window is the most input tokens that the provider takes: 8,000 by default,
	// and at least 1,000. Its tokenizer is its own, so go by the usage that it reports.
	Window int
	// Windows is how many times the tool's results fill that. The default is 3.
	Windows float64
	// Seeds is the number of runs. The default is 5, and DST_SEEDS overrides it.
	Seeds int
	// NoFaults leaves out 429s, 5xxs, broken streams and replies without usage.
	// Otherwise they come in the first three quarters of a run, one at a time.
	NoFaults bool
	// Invariants are checked beside the built-in ones.
	Invariants []Invariant
}

// An Invariant is a rule of the caller's own.
type Invariant struct {
	Name string
	// Check is called with each request in turn. A run's first has N 1.
	Check func(Request) error
}

// A Request is one that has reached the provider, whatever its API.
type Request struct {
	N             int
	Model, System string
	// Texts holds each text, thinking, call's arguments and result behind the system prompt.
	Texts  []string
	Tokens int
}

// An Agent does the World's task from nothing, and returns once the model
// replies without a call. It is called for each seed, and again while a failure
// is shrunk, so it should keep nothing between calls. It reports a failure by
// returning it, never by t.Fatal.
type Agent func(ctx context.Context, w *World) error

// A World is all that is outside the agent during one run. It is safe for concurrent use.
//
// The model calls the first tool that a request declares, with one string
// argument named "command". A request without tools gets a short summary, which
// repeats the task if it was shown it.
type World struct {
	// Task is the user's request.
	Task string
	// Window is Config.Window, or its default.
	Window int
	// Transport leads to the provider, whatever the URL's host. It opens no socket.
	Transport http.RoundTripper

	guest *stage.Guest
}

// Tool runs the scripted tool for a call in the last reply.
func (w *World) Tool(callID string) (stdout, stderr string, exitCode int) {
	return w.guest.Tool(callID)
}

// Now returns the virtual time, by which the provider's cache expires.
func (w *World) Now() time.Time { return w.guest.Now() }

// Sleep moves the virtual time on, and returns at once.
func (w *World) Sleep(d time.Duration) { w.guest.Sleep(d) }

// A Failure is the first seed that broke an invariant.
type Failure struct {
	Seed              uint64
	Invariant, Detail string
	// Trace is that of the shrunk run, as JSONL.
	Trace []byte

	report *runner.Report
}

// Error includes the end of the trace, and the command that replays it.
func (f *Failure) Error() string { return strings.TrimSpace(f.report.String()) }

// Test is Run for a test, which it fails.
func Test(t testing.TB, c Config, agent Agent) {
	t.Helper()
	levels := strings.Split(t.Name(), "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	pattern := strings.ReplaceAll(strings.Join(levels, "/"), "'", `\x27`)
	if err := run(t.Context(), c, agent, t.Name(), "go test -run '"+pattern+"'"); err != nil {
		t.Fatal(err)
	}
}

// Run plays the agent for each seed, and returns a [*Failure] for the first that
// breaks an invariant. The variables DST_SEED and DST_STEPS replay one case.
func Run(ctx context.Context, c Config, agent Agent) error {
	return run(ctx, c, agent, "agent", "go test")
}

func run(ctx context.Context, c Config, agent Agent, name, command string) error {
	c.Window, c.Windows = cmp.Or(c.Window, defaultWindow), cmp.Or(c.Windows, defaultWindows)
	options, err := optionsFor(cmp.Or(c.Seeds, defaultSeeds))
	if err != nil {
		return err
	}
	if c.Window < minWindow || !(c.Windows > 0 && c.Windows <= maxWindows) || options.Seeds < 1 {
		return fmt.Errorf("sim: give a Window of at least %d, Windows above 0 and at most %d, and 1 seed or more", minWindow, maxWindows)
	}
	options.Replay = func(_ string, seed uint64, only runner.Selection) string {
		return fmt.Sprintf("DST_SEED=%d DST_STEPS=%v %s", seed, only, command)
	}
	report, err := c.scenario(agent).Run(ctx, options)
	if err != nil || !report.Failed() {
		return err
	}
	report.Scenario = name
	f := &Failure{Seed: report.Failure.Seed, Invariant: report.Failure.Invariant, Detail: report.Failure.Detail, report: report}
	for _, line := range report.Failure.Trace {
		f.Trace = append(append(f.Trace, line...), '\n')
	}
	return f
}

func optionsFor(seeds int) (o runner.Options, err error) {
	o = runner.Options{First: 1, Seeds: seeds, Serial: true}
	read := func(variable string, parse func(string) error) {
		if value := strings.TrimSpace(os.Getenv(variable)); value != "" {
			if failure := parse(value); failure != nil {
				err = errors.Join(err, fmt.Errorf("sim: %s: %w; correct it, or unset it", variable, failure))
			}
		}
	}
	read("DST_SEEDS", func(value string) (err error) { o.Seeds, err = strconv.Atoi(value); return err })
	read("DST_SEED", func(value string) (err error) {
		o.Seeds = 1
		o.First, err = strconv.ParseUint(value, 10, 64)
		return err
	})
	read("DST_STEPS", func(value string) error { return o.Only.UnmarshalText([]byte(value)) })
	return o, err
}

func (c Config) scenario(agent Agent) *runner.Scenario {
	invariants := slices.Clone(invariant.All)
	for _, own := range c.Invariants {
		invariants = append(invariants, invariant.Invariant{Name: own.Name, New: func() invariant.Rule { return own.rule }})
	}
	return &runner.Scenario{ID: "agent", Layer: 1, Subject: trace.Agent, Invariants: invariants, Case: func(r *rand.Rand) runner.Case {
		visit := stage.Visit{Window: c.Window, Steps: stage.GuestScript(r, c.Window, c.Windows, !c.NoFaults)}
		return runner.Case{Steps: len(visit.Steps), Play: func(ctx context.Context, run *runner.Run) error {
			stage.Host(ctx, run, visit, func(ctx context.Context, g *stage.Guest) error {
				return agent(ctx, &World{Task: stage.Task, Window: c.Window, Transport: g, guest: g})
			})
			return nil
		}}
	}}
}

func (own Invariant) rule(_ *invariant.State, e trace.Event) error {
	call, ok := e.(*trace.ProviderCallPrepared)
	if !ok {
		return nil
	}
	r := Request{N: call.N, Model: call.Model, System: string(call.System), Tokens: call.Tokens}
	for _, p := range call.Payload {
		r.Texts = append(r.Texts, p.Text)
	}
	return own.Check(r)
}
