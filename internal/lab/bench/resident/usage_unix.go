//go:build unix

package resident

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// livePeakRSS reads a running process's peak, on Linux. There ru_maxrss survives
// exec, so a small child reports the size of the parent that started it.
func livePeakRSS(pid int) RSS {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // without it, ru_maxrss has to do
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var peak int64
	if _, err := fmt.Sscanf(line, "%d kB", &peak); err != nil {
		return RSS{}
	}
	return RSS{Bytes: peak << 10, Raw: peak, Unit: "KiB", Source: "VmHWM"}
}

func finalPeakRSS(state *os.ProcessState) RSS { return maxRSS(state.SysUsage().(*syscall.Rusage)) }

func maxRSS(usage *syscall.Rusage) RSS {
	peak := int64(usage.Maxrss) //nolint:unconvert // it has 32 bits on some systems
	if runtime.GOOS == "darwin" {
		return RSS{Bytes: peak, Raw: peak, Unit: "bytes", Source: "ru_maxrss"}
	}
	return RSS{Bytes: peak << 10, Raw: peak, Unit: "KiB", Source: "ru_maxrss"}
}

func ownUsage() (cpu time.Duration, peak RSS) {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), cmp.Or(livePeakRSS(os.Getpid()), maxRSS(&usage))
}
