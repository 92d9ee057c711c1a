// Package agents tests pleat with the requests of real agents. See also run.sh.
package agents

import (
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/pleat/pleat"
	"github.com/pleat/pleat/internal/lab/audit"
	"github.com/pleat/pleat/internal/lab/fake"
)

const (
	// budgetTokens is little more than the largest agent's prompt and tools.
	budgetTokens = 16_000
	// windowTokens allows for the fake's tokenizer, until pleat has calibrated to it.
	windowTokens = budgetTokens * 5 / 4
)

// TestCaptures sends each file of captured requests in the folder $CAPTURES
// through a small budget, and has the fake provider judge what comes out.
func TestCaptures(t *testing.T) {
	dir := os.Getenv("CAPTURES")
	if dir == "" {
		t.Skip("set CAPTURES to a folder of .jsonl files, such as pleat sim --capture writes")
	}
	files, err := filepath.Glob(filepath.Join(dir, "*.jsonl"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no .jsonl file in %s: %v", dir, err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) { testCaptures(t, file) })
	}
}

func testCaptures(t *testing.T, file string) {
	captures, err := os.Open(file)
	if err != nil {
		t.Fatal(err)
	}
	defer captures.Close() //nolint:errcheck // It was only read.
	engine, err := pleat.Open(t.Context(), pleat.Config{Store: ":memory:"})
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close() //nolint:errcheck // Its store is in memory.
	direct := fake.New(fake.Config{Window: math.MaxInt32, Foreign: true, AllowStale: true})
	behind := fake.New(fake.Config{Window: windowTokens, Foreign: true})
	transport := engine.Transport(pleat.TransportOptions{Base: behind, Budget: budgetTokens})

	for capture, err := range audit.Captures(captures) {
		if err != nil {
			t.Fatal(err)
		}
		if !capture.HasBody() {
			continue
		}
		original, attempts := send(t, capture, direct, direct)[0], send(t, capture, transport, behind)
		for i, call := range attempts {
			for _, problem := range call.Problems {
				switch {
				case problem.Verdict == fake.Overflow && call.Partial:
					// History that a server holds cannot be folded.
				case problem.Verdict == fake.StaleThinking && original.Problem(fake.StaleThinking) != nil && i < len(attempts)-1:
					// The agent's own compaction made it stale. pleat learns that from the refusal, and retries.
				default:
					t.Errorf("request %d, attempt %d: %s", original.N, i+1, problem.Message)
				}
			}
		}
	}
}

// send sends a capture through transport, and returns the calls that provider got for it.
func send(t *testing.T, capture audit.Capture, transport http.RoundTripper, provider *fake.Provider) []*fake.Call {
	request, err := capture.Request("http://provider.invalid")
	if err != nil {
		t.Fatal(err)
	}
	before := len(provider.Calls())
	response, err := transport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close() //nolint:errcheck // It is read to its end.
	body, err := io.ReadAll(response.Body)
	calls := provider.Calls()[before:]
	if err != nil || len(calls) == 0 {
		t.Fatalf("after call %d, a request did not get through: %v, %.300s", before, err, body)
	}
	return calls
}
