package browser

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
)

// talk returns a plain conversation with one word that is found nowhere else.
func talk() []*message.Message {
	messages := messagetest.Conversation(rand.New(rand.NewPCG(1, 2)), dialect.Chat, messagetest.Options{Messages: 200, Plain: true})
	messages[51] = messagetest.User(dialect.Chat, "The password of the depot is a zeppelin, in C++ (v2).")
	messages[53] = messagetest.User(dialect.Chat, "去故宫要买门票吗？")
	return messages
}

func (p *page) step() int { return must(strconv.Atoi(p.texts("#step")[0])) }

func TestByKeyboard(t *testing.T) {
	replay(t, talk(), 3000).inBothModes(t, func(t *testing.T, p *page) {
		p.expect("#totals", "in 99 steps")
		for _, move := range []struct {
			key  string
			step int
		}{{kb.ArrowRight, 99}, {kb.ArrowLeft, 98}, {kb.Home, 1}, {kb.ArrowLeft, 1}, {kb.ArrowRight, 2}} {
			if p.press(move.key); p.step() != move.step {
				t.Fatalf("after %q the step is %d, want %d", move.key, p.step(), move.step)
			}
		}
		p.expect("#planner", "nothing is folded")
		p.press("]")
		p.expect("#planner", "this step refolded")
		p.expect("#queue-note", "there is no summarizer")
		p.expect("#panel .node", "<pleat-digest")
		first := p.step()
		if p.press("]", "["); p.step() != first {
			t.Errorf("the refold before the second is at step %d, want %d", p.step(), first)
		}

		p.press(kb.End, "w")
		p.expect("#panel .wanted", "#196")
		p.press(kb.ArrowLeft)
		p.expect("#panel .wanted", "#194")

		p.press(kb.ArrowRight, "n")
		for depth := 0; depth < 20 && !slices.Contains(p.texts("#panel h2"), "The originals"); depth++ {
			p.press(kb.Enter)
		}
		p.expect("#panel article", talk()[2].Pieces()[0].Text[:40])

		for query, hits := range map[string]int{"Zeppelin": 1, `"C++ (v2)"`: 1, `"Zeppelin"`: 0, `"C++" "the depot"`: 1, `"C++" absent`: 0, "故宫的门票多少钱": 1} {
			if p.search(query); len(p.texts("#panel .hit")) != hits {
				t.Fatalf("%s has the hits %q, want %d", query, p.texts("#panel .hit"), hits)
			}
		}
		p.search("depot zeppelin")
		p.press(kb.Tab, kb.Enter)
		p.expect("#panel .wanted", "#51folded under D")
		p.expect("#panel .wanted mark", "zeppelin")
		p.do(chromedp.Evaluate[chromedp.Void]("history.back()"), chromedp.WaitVisible(chromedp.CSS("#panel .hit")))
	})
}

func TestASlowSearchHoldsNothingUp(t *testing.T) {
	p := open(t, inspect(t, replay(t, talk(), 3000).store))
	// The search is let go only once the step has changed.
	p.do(chromedp.Evaluate[chromedp.Void](`{
		const pass = fetch;
		const stepped = new Promise((done) => setInterval(() => byId("step").value === "1" && done(), 10));
		window.fetch = async (url, options) => {
			if (url.startsWith("hits")) {
				byId("sizes").dispatchEvent(new KeyboardEvent("keydown", { key: "Home", bubbles: true }));
				await stepped;
			}
			return pass(url, options);
		};
	}`))
	p.search("zeppelin")
	p.expect("#panel .hit", "after this step")
}

func TestByPointer(t *testing.T) {
	replay(t, talk(), 3000).inBothModes(t, func(t *testing.T, p *page) {
		if p.click("#sizes"); p.step() < 40 || p.step() > 55 {
			t.Errorf("the middle of the chart is step %d of 99", p.step())
		}
		// In a pyramid this tall, level 1 is just above the messages and the least of ribbons.
		at := eval[[]float64](p, `((box) => [box.left + 70, box.bottom - MIN_RIBBON_PIXELS - MESSAGE_ROW_PIXELS - 4])(byId("pyramid").getBoundingClientRect())`)
		p.do(chromedp.MouseClickXY(at[0], at[1]))
		p.expect("#panel h2", "Level 1 digest\nThe originals")
		p.click("#bands .digest")
		p.expect("#panel", "in view as a digest")

		p.click(`[data-tab="history"]`)
		p.click(".pager button:last-child")
		p.expect("#panel .pager", "161–198 of 198")
		p.expect("#panel article:last-of-type", "#197after this step")
	})
}

func TestLightAndDark(t *testing.T) {
	p := open(t, "file://"+replay(t, talk(), 3000).page)
	// It is the page's colour, and the chart's.
	look := func() []string {
		return eval[[]string](p, `[getComputedStyle(document.body).backgroundColor, byId("pyramid").toDataURL()]`)
	}
	light := look()
	p.prefer("dark")
	p.press("0")
	if dark := look(); dark[0] == light[0] || dark[1] == light[1] {
		t.Errorf("the page or its chart ignores a preference for dark: %s", dark[0])
	}
	if p.press("t"); !slices.Equal(look(), light) {
		t.Error("t does not bring the light page back")
	}
	if p.do(chromedp.Reload()); look()[0] != light[0] {
		t.Error("the theme is lost on reload")
	}
	p.run("localStorage.clear()")
}

