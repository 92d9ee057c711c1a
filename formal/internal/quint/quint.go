// Package quint installs and runs the Quint tool.
package quint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// Extension ends the name of a trace's file.
const Extension = ".itf.json"

const (
	// The other back end downloads a program at run time. This one has a single thread.
	backend = "--backend=typescript"
	// timeout is many times what the longest run of the benchmark takes.
	timeout = 20 * time.Minute
	// abortStatus is how Node exits when its heap is full, where there are no signals.
	abortStatus = 134
)

// A Tool is an installed Quint.
type Tool struct{ node, script string }

// An Ending is how a run of Quint ended.
type Ending string

// Only the first is a success.
const (
	Completed Ending = "completed"
	Violation Ending = "violation" // a state broke the invariant
	Aborted   Ending = "aborted"   // Node ran out of heap, or was killed
	Failed    Ending = "failed"    // any other error
	TimedOut  Ending = "timed out"
)

// A Result describes a run. Its times include loading and typechecking the model.
type Result struct {
	Ending     Ending  `json:"ending"`
	Seconds    float64 `json:"seconds"`
	CPUSeconds float64 `json:"cpuSeconds"`

	args   []string
	output []byte
}

// Err returns nil if the run completed, and otherwise its command and output.
func (r Result) Err() error {
	if r.Ending == Completed {
		return nil
	}
	return fmt.Errorf("%s: quint %s\n%s", r.Ending, strings.Join(r.args, " "), bytes.TrimSpace(r.output))
}

func (t Tool) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, t.node, args...)
	// The model has to fit Node's default heap, whatever the user has set.
	cmd.Env = append(os.Environ(), "NODE_OPTIONS=", "FORCE_COLOR=0")
	return cmd
}

func (t Tool) run(ctx context.Context, args ...string) Result {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cmd, start := t.command(ctx, append([]string{t.script}, args...)...), time.Now()
	output, err := cmd.CombinedOutput()
	r := Result{Ending: Failed, Seconds: seconds(time.Since(start)), args: args, output: output}
	state := cmd.ProcessState
	if state != nil {
		r.CPUSeconds = seconds(state.UserTime() + state.SystemTime())
	}
	switch {
	case err == nil:
		r.Ending = Completed
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		r.Ending = TimedOut
	case state == nil:
		r.output = []byte(err.Error())
	case !state.Exited() || state.ExitCode() == abortStatus:
		r.Ending = Aborted
	case bytes.Contains(output, []byte("error: Invariant violated")):
		r.Ending = Violation
	}
	return r
}

func seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }

// Typecheck checks the types and effects of a file and of all that it imports.
func (t Tool) Typecheck(ctx context.Context, file string) error {
	return t.run(ctx, "typecheck", file).Err()
}

// Test plays the run named name+"Test", or with "" every such run, and writes
// each one's trace to dir. A run that is false has a trace. One that does not
// typecheck or that crashes has none.
func (t Tool) Test(ctx context.Context, file, name, dir string) Result {
	args := []string{"test", file, backend, "--seed=1", "--out-itf=" + filepath.Join(dir, "{test}"+Extension)}
	if name != "" {
		args = append(args, "--match=^"+name+"Test$")
	}
	return t.run(ctx, args...)
}

// TestTrace returns the path of the trace that Test writes for a run.
func TestTrace(dir, name string) string { return filepath.Join(dir, name+"Test"+Extension) }

// Passed reports whether the run that left this trace was true.
func Passed(trace []byte) (bool, error) {
	var file struct {
		Meta struct {
			Status string `json:"status"`
		} `json:"#meta"`
	}
	err := json.Unmarshal(trace, &file)
	return file.Meta.Status == "passed", err
}

// A Simulation is a number of random runs of a view, whose first action has the
// view's name and whose step has that name and "Step".
type Simulation struct {
	File, View string
	// Invariant is the name of what must hold in every state, or "".
	Invariant      string
	Seed           uint64
	Samples, Steps int
	// Traces is how many of the samples are written to Dir.
	Traces int
	Dir    string
}

// args is the one place where the command of a simulation is built, so the
// benchmark measures what the checks run.
func (s Simulation) args() []string {
	args := []string{
		"run", s.File, backend, "--n-threads=1", "--verbosity=1", "--init=" + s.View, "--step=" + s.View + "Step",
		"--seed=" + strconv.FormatUint(s.Seed, 10), "--max-samples=" + strconv.Itoa(s.Samples), "--max-steps=" + strconv.Itoa(s.Steps),
	}
	if s.Invariant != "" {
		args = append(args, "--invariant="+s.Invariant)
	}
	if s.Traces > 0 {
		args = append(args, "--mbt", "--n-traces="+strconv.Itoa(s.Traces), "--out-itf="+filepath.Join(s.Dir, s.View+"{seq}"+Extension))
	}
	return args
}

// Simulate runs a simulation.
func (t Tool) Simulate(ctx context.Context, s Simulation) Result { return t.run(ctx, s.args()...) }
