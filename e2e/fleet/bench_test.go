package fleet

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/store/postgres/pgtest"
)

// benchClients is how many conversations load a replica at once, for each core.
const benchClients = 16

// startOver starts a replica over a store, in front of a provider that only reads.
func startOver(b *testing.B, binary, location string) *replica {
	sink := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body)
		fmt.Fprintf(w, `{"usage":{"prompt_tokens":%d,"completion_tokens":1}}`, size/4)
	}))
	b.Cleanup(sink.Close)
	return startReplica(b, binary, "--upstream", sink.URL, "--store", location, "--budget", "16000")()
}

// A talker adds about 2 KB to its history at each step, and starts anew at 200 KB.
type talker struct {
	text  agenttest.Agent
	turns int
	body  string
}

var (
	talkers atomic.Int64
	client  = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}
)

func (t *talker) grow() {
	if t.turns%100 == 0 {
		t.text = agenttest.Agent{Name: fmt.Sprint("talker ", talkers.Add(1)), ResultLines: 12}
		t.body = fmt.Sprintf(`{"model":"m","messages":[{"role":"user","content":%q}`, t.text.Name)
	}
	t.turns++
	t.body += fmt.Sprintf(`,{"role":"assistant","content":%q},{"role":"user","content":%q}`, t.text.Result(t.turns), t.text.Result(-t.turns))
}

func (t *talker) send(b *testing.B, r *replica) time.Duration {
	body := strings.NewReader(t.body + "]}")
	began := time.Now()
	response, err := client.Post(r.url+"/v1/chat/completions", "application/json", body)
	if err != nil {
		b.Error(err)
		return 0
	}
	defer func() { _ = response.Body.Close() }()
	if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK {
		b.Error(response.Status, err)
	}
	return time.Since(began)
}

// BenchmarkLatency sends the same requests through a replica on each store in turn.
func BenchmarkLatency(b *testing.B) {
	location, binary := pgtest.URL(b), buildPleat(b)
	shared, embedded := startOver(b, binary, location), startOver(b, binary, filepath.Join(b.TempDir(), "pleat.db"))
	var t talker
	var postgres, sqlite []time.Duration
	for b.Loop() {
		t.grow()
		postgres, sqlite = append(postgres, t.send(b, shared)), append(sqlite, t.send(b, embedded))
	}
	medianMs := func(times []time.Duration) float64 {
		slices.Sort(times)
		return times[len(times)/2].Seconds() * 1000
	}
	b.ReportMetric(medianMs(sqlite), "sqlite-ms")
	b.ReportMetric(medianMs(postgres), "postgres-ms")
	b.ReportMetric(medianMs(postgres)-medianMs(sqlite), "added-ms")
}

// BenchmarkThroughput loads one replica on PostgreSQL.
func BenchmarkThroughput(b *testing.B) {
	location, binary := pgtest.URL(b), buildPleat(b)
	r := startOver(b, binary, location)
	b.SetParallelism(benchClients)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for t := new(talker); pb.Next(); t.send(b, r) {
			t.grow()
		}
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "requests/s")
}
