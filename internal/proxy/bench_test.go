package proxy

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/relay"
)

// converse runs agents with the same opening all at once, and fails if a view
// has a flaw or another agent's content. It returns the bytes of their histories.
func converse(t testing.TB, agents, steps int) (historyBytes int) {
	records, _ := fileStore(t)
	s := start(t, fake.New(fake.Config{Window: testWindow, Model: agenttest.Model, Observe: func(call *fake.Call) {
		name := call.Header.Get("X-Api-Key") + call.Header.Get("X-Goog-Api-Key") + strings.TrimPrefix(call.Header.Get("Authorization"), "Bearer ")
		for _, m := range call.Messages {
			for _, block := range m.Blocks {
				for _, rest := range strings.Split(block.Text, "by agent-")[1:] {
					if other, _, whole := strings.Cut(rest, ","); whole && len(other) == 3 && "agent-"+other != name {
						t.Errorf("call %d of %s has the content of agent-%s", call.N, name, other)
					}
				}
			}
		}
		if call.Err() != nil {
			t.Errorf("call %d of %s: %v", call.N, name, call.Err())
		}
	}}), Config{Store: records})
	var running sync.WaitGroup
	var mu sync.Mutex
	for i := range agents {
		a := s.agent(fmt.Sprintf("agent-%03d", i), fake.APIs[i%len(fake.APIs)], "")
		a.Key, a.Stream = a.Name, i%2 == 0
		running.Go(func() {
			for range steps {
				if err := a.Step(t.Context()); err != nil {
					t.Errorf("%s: %v", a.Name, err)
					return
				}
			}
			mu.Lock()
			defer mu.Unlock()
			historyBytes += len(a.Body(a.History))
		})
	}
	running.Wait()
	return historyBytes
}

func TestConcurrentConversationsDoNotMix(t *testing.T) { converse(t, 12, 15) }

func liveHeapBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkConversations runs 200 conversations at once, each for three windows.
// The heap is what the proxy and the fake provider keep afterwards.
func BenchmarkConversations(b *testing.B) {
	const agents, steps, maxHeapRatio = 200, 30, 8
	converse(b, 1, 15) // loads the tokenizer
	for b.Loop() {
		before, began := liveHeapBytes(), time.Now()
		historyBytes := converse(b, agents, steps)
		b.ReportMetric(agents*steps/time.Since(began).Seconds(), "requests/s")
		heap := liveHeapBytes() - before
		b.ReportMetric(heap/(1<<20), "heap-MiB")
		b.ReportMetric(heap/float64(historyBytes), "heap/history")
		if heap > maxHeapRatio*float64(historyBytes) {
			b.Errorf("the heap is %.0f bytes for %d of history", heap, historyBytes)
		}
	}
}

// BenchmarkOverhead sends a growing history of 4 MB through pleat and through a
// bare reverse proxy in turn, to an upstream that only reads it.
func BenchmarkOverhead(b *testing.B) {
	records, _ := fileStore(b)
	s := start(b, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body)
		fmt.Fprintf(w, `{"usage":{"prompt_tokens":%d,"completion_tokens":1}}`, size/4)
	}), Config{Store: records, Relay: relay.Config{Budget: 100_000}})
	bare := httptest.NewServer(httputil.NewSingleHostReverseProxy(s.config.Upstream))
	defer bare.Close()

	text := agenttest.Agent{Name: "ada", ResultLines: 12}
	body, turns := []byte(`{"model":"m","messages":[{"role":"user","content":"Begin."}`), 0
	grow := func() {
		turns++
		body = fmt.Appendf(body, `,{"role":"assistant","content":%q},{"role":"user","content":%q}`, text.Result(turns), text.Result(-turns))
	}
	roundTrip := func(url string) time.Duration {
		began := time.Now()
		response, err := s.client.Post(url+fake.Chat.Path(), "application/json", bytes.NewReader(append(body, "]}"...)))
		if err != nil {
			b.Fatal(err)
		}
		defer func() { _ = response.Body.Close() }()
		if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK {
			b.Fatal(response.Status, err)
		}
		return time.Since(began)
	}
	for len(body) < 4<<20 {
		grow()
	}
	roundTrip(s.URL())
	var folded, passed []time.Duration
	for b.Loop() {
		grow()
		folded, passed = append(folded, roundTrip(s.URL())), append(passed, roundTrip(bare.URL))
	}
	slices.Sort(folded)
	slices.Sort(passed)
	b.ReportMetric(float64(folded[len(folded)/2])/float64(passed[len(passed)/2]), "median/bare")
}
