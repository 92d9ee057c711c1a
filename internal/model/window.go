package model

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
)

// defaultWindowTokens is taken as the window of a model whose upstream does not
// tell it. If that is too much, the first overflow corrects it.
const defaultWindowTokens = 128_000

const (
	// defaultOutputTokens is the room left for a reply whose request sets no cap.
	defaultOutputTokens = 16_384
	// discoveryTimeout bounds all the probes for one model together.
	discoveryTimeout = 3 * time.Second
	// A window is asked for again in the background, since a local server may be
	// restarted with another.
	windowLifetime = 5 * time.Minute
	// rediscoveryDelay doubles, up to windowLifetime, while an upstream is in no state to tell.
	rediscoveryDelay = time.Second
	// maxProbeBytes holds OpenRouter's list of models many times over.
	maxProbeBytes = 16 << 20
)

// Windows asks upstreams for their models' windows, and works out budgets from
// them. It is safe for concurrent use.
type Windows struct {
	base  http.RoundTripper
	log   *slog.Logger
	known *lru.Cache[Key, *window]
}

// A window is what is known of one model.
type window struct {
	mu sync.Mutex
	// tokens is 0 while the upstream has not told it.
	tokens int
	// known is closed when the latest discovery has ended.
	known   chan struct{}
	expires time.Time
	// delay is the last wait for another discovery after one that got no answer.
	delay time.Duration
	// settled is set once requests need not wait for a discovery.
	settled bool
	// logged is what the log last said of the budget, and loggedCap of a learned window.
	logged    notice
	loggedCap time.Time
	// outputCap is the latest request's. A count of tokens states none, yet is
	// to get the same view.
	outputCap int
}

// NewWindows returns a Windows that asks through base.
func NewWindows(base http.RoundTripper, log *slog.Logger) *Windows {
	return &Windows{base, log, newCache[Key, *window]()}
}

// A Need is what a request brings to the choice of its budget.
type Need struct {
	Purpose   api.Purpose
	OutputCap int
	// Budget is the user's, or 0.
	Budget int
	Known  Known
}

// A Fit is the budget for a request, and what it follows from.
type Fit struct {
	Budget int
	// Window is the one that the upstream or the agent told, or 0.
	Window   int
	Upstream Upstream
}

func (ws *Windows) of(key Key) *window {
	if w, ok := ws.known.Get(key); ok {
		return w
	}
	fresh := new(window)
	earlier, _, _ := ws.known.PeekOrAdd(key, fresh)
	return cmp.Or(earlier, fresh)
}

// Fit returns the user's budget, or else the window less room for the reply. It asks
// for the window either way, since some servers truncate what is over it in silence.
func (ws *Windows) Fit(request *http.Request, key Key, need Need) Fit {
	w := ws.of(key)
	w.mu.Lock()
	defer w.mu.Unlock()
	if now := time.Now(); !now.Before(w.expires) {
		w.known = make(chan struct{})
		w.expires = now.Add(windowLifetime)
		go ws.discover(w, w.known, key, *request.URL, api.Borrow(request.Header))
	}
	if known := w.known; !w.settled {
		w.mu.Unlock()
		select {
		case <-known:
		case <-request.Context().Done():
		}
		w.mu.Lock()
	}
	if need.Purpose == api.Generate {
		w.outputCap = need.OutputCap
	}

	fit := Fit{Budget: need.Budget, Window: cmp.Or(w.tokens, need.Known.Window), Upstream: Upstream{ID: key.upstreamID(), Told: w.tokens}}
	room := InputRoom(cmp.Or(fit.Window, defaultWindowTokens), w.outputCap)
	var n notice
	switch {
	case need.Budget == 0:
		fit.Budget = min(room, cmp.Or(need.Known.Ceiling, room))
		if w.tokens > 0 {
			n = notice{slog.LevelInfo, "the upstream told the model's window", w.tokens}
		} else if fit.Window == 0 && w.settled {
			n = notice{slog.LevelWarn, "the upstream did not tell the model's window: assuming one, unless you set a budget", defaultWindowTokens}
		}
	case w.tokens > 0 && need.Budget > w.tokens:
		fit.Upstream.Room = room
		n = notice{slog.LevelWarn, "the budget is over the window that the upstream tells: folding to the window", w.tokens}
	}
	if n.text != "" && n != w.logged {
		w.logged = n
		ws.log.Log(request.Context(), n.level, n.text, "model", key.Name, "window", n.window)
	}
	return fit
}

