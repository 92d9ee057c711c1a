package servers

import (
	"math"
	"testing"

	"github.com/pleat/pleat/internal/lab/fake"
)

// Windows are small, since every token is computed.
const (
	smallWindow = 1024
	// largeWindow is one in which truncation is recognised.
	largeWindow = 2048
	// maxError is how far pleat's count may be from the server's, between refolds and from half the window on.
	maxError = 0.1
)

func eachAPI(t *testing.T, name string, s server, test func(t *testing.T, api fake.API, p *tap)) {
	for _, api := range []fake.API{fake.Anthropic, fake.Chat, fake.Responses} {
		t.Run(name+"/"+string(api), func(t *testing.T) { test(t, api, &tap{server: s}) })
	}
}

func TestLlama(t *testing.T) {
	s := startLlama(t, smallWindow)
	eachAPI(t, "folds", s, folds)
	eachAPI(t, "overflow", s, recoversFromOverflow)
}

func TestRouter(t *testing.T) {
	eachAPI(t, "window", startLlamaRouter(t, smallWindow), findsWindow)
}

func TestOllama(t *testing.T) {
	eachAPI(t, "folds", startOllama(t, smallWindow), folds)
}

func TestOllamaTruncation(t *testing.T) {
	// Each truncated request is computed whole, so one API has to do.
	noticesTruncation(t, fake.Anthropic, &tap{server: startOllama(t, largeWindow)})
}

func TestLiteLLM(t *testing.T) {
	s := startLiteLLM(t, smallWindow)
	eachAPI(t, "folds", s, folds)
	eachAPI(t, "overflow", s, recoversFromOverflow)
}

// findsWindow allows for one request before the window is known, which loads the model.
func findsWindow(t *testing.T, api fake.API, p *tap) {
	r := newRig(t, api, p, "--budget", "100000")
	r.send()
	r.read(1)
	if got := r.send().number("Pleat-Budget"); got != p.server.window-outputCap {
		t.Errorf("a budget of %d in a window of %d", got, p.server.window)
	}
}

// folds takes a conversation beyond the window, with no budget given.
func folds(t *testing.T, api fake.API, p *tap) {
	r := newRig(t, api, p)
	r.System += " You are reached over " + string(api) + "." // so that no other test has filled the cache
	// LiteLLM's streamed Messages usage leaves out the cache, and so says little of a request.
	uncalibrated := p.server.omitsCache && api == fake.Anthropic
	last := r.send()
	steps, refolds := 1, 0
	for folded := 0; folded < 2; steps++ {
		r.read(1)
		s := r.send()
		if budget := s.number("Pleat-Budget"); budget != p.server.window-outputCap || len(r.history) > 60 {
			t.Fatalf("a budget of %d in a window of %d, after %d messages", budget, p.server.window, len(r.history))
		}
		off := float64(s.number("Pleat-Tokens"))/float64(s.usage.Input) - 1
		if !uncalibrated && s.action() != "refolded" && s.usage.Input > p.server.window/2 && math.Abs(off) > maxError {
			t.Errorf("the count is off by %.0f%%", 100*off)
		}
		if s.action() != "refolded" && s.usage.CacheRead < last.usage.Input-outputCap {
			t.Errorf("%d tokens were read from the cache, of the last request's %d", s.usage.CacheRead, last.usage.Input)
		}
		switch s.action() {
		case "folded":
			folded++
		case "refolded":
			refolds++
		}
		last = s
	}
	if refused := len(p.seen()) - steps; refused > 0 && !uncalibrated || refused > refolds {
		t.Errorf("the server refused %d requests, for %d refolds", refused, refolds)
	}
}

// recoversFromOverflow learns a hidden window from the server's own refusal.
func recoversFromOverflow(t *testing.T, api fake.API, p *tap) {
	p.hidesWindow = true
	r := newRig(t, api, p)
	r.read(2 * p.server.window / pageTokens)
	s := r.send()
	r.Stream = false
	r.read(1)
	r.send()
	if s.header.Get("Pleat-Recovered") != "overflow" || s.number("Pleat-Budget") != p.server.window-outputCap || len(p.seen()) != 3 {
		t.Errorf("%v, after %d requests", s.header, len(p.seen()))
	}
}

// noticesTruncation learns a hidden window from usage alone.
func noticesTruncation(t *testing.T, api fake.API, p *tap) {
	p.hidesWindow = true
	r := newRig(t, api, p)
	r.read(p.server.window / pageTokens)
	for steps := 0; r.send().action() != "refolded"; steps++ {
		if r.read(2); steps == 6 {
			t.Fatal("the server still truncates")
		}
	}
	before := r.send()
	r.read(1)
	if s := r.send(); s.usage.Input <= before.usage.Input || !r.logged("truncates them in silence") {
		t.Errorf("usage went from %d to %d; see %s", before.usage.Input, s.usage.Input, r.log)
	}
}
