package tools

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/store/postgres/pgtest"
	"github.com/pleat/pleat/internal/store/stores"
	"github.com/pleat/pleat/internal/store/storetest"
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
// messages. The targets are medians under 20 ms for a search, and under 25 ms
// for a model's call. Run it with -benchtime 200x.
func BenchmarkSearch(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { benchmarkSearch(b, filepath.Join(b.TempDir(), "pleat.db")) })
	b.Run("postgres", func(b *testing.B) { benchmarkSearch(b, pgtest.URL(b)) })
}

func benchmarkSearch(b *testing.B, location string) {
	s, err := stores.Open(b.Context(), location)
	l := newLanguage(rand.New(rand.NewPCG(1, 1)), 100_000)
	m := modelOn(b, storetest.Opened(b, s, err).Store, user(l.say(150)))
	for range 100 {
		var batch messages
		for range 500 {
			batch = slices.Concat(batch, assistant(l.say(150)), user(l.say(150)))
		}
		m.add(batch...)
	}
	began := time.Now()
	m.OK(m.recall.CatchUp(b.Context()))
	indexing := time.Since(began)

	measure := func(name string, appending bool, run func(words string)) {
		b.Run(name, func(b *testing.B) {
			m.TB = b
			var times []time.Duration
			for b.Loop() {
				if appending {
					m.add(user(l.say(150))...)
				}
				words := l.say(8)
				began := time.Now()
				run(words)
				times = append(times, time.Since(began))
			}
			slices.Sort(times)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(times[len(times)/2].Seconds()*1e3, "median-ms")
			b.ReportMetric(times[len(times)*95/100].Seconds()*1e3, "p95-ms")
			b.ReportMetric(indexing.Seconds(), "indexing-s")
		})
	}
	search := func(q recall.Query) {
		hits, err := m.recall.Search(m.Context(), q)
		m.OK(err)
		m.Equal(len(hits), recall.DefaultLimit)
	}
	scoped := func(words string) { search(recall.Query{Text: words, Handle: m.History.String()}) }
	call := func(words string) { m.holds(m.search(`{"query":"`+words+`"}`), "\n[message ") }
	measure("all", false, func(words string) { search(recall.Query{Text: words}) })
	measure("scoped", false, scoped)
	measure("after-each-append", true, scoped)
	measure("call", false, call)
	measure("call-after-each-append", true, call)
}
