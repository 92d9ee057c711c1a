package record

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
)

// The sizes at a budget of 100,000 tokens.
const benchChunkTokens, benchLedgerTokens = 10000, 10000

var benchSize = Size{Tokens: 1500, UserTokens: 3000}

// eachWorkload runs a benchmark over a chat and over an agent's work. Its
// throughput is in bytes of history.
func eachWorkload(b *testing.B, run func(*testing.B, []*message.Message)) {
	for _, plain := range []bool{true, false} {
		options := messagetest.Options{Messages: 4000, Tokens: 200, Plain: plain}
		messages := messagetest.Conversation(rand.New(rand.NewPCG(1, 0)), dialect.Chat, options)
		b.Run(fmt.Sprint("plain=", plain), func(b *testing.B) {
			b.SetBytes(int64(len(messagetest.Lines(messages))))
			b.ReportAllocs()
			run(b, messages)
		})
	}
}

func BenchmarkExtract(b *testing.B) {
	eachWorkload(b, func(b *testing.B, messages []*message.Message) {
		all := chunks(messages, benchChunkTokens)
		for b.Loop() {
			for _, chunk := range all {
				extract(chunk, benchSize)
			}
		}
	})
}

func BenchmarkMerge(b *testing.B) {
	eachWorkload(b, func(b *testing.B, messages []*message.Message) {
		var digests []Digest
		for _, chunk := range chunks(messages, benchChunkTokens) {
			digests = append(digests, extract(chunk, benchSize))
		}
		for b.Loop() {
			for members := range slices.Chunk(digests, 6) {
				Merge(members, benchSize)
			}
		}
	})
}

func BenchmarkLedger(b *testing.B) {
	eachWorkload(b, func(b *testing.B, messages []*message.Message) {
		for b.Loop() {
			Ledger{}.Add(messages, benchLedgerTokens).Text(benchLedgerTokens, messages[:100])
		}
	})
}

// BenchmarkGiant shows how the cost of one result grows with its size.
func BenchmarkGiant(b *testing.B) {
	for _, tokens := range []int{100_000, 1_000_000} {
		m := result(messagetest.Prose(rand.New(rand.NewPCG(1, 0)), tokens))
		m.Tokens()
		b.Run(fmt.Sprint("Clip/", tokens), func(b *testing.B) {
			for b.Loop() {
				Clip(m, 4000, RecallUnknown)
			}
		})
		b.Run(fmt.Sprint("Extract/", tokens), func(b *testing.B) {
			for b.Loop() {
				extract([]*message.Message{m}, benchSize)
			}
		})
	}
}
