package launch

import "os"

var forwardedSignals = []os.Signal{os.Interrupt}

// reachedAgent is always true: the console sends Ctrl-C to every process on it.
func reachedAgent(os.Signal) bool { return true }

func terminate(process *os.Process) error { return process.Kill() }
