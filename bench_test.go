package pleat_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/pleat/pleat"
	"github.com/pleat/pleat/internal/lab/messagetest"
)

// A stepper is a conversation of messages of about 1 KB, in a SQLite store of its own.
type stepper struct {
	conversation *pleat.Conversation
	texts        []string
	length       int
	times        []time.Duration
}

var stepOptions = pleat.Options{Budget: 100_000}

func newStepper(b *testing.B, stored int) *stepper {
	engine, err := pleat.Open(b.Context(), pleat.Config{Store: filepath.Join(b.TempDir(), "pleat.db")})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = engine.Close() })
	s, random := &stepper{conversation: engine.Conversation("bench")}, rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		s.texts = append(s.texts, messagetest.Prose(random, 200))
	}
	for s.length < stored {
		s.step(b, 1000)
	}
	// A conversation that grew step by step would not have all its indexing still to do.
	if _, err := engine.Search(b.Context(), "anything", pleat.SearchOptions{}); err != nil {
		b.Fatal(err)
	}
	s.times = nil
	return s
}

func (s *stepper) step(b *testing.B, messages int) {
	batch := make([]json.RawMessage, messages)
	for i := range batch {
		batch[i] = message([]string{"user", "assistant"}[s.length%2], fmt.Sprint(s.length, ". ", s.texts[s.length%len(s.texts)]))
		s.length++
	}
	start := time.Now()
	if err := s.conversation.Append(b.Context(), batch...); err != nil {
		b.Fatal(err)
	}
	if _, err := s.conversation.View(b.Context(), stepOptions); err != nil {
		b.Fatal(err)
	}
	s.times = append(s.times, time.Since(start))
}

func (s *stepper) microseconds(quantile float64) float64 {
	slices.Sort(s.times)
	return s.times[int(quantile*float64(len(s.times)-1))].Seconds() * 1e6
}

// BenchmarkStep times an append and a view, store included, in a short and a
// long conversation by turns. The targets are a median under 500 µs and a ratio
// of at most 1.5. Run it with -benchtime 1000x.
func BenchmarkStep(b *testing.B) {
	long := 1_000_000
	if testing.Short() {
		long = 20_000
	}
	small, large := newStepper(b, 1000), newStepper(b, long)
	for b.Loop() {
		small.step(b, 1)
		large.step(b, 1)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(small.microseconds(0.5), "short-median-µs")
	b.ReportMetric(large.microseconds(0.5), "long-median-µs")
	b.ReportMetric(large.microseconds(0.5)/small.microseconds(0.5), "long/short")
	b.ReportMetric(large.microseconds(0.99), "long-p99-µs")
	b.ReportMetric(large.microseconds(1), "long-max-µs")
}