func TestTextStaysText(t *testing.T) {
	const markup = `</script><script>window.ran=1</script><img src=x onerror="window.ran=1"><!--<b id=made>&amp;`
	messages := []*message.Message{messagetest.System(dialect.Chat, markup), messagetest.User(dialect.Chat, "See "+markup)}
	for i := range 40 {
		call := messagetest.Call{ID: fmt.Sprint("call_", i), Name: markup, Arguments: map[string]string{markup: markup}}
		messages = append(messages, messagetest.Reply{Text: markup, Calls: []messagetest.Call{call}}.Messages(dialect.Chat)...)
		messages = append(messages, messagetest.Results(dialect.Chat, messagetest.Result{ID: call.ID, Text: markup})...)
		messages = append(messages, messagetest.User(dialect.Chat, fmt.Sprint(i, markup)))
	}
	replay(t, messages, 3000).inBothModes(t, func(t *testing.T, p *page) {
		check := func(selector, want string) {
			t.Helper()
			p.expect(selector, want)
			if eval[bool](p, `"ran" in window || !!document.querySelector("img, #made, #panel script")`) {
				t.Fatalf("text became markup in %s", selector)
			}
		}
		check("#title", "</script><script>")
		check("#panel .piece", markup)
		check("#panel .call h3", markup)
		p.click("#panel article header button")
		check("#panel .json", "window.ran=1")
		p.press("n")
		check("#panel .node", "</script>")
		p.press("h")
		check("#panel .result", markup)
		p.search(`"<img src=x"`)
		check("#panel mark", "<img src=x")

		p.breaching.Store(true)
		if eval[string](p, `try { document.createElement("p").innerHTML = "<b>"; "allowed" } catch (e) { e.name }`) != "TypeError" {
			t.Error("the page's policy lets a string become markup")
		}
	})
}

func TestUnseenCharactersAreNamed(t *testing.T) {
	const text = "Open \u202egpj.exe, \x1b[31mnow\U000e0068\U000e0069.\r\n\t👩\u200d💻"
	p := open(t, "file://"+replay(t, []*message.Message{messagetest.User(dialect.Chat, text), messagetest.Assistant(dialect.Chat, "No.")}, 3000).page)
	p.expect("#panel pre", text)
	names := eval[[]string](p, `[...document.querySelectorAll("#panel .unseen")].map((e) => e.dataset.name)`)
	if want := []string{"U+202E", "U+001B", "tags: hi"}; !slices.Equal(names, want) {
		t.Errorf("the names are %q, want %q", names, want)
	}
	const inOrder = `((text) => {
		const left = (i) => ((r) => (r.setStart(text, i), r.setEnd(text, i + 1), r.getBoundingClientRect().left))(new Range());
		return left(0) < left(1);
	})(document.querySelector("#panel .unseen").nextSibling)`
	if !eval[bool](p, inOrder) {
		t.Error("a change of direction turns the text around")
	}
}

func TestANarrowWindow(t *testing.T) {
	p := open(t, inspect(t, replay(t, talk(), 3000).store))
	p.do(chromedp.EmulateViewport(360, 640))
	for x := 100.0; x < 340; x += 40 {
		p.run(`byId("sizes").dispatchEvent(new PointerEvent("pointermove", { clientX: %v, clientY: 300 }))`, x)
		if box := eval[[]float64](p, `((box) => [box.left, box.right])(byId("tip").getBoundingClientRect())`); box[0] < 0 || box[1] <= box[0] || box[1] > 360 {
			t.Errorf("the tooltip spans %v", box)
		}
	}
	if over := eval[float64](p, `document.documentElement.scrollWidth - document.documentElement.clientWidth`); over > 0 {
		t.Errorf("the page is %v pixels too wide", over)
	}
	p.click("#bands .digest")
	if top := eval[float64](p, `byId("reader").getBoundingClientRect().top`); top > 1 {
		t.Errorf("the node that was clicked opens %v pixels down", top)
	}
}

func TestALongTextIsShownBitByBit(t *testing.T) {
	long := strings.Repeat("a long line 😀\n", 8000)
	messages := []*message.Message{messagetest.User(dialect.Chat, long), messagetest.Assistant(dialect.Chat, "Yes.")}
	p := open(t, "file://"+replay(t, messages, 1_000_000).page)
	if shown := p.texts("#panel pre")[0]; len(shown) > 2000 {
		t.Errorf("%d bytes are shown at first", len(shown))
	}
	p.click("#panel .passage button")
	if shown := p.texts("#panel pre")[0]; len(shown) < 100_000 || len(shown) == len(long) {
		t.Errorf("%d bytes are shown after a click", len(shown))
	}
	p.press("f")
	p.click("#panel .passage button")
	if shown := p.texts("#panel pre")[0]; shown != long {
		t.Errorf("%d bytes are shown in the end, want %d", len(shown), len(long))
	}
}
