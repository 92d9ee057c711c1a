// Package browser tests the inspector in headless Chromium, through the pleat
// command. It is a module of its own, so that pleat does not depend on chromedp.
package browser

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
)

// patience bounds a wait for the page, on a machine that may be very busy.
const patience = time.Minute

var (
	binary string
	// chromium is the one tab, since a new one takes longer than most tests. closePage frees it.
	chromium  context.Context
	closePage = func() {}
)

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		log.Fatal(err)
	}
}

func run(m *testing.M) error {
	folder, err := os.MkdirTemp("", "pleat-browser")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	binary = filepath.Join(folder, "pleat")
	if out, err := exec.Command("go", "build", "-C", "../..", "-o", binary, "./cmd/pleat").CombinedOutput(); err != nil {
		return fmt.Errorf("building pleat: %w\n%s", err, out)
	}

	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // As root it does not start otherwise.
	})
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	defer release()
	var quit context.CancelFunc
	chromium, quit = chromedp.NewContext(allocator)
	defer quit()
	if err := chromedp.Do(chromium); err != nil {
		return fmt.Errorf("these tests need Chromium or Chrome on the PATH: %w", err)
	}
	m.Run()
	return nil
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// pleat returns the command, with none of this process's settings or keys.
func pleat(t testing.TB, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), binary, args...)
	command.Env, command.Stderr = []string{"HOME=" + t.TempDir()}, t.Output()
	return command
}

// inspect starts "pleat inspect", and returns the URL that it prints.
func inspect(t testing.TB, store string, args ...string) string {
	command := pleat(t, append([]string{"inspect", "--store", store}, args...)...)
	out := must(command.StdoutPipe())
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() }) // The test's end has killed it.
	return strings.TrimSpace(must(bufio.NewReader(out).ReadString('\n')))
}

// A replayed conversation is in a store, and in a page of its own.
type replayed struct {
	store, page string
	// out is what the command printed.
	out []byte
}

func replay(t testing.TB, messages []*message.Message, budget int, flags ...string) replayed {
	folder := t.TempDir()
	r := replayed{store: filepath.Join(folder, "pleat.db"), page: filepath.Join(folder, "replay.html")}
	command := pleat(t, append([]string{"replay", "--budget", fmt.Sprint(budget), "--store", r.store, "--html", r.page}, flags...)...)
	command.Stdin = strings.NewReader(string(messagetest.Lines(messages)))
	r.out = must(command.Output())
	return r
}

// inBothWidths runs a test in a desktop's window, and in a phone's.
func inBothWidths(t *testing.T, url string, test func(t *testing.T, p *page)) {
	for _, width := range []int64{wide, narrow} {
		t.Run(fmt.Sprint(width), func(t *testing.T) { test(t, openAt(t, url, width)) })
	}
}

// inBothModes runs a test on the served page, and on the file.
func (r replayed) inBothModes(t *testing.T, test func(t *testing.T, p *page)) {
	t.Run("served", func(t *testing.T) { test(t, open(t, inspect(t, r.store))) })
	t.Run("file", func(t *testing.T) { test(t, open(t, "file://"+r.page)) })
}

// A page has the tab until the next is opened. Its test fails if anything reaches its console, as a breach
// of the page's policy does, or if it asks for anything from elsewhere.
type page struct {
	t   testing.TB
	ctx context.Context
	// breaching is set by a test that tries the policy, and so expects complaints.
	breaching atomic.Bool
}

// The sizes of a window, in pixels.
const wide, narrow, height = 1280, 390, 860

func open(t testing.TB, url string) *page { return openAt(t, url, wide) }

