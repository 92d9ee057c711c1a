package browser

import (
	"math"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

// top returns how far below the window's top an element is.
func (p *page) top(selector string) float64 {
	p.t.Helper()
	return eval[float64](p, `document.querySelector(%q)?.getBoundingClientRect().top ?? -1e6`, selector)
}

// holds returns a check that an element is still where it is now.
func (p *page) holds(selector string) func(after string) {
	p.t.Helper()
	p.expectInSight(selector)
	top := p.top(selector)
	return func(after string) {
		p.t.Helper()
		if now := p.top(selector); math.Abs(now-top) > 1.5 {
			p.t.Fatalf("after %s, %s has moved from %v to %v", after, selector, top, now)
		}
	}
}

// scrollTo brings a message near the panel's top, as a reader does.
func (p *page) scrollTo(selector string) {
	p.t.Helper()
	p.run(`byId("reader").scrollIntoView(); byId("panel").scrollTop += offsetIn(byId("panel"), document.querySelector(%q)) - 20`, selector)
}

func (p *page) picture(id string) string { return eval[string](p, `byId(%q).toDataURL()`, id) }

func TestThePlaceIsKept(t *testing.T) {
	inBothWidths(t, inspect(t, replay(t, talk(), 3000).store), func(t *testing.T, p *page) {
		const read = `[data-index="55"]`
		p.press("+", "+", "h")
		p.click(".pager button:nth-child(3)")
		p.scrollTo(read)
		p.run(`document.querySelector(%q).focus()`, read+" header button")
		holds, zoomed := p.holds(read), p.picture("cache")
		for _, key := range []string{"r", "f", kb.ArrowLeft, kb.ArrowRight, "f"} {
			p.press(key)
			holds(key)
			p.expect(read+" :focus", "JSON")
		}
		if p.picture("cache") != zoomed {
			t.Error("the zoom has changed")
		}

		p.enter(read + " .fate")
		p.expect("#panel", "in view as a digest")
		p.run("history.back()")
		p.await("#panel .pager", "41–80")
		holds("Back")
		p.expect(read+" :focus", "folded under")

		p.press("v", "h")
		holds("another tab")
	})
}

func TestTheFocusStaysInSight(t *testing.T) {
	r := replayWork(t)
	inBothWidths(t, "file://"+r.page, func(t *testing.T, p *page) {
		p.press("h")
		if cut := eval[bool](p, `((field) => {
			const c = new OffscreenCanvas(1, 1).getContext("2d");
			c.font = getComputedStyle(field).font;
			return c.measureText(field.placeholder).width + 40 > field.offsetWidth;
		})(document.querySelector(".jump"))`); cut {
			t.Error(`"Go to #" is cut`)
		}
		const giant = `[data-index="14"]`
		p.scrollTo(giant)
		holds := p.holds(giant)
		p.enter(giant + " .passage button")
		p.expectInSight(giant + " :focus")
		holds("showing more")
		shown := len(p.texts(giant + " pre")[0])
		if p.press(kb.ArrowLeft); len(p.texts(giant + " pre")[0]) != shown || len(p.texts(giant+" :focus")) != 1 {
			t.Error("a change of step closes the text, or drops the focus")
		}

		p.enter("#planner a")
		p.expect("#planner", "this step refolded")
		p.expectInSight("#planner a:focus")

		p.run(`byId("step").focus()`)
		p.press(kb.Escape)
		p.expectInSight("#stepper:focus")

		p.press(kb.End)
		p.enter("#bands .digest")
		opened := p.texts("#panel h2")[0]
		p.expectInSight("#panel a:focus")
		if p.press(kb.Enter); p.texts("#panel h2")[0] == opened {
			t.Errorf("a second Enter stays at %s", opened)
		}
	})
}
