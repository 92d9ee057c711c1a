//go:build linux || darwin

package launch

import (
	"os"
	"os/signal"
	"syscall"
)

// followStops makes a job of two processes stop and go on as one. An agent that
// reads Ctrl-Z itself may stop only its own process, and the shell, which waits
// for pleat, would then never take the terminal back.
func followStops(agent *os.Process) (end func()) {
	signals, done := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, syscall.SIGCHLD, syscall.SIGCONT)
	go func() {
		for {
			select {
			case <-done:
				return
			case s := <-signals:
				if s == syscall.SIGCHLD && inForeground() && isStopped(agent.Pid) {
					_ = syscall.Kill(os.Getpid(), syscall.SIGTSTP) // a process may always signal itself
				} else if s == syscall.SIGCONT && isStopped(agent.Pid) {
					_ = agent.Signal(s) // fails only if the agent has just ended
				}
			}
		}
	}()
	return func() {
		signal.Stop(signals)
		close(done)
	}
}
