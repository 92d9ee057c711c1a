package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

const (
	// stopGrace is how long an agent has to end once the context is done.
	stopGrace = 5 * time.Second

	signalStatusBase = 128 // a shell's status for a signal is this plus its number
)

var errNoSandbox = errors.New("--sandbox needs Landlock, on Linux 6.2 or later, and this system does not offer it: " +
	"leave the flag out, or run the agent in a container")

// Run starts the agent, passes this process's signals on to it, and returns its
// exit status as a shell would. The plan's files last as long as the agent.
func (p *Plan) Run(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) (status int, err error) {
	cmd := exec.CommandContext(ctx, p.Program)
	cmd.Args, cmd.Dir, cmd.Env = p.Args, p.Workspace, p.environ()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stderr
	cmd.Cancel, cmd.WaitDelay = func() error { return terminate(cmd.Process) }, stopGrace
	if p.Sandbox != nil {
		if err := CheckSandbox(); err != nil {
			return 0, err
		}
		confine(cmd, p.Sandbox)
	}

	signals := make(chan os.Signal, len(forwardedSignals))
	for _, s := range forwardedSignals {
		if !signal.Ignored(s) { // under nohup the agent must inherit that
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)

	remove, err := p.Materialize()
	if err != nil {
		return 0, err
	}
	defer func() {
		// The agent's status matters more to the caller than a folder left behind.
		if err := remove(); err != nil && stderr != nil {
			fmt.Fprintf(stderr, "pleat: %v; remove %s yourself\n", err, p.Scratch)
		}
	}()

	// Linux takes the thread that starts a child for its parent, so that thread must last.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	endWithLauncher(cmd)
	if err := cmd.Start(); err != nil {
		return 0, fmt.Errorf("start the agent: %w; check that it runs without pleat", err)
	}
	defer followStops(cmd.Process)()
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case s := <-signals:
			if !reachedAgent(s) {
				_ = cmd.Process.Signal(s) // fails only if the agent has just ended
			}
		case err := <-ended:
			if cmd.ProcessState == nil {
				return 0, fmt.Errorf("wait for the agent: %w", err)
			}
			if wait, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
				return signalStatusBase + int(wait.Signal()), nil
			}
			return cmd.ProcessState.ExitCode(), nil
		}
	}
}
