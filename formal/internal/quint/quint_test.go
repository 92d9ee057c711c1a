package quint

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// scripts are what the test binary does when it stands in for Node.
var scripts = map[string]func(){
	"echo":    func() { fmt.Printf("[%s] %s", os.Getenv("NODE_OPTIONS"), strings.Join(os.Args[2:], " ")) },
	"violate": func() { fmt.Println("error: Invariant violated"); os.Exit(1) },
	"mistype": func() { fmt.Println("error: typechecking failed"); os.Exit(1) },
	"exhaust": func() { os.Exit(abortStatus) },
	"hang":    func() { time.Sleep(time.Hour) },
}

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && scripts[os.Args[1]] != nil {
		scripts[os.Args[1]]()
		return
	}
	m.Run()
}

func TestEndings(t *testing.T) {
	for script, want := range map[string]Ending{"echo": Completed, "violate": Violation, "mistype": Failed, "exhaust": Aborted} {
		if r := (Tool{os.Args[0], script}).run(t.Context()); r.Ending != want || (r.Err() == nil) != (want == Completed) {
			t.Errorf("%s ended as %q with %v, want %q", script, r.Ending, r.Err(), want)
		}
	}
	hanging := Tool{os.Args[0], "hang"}
	short, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if r := hanging.run(short); r.Ending != TimedOut {
		t.Errorf("a run past its deadline ended as %q", r.Ending)
	}
	if r := (Tool{node: "/no/such/node"}).run(t.Context()); r.Ending != Failed || !strings.Contains(r.Err().Error(), "/no/such/node") {
		t.Errorf("a missing Node ended as %q with %v", r.Ending, r.Err())
	}
}

func TestGenerationHasTheDefaultHeapAndOneThread(t *testing.T) {
	t.Setenv("NODE_OPTIONS", "--max-old-space-size=65536")
	r := Tool{os.Args[0], "echo"}.Simulate(t.Context(), Simulation{
		File: "m.qnt", View: "layers", Invariant: "safe", Seed: 7, Samples: 4, Steps: 3, Traces: 2, Dir: "out",
	})
	want := "[] run m.qnt --backend=typescript --n-threads=1 --verbosity=1 --init=layers --step=layersStep --seed=7 " +
		"--max-samples=4 --max-steps=3 --invariant=safe --mbt --n-traces=2 --out-itf=" + filepath.Join("out", "layers{seq}.itf.json")
	if string(r.output) != want {
		t.Errorf("got  %s\nwant %s", r.output, want)
	}
}

func TestInstallWithoutNode(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := Install(t.Context(), t.Output()); err == nil || !strings.Contains(err.Error(), "need Node.js") {
		t.Errorf("got %v", err)
	}
}
