package recall

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/message"
)

// A language draws words as often as Zipf's law has them in real text.
type language struct {
	words []string
	ranks *rand.Zipf
}

func newLanguage(random *rand.Rand, size int) *language {
	l := &language{ranks: rand.NewZipf(random, 1.05, 2, uint64(size-1))}
	for range size {
		word := make([]byte, 3+random.IntN(6))
		for i := range word {
			word[i] = byte('a' + random.IntN(26))
		}
		l.words = append(l.words, string(word))
	}
	return l
}

func (l *language) say(words int) string {
	text := make([]string, words)
	for i := range text {
		text[i] = l.words[l.ranks.Uint64()]
	}
	return strings.Join(text, " ")
}

// BenchmarkSearch searches one conversation of 100,000 messages of about 1 KB
// for eight words, of which none is a stop word and several are in most
// messages. The target is a median under 20 ms. Run it with -benchtime 200x.
func BenchmarkSearch(b *testing.B) {
	for _, kind := range []string{"sqlite", "postgres"} {
		b.Run(kind, func(b *testing.B) {
			f, l := newFixture(b, storeKinds[kind](b)), newLanguage(rand.New(rand.NewPCG(1, 1)), 100_000)
			h := start
			for range 100 {
				batch := make([]*message.Message, 0, 1000)
				for len(batch) < cap(batch) {
					batch = append(batch, user(l.say(150)), assistant(l.say(150)))
				}
				h = f.add(h, batch...)
			}
			began := time.Now()
			f.OK(f.CatchUp(b.Context()))
			indexing := time.Since(began)

			measure := func(name string, prepare func(fixture) Query) {
				b.Run(name, func(b *testing.B) {
					f := fixture{f.on(b), f.Recall}
					var times []time.Duration
					for b.Loop() {
						q := prepare(f)
						q.Text = l.say(8)
						began := time.Now()
						f.Equal(len(f.search(q)), DefaultLimit)
						times = append(times, time.Since(began))
					}
					slices.Sort(times)
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(times[len(times)/2].Seconds()*1e3, "median-ms")
					b.ReportMetric(times[len(times)*95/100].Seconds()*1e3, "p95-ms")
					b.ReportMetric(indexing.Seconds(), "indexing-s")
				})
			}
			measure("all", func(fixture) Query { return Query{} })
			measure("scoped", func(fixture) Query { return Query{Handle: h.ID.String()} })
			measure("after-each-append", func(f fixture) Query {
				h = f.say(h, l.say(150))
				return Query{Handle: h.ID.String()}
			})
		})
	}
}
