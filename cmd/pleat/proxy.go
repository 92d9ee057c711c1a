package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/pleat/pleat/internal/bounded"
	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/proxy"
	"github.com/pleat/pleat/internal/relay"
	"github.com/pleat/pleat/internal/summarize"
)

// upstreamFlags say where a proxy sends requests.
type upstreamFlags struct {
	Upstream []string `required:"" sep:"none" placeholder:"URL" help:"The provider's base URL, with or without /v1. Repeat it as NAME=URL for others, which are served under /pleat/to/NAME."`
}

func (f *upstreamFlags) upstreams() (unnamed *url.URL, named proxy.Upstreams, err error) {
	var entries []string
	for _, list := range f.Upstream {
		entries = append(entries, strings.Fields(list)...) // a variable holds them all
	}
	if len(entries) == 0 {
		entries = []string{""}
	}
	if named, err = proxy.ParseUpstreams(entries); err != nil {
		return nil, nil, usageError{fmt.Errorf("--upstream %w", err)}
	}
	unnamed = named[""]
	delete(named, "")
	return unnamed, named, nil
}

// proxyFlags configure a proxy, wherever it listens.
type proxyFlags struct {
	Budget        int        `placeholder:"TOKENS" help:"The most input tokens in a request. The default is the model's window, less room for the reply."`
	Recall        string     `enum:"auto,off" default:"auto" help:"Whether the model can search and open folded messages, with tools that pleat answers itself: auto or off."`
	Thinking      string     `enum:"auto,keep,strip" default:"auto" help:"What becomes of the model's thinking so far when messages are folded: auto, keep or strip."`
	MaxBodyMB     int        `name:"max-body-mb" default:"256" help:"The largest request, in MiB after decompression."`
	MaxInFlightMB int        `name:"max-in-flight-mb" placeholder:"N" help:"How many MiB of requests are held at once. Others queue. The default is an eighth of the memory."`
	Retain        period     `placeholder:"DURATION" help:"Forget conversations that have been idle this long, such as 30d. The default is to keep them."`
	LogLevel      slog.Level `default:"info" help:"The least that is logged: debug, info, warn or error."`
	LogFormat     string     `enum:"text,json" default:"text" help:"The form of the log: text or json."`

	summarizerFlags
	foldFlags
	storeFlags

	// maySummarize, unless nil, says for which requests summaries may be asked.
	maySummarize func(summarize.Caller) bool
}

// maxBodyMB is the most that a conversation can be.
const maxBodyMB = dialect.MaxDocumentBytes >> 20

// memoryPerBodyByte allows for a new history's copies as it is parsed and stored, and for the caches.
const memoryPerBodyByte = 8

func (f *proxyFlags) logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

// A runningProxy is a server and the store under it.
type runningProxy struct {
	*proxy.Server
	store io.Closer
}

// stop gives the requests in flight until ctx ends.
func (p *runningProxy) stop(ctx context.Context) error {
	return errors.Join(p.Stop(ctx), p.store.Close())
}

// start opens the store and starts a proxy. The caller sets c's Listen, Logger
// and upstreams, and any Tokens, Certificate and Relay.Known.
func (f *proxyFlags) start(ctx context.Context, c proxy.Config) (*runningProxy, error) {
	switch {
	case f.Budget < 0:
		return nil, usageError{errors.New("--budget must be a positive number of tokens")}
	case f.MaxBodyMB < 1 || f.MaxBodyMB > maxBodyMB:
		return nil, usageError{fmt.Errorf("--max-body-mb must be from 1 to %d", maxBodyMB)}
	case f.MaxInFlightMB < 0 || f.MaxInFlightMB > math.MaxInt32:
		return nil, usageError{errors.New("--max-in-flight-mb must be a positive number of MiB, such as 512")}
	}
	c.Engine, c.Retain = f.config(), time.Duration(f.Retain)
	c.Recall = f.Recall != "off"
	summarizers, err := f.client()
	if err != nil {
		return nil, err
	}
	c.Relay = relay.Config{Budget: f.Budget, Known: c.Relay.Known, Thinking: relay.ThinkingPolicy(f.Thinking), MaxBodyBytes: int64(f.MaxBodyMB) << 20}
	c.Relay.Summarizer = onlyIf(f.maySummarize, summarizers.For)
	bounded.LimitHeap()
	c.Relay.InFlight = bounded.NewGate(cmp.Or(int64(f.MaxInFlightMB)<<20, bounded.Memory()/memoryPerBodyByte))
	if c.Store, err = f.open(ctx); err != nil {
		return nil, err
	}
	server, err := proxy.Start(c)
	if err != nil {
		return nil, errors.Join(err, c.Store.Close())
	}
	return &runningProxy{server, c.Store}, nil
}

