package browser

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/lab/messagetest"
)

// BenchmarkInspector times what a reader does, up to the frame that shows it,
// in a short conversation and a long one.
func BenchmarkInspector(b *testing.B) {
	for _, messages := range []int{1000, 100_000} {
		b.Run(fmt.Sprint("messages=", messages), func(b *testing.B) {
			history := messagetest.Conversation(rand.New(rand.NewPCG(1, 2)), dialect.Chat, messagetest.Options{Messages: messages, GiantTokens: -1, NoImages: true})
			r := replay(b, history, 16_000)
			b.Logf("the file has %.1f MB, for %.1f MB of messages", float64(must(os.Stat(r.page)).Size())/1e6, float64(len(messagetest.Lines(history)))/1e6)
			b.Run("served", func(b *testing.B) { benchmarkPage(b, inspect(b, r.store)) })
			b.Run("file", func(b *testing.B) { benchmarkPage(b, "file://"+r.page) })
		})
	}
}

func benchmarkPage(b *testing.B, url string) {
	p := open(b, url)
	// No message has both words, so a file is read to its end.
	search := func(i int) {
		p.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(`location.hash = "tab=search&query=tariff+absent%d"`, i)))
	}
	began := time.Now()
	search(-1)
	b.Logf("the first search took %v", time.Since(began).Round(time.Millisecond))
	p.do(chromedp.Evaluate[chromedp.Void](`location.hash = ""`))
	for _, c := range []struct {
		name string
		do   func(i int)
	}{
		{"nothing", func(int) { p.press("x") }},
		{"open", func(int) { p.do(chromedp.Reload()) }},
		{"step", func(int) { p.press(kb.ArrowLeft) }},
		{"jump", func(i int) { p.press([]string{kb.Home, kb.End}[i%2]) }},
		{"zoom", func(i int) { p.press([]string{"+", "-"}[i%2]) }},
		{"unfold", func(i int) { p.press([]string{"n", "v"}[i%2]) }},
		{"search", search},
	} {
		b.Run(c.name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				c.do(i)
			}
			b.ReportMetric(eval[float64](p, `document.querySelectorAll("body *:not(script)").length`), "elements")
		})
	}
}
