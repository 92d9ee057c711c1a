package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleat/pleat/formal/internal/conform"
	"github.com/pleat/pleat/formal/internal/quint"
)

var keptTraces = filepath.Join(root, keptDir, "traces")

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestAFaultShowsOnlyAsDeclared(t *testing.T) {
	f := fault{history: "h", step: 1, property: "singleFlight"}
	one, other := []string{"singleFlight"}, []string{"callersFinish"}
	for want, states := range map[string][]conform.State{
		"":                                {{}, {Broken: one}, {Broken: other}},
		"no property":                     {{}, {}},
		"breaks [singleFlight] at step 0": {{Broken: one}, {Broken: one}},
		"breaks [singleFlight] at step 2": {{}, {}, {Broken: one}},
		"[singleFlight callersFinish]":    {{}, {Broken: append(one, other...)}},
	} {
		wantError(t, f.shownBy(states), want)
	}
}

func TestReach(t *testing.T) {
	wantError(t, reach(keptTraces, []string{"memo hit", "refold"}), "")
	wantError(t, reach(keptTraces, []string{"memo hit", "a miracle"}), `reached ["a miracle"]`)
}

func TestTracesMustBeWholeAndAlike(t *testing.T) {
	const name = "sharedFlight"
	s := quint.Simulation{Dir: keptTraces, View: name, Traces: 1, Steps: 8}
	edited := func(old, replacement string) quint.Simulation {
		other, trace := s, string(must(os.ReadFile(filepath.Join(keptTraces, name+quint.Extension))))
		other.Dir = t.TempDir()
		wantError(t, os.WriteFile(filepath.Join(other.Dir, name), []byte(strings.ReplaceAll(trace, old, replacement)), 0o600), "")
		return other
	}
	wantError(t, sameRuns(s, edited("memo hit", "another label")), "")
	wantError(t, sameRuns(s, edited(`"open":true`, `"open":false`)), "differ in more than the monitor")
	longer, more := s, s
	longer.Steps, more.Traces = 9, 2
	wantError(t, sameRuns(s, longer), "8 steps, not 9")
	wantError(t, sameRuns(more, s), "1 traces of sharedFlight, not 2")
}

func TestASkippedReplayIsNotAPass(t *testing.T) {
	log := readReplayLog([]byte(`go: a warning
{"Action":"output","Test":"TestReplay/memory/a","Output":"=== RUN\n"}
{"Action":"pass","Test":"TestReplay/memory/a"}
{"Action":"pass","Test":"TestReplay/memory"}
{"Action":"output","Test":"TestReplay/sqlite/a","Output":"not today\n"}
{"Action":"skip","Test":"TestReplay/sqlite/a"}
{"Action":"pass","Test":"TestReplay/sqlite"}
{"Action":"pass"}
`))
	wantError(t, log.covers([]string{"memory"}, 1), "")
	wantError(t, log.covers([]string{"memory"}, 2), "1 of 2")
	wantError(t, log.covers([]string{"memory", "sqlite"}, 1), "0 of 1 traces were replayed on sqlite\ngo: a warning\nnot today")
	wantError(t, log.covers([]string{"postgres"}, 0), "0 of 0")
}

func TestAFailedCheckStopsNoOther(t *testing.T) {
	var progress strings.Builder
	w := workspace{progress: &progress}
	failing := func(context.Context) error { return errors.New("no") }
	err := w.runAll(t.Context(), check{"a", failing}, check{"b", func(context.Context) error { return nil }}, check{"c", failing})
	wantError(t, err, "a:\n\tno\nc:\n\tno")
	if got := progress.String(); strings.Count(got, "FAIL") != 2 || strings.Count(got, "ok") != 1 {
		t.Errorf("the progress was:\n%s", got)
	}
}