type proxyCmd struct {
	upstreamFlags
	proxyFlags

	Listen    string        `default:"127.0.0.1:8787" help:"The host and port to listen on. Beyond loopback it needs --token-file."`
	TokenFile string        `type:"path" placeholder:"FILE" help:"Access tokens, one a line as TENANT TOKEN. Every request then needs one."`
	TLSCert   string        `name:"tls-cert" and:"tls" type:"path" placeholder:"FILE" help:"A PEM certificate chain, to serve HTTPS."`
	TLSKey    string        `name:"tls-key" and:"tls" type:"path" placeholder:"FILE" help:"The PEM key of that certificate."`
	Drain     time.Duration `default:"25s" help:"How long requests in flight have to finish after a signal to stop."`
	Child     bool          `env:"-" help:"Serve the program that started it: print the URL on standard output, and stop when standard input closes."`
}

func (*proxyCmd) Help() string {
	return `Point an agent's base URL at the proxy, and its conversation never outgrows the
model's window. The agent keeps its own key, which is passed on and never stored.

Example:

    pleat proxy --upstream https://api.anthropic.com --summarizer-model same
    ANTHROPIC_BASE_URL=http://127.0.0.1:8787 my-agent`
}

func (c *proxyCmd) Run(ctx context.Context, con *console) error {
	if _, _, err := net.SplitHostPort(c.Listen); err != nil {
		return usageError{fmt.Errorf("--listen %s: want a host and a port, as in 127.0.0.1:8787", c.Listen)}
	} else if c.Drain < 0 {
		return usageError{errors.New("--drain must be a positive duration, such as 25s")}
	}
	config, err := c.access()
	if err != nil {
		return usageError{err}
	}
	if config.Upstream, config.Named, err = c.upstreams(); err != nil {
		return err
	}
	log := c.logger(con.err)
	config.Listen, config.Logger = c.Listen, log

	signaled, restore := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer restore()
	p, err := c.start(signaled, config)
	if errors.Is(err, proxy.ErrExposed) {
		return usageError{fmt.Errorf("--listen %s: %w. Listen on 127.0.0.1, or add --token-file", c.Listen, err)}
	} else if err != nil {
		return err
	}
	var orphaned <-chan struct{}
	if c.Child {
		// The log's reader may be gone with the parent, and the store is still to be closed.
		signal.Ignore(syscall.SIGPIPE)
		fmt.Fprintln(con.out, p.URL())
		orphaned = closed(con.in)
	}
	select {
	case err = <-p.Failed():
	case <-orphaned:
	case <-signaled.Done():
	}
	restore() // a second signal ends the process at once
	log.Info("stopping once the requests in flight have finished", "at_most", c.Drain)
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.Drain)
	defer cancel()
	return errors.Join(err, p.stop(draining))
}

// closed tells when an input ends, as a pipe does however its writer dies.
func closed(in io.Reader) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, in) // an error is an end too
		close(done)
	}()
	return done
}

// access reads the tokens and the certificate.
func (c *proxyCmd) access() (config proxy.Config, err error) {
	if c.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(c.TLSCert, c.TLSKey)
		if err != nil {
			return config, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config.Certificate = &certificate
	}
	if c.TokenFile == "" {
		return config, nil
	}
	if c.Tenant != "" {
		return config, errors.New("each token names its tenant: leave out --tenant, or --token-file")
	}
	file, err := os.Open(c.TokenFile)
	if err != nil {
		return config, fmt.Errorf("--token-file: %w", err)
	}
	defer func() { _ = file.Close() }()
	if config.Tokens, err = proxy.ReadTokens(file); err != nil {
		return config, fmt.Errorf("%s: %w", c.TokenFile, err)
	}
	return config, nil
}
