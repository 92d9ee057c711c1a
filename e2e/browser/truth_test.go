package browser

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
)

const (
	giantAt = 14
	// Half of that result is longer than a page draws at once.
	giantTokens = 30_000
)

// work returns an agent's conversation of one page, with a pin, a long turn and a result that must
// be clipped. Each message ends in a mark of its own, and is too long for a digest to quote it whole.
func work() (messages []*message.Message) {
	text := func(opening string) string {
		return fmt.Sprint(opening, strings.Repeat(fmt.Sprint(" Then part ", len(messages), " goes on."), 20), " mark-", len(messages), ".")
	}
	random := rand.New(rand.NewPCG(5, 6))
	add := func(more ...*message.Message) { messages = append(messages, more...) }
	add(messagetest.System(dialect.Chat, text("Be careful.")))
	add(messagetest.User(dialect.Chat, text("Begin.")))
	add(messagetest.Assistant(dialect.Chat, text("Ready.")))
	add(messagetest.User(dialect.Chat, text("One thing more.")))
	add(messagetest.User(dialect.Chat, text("KEEP this.")))
	for len(messages) < 38 {
		if len(messages) == 9 {
			add(messagetest.Assistant(dialect.Chat, text("Done.")))
			add(messagetest.User(dialect.Chat, text("Now read all files.")))
		}
		call := messagetest.Call{ID: fmt.Sprint("call_", len(messages)), Name: "read", Arguments: map[string]string{"path": "a"}}
		add(messagetest.Reply{Text: text("Reading."), Calls: []messagetest.Call{call}}.Messages(dialect.Chat)...)
		result := text("Read.")
		if len(messages) == giantAt {
			filler := func() string { return messagetest.Prose(random, giantTokens) + "\n" }
			result = filler() + "the zeppelin is here\n" + filler() + result + " At last the quagga."
		}
		add(messagetest.Results(dialect.Chat, messagetest.Result{ID: call.ID, Text: result})...)
	}
	return append(messages, messagetest.Assistant(dialect.Chat, "All read."))
}

func replayWork(t *testing.T) replayed { return replay(t, work(), 3000, "--pin", "KEEP", "--views") }

// TestTagsAreThoseOfReplayViews reads each message's tag at each step, and looks for its text in the printed view.
func TestTagsAreThoseOfReplayViews(t *testing.T) {
	messages, r := work(), replayWork(t)
	r.inBothModes(t, func(t *testing.T, p *page) {
		p.press(kb.Home)
		p.click(`[data-tab="history"]`)
		seen := map[string]bool{}
		for line := range bytes.Lines(r.out) {
			var printed struct {
				At       int
				Messages []struct{ Content string }
			}
			if err := json.Unmarshal(line, &printed); err != nil {
				t.Fatal(err)
			}
			sent := fmt.Sprint(printed.Messages)
			tags := p.texts("#panel .fate")
			if len(tags) != len(messages)-1 {
				t.Fatalf("%d messages have tags, want %d", len(tags), len(messages)-1)
			}
			for i, tag := range tags {
				text := messages[i].Pieces()[0].Text
				want := "folded"
				switch {
				case i >= printed.At:
					want = "after this step"
				case strings.Contains(sent, text):
					want = "in view"
				case i == giantAt && strings.Contains(sent, text[:300]) && strings.Contains(sent, text[len(text)-300:]):
					want = "clipped"
				}
				if seen[tag] = true; !strings.Contains(tag, want) {
					t.Fatalf("before message %d, message %d is tagged %q, want %q", printed.At, i, tag, want)
				}
			}
			p.press(kb.ArrowRight)
		}
		for _, tag := range []string{"in view", "pinned, in view", "kept as a request, in view", "clipped", "folded under D2"} {
			if !seen[tag] {
				t.Errorf("no message was tagged %q, only %v", tag, seen)
			}
		}
	})
}

func TestAHitInAClippedMessage(t *testing.T) {
	r := replayWork(t)
	for mode, url := range map[string]string{"served": inspect(t, r.store), "file": "file://" + r.page} {
		t.Run(mode, func(t *testing.T) {
			inBothWidths(t, fmt.Sprint(url, "#at=", giantAt+1), func(_ *testing.T, p *page) {
				p.search("quagga")
				p.expect(".hit .fate.raw", "clipped: the match was sent")
				p.search("zeppelin")
				p.expect(".hit .fate.unsent", "clipped: the match was not sent")

				p.enter(".hit .entry")
				p.expect(".wanted mark", "zeppelin")
				p.expectInSight(".wanted mark")

				p.enter(".wanted .fate")
				p.expect(`#tabs [aria-selected="true"]`, "Sent")
				p.expect(".wanted", "At last the quagga")
				p.expectInSight(".wanted")

				p.run(`location.hash = "%stab=history&message=%d"`, eval[string](p, `location.hash.match(/history=[^&]*&/)?.[0] ?? ""`), giantAt)
				p.enter(".wanted .fate")
				p.expect("#panel", "in view as a digest")
			})
		})
	}
}

