package proxy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/loopback"
)

// The routes for operators are under one prefix, since local servers have a /health
// and a /metrics of theirs, which pass through.
const (
	ownPrefix   = "/pleat/"
	healthPath  = ownPrefix + "health"
	readyPath   = ownPrefix + "ready"
	metricsPath = ownPrefix + "metrics"
	mcpPath     = "/mcp"
)

const (
	// pingTimeout is how long the store has to answer a readiness check.
	pingTimeout = 2 * time.Second
	// copyBytes is the size of the buffer through which a response is copied.
	copyBytes = 16 << 10
)

// ServeHTTP checks who is asking, and hands the request to that tenant.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	token, r := takeToken(r)
	switch r.URL.Path {
	case healthPath:
		fmt.Fprintln(w, "ok")
		return
	case readyPath:
		s.serveReady(w, r)
		return
	}
	name, problem := s.admit(token, r)
	if problem != nil {
		s.metrics.denied.Inc()
		fail(w, r, *problem)
		return
	}
	if r.URL.Path == metricsPath {
		s.metrics.handler.ServeHTTP(w, r)
		return
	}
	switch t := s.tenants[name]; {
	case strings.TrimSuffix(r.URL.Path, "/") == mcpPath:
		t.mcp.ServeHTTP(w, r)
	case r.URL.Path == LauncherPath && s.config.Launcher != nil:
		s.config.Launcher.ServeHTTP(w, r)
	case strings.HasPrefix(r.URL.Path, ownPrefix) && !strings.HasPrefix(r.URL.EscapedPath(), NamedPrefix):
		fail(w, r, api.Problem{
			Status: http.StatusNotFound, Code: "pleat_no_route",
			Message: "no such route. Its own are " + strings.Join([]string{healthPath, readyPath, metricsPath, mcpPath}, ", ") + ".",
		})
	default:
		s.forward(t, w, r)
	}
}

// admit returns the tenant that a request may act as, or why it may not.
func (s *Server) admit(token string, r *http.Request) (string, *api.Problem) {
	forbidden := func(message string) (string, *api.Problem) {
		return "", &api.Problem{Status: http.StatusForbidden, Code: "pleat_forbidden", Message: message}
	}
	if loopback.FromWebPage(r) {
		return forbidden("a web page of another origin may not use this proxy. Call it from a program.")
	}
	if slices.Contains(strings.Split(r.URL.Path, "/"), "..") {
		return forbidden(`a path may not have ".." in it.`)
	}
	if s.config.Tokens == nil {
		// A page can point a name of its own at 127.0.0.1, and is then of the same origin.
		if !loopback.IsHost(r.Host) {
			return forbidden("without --token-file the proxy answers only to localhost, 127.0.0.1 and [::1]. Use one of those in the base URL.")
		}
		return "", nil
	}
	tenant, ok := s.config.Tokens.tenantOf(token)
	if !ok {
		return "", &api.Problem{
			Status: http.StatusUnauthorized, Code: "pleat_unauthorized",
			Message: "this proxy needs one of its access tokens. Send it in a " + TokenHeader + " header, or start the base URL's path with " + tokenPrefix + "TOKEN.",
		}
	}
	if (tenant == metricsReader) != (r.URL.Path == metricsPath) {
		return forbidden("the metrics need a token of " + metricsReader + ", which opens nothing else.")
	}
	return tenant, nil
}

func (s *Server) serveReady(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), pingTimeout)
	defer cancel()
	if err := s.config.Store.Ping(ctx); err != nil {
		s.log.Warn("not ready: the store cannot be written", "error", err)
		http.Error(w, "the store cannot be written", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ready")
}

func fail(w http.ResponseWriter, r *http.Request, p api.Problem) {
	maps.Copy(w.Header(), p.Header())
	w.WriteHeader(p.Status)
	_, _ = w.Write(dialect.OfRequest(r).WriteProblem(p)) // the client has gone
}

// reverseProxy sends requests to their upstreams through a tenant's transport.
func (s *Server) reverseProxy(transport http.RoundTripper, log *slog.Logger) http.Handler {
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL, r.Out.Host = targetOf(r.In), ""
			// ReverseProxy drops these, for servers that would trust them. pleat adds none and hides none.
			for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
				if values, ok := r.In.Header[name]; ok {
					r.Out.Header[name] = values
				}
			}
			// The transport refuses a WebSocket. Any other upgrade, such as Java's to
			// h2c, is only an offer, and would take the conversation out of its sight.
			if !strings.EqualFold(r.Out.Header.Get("Upgrade"), "websocket") {
				r.Out.Header.Del("Upgrade")
				r.Out.Header.Del("Connection")
			}
		},
		Transport:  transport,
		BufferPool: &copyBuffers,
		ErrorLog:   slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if errors.Is(r.Context().Err(), context.Canceled) {
				// Returning would answer a client that only closed its sending half with an empty 200.
				panic(http.ErrAbortHandler)
			}
			log.Error("no answer from the upstream", "error", err)
			fail(w, r, api.Problem{
				Status: http.StatusBadGateway, Code: "pleat_upstream_failed",
				Message: fmt.Sprintf("no answer from %s: %v. Try again, and check --upstream if it lasts.", targetOf(r).Host, err),
			})
		},
	}
}

var copyBuffers bufferPool

type bufferPool struct{ pool sync.Pool }

func (p *bufferPool) Get() []byte {
	if buffer, ok := p.pool.Get().(*[copyBytes]byte); ok {
		return buffer[:]
	}
	return make([]byte, copyBytes)
}

func (p *bufferPool) Put(buffer []byte) { p.pool.Put((*[copyBytes]byte)(buffer)) }
