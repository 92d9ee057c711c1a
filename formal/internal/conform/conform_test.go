package conform

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/store/memory"
	"github.com/pleat/pleat/internal/store/postgres/pgtest"
	"github.com/pleat/pleat/internal/store/stores"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var traces = flag.String("traces", "testdata/traces", "the folder of the traces to replay")

func kept(name string) []byte { return must(os.ReadFile("testdata/traces/" + name + ".itf.json")) }

func keptWitnesses() *Witnesses {
	return must(ReadWitnesses(must(os.ReadFile("testdata/witnesses.itf.json"))))
}

// The formal tool runs this on the traces that it generates, and counts the subtests.
func TestReplay(t *testing.T) {
	witnesses, files := keptWitnesses(), must(os.ReadDir(*traces))
	if len(files) == 0 {
		t.Fatal("there are no traces in", *traces)
	}
	for name, location := range map[string]func(testing.TB) string{
		"memory":   func(testing.TB) string { return stores.Memory },
		"sqlite":   func(t testing.TB) string { return filepath.Join(t.TempDir(), "pleat.db") },
		"postgres": pgtest.URL,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := must(stores.Open(t.Context(), location(t)))
			t.Cleanup(func() { _ = s.Close() })
			for _, file := range files {
				t.Run(strings.TrimSuffix(file.Name(), ".itf.json"), func(t *testing.T) {
					trace, err := ReadTrace(must(os.ReadFile(filepath.Join(*traces, file.Name()))))
					if err == nil {
						err = Replay(t.Context(), s, witnesses, trace)
					}
					if err != nil {
						t.Error(err)
					}
				})
			}
		})
	}
}

func TestAnyDifferenceFailsTheReplay(t *testing.T) {
	witnesses := keptWitnesses()
	for _, edit := range []struct{ history, old, new string }{
		{"sharedFlight", `"result":"memo"`, `"result":"memory"`},
		{"sharedFlight", `"memo hit"`, `"memory hit"`},
		{"sharedFlight", `"cursors":[{"#bigint":"3"}`, `"cursors":[{"#bigint":"2"}`},
		{"sharedFlight", `"phase":"summarizing"`, `"phase":"claiming"`},
		{"sharedFlight", `"act":"claim"`, `"act":"levitate"`},
		{"sharedFlight", `"act":"claim"`, `"act":"ring"`},
		{"takeover", `"busy":{"#bigint":"3"}`, `"busy":{"#bigint":"4"}`},
		{"tightBudget", `"summarized":true`, `"summarized":false`},
		{"tightBudget", `"level":{"#bigint":"2"}`, `"level":{"#bigint":"3"}`},
		{"crashes", `"units":{"#bigint":"1"}`, `"units":{"#bigint":"2"}`},
	} {
		trace := must(ReadTrace(bytes.ReplaceAll(kept(edit.history), []byte(edit.old), []byte(edit.new))))
		if err := Replay(t.Context(), memory.New(), witnesses, trace); !errors.Is(err, ErrDeparted) {
			t.Errorf("%s with %s: got %v", edit.history, edit.new, err)
		}
	}
}

func TestASkipIsNeverAPass(t *testing.T) {
	if _, err := ReadTrace(bytes.ReplaceAll(kept("sharedFlight"), []byte(`"labels"`), []byte(`"others"`))); err == nil {
		t.Error("a trace without a label set was read")
	}
	witnesses, trace := keptWitnesses(), must(ReadTrace(kept("sharedFlight")))
	if Replay(t.Context(), memory.New(), witnesses, trace[:1]) == nil {
		t.Error("a trace without steps passed")
	}
	trace[0].Last.View = "sideways"
	if Replay(t.Context(), memory.New(), witnesses, trace) == nil {
		t.Error("a trace of an unknown view passed")
	}
}
