package pleat_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleat/pleat"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/messagetest"
)

// BenchmarkRecallRound times pleat between a reply that calls pleat_search and
// the request that answers it, in a growing conversation of 100,000 messages.
func BenchmarkRecallRound(b *testing.B) {
	engine, err := pleat.Open(b.Context(), pleat.Config{Store: filepath.Join(b.TempDir(), "pleat.db")})
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = engine.Close() }()
	random := rand.New(rand.NewPCG(1, 1))
	var called time.Time
	var times []time.Duration
	upstream := agenttest.Transport(func(r *http.Request) (*http.Response, error) {
		reply := `{"choices":[{"message":{"content":"Yes."},"finish_reason":"stop"}]}`
		switch {
		case r.Method == http.MethodGet:
		case called.IsZero():
			call := fmt.Sprintf(`{"id":"c","type":"function","function":{"name":"pleat_search","arguments":%q}}`, fmt.Sprintf(`{"query":%q}`, messagetest.Prose(random, 8)))
			reply, called = `{"choices":[{"message":{"tool_calls":[`+call+`]},"finish_reason":"tool_calls"}]}`, time.Now()
		default:
			times, called = append(times, time.Since(called)), time.Time{}
		}
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(reply))}, nil
	})
	transport := engine.Transport(pleat.TransportOptions{Base: upstream, Budget: 100_000, Recall: true})

	body := []byte(`{"model":"m","tools":[{"type":"function","function":{"name":"read"}}],"messages":[{"role":"user","content":"Hello."}`)
	add := func(reply string) {
		body = fmt.Appendf(body, ",%s,%s", message("assistant", reply), message("user", messagetest.Prose(random, 200)))
	}
	step := func() {
		request, _ := http.NewRequestWithContext(b.Context(), http.MethodPost, "http://upstream.invalid/v1/chat/completions", bytes.NewReader(append(body, "]}"...)))
		response, err := transport.RoundTrip(request)
		if err != nil || response.StatusCode != http.StatusOK {
			b.Fatal(response, err)
		}
		_ = response.Body.Close()
		add("Yes.")
	}
	for range 50_000 {
		add(messagetest.Prose(random, 200))
	}
	step()
	// A conversation that grew step by step would not have all its indexing still to do.
	if _, err := engine.Search(b.Context(), "anything", pleat.SearchOptions{}); err != nil {
		b.Fatal(err)
	}
	times = nil
	for b.Loop() {
		step()
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "ms/round")
	b.ReportMetric(times[len(times)*95/100].Seconds()*1000, "ms/round-p95")
}