func TestAllHitsOfAFileCanBeReached(t *testing.T) {
	var messages []*message.Message
	for i := range 60 {
		messages = append(messages, messagetest.User(dialect.Chat, fmt.Sprint("A word on the theme, and much else besides, number ", i)), messagetest.Assistant(dialect.Chat, "Yes."))
	}
	messages[100] = messagetest.User(dialect.Chat, "The theme, the theme!")
	p := open(t, "file://"+replay(t, messages, 3000).page)
	p.search("themes")
	p.expect("#panel h2", "60 hits")
	if first := p.texts(".hit header")[0]; first != "user#100" {
		t.Errorf("the best hit is %s", first)
	}
	p.click(".pager button:last-child")
	p.expect(".pager", "41–60 of 60")
	p.expect(".hit:last-of-type header", "user#20")
}

// saved returns the file that the page saves of its step.
func (p *page) saved() string {
	return eval[string](p, `new Promise((done) => {
		URL.createObjectURL = (blob) => (done(blob.text()), "#");
		HTMLAnchorElement.prototype.click = () => {};
		document.querySelector("#panel button").click();
	})`)
}

func TestASavedStepIsTheViewThatWasPrinted(t *testing.T) {
	r := replay(t, talk(), 3000, "--views")
	lines := strings.Split(strings.TrimSpace(string(r.out)), "\n")
	saved := strings.ReplaceAll(strings.TrimSpace(open(t, "file://"+r.page).saved()), "\n", ",")
	if want := lines[len(lines)-1]; !strings.HasSuffix(want, `"messages":[`+saved+"]}") {
		t.Errorf("the saved view is\n%s\nwant\n%s", saved, want)
	}
}

func TestAFileThatWasCutShort(t *testing.T) {
	path := replay(t, talk(), 3000).page
	whole := must(os.ReadFile(path))
	for _, length := range []int{len(whole) - 100, bytes.Index(whole, []byte("H4sI")), bytes.Index(whole, []byte("<script>")) + 8} {
		if err := os.WriteFile(path, whole[:length], 0o600); err != nil {
			t.Fatal(err)
		}
		open(t, "file://"+path).expect("#notice:not([hidden])", "cut short")
	}
}

func TestAnyHandleOpens(t *testing.T) {
	messages := talk()
	r := replay(t, messages, 3000, "--json")
	var report struct{ Pyramid []struct{ Handle string } }
	if err := json.Unmarshal(r.out, &report); err != nil {
		t.Fatal(err)
	}
	node := report.Pyramid[len(report.Pyramid)-1].Handle
	for _, url := range []string{inspect(t, r.store, node), "file://" + r.page + "#tab=node&node=" + node} {
		p := open(t, url)
		p.expect("#panel .handle", node)
		p.expect("#panel", "in view as a digest")
	}
	inBothWidths(t, inspect(t, r.store, messages[51].ID.String()), func(_ *testing.T, p *page) {
		p.expect(".wanted", "zeppelin")
		p.expectInSight(".wanted")
	})
}

func TestAClickOnARingPicksItsRefold(t *testing.T) {
	var messages []*message.Message
	for i := range 600 {
		messages = append(messages, messagetest.User(dialect.Chat, fmt.Sprint("Question number ", i)), messagetest.Assistant(dialect.Chat, fmt.Sprint("Answer number ", i)))
	}
	inBothWidths(t, "file://"+replay(t, messages, 3000).page, func(t *testing.T, p *page) {
		p.press("[")
		refold := p.step()
		// The picked step is the one dot in the colour of the text.
		at := eval[[]float64](p, `((canvas) => {
			canvas.scrollIntoView({ block: "center" });
			const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
			const isInk = (i) => data[4 * i + 3] === 255 && data[4 * i] + data[4 * i + 1] + data[4 * i + 2] < 110;
			const first = data.findIndex((_, i) => isInk(i - 1) && isInk(i) && isInk(i + 1));
			const box = canvas.getBoundingClientRect();
			return [box.left + first %% width, box.top + first / width + 3];
		})(byId("sizes"))`)
		p.press(kb.End)
		if p.do(chromedp.MouseClickXY(at[0]+3, at[1])); p.step() != refold {
			t.Errorf("a click on the ring of step %d picks step %d", refold, p.step())
		}
	})
}
