package bounded

import (
	"os"
	"os/exec"
	"runtime/debug"
	"testing"
)

func TestMemoryHeedsUlimit(t *testing.T) {
	const limited, limit = "PLEAT_TEST_ULIMIT", 1 << 30
	if os.Getenv(limited) != "" {
		if LimitHeap(); Memory() > limit || debug.SetMemoryLimit(-1) >= limit {
			t.Errorf("the memory is %d, and the heap's limit %d", Memory(), debug.SetMemoryLimit(-1))
		}
		return
	}
	child := exec.Command("sh", "-c", `ulimit -d 1048576 && exec "$0" -test.run "$1"`, os.Args[0], t.Name())
	child.Env = []string{limited + "=1"}
	if out, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}
