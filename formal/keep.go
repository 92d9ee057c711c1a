package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/formal/internal/quint"
)

// witnessesRun is the run of inventory.qnt.
const witnessesRun = "witnesses"

type keepCommand struct{}

func (keepCommand) Help() string { return "Example:\n\n  go run ./formal keep && git diff" }

func (keepCommand) Run(ctx context.Context, w *workspace) error {
	if err := w.runAll(ctx, w.historyChecks(w.scratch)...); err != nil {
		return err
	}
	return w.eachKept(w.scratch, func(path string, trace []byte) error { return os.WriteFile(path, trace, 0o644) })
}

// keptCheck makes sure that go test holds the code to today's model.
func (w *workspace) keptCheck(pinned string) check {
	return check{"compare the kept traces with the model's", func(context.Context) error {
		return w.eachKept(pinned, func(path string, trace []byte) error {
			kept, err := os.ReadFile(path)
			if err != nil || !bytes.Equal(bytes.ReplaceAll(kept, []byte("\r\n"), []byte("\n")), trace) {
				return fmt.Errorf("%s is out of date: go run ./formal keep", path)
			}
			return nil
		})
	}}
}

// eachKept visits the path of each kept trace, with what the model now gives for it.
func (w *workspace) eachKept(pinned string, visit func(path string, trace []byte) error) error {
	sources := map[string]string{witnessesRun: quint.TestTrace(w.scratch, witnessesRun)}
	for _, name := range keptHistories {
		sources["traces/"+name] = quint.TestTrace(pinned, name)
	}
	for name, source := range sources {
		trace, err := tidyTrace(source)
		if err != nil {
			return err
		}
		if err := visit(filepath.Join(w.root, keptDir, name+quint.Extension), trace); err != nil {
			return err
		}
	}
	return nil
}

// tidyTrace returns a trace with a state on each line, and without its header's date and path.
func tidyTrace(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var trace struct {
		Vars   jsontext.Value   `json:"vars"`
		States []jsontext.Value `json:"states"`
	}
	if err := json.Unmarshal(data, &trace); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	states := make([][]byte, len(trace.States))
	for i, state := range trace.States {
		states[i] = state
	}
	return fmt.Appendf(nil, "{\"vars\":%s,\"states\":[\n%s\n]}\n", trace.Vars, bytes.Join(states, []byte(",\n"))), nil
}
