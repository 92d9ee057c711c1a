package launch

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	landlocksys "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// Landlock confines the process that asks, for good, and the proxy must stay
// free. So the child is this program again, under the name helperName: it
// confines itself and then becomes the agent. Its arguments are
//
//	READ... -- WRITE... -- PROGRAM ARG0 ARGS...
const helperName = "pleat-sandbox"

const (
	// minLandlockABI is the first that covers truncation. Under an older one the
	// agent could empty any of the user's files.
	minLandlockABI = 3

	exitCannotRun = 126 // as in a shell
)

// This is in init so that every program that can call Run, tests included, is its own helper.
func init() {
	if len(os.Args) > 0 && os.Args[0] == helperName {
		fmt.Fprintln(os.Stderr, "pleat:", becomeAgent(os.Args[1:]))
		os.Exit(exitCannotRun)
	}
}

// CheckSandbox says why this system cannot confine an agent, or returns nil.
func CheckSandbox() error {
	if abi, err := landlocksys.LandlockGetABIVersion(); err != nil || abi < minLandlockABI {
		return errNoSandbox
	}
	return nil
}

func confine(cmd *exec.Cmd, s *Sandbox) {
	cmd.Args = slices.Concat([]string{helperName}, s.Read, []string{"--"}, s.Write, []string{"--", cmd.Path}, cmd.Args)
	cmd.Path = "/proc/self/exe"
}

// becomeAgent returns only if it fails.
func becomeAgent(args []string) error {
	var rules []landlock.Rule
	for _, writable := range []bool{false, true} {
		end := slices.Index(args, "--")
		if end < 0 || len(args) < end+3 {
			return errors.New(helperName + " is a part of pleat run: use pleat run --sandbox")
		}
		for _, path := range args[:end] {
			rules = append(rules, ruleFor(path, writable))
		}
		args = args[end+1:]
	}
	if err := landlock.V3.RestrictPaths(rules...); err != nil {
		return fmt.Errorf("the agent was not started, since it could not be confined: %w", err)
	}
	err := syscall.Exec(args[0], args[1:], os.Environ())
	return fmt.Errorf("start %s in the sandbox: %w; give --allow-read the folder that it is installed in", args[0], err)
}

func ruleFor(path string, writable bool) landlock.Rule {
	info, err := os.Stat(path)
	switch folder := err == nil && info.IsDir(); {
	case folder && writable:
		// Not RWDirs, which lets root make a device node for the disk and read that.
		const allButDevices = (landlocksys.AccessFSTruncate<<1 - 1) &^ (landlocksys.AccessFSMakeChar | landlocksys.AccessFSMakeBlock)
		return landlock.PathAccess(allButDevices, path)
	case folder:
		return landlock.RODirs(path)
	case writable:
		return landlock.RWFiles(path)
	default:
		return landlock.ROFiles(path)
	}
}

// endWithLauncher keeps an agent from outliving a launcher that is killed.
func endWithLauncher(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
}
