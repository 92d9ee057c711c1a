package browser

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/relay"
	"github.com/pleat/pleat/internal/store/stores"
)

// A live is a store that agents use through the relay while the page is open.
type live struct {
	t         *testing.T
	path      string
	transport http.RoundTripper
	// script is for the next replies. After it the model reads reports.
	script []fake.Reply
}

func newLive(t *testing.T, budget, window int) *live {
	l := &live{t: t, path: filepath.Join(t.TempDir(), "pleat.db")}
	s := must(stores.Open(t.Context(), l.path))
	e := must(engine.New(s, engine.Config{}))
	t.Cleanup(func() {
		e.Close()
		_ = s.Close()
	})
	provider := fake.New(fake.Config{Window: window, HideWindow: true, Model: func(r *fake.Request) fake.Reply {
		if len(l.script) == 0 {
			return agenttest.Model(r)
		}
		reply := l.script[0]
		l.script = l.script[1:]
		return reply
	}})
	l.transport = relay.New(e, relay.Config{Base: provider, Budget: budget, Recall: recall.New(s)})
	return l
}

func (l *live) agent(name string, api fake.API) *agenttest.Agent {
	return agenttest.NewAgent(name, api, "http://upstream.invalid", l.transport)
}

// say has the model answer in words, and the user say something.
func (l *live) say(a *agenttest.Agent, text string) {
	l.script = []fake.Reply{{Text: "Noted."}}
	a.Run(l.t, 1)
	a.History[len(a.History)-1] = fake.Say(fake.User, text)
}

// aside makes a request with another last message, and keeps nothing of it.
func (l *live) aside(a *agenttest.Agent, text string) {
	history := a.History
	a.History = append(slices.Clone(history[:len(history)-1]), fake.Say(fake.User, text))
	a.Run(l.t, 1)
	a.History = history
}

func TestALiveConversation(t *testing.T) {
	for _, width := range []int64{wide, narrow} {
		t.Run(fmt.Sprint(width), func(t *testing.T) {
			l := newLive(t, 16_000, 32_000)
			p := openAt(t, inspect(t, l.path), width)
			p.expect("#notice", "No conversations")
			a := l.agent("ada", fake.Anthropic)
			a.Run(t, 8)
			p.await("#totals", "in 8 steps")

			l.say(a, "Go on.")
			l.aside(a, "Suggest a title.")
			p.await("#panel", "Suggest a title.")
			a.Run(t, 2)
			p.await("#totals", "in 11 steps")
			p.expect("#panel h2", "Step 11")

			// Reading stops the following, and then nothing moves.
			const read = `[data-index="6"]`
			p.press("h")
			p.scrollTo(read)
			p.enter(read + " .passage button")
			p.run(`getSelection().selectAllChildren(document.querySelector(%q))`, read+" h3")
			holds := p.holds(read)
			l.agent("bob", fake.Anthropic).Run(t, 2)
			l.say(a, "And on.")
			l.aside(a, "Suggest another title.")
			p.await("#follow", "2 newer")
			a.Run(t, 2)
			p.await("#follow", "3 newer")
			holds("new steps")
			p.expect("#panel h2", "27 messages")
			if selected := eval[string](p, `String(getSelection())`); p.step() != 11 || selected != "Result" || len(p.texts(read+" :focus")) != 1 {
				t.Errorf("the step is %d, the selection %q, and the focus on %q", p.step(), selected, p.texts(":focus"))
			}

			// A branch that lacks the step being read is only offered.
			l.say(a, "Stop.")
			l.aside(a, "A first thought.")
			p.await("#follow", "5 newer")
			p.run(`byId("sizes").focus()`)
			p.press(kb.End, kb.ArrowLeft, kb.ArrowRight)
			l.aside(a, "A second thought.")
			p.await("#notice", "another branch, without message 30")
			p.expect("#panel", "A first thought.")
			p.click("#notice button")
			p.expect("#panel", "A second thought.")
			p.expect("#follow", "Following")
		})
	}
}

