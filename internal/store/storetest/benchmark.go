package storetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// Benchmark measures a store. Each call of open returns a new, empty one.
func Benchmark(b *testing.B, open func(*testing.B) store.Store) {
	for _, stored := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint("step/stored=", stored), func(b *testing.B) { benchmarkStep(b, open, stored) })
	}
	b.Run("import", func(b *testing.B) { benchmarkImport(b, open) })
	b.Run("transcript", func(b *testing.B) {
		a := NewAgent(&Fixture{b, open(b)})
		a.Fill(longConversation)
		for _, wanted := range []int{100, longConversation} {
			b.Run(fmt.Sprint("last=", wanted), func(b *testing.B) {
				for b.Loop() {
					a.transcript(a.tip.ID, longConversation-wanted)
				}
			})
		}
	})
}

const (
	// MessageBytes is the average size of an Agent's messages.
	MessageBytes = 1024
	// Lengths, in messages.
	shortConversation, longConversation = 1000, 100_000
)

// benchmarkStep takes steps in a small and a large store by turns, so that both meet the same noise.
func benchmarkStep(b *testing.B, open func(*testing.B) store.Store, stored int) {
	small, large := NewAgent(&Fixture{b, open(b)}), NewAgent(&Fixture{b, open(b)})
	small.Fill(shortConversation)
	large.Fill(stored)
	steps := []func(){small.LibraryStep, large.LibraryStep, small.ProxyStep, large.ProxyStep}
	times := make([][]time.Duration, len(steps))
	for b.Loop() {
		for i, step := range steps {
			start := time.Now()
			step()
			times[i] = append(times[i], time.Since(start))
		}
	}
	median := func(i int) float64 {
		slices.Sort(times[i])
		return float64(times[i][len(times[i])/2]) / float64(time.Microsecond)
	}
	b.ReportMetric(median(0), "library-µs")
	b.ReportMetric(median(1)/median(0), "library-large/small")
	b.ReportMetric(median(2), "proxy-µs")
	b.ReportMetric(median(3)/median(2), "proxy-large/small")
}

// benchmarkImport stores a long conversation at once, after looking for each of its prefixes.
func benchmarkImport(b *testing.B, open func(*testing.B) store.Store) {
	const chunk, findLength = 25, 4096
	batch := NewAgent(nil).extend(longConversation)
	var prefixes []ident.ID
	var prefix ident.ID
	for members := range slices.Chunk(batch.Histories[0].Appended, chunk) {
		node := Node(1, members...)
		node.Digest = string(batch.Messages[len(prefixes)].Raw)
		batch.Nodes = append(batch.Nodes, node)
		for _, m := range members {
			prefix = prefix.Chain(m)
			prefixes = append(prefixes, prefix)
		}
	}
	b.SetBytes(longConversation * MessageBytes)
	for b.Loop() {
		f := &Fixture{b, open(b)}
		for part := range slices.Chunk(prefixes, findLength) {
			f.Find(part...)
		}
		f.Commit(batch)
		f.OK(f.Store.Close())
	}
}

// An Agent loads a store as one growing conversation does.
type Agent struct {
	*Fixture
	// Bytes totals its messages.
	Bytes  int
	random *rand.Rand
	tip    store.History
	named  store.Named
}

// NewAgent returns an agent at the start of its conversation.
func NewAgent(f *Fixture) *Agent {
	return &Agent{Fixture: f, random: rand.New(rand.NewPCG(1, 2)), named: store.Named{Name: "agent"}}
}

var filler = func() string {
	var text []byte
	for r := rand.New(rand.NewPCG(3, 4)); len(text) < 2*MessageBytes; {
		text = append(strconv.AppendInt(text, r.Int64N(1<<30), 36), ' ')
	}
	return string(text)
}()

func (a *Agent) extend(messages int) *store.Batch {
	texts := make([]string, messages)
	for i := range texts {
		texts[i] = strconv.Itoa(a.tip.Length+i) + filler[:MessageBytes/2+a.random.IntN(MessageBytes)]
		a.Bytes += len(texts[i])
	}
	batch := Extend(a.tip, a.tip.Length, texts...)
	batch.Epoch, a.tip = 1, batch.Histories[0]
	return batch
}

func (a *Agent) step() []store.Step {
	step := Step(a.tip)
	step.Cut, step.Lead, step.Blobs, step.Data = ID("cut"), ids(ID("lead")), ids(ID("tools")), []byte(filler[:64])
	return []store.Step{step}
}

func (a *Agent) move() *store.Move {
	from := a.named.History
	a.named.Version++
	a.named.History, a.named.Used = a.tip.ID, a.tip.Used
	return &store.Move{To: a.named, From: from}
}

// Fill quickly adds messages, with a history for each and a step for every other.
func (a *Agent) Fill(messages int) {
	const perBatch = 10_000
	for ; messages > 0; messages -= perBatch {
		var r store.Records
		for i := range min(messages, perBatch) {
			if r.Append(a.extend(1).Records()); i%2 == 1 {
				r.Steps = append(r.Steps, a.step()...)
			}
		}
		a.OK(a.Store.Restore(a.Context(), 0, &r))
	}
}

// LibraryStep appends a message by name, and takes a view.
func (a *Agent) LibraryStep() {
	batch := a.extend(1)
	batch.Move = a.move()
	a.must(a.Store.Commit(a.Context(), batch))
	a.find()
	a.must(a.Store.Commit(a.Context(), &store.Batch{Epoch: 1, Steps: a.step(), Move: a.move()}))
}

// ProxyStep serves a request with two new messages, and records its usage.
func (a *Agent) ProxyStep() {
	batch := a.extend(2)
	batch.Steps = a.step()
	a.find()
	a.must(a.Store.Commit(a.Context(), batch))
	outcome := store.Outcome{Input: a.tip.Length}
	a.must(a.Store.Settle(a.Context(), store.Settlement{
		Step: batch.Steps[0].StepKey, Outcome: &outcome,
		Call:      &store.Call{ID: a.tip.ID, Purpose: store.Reply, Model: "model", At: a.tip.Used, Status: 200, Outcome: outcome},
		Calibrate: Set(store.Calibration{Model: "model", Data: a.tip.ID[:]}),
	}))
}

func (a *Agent) find() {
	_, err := a.Store.Find(a.Context(), ids(a.tip.ID, a.tip.Base, a.tip.Appended[0]))
	a.must(err)
}

// must is OK without the cost of marking a helper.
func (a *Agent) must(err error) {
	if err != nil {
		a.Fatal(err)
	}
}
