// Package proxy serves the providers' APIs through a relay.Transport, to one
// user on loopback or to many tenants.
package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/pleat/pleat/internal/core"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/recall/mcpserver"
	"github.com/pleat/pleat/internal/relay"
	"github.com/pleat/pleat/internal/store"
)

const (
	// headerTimeout is how long a client has to send its headers. Nothing bounds
	// a whole request, since a model may take many minutes.
	headerTimeout = 30 * time.Second
	// idleTimeout outlasts that of the usual load balancers, so that they close first.
	idleTimeout = 11 * time.Minute
	// upstreamConnections is how many idle connections to the upstream are kept.
	upstreamConnections = 256
)

// ErrExposed is the refusal to serve beyond loopback without tokens.
var ErrExposed = errors.New("other machines could reach it")

// Config configures a Server.
type Config struct {
	// Listen is a host and a port, which may be 0.
	Listen string
	// Upstream, unless nil, gets the requests that name none.
	Upstream *url.URL
	// Named are reached under NamedPrefix. A Launcher, unless nil, takes their place.
	Named    Upstreams
	Launcher Launcher
	// Store is left open by the server. Without Tokens it is used as it is, and
	// with them each token's tenant is.
	Store  store.Store
	Tokens Tokens
	// Certificate, unless nil, makes the server speak TLS.
	Certificate *tls.Certificate
	// Engine and Relay are every tenant's. The server sets their loggers and observers.
	Engine engine.Config
	Relay  relay.Config
	// Project is the folder of the one agent that it serves, or empty.
	Project string
	// Recall offers models the tools that get folded text back.
	Recall bool
	// Retain, unless 0, is how long a conversation is kept after its last use.
	Retain time.Duration
	// Logger, if nil, logs nothing.
	Logger *slog.Logger
}

// A Server is a running proxy.
type Server struct {
	config  Config
	log     *slog.Logger
	metrics *metrics
	tenants map[string]*tenant

	http     *http.Server
	url      string
	failed   chan error
	upstream *http.Transport // nil if the caller gave its own

	stopBackground context.CancelFunc
	background     sync.WaitGroup
}

// A tenant has everything of its own but the store's connections and the upstream's.
type tenant struct {
	core     *core.Core
	log      *slog.Logger
	api, mcp http.Handler
}

// Start listens, and serves in the background until Stop.
func Start(c Config) (*Server, error) {
	listener, err := listen(c)
	if err != nil {
		return nil, err
	}
	s := &Server{
		config: c, log: cmp.Or(c.Logger, slog.New(slog.DiscardHandler)),
		metrics: newMetrics(), tenants: map[string]*tenant{}, failed: make(chan error, 1),
	}
	s.config.Relay.Project = c.Project
	if c.Relay.Base == nil {
		s.upstream = http.DefaultTransport.(*http.Transport).Clone()
		s.upstream.MaxIdleConns, s.upstream.MaxIdleConnsPerHost = upstreamConnections, upstreamConnections
		s.config.Relay.Base = s.upstream
	}
	ctx, stop := context.WithCancel(context.Background())
	s.stopBackground = stop
	if err := s.addTenants(); err != nil {
		s.closeTenants()
		return nil, errors.Join(err, listener.Close())
	}
	if c.Retain > 0 {
		s.background.Go(func() { s.retire(ctx) })
	}

	s.http = &http.Server{
		Handler: s, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	serve := func() error { return s.http.Serve(listener) }
	s.url = "http://" + listener.Addr().String()
	if c.Certificate != nil {
		s.http.TLSConfig = &tls.Config{Certificates: []tls.Certificate{*c.Certificate}}
		serve = func() error { return s.http.ServeTLS(listener, "", "") }
		s.url = "https://" + listener.Addr().String()
	}
	s.log.Info("listening", "url", s.url, "upstream", c.upstreams().String())
	s.background.Go(func() {
		if err := serve(); !errors.Is(err, http.ErrServerClosed) {
			s.failed <- err
		}
	})
	return s, nil
}

func listen(c Config) (net.Listener, error) {
	address, err := net.ResolveTCPAddr("tcp", c.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w: want a host and a port to listen on, as in 127.0.0.1:8787", err)
	}
	if c.Tokens == nil && !address.IP.IsLoopback() {
		return nil, ErrExposed
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w: choose another address to listen on", err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	if err := c.upstreams().refuseLoop(port); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func (s *Server) addTenants() error {
	if s.config.Tokens == nil {
		return s.addTenant("", s.config.Store, s.log)
	}
	for _, g := range s.config.Tokens {
		if g.tenant != metricsReader && s.tenants[g.tenant] == nil {
			if err := s.addTenant(g.tenant, s.config.Store.Tenant(g.tenant), s.log.With("tenant", g.tenant)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Server) addTenant(name string, records store.Store, log *slog.Logger) error {
	metrics := s.metrics.forTenant(name)
	engineConfig, relayConfig := s.config.Engine, s.config.Relay
	engineConfig.Logger, engineConfig.Produce.Logger, engineConfig.Produce.Observe = log, log, metrics.summarized
	relayConfig.Logger, relayConfig.Observer = log, metrics
	c, err := core.Start(records, engineConfig)
	if err != nil {
		return fmt.Errorf("start the engine: %w", err)
	}
	if s.config.Recall {
		relayConfig.Recall = c.Recall
	}
	metrics.watchQueue(c.Pending)
	s.tenants[name] = &tenant{
		core: c, log: log,
		api: s.reverseProxy(relay.New(c, relayConfig), log),
		mcp: mcpserver.Handler(c.Recall, log),
	}
	return nil
}

// URL returns the scheme and the address at which the server listens.
func (s *Server) URL() string { return s.url }

// Failed yields an error if the server can no longer accept connections.
func (s *Server) Failed() <-chan error { return s.failed }

// Stop lets the requests in flight finish until ctx ends, and then cuts them
// off. Summaries in the making are left for another time.
func (s *Server) Stop(ctx context.Context) error {
	err := s.http.Shutdown(ctx)
	if err != nil && errors.Is(err, ctx.Err()) {
		s.log.Warn("cutting off the requests that are still in flight")
		err = s.http.Close()
	}
	s.closeTenants()
	if s.upstream != nil {
		s.upstream.CloseIdleConnections()
	}
	return err
}

func (s *Server) closeTenants() {
	s.stopBackground()
	s.background.Wait()
	for _, t := range s.tenants {
		t.core.Close()
	}
}
