//go:build unix

package bounded

import (
	"math"

	"golang.org/x/sys/unix"
)

// resourceLimit returns what ulimit -d and -v allow.
func resourceLimit() uint64 {
	least := uint64(math.MaxUint64)
	for _, resource := range []int{unix.RLIMIT_DATA, unix.RLIMIT_AS} {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) == nil {
			least = min(least, uint64(limit.Cur)) //nolint:unconvert // The type differs between systems.
		}
	}
	return least
}
