//go:build !linux

package launch

import "os/exec"

// CheckSandbox says why this system cannot confine an agent.
func CheckSandbox() error { return errNoSandbox }

func confine(*exec.Cmd, *Sandbox) { panic("launch: CheckSandbox was not heeded") }

func endWithLauncher(*exec.Cmd) {}
