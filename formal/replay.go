package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/pleat/pleat/internal/store/postgres/pgtest"
)

// replayTest has a subtest for each store, and under it one for each trace.
const replayTest = "TestReplay"

// A replayLog is what go test reported.
type replayLog struct {
	// passed counts the traces that were replayed to their end, by store.
	passed map[string]int
	// output is that of the build, and of the tests that did not pass.
	output string
}

// replay plays a folder's traces through the Go code. It does so under go test,
// which can build that code with a fault in it.
func (w *workspace) replay(ctx context.Context, dir string, flags ...string) (replayLog, error) {
	args := append([]string{"test", "./" + conformDir, "-json", "-count=1", "-vet=off", "-timeout=30m", "-failfast"}, flags...)
	cmd := exec.CommandContext(ctx, "go", append(args, "-args", "-traces="+dir)...)
	cmd.Dir = w.root
	events, err := cmd.CombinedOutput()
	return readReplayLog(events), err
}

func readReplayLog(events []byte) replayLog {
	log, outputs := replayLog{passed: map[string]int{}}, map[string]string{}
	for line := range bytes.Lines(events) {
		var event struct{ Action, Test, Output string }
		if json.Unmarshal(line, &event) != nil {
			event.Output = string(line) // the go command's own message
		}
		switch path := strings.Split(event.Test, "/"); {
		case event.Test == "":
			log.output += event.Output
		case event.Action == "fail" || event.Action == "skip":
			log.output += outputs[event.Test]
		case event.Action == "pass" && len(path) == 3:
			log.passed[path[1]]++
		default:
			outputs[event.Test] += event.Output
		}
	}
	return log
}

// covers fails unless every trace passed on every store. A skip is not a pass.
func (log replayLog) covers(stores []string, traces int) error {
	for _, name := range stores {
		if traces == 0 || log.passed[name] != traces {
			return fmt.Errorf("%d of %d traces were replayed on %s\n%s", log.passed[name], traces, name, log.output)
		}
	}
	return nil
}

func (w *workspace) replayCheck(what, dir string) check {
	stores := []string{"memory", "sqlite"}
	if os.Getenv(pgtest.Variable) != "" {
		stores = append(stores, "postgres")
	}
	return check{fmt.Sprintf("replay %s on %s", what, strings.Join(stores, ", ")), func(ctx context.Context) error {
		paths, err := tracesIn(dir, "")
		if err != nil {
			return err
		}
		log, err := w.replay(ctx, dir, "-run=^"+replayTest+"$")
		if err != nil {
			return fmt.Errorf("go test: %w\n%s", err, log.output)
		}
		return log.covers(stores, len(paths))
	}}
}