func TestRecallAndTheBrief(t *testing.T) {
	for _, api := range fake.APIs {
		t.Run(fmt.Sprint(api), func(t *testing.T) {
			l := newLive(t, 16_000, 32_000)
			a := l.agent("ada", api)
			a.ResultLines = 120
			for _, rule := range []string{"Never change the spring reports.", "Never delete the autumn reports."} {
				l.say(a, rule)
				l.say(a, "Read all of the reports in the folder, one after the other, and tell me which of them are late.")
				l.say(a, "Also count the pages of each report, and write the totals into a table at the end of your answer.")
				a.Run(t, 7)
			}
			l.script = []fake.Reply{{Calls: []fake.Invocation{{Name: record.SearchTool, Arguments: `{"query":"spring"}`}}}}
			a.Run(t, 2)

			p := openAt(t, inspect(t, l.path), narrow)
			p.expect("#added", "in 1 further call")
			p.press("b")
			for i := 0; i < 4 && !strings.Contains(fmt.Sprint(p.texts(".brief ins")), "autumn"); i++ {
				p.enter(`[data-key="a refold links"] button`)
			}
			p.expect(".brief ins", "Never delete the autumn reports.")
			p.expect(".brief div", "Never change the spring reports.")

			p.run(`byId("sizes").focus()`)
			p.press(kb.End, "c")
			p.enter(`[data-key="recall links"] button`)
			p.expect("#panel .calls tbody th", "Reply\nRecall")
			p.expect("#panel .call", "query: spring")
			p.expect("#panel .result", "Never change the spring reports.")

			p.press("v")
			again := pleat(t, "replay", "--budget", "16000")
			again.Stdin = strings.NewReader(p.saved())
			if err := again.Run(); err != nil {
				t.Errorf("the saved step cannot be replayed: %v", err)
			}
		})
	}
}

func TestLinesAreCompared(t *testing.T) {
	p := open(t, "file://"+replay(t, talk()[:4], 3000).page)
	got := eval[string](p, `compareLines([..."abcab"], [..."bxabc"]).map(({ tag, line }) => ({ div: "", ins: "+", del: "-" })[tag] + line).join(" ")`)
	if want := "-a b -c +x a b +c"; got != want {
		t.Errorf("the lines compare as %q, want %q", got, want)
	}
}

func TestABudgetLearnedFromARefusal(t *testing.T) {
	l := newLive(t, 0, 8000)
	l.agent("ada", fake.Chat).Run(t, 24)
	p := open(t, inspect(t, l.path))
	// The views are the one area that is filled faintly.
	share := eval[float64](p, `((canvas) => {
		const { data } = canvas.getContext("2d").getImageData(canvas.width - 20, 0, 1, canvas.height);
		return data.filter((alpha, i) => i %% 4 === 3 && alpha > 0 && alpha < 40).length / canvas.height;
	})(byId("sizes"))`)
	if share < 0.2 {
		t.Errorf("the view has %v of the chart's height", share)
	}
	p.press("[", kb.Home, "]", kb.ArrowLeft)
	p.expect("#step-facts", "failed: too long")
}

func TestTheListOfConversations(t *testing.T) {
	l := newLive(t, 16_000, 32_000)
	for i := range 35 {
		a := l.agent("ada", fake.Chat)
		l.script = []fake.Reply{{Text: fmt.Sprint("Answer ", i)}}
		a.Run(t, 1)
		l.aside(a, fmt.Sprintf("Task <i>%d</i>", i))
	}
	inBothWidths(t, inspect(t, l.path), func(_ *testing.T, p *page) {
		p.expect("#total", "35 conversations")
		p.enter("#entries button")
		p.await("#entries :focus", "Task <i>4</i>")
		p.press(kb.Enter)
		p.expect("#panel", "Answer 4")
		holds := p.holds(`#entries [aria-current="true"]:focus`)
		p.press("r")
		holds("a refresh")

		p.run(`byId("filter").focus()`)
		p.press("task >17<")
		p.await("#entries a:only-child", "Task <i>17</i>")
	})
}