func openAt(t testing.TB, url string, width int64) *page {
	origin, _, _ := strings.Cut(url, "#")
	closePage()
	ctx, stopWatching := context.WithCancel(chromium)
	p, console, requests := &page{t: t, ctx: ctx}, chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	var watchers sync.WaitGroup
	watchers.Go(func() {
		for message, err := range console {
			if err == nil && !p.breaching.Load() && t.Context().Err() == nil { // The test's end stops the server.
				t.Errorf("the console says: %v", message)
			}
		}
	})
	watchers.Go(func() {
		for sent, err := range requests {
			if err == nil && !strings.HasPrefix(sent.Request.URL, origin) && !strings.HasPrefix(sent.Request.URL, "data:") {
				t.Errorf("the page asked for %.200s", sent.Request.URL)
			}
		}
	})
	closePage = sync.OnceFunc(func() {
		stopWatching()
		watchers.Wait()
		if err := chromedp.Do(chromium, chromedp.Navigate("about:blank")); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(closePage)
	p.prefer("light")
	p.do(chromedp.EmulateViewport(width, height), chromedp.Navigate(url))
	return p
}

// do takes actions, and waits after each until the page has caught up.
func (p *page) do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	// A change of the URL's fragment is announced in a task of its own, which the first timer lets run.
	const caughtUp = `new Promise((done) => {
		const check = () => setTimeout(() => document.body.ariaBusy !== "true" && document.readyState === "complete" ? requestAnimationFrame(done) : check(), 4);
		requestAnimationFrame(check);
	})`
	for _, action := range actions {
		if err := chromedp.Do(ctx, action, chromedp.Evaluate[chromedp.Void](caughtUp, chromedp.EvalAwaitPromise)); err != nil {
			p.t.Fatal(err)
		}
	}
}

func (p *page) prefer(scheme string) {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	must(chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}))
}

func (p *page) press(keys ...string) {
	p.t.Helper()
	for _, key := range keys {
		p.do(chromedp.KeyEvent(key))
	}
}

// search sends its slash as one event. KeyEvent would type it even though the page has taken it.
func (p *page) search(query string) {
	p.t.Helper()
	must(chromedp.Call(p.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"}))
	p.press(query + kb.Enter)
}

func (p *page) click(selector string) {
	p.t.Helper()
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

func eval[T any](p *page, format string, args ...any) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
	if err != nil {
		p.t.Fatal(err)
	}
	return value
}

// texts returns the text of each element that a selector matches.
func (p *page) texts(selector string) []string {
	p.t.Helper()
	return eval[[]string](p, `[...document.querySelectorAll(%q)].map((e) => e.value || e.textContent)`, selector)
}

// run evaluates a script, and waits until the page has caught up.
func (p *page) run(format string, args ...any) {
	p.t.Helper()
	p.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(format, args...)))
}

// enter presses Enter on an element, as a reader does who has reached it with Tab.
func (p *page) enter(selector string) {
	p.t.Helper()
	p.run(`document.querySelector(%q).focus()`, selector)
	p.press(kb.Enter)
}

// expectInSight wants some of an element to be what is drawn at a point of the window.
func (p *page) expectInSight(selector string) {
	p.t.Helper()
	const inSight = `((element) => {
		const box = element?.getClientRects()[0];
		const drawn = box && document.elementFromPoint(box.left + Math.min(box.width / 2, 20), box.top + Math.min(box.height / 2, 10));
		return !!drawn && (element.contains(drawn) || box.width === 0 && drawn.contains(element));
	})(document.querySelector(%q))`
	if !eval[bool](p, inSight, selector) {
		p.t.Fatalf("%s is not in sight. The focus is on %s", selector, eval[string](p, `document.activeElement.outerHTML.slice(0, 200)`))
	}
}

// await is expect for what a poll brings.
func (p *page) await(selector, want string) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if strings.Contains(strings.Join(p.texts(selector), "\n"), want) {
			break
		}
	}
	p.run("")
	p.expect(selector, want)
}

func (p *page) expect(selector, want string) {
	p.t.Helper()
	if got := strings.Join(p.texts(selector), "\n"); !strings.Contains(got, want) {
		p.t.Fatalf("%s lacks %q. It reads:\n%.1500s", selector, want, got)
	}
}