// A notice is a line for the log, which is written when it changes.
type notice struct {
	level  slog.Level
	text   string
	window int
}

// Announce logs, once for each lesson, that a learned window lowers a model's budget.
func (ws *Windows) Announce(key Key, c Cap) {
	if c.Tokens == 0 {
		return
	}
	w := ws.of(key)
	w.mu.Lock()
	defer w.mu.Unlock()
	if c.Until.Equal(w.loggedCap) {
		return
	}
	w.loggedCap = c.Until
	text := "a learned window is in force, after an overflow"
	if c.Truncates {
		text = "a learned window is in force: usage stopped growing with the requests, so the server truncates them in silence. Raise its window, or set a budget within it"
	}
	ws.log.Warn(text, "model", key.Name, "budget", c.Tokens, "until", c.Until.Round(time.Second))
}

// InputRoom returns a window less the room for a reply, whose cap may be 0.
func InputRoom(window, outputCap int) int {
	return window - min(cmp.Or(outputCap, min(defaultOutputTokens, window/4)), MaxOutputRoom(window))
}

// MaxOutputRoom is the most of a window that is set aside for a reply. Agents
// ask for large replies whatever the window, and seldom get them.
func MaxOutputRoom(window int) int { return window / 2 }

// discover asks the upstream of a request, with its credentials, for a window.
func (ws *Windows) discover(w *window, known chan struct{}, key Key, target url.URL, header http.Header) {
	defer close(known)
	ctx, cancel := context.WithTimeout(context.Background(), discoveryTimeout)
	defer cancel()
	var tokens int
	var soon, unanswered bool
	query := api.BorrowQuery(target.RawQuery)
	for _, probe := range dialect.Probes(target.Hostname(), key.Route, key.Name) {
		target.RawPath = probe.Path
		target.RawQuery = strings.Trim(query+"&"+probe.Query, "&")
		target.Path, _ = url.PathUnescape(probe.Path) // Probes escaped it
		body, answered := ws.get(ctx, target, header)
		unanswered = unanswered || !answered
		if tokens, soon = probe.Read(body); tokens > 0 || soon {
			break
		}
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	// An upstream that fails to answer has not changed its window.
	w.tokens = cmp.Or(tokens, w.tokens)
	w.settled = w.tokens > 0 || !soon
	if !w.settled {
		w.expires = time.Time{}
	} else if w.tokens == 0 && unanswered {
		w.delay = min(max(2*w.delay, rediscoveryDelay), windowLifetime)
		w.expires = time.Now().Add(w.delay)
	}
}

// get returns the body of a 200, or nil, and whether the answer would be the
// same at another time and with another key. It follows no redirect.
func (ws *Windows) get(ctx context.Context, target url.URL, header http.Header) (body []byte, answered bool) {
	request := &http.Request{Method: http.MethodGet, URL: &target, Header: header, Body: http.NoBody}
	response, err := ws.base.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, false
	}
	defer func() { _ = response.Body.Close() }()
	if status := response.StatusCode; status != http.StatusOK {
		return nil, status != http.StatusUnauthorized && !api.Retryable(status, response.Header, &api.Failure{})
	}
	body, err = io.ReadAll(io.LimitReader(response.Body, maxProbeBytes)) // a part of it is not JSON, and tells nothing
	return body, err == nil
}
