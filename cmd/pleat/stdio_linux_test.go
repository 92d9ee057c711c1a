package main

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// BenchmarkStdioFirstView loads 100,000 messages of about 1 KB into a new store
// through pleat stdio and takes the first view, by turns with pleat fold of the
// same. The target is a ratio of at most 1.3. Where a load takes over five seconds,
// stdio's share includes the search index, which fold does not build.
func BenchmarkStdioFirstView(b *testing.B) {
	path, _ := writeConversation(b, 100_000)
	data, err := os.ReadFile(path)
	if err != nil {
		b.Fatal(err)
	}
	messages := bytes.Split(bytes.TrimSpace(data), []byte("\n"))
	appends := func(size int) (requests [][]byte) {
		for batch := range slices.Chunk(messages, size) {
			requests = append(requests, listRequest(`"op":"append","conversation":"c"`, batch))
		}
		return append(requests, []byte(`{"op":"view","conversation":"c"}`+"\n"))
	}
	for _, way := range []struct {
		name     string
		requests [][]byte
	}{
		{"fold", [][]byte{listRequest(`"op":"fold"`, messages)}},
		{"append-10000", appends(10_000)},
		{"append-1000", appends(1000)},
	} {
		b.Run(way.name, func(b *testing.B) {
			var fold, stdio cost
			for b.Loop() {
				fold.add(b, nil, "fold", path)
				stdio.add(b, way.requests, "stdio", "--max-line-mb", "256")
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(fold.wall.Seconds()/float64(b.N), "fold-s")
			b.ReportMetric(stdio.wall.Seconds()/float64(b.N), "stdio-s")
			b.ReportMetric(stdio.wall.Seconds()/fold.wall.Seconds(), "stdio/fold")
			b.ReportMetric(stdio.cpu.Seconds()/fold.cpu.Seconds(), "cpu-stdio/fold")
		})
	}
}

func listRequest(keys string, messages [][]byte) []byte {
	return fmt.Appendf(nil, `{%s,"messages":[%s]}`+"\n", keys, bytes.Join(messages, []byte(",")))
}

// A cost is what whole processes took.
type cost struct{ wall, cpu time.Duration }

// add runs pleat on a new store, and waits for each answer before the next request, as a client does.
func (c *cost) add(b *testing.B, requests [][]byte, args ...string) {
	cmd := exec.Command("pleat", append(args, "--budget", "100000", "--store", filepath.Join(b.TempDir(), "pleat.db"))...)
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	start := time.Now()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		b.Fatal(err)
	}
	answers := bufio.NewReader(out)
	for _, request := range requests {
		if _, err := in.Write(request); err != nil {
			b.Fatal(err)
		}
		if answer, err := answers.ReadBytes('\n'); !bytes.HasPrefix(answer, []byte(`{"id":null,"result"`)) {
			b.Fatalf("got %.200s: %v", answer, err)
		}
	}
	closeErr := in.Close()
	_, readErr := answers.WriteTo(io.Discard)
	if err := cmp.Or(closeErr, readErr, cmd.Wait()); err != nil {
		b.Fatal(err)
	}
	c.wall += time.Since(start)
	c.cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}
