package scenario

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/lab/sim/runner"
	"github.com/pleat/pleat/internal/lab/sim/witness"
)

// TestScenarios plays each for two seeds, or DST_SEEDS, and the first of them once more.
func TestScenarios(t *testing.T) {
	seeds, err := strconv.Atoi(cmp.Or(os.Getenv("DST_SEEDS"), "2"))
	if err != nil || seeds < 1 {
		t.Fatal("DST_SEEDS must be 1 or more")
	}
	defer debug.SetGCPercent(debug.SetGCPercent(runner.GCPercent))
	for _, s := range All {
		t.Run(s.ID, func(t *testing.T) {
			traces := new(firstTrace)
			report, err := s.Run(t.Context(), runner.Options{First: 1, Seeds: seeds, Trace: traces, Replay: replay})
			if err != nil {
				t.Fatal(err)
			}
			if report.Failed() || report.Steps == 0 {
				t.Fatal(report)
			}
			if again := traceOf(t, s, 1); !bytes.Equal(again, traces.first) {
				t.Errorf("seed 1 gave two traces, which part at:\n%s", firstDifference(traces.first, again))
			}
			if traces.repeated {
				t.Error("another seed gave the events of seed 1")
			}
		})
	}
}

func replay(id string, seed uint64, only runner.Selection) string {
	return fmt.Sprintf("go run ./cmd/pleat sim --scenario %s --seed %d --steps %v --trace trace.jsonl", id, seed, only)
}

// firstTrace is written one whole trace at a time.
type firstTrace struct {
	first    []byte
	repeated bool
}

func (f *firstTrace) Write(trace []byte) (int, error) {
	if f.first == nil {
		f.first = bytes.Clone(trace)
	} else {
		_, events, _ := bytes.Cut(trace, []byte("\n")) // the first line names the seed
		f.repeated = f.repeated || bytes.HasSuffix(f.first, events)
	}
	return len(trace), nil
}

func traceOf(t *testing.T, s *runner.Scenario, seed uint64) []byte {
	t.Helper()
	result, err := s.Play(t.Context(), seed, nil, true)
	if err != nil {
		t.Fatal(err)
	}
	return result.Trace
}

func firstDifference(a, b []byte) string {
	others := strings.Split(string(b), "\n")
	for i, line := range strings.Split(string(a), "\n") {
		if other := others[min(i, len(others)-1)]; other != line {
			return line + "\n" + other
		}
	}
	return "the end of the first"
}

// Readers of traces rely on these names.
func TestTracesHaveTheirEvents(t *testing.T) {
	for id, kinds := range map[string]string{
		"compaction.system_messages_hidden_from_compactors": "system_prompt_built extension_pre_step_called provider_call_prepared " +
			"provider_result loop_totals_updated tool_policy_decision tool_result_appended",
		"harness.system_md_forwarded_to_child_env": "harness_env_prepared child_spawn_prepared system_prompt_built provider_call_prepared child_exited",
	} {
		var seen []string
		for line := range bytes.Lines(traceOf(t, Find(id)[0], 1)) {
			var e struct {
				Seq   int
				Event string
			}
			if err := json.Unmarshal(line, &e); err != nil || e.Seq != len(seen)+1 {
				t.Fatalf("%s: line %d is %s (%v)", id, len(seen)+1, line, err)
			}
			seen = append(seen, e.Event)
		}
		if seen[0] != "scenario_start" || seen[len(seen)-1] != "scenario_end" {
			t.Errorf("%s runs from %s to %s", id, seen[0], seen[len(seen)-1])
		}
		for kind := range strings.FieldsSeq(kinds) {
			at := slices.Index(seen, kind)
			if at < 0 {
				t.Fatalf("%s lacks %s, or has it out of order", id, kind)
			}
			seen = seen[at:]
		}
	}
}

// An id is for good. The families from pairing to proxy are the known failures, one scenario for each.
func TestIDsAreStable(t *testing.T) {
	want, err := os.ReadFile("testdata/ids.txt")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, s := range All {
		got = append(got, strconv.Itoa(s.Layer), s.ID)
	}
	if !slices.Equal(got, strings.Fields(string(want))) {
		t.Errorf("testdata/ids.txt does not list these layers and ids: %v", got)
	}
}

func TestEveryWitnessIsRequired(t *testing.T) {
	for _, label := range witness.All() {
		if !slices.ContainsFunc(All, func(s *runner.Scenario) bool { return slices.Contains(slices.Concat(s.Witnesses, s.Rare), label) }) &&
			label != witness.ChildConfined { // which takes Landlock
			t.Errorf("no scenario has to reach %s", label)
		}
	}
}

func TestFind(t *testing.T) {
	for id, want := range map[string]int{"harness": 4, "pairing.aborted_call": 1, "harn": 0, "pairing.aborted": 0, "": 0} {
		if got := Find(id); len(got) != want {
			t.Errorf("%q finds %d scenarios, want %d", id, len(got), want)
		}
	}
}
