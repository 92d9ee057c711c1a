package bounded

import (
	"math"
	"os"
	"runtime/debug"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Memory returns the bytes that this process may use: the least of the
// machine's, its cgroup's and its resource limits.
var Memory = sync.OnceValue(func() int64 {
	least := min(math.MaxInt64, resourceLimit())
	for _, limit := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if bytes, err := limit(); err == nil {
			least = min(least, bytes)
		}
	}
	return int64(least)
})

// LimitHeap has the garbage collector keep the process within Memory, unless
// GOMEMLIMIT is set. It leaves a third for SQLite, and for the collector's lag.
func LimitHeap() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(Memory() / 3 * 2)
	}
}
