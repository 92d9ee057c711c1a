package dialect_test

import (
	"bytes"
	"crypto/sha256"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
)

// agentRun returns a conversation whose messages are about 1 KB each.
func agentRun(messages int) []*message.Message {
	o := messagetest.Options{Messages: messages, Tokens: 176, GiantTokens: -1, NoImages: true}
	return messagetest.Conversation(rand.New(rand.NewPCG(1, 0)), dialect.Chat, o)
}

// against runs work and a baseline in turn, and reports the ratio of their times.
func against(b *testing.B, unit string, baseline, work func()) {
	b.ReportAllocs()
	var base time.Duration
	for b.Loop() {
		work()
		b.StopTimer()
		start := time.Now()
		baseline()
		base += time.Since(start)
		b.StartTimer()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(base), unit)
}

// BenchmarkReadDocument reads a 100 MB file, against only hashing it on one core.
func BenchmarkReadDocument(b *testing.B) {
	data := messagetest.Lines(agentRun(100_000))
	b.SetBytes(int64(len(data)))
	against(b, "x-sha256", func() { sha256.Sum256(data) }, func() {
		if _, err := dialect.ReadDocument(data); err != nil {
			b.Fatal(err)
		}
	})
}

// BenchmarkRequest reads a resent 4 MB body with two new messages, against comparing it with a copy.
func BenchmarkRequest(b *testing.B) {
	const blank = "#new#new"
	messages := append(agentRun(4000), messagetest.Assistant(dialect.Chat, blank), messagetest.User(dialect.Chat, blank))
	body := messagetest.Body(dialect.Chat, "m", messages)
	around := bytes.Split(body, []byte(blank))
	first, second := body[len(around[0]):], body[len(body)-len(around[2])-len(blank):]
	twin, r, random := bytes.Clone(body), dialect.NewReader(1<<28), rand.New(rand.NewPCG(1, 0))
	request(b, r, dialect.Chat, messages)
	b.SetBytes(int64(len(body)))
	against(b, "x-memcmp", func() {
		if bytes.Equal(body, twin) {
			b.Fatal("the body has no new messages")
		}
	}, func() {
		for i := range len(blank) {
			first[i], second[i] = byte('a'+random.IntN(26)), byte('a'+random.IntN(26))
		}
		if _, err := r.Request(dialect.Chat, body); err != nil {
			b.Fatal(err)
		}
	})
}

func BenchmarkRounds(b *testing.B) {
	messages := agentRun(4000)
	b.ReportAllocs()
	for b.Loop() {
		message.Rounds(messages)
	}
}
