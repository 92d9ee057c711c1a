//go:build unix

package launch

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

var forwardedSignals = []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2}

// reachedAgent reports whether the signal is taken for a key press. The terminal
// sends that to the agent too, and many agents quit on a second Ctrl-C.
func reachedAgent(signal os.Signal) bool {
	return (signal == syscall.SIGINT || signal == syscall.SIGQUIT) && inForeground()
}

// inForeground reports whether standard input is a terminal whose keys reach this process.
func inForeground() bool {
	foreground, err := unix.IoctlGetInt(unix.Stdin, unix.TIOCGPGRP)
	return err == nil && foreground == syscall.Getpgrp()
}

func terminate(process *os.Process) error { return process.Signal(syscall.SIGTERM) }
