package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
)

// BenchmarkColdFold runs pleat fold into a new store, on 10,000 and on 100,000
// messages of about 1 KB. The targets are a ratio of at most 12, and at most 3
// times the file's size in memory.
func BenchmarkColdFold(b *testing.B) {
	small, _ := writeConversation(b, 10_000)
	large, largeBytes := writeConversation(b, 100_000)
	var smallTime, largeTime time.Duration
	var peakBytes int64
	for b.Loop() {
		took, _ := coldFold(b, small)
		smallTime += took
		took, peak := coldFold(b, large)
		largeTime, peakBytes = largeTime+took, max(peakBytes, peak)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(smallTime.Seconds()/float64(b.N), "10k-s")
	b.ReportMetric(largeTime.Seconds()/float64(b.N), "100k-s")
	b.ReportMetric(largeTime.Seconds()/smallTime.Seconds(), "100k/10k")
	b.ReportMetric(float64(largeBytes)/1e6, "file-MB")
	b.ReportMetric(float64(peakBytes)/float64(largeBytes), "memory/file")
}

func writeConversation(b *testing.B, messages int) (path string, size int64) {
	file, err := os.Create(filepath.Join(b.TempDir(), "conversation.jsonl"))
	if err != nil {
		b.Fatal(err)
	}
	out, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 1))
	for i := range messages {
		turn := []func(message.Format, string) *message.Message{messagetest.User, messagetest.Assistant}[i%2]
		n, _ := fmt.Fprintf(out, "%s\n", turn(dialect.Chat, messagetest.Prose(random, 100+random.IntN(200))).Raw)
		size += int64(n)
	}
	if err := errors.Join(out.Flush(), file.Close()); err != nil {
		b.Fatal(err)
	}
	return file.Name(), size
}

func coldFold(b *testing.B, path string) (took time.Duration, peakBytes int64) {
	cmd := exec.Command("pleat", "fold", path, "--budget", "100000", "--store", filepath.Join(b.TempDir(), "pleat.db"))
	start := time.Now()
	if _, err := cmd.Output(); err != nil {
		b.Fatal(err)
	}
	return time.Since(start), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10
}
