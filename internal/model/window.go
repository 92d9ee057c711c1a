package model

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/url"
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
	// logged is the window that was last logged.
	logged int
	// outputCap is the latest request's. A count of tokens states none, yet is
	// to get the same view.
	outputCap int
}

// NewWindows returns a Windows that asks through base.
func NewWindows(base http.RoundTripper, log *slog.Logger) *Windows {
	return &Windows{base, log, newCache[Key, *window]()}
}

// Budget returns the budget for a request: the window, less room for the reply.
// It also returns the window that the upstream told, or 0.
func (ws *Windows) Budget(request *http.Request, key Key, purpose api.Purpose, outputCap int) (budget, told int) {
	w, ok := ws.known.Get(key)
	if !ok {
		fresh := new(window)
		earlier, _, _ := ws.known.PeekOrAdd(key, fresh)
		w = cmp.Or(earlier, fresh)
	}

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
	if purpose == api.Generate {
		w.outputCap = outputCap
	}
	return InputRoom(cmp.Or(w.tokens, defaultWindowTokens), w.outputCap), w.tokens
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
	for _, probe := range dialect.Probes(target.Hostname(), key.Route, key.Name) {
		target.RawPath = probe.Path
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
	if size := cmp.Or(w.tokens, defaultWindowTokens); size != w.logged {
		w.logged = size
		if w.tokens > 0 {
			ws.log.Info("the upstream told the model's window", "model", key.Name, "window", size)
		} else {
			ws.log.Warn("the upstream did not tell the model's window: assuming one, unless you set a budget", "model", key.Name, "window", size)
		}
	}
}

// get returns the body of a 200, or nil, and whether the answer would be the
// same at another time and with another key. It follows no redirect.
func (ws *Windows) get(ctx context.Context, target url.URL, header http.Header) (body []byte, answered bool) {
	request := &http.Request{Method: http.MethodGet, URL: &target, Header: header}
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
