package audit

import (
	"context"
	"os/exec"
	"syscall"
)

// shell hands command to cmd.exe as typed, since it does not unquote arguments as other programs do.
func shell(ctx context.Context, command string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /S /C "` + command + `"`}
	return cmd
}
