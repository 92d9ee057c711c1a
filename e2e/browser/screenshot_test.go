package browser

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/relay"
	"github.com/pleat/pleat/internal/store/stores"
	"github.com/pleat/pleat/internal/summarize"
)

var screenshot = flag.String("screenshot", "", "write the picture of the documentation to this file")

var packages = strings.Fields(`billing checkout cart refunds tax discounts vouchers shipping returns payouts
	reports export catalog pricing wallet loyalty invoices fees currency orders quotes deposits credits audit`)

// TestAgentsBehindTheRelay shows scripted agents with a scripted summarizer, which falls behind at the end.
func TestAgentsBehindTheRelay(t *testing.T) {
	const budget = 8000
	path := filepath.Join(t.TempDir(), "pleat.db")
	s := must(stores.Open(t.Context(), path))
	defer func() { _ = s.Close() }()
	clock := produce.NewManual(time.Date(2026, time.March, 3, 9, 0, 0, 0, time.Local))
	e := must(engine.New(s, engine.Config{Now: clock.Now, Produce: produce.Config{Driver: clock}}))

	var next []fake.Reply
	provider := fake.New(fake.Config{Now: clock.Now, Model: func(*fake.Request) fake.Reply {
		reply := next[0]
		next = next[1:]
		return reply
	}})
	transport := relay.New(e, relay.Config{Base: provider, Budget: budget, Recall: recall.New(s), Summarizer: func(summarize.Caller) produce.Summarizer { return summarizer{} }})
	random := rand.New(rand.NewPCG(3, 4))
	work := func(task string, packages []string, summarized int) {
		client := fake.Client{
			API: fake.Anthropic, BaseURL: "http://upstream.invalid", Transport: transport, Model: "scripted-model", Cache: true, MaxOutput: 500,
			System: "You are a coding agent in the repository of a small web shop.", Tools: []fake.Tool{{Name: "read"}, {Name: "edit"}, {Name: "shell"}},
		}
		history := []fake.Message{fake.Say(fake.User, task)}
		for n, name := range packages {
			for i, turn := range script(random, name) {
				next = []fake.Reply{turn.reply}
				if n%7 == 6 && i == 2 {
					search := fake.Invocation{Name: record.SearchTool, Arguments: fmt.Sprintf(`{"query":"ok shop/%s"}`, packages[0])}
					next = slices.Insert(next, 0, fake.Reply{Calls: []fake.Invocation{search}})
				}
				reply, _, err := client.Send(t.Context(), history)
				if err != nil {
					t.Fatal(err)
				}
				answer := fake.Say(fake.User, turn.answer)
				if len(turn.reply.Calls) > 0 {
					answer = fake.Results(reply, func(fake.Block) string { return turn.answer })
				}
				if history = append(history, reply, answer); n < summarized {
					clock.Advance(20 * time.Second)
				}
			}
		}
	}
	work("Why does the nightly export skip refunds?", packages[10:12], 2)
	work("Add tests for the rounding of vouchers and discounts.", packages[5:10], 5)
	work("Move all amounts from float64 to cents. Keep the API.", packages, len(packages)-3)

	p := open(t, inspect(t, path))
	p.await("#conversations", "3 conversations")
	p.expect("#panel .digest", "<pleat-digest")
	p.expect("#queue", "waiting")
	p.expect("#added", "in 3 further calls")
	p.expect("#panel .summary", "now keep amounts in cents")
	if *screenshot != "" {
		p.do(chromedp.EmulateViewport(1440, 970))
		p.scrollTo(`[data-key="record"]`)
		if err := os.WriteFile(*screenshot, must(chromedp.Run(p.ctx, chromedp.CaptureScreenshot())), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// A turn is a reply, and its result or what the user says to it.
type turn struct {
	reply  fake.Reply
	answer string
}

// script returns the work on one package.
func script(random *rand.Rand, name string) (turns []turn) {
	call := func(tool, argument, value, result string) {
		reply := fake.Reply{Calls: []fake.Invocation{{Name: tool, Arguments: fmt.Sprintf("{%q:%q}", argument, value)}}}
		turns = append(turns, turn{reply, result})
	}
	for _, file := range []string{"amount", "total", "store"}[:2+random.IntN(2)] {
		path, source := name+"/"+file+".go", "package "+name+"\n"
		for i := range 6 + random.IntN(20) {
			source += fmt.Sprintf("\nfunc (l Line) share%d() float64 {\n\treturn math.Round(l.Net*l.Rate[%[1]d]*100) / 100\n}\n", i)
		}
		call("read", "path", path, source)
		call("edit", "path", path, "Edited "+path+".")
	}
	call("shell", "command", "go test ./"+name, "ok  shop/"+name)
	return append(turns, turn{fake.Reply{Text: "Package " + name + " is done, and its tests pass."}, "Go on."})
}

type summarizer struct{}

var packagePath = regexp.MustCompile(`\b(` + strings.Join(packages, "|") + `)/`)

func (summarizer) Summarize(_ context.Context, r produce.Request) (string, error) {
	var names []string
	for _, name := range packagePath.FindAllString(r.Text, -1) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ") + " now keep amounts in cents, and round once for each invoice instead of once for each line. " +
		"Their exported functions still take and return float64, through money.FromFloat and Cents.Float, because the user asked " +
		"that the API stay as it is. Stored rows are converted as they are read, so no migration is needed. The tests pass.", nil
}
