// Package relay folds provider requests on their way out. Its Transport is the
// one request path of both the proxy and the library.
package relay

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/pleat/pleat/internal/bounded"
	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/model"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/summarize"
)

// DefaultMaxBodyBytes holds a history of some 50 million tokens of text.
const DefaultMaxBodyBytes = 256 << 20

// A Folder decides what a request's model gets, and learns from the outcome.
// An *engine.Engine is one. Each view comes back to the Folder that made it.
type Folder interface {
	Reader() *dialect.Reader
	Fold(ctx context.Context, r engine.Request) (*engine.View, error)
	Record(ctx context.Context, v *engine.View, c engine.Call) error
	Overflowed(ctx context.Context, v *engine.View, tokens, limit int) error
	Unbind(ctx context.Context, v *engine.View) error
}

// A ThinkingPolicy says what becomes of thinking once the history before it has changed.
type ThinkingPolicy string

// The policies. Any other value means ThinkingAuto.
const (
	// ThinkingAuto chooses by the host and the model.
	ThinkingAuto  ThinkingPolicy = "auto"
	ThinkingKeep  ThinkingPolicy = "keep"
	ThinkingStrip ThinkingPolicy = "strip"
)

// Config configures a Transport. Its zero value is usable.
type Config struct {
	// Base sends the requests. Nil means http.DefaultTransport.
	Base http.RoundTripper
	// Budget is the most input tokens a request may have, as its provider counts
	// them. Zero means the model's window, less room for the reply.
	Budget int
	// Known, unless nil, tells what the agent believes of a model at a URL's Host. It is called for each request.
	Known func(host, name string) model.Known
	// Summarizer returns the one for a request. Where either is nil, digests serve.
	Summarizer func(summarize.Caller) produce.Summarizer
	Thinking   ThinkingPolicy
	// Project is the folder that the agent works in. If empty, it is taken from a known agent's prompt.
	Project string
	// Recall, unless nil, answers the tools that are then offered to the model, and finds passages.
	Recall *recall.Recall
	// MaxBodyBytes bounds a request that is folded, after decompression.
	// Zero means DefaultMaxBodyBytes.
	MaxBodyBytes int64
	// InFlight bounds those requests together, each until its reply begins. Nil means no bound.
	InFlight *bounded.Gate
	// After times how long a reply's opening is held back. Nil means time.After.
	// A nil channel holds it until the reply has begun, as virtual time must.
	After func(time.Duration) <-chan time.Time
	// Logger, if nil, logs nothing.
	Logger *slog.Logger
	// Observer, if nil, is told nothing.
	Observer Observer
}

// An Observer is told what a Transport does, from many goroutines at once.
type Observer interface {
	// Answered is called once for each request, when its status is known.
	// The status is 0 if no response came.
	Answered(format message.Format, action Action, status int)
	// Sent is called for each view, with the time that pleat took to make it.
	Sent(v *engine.View, took time.Duration)
	// Recovered is called before a refused request is sent again.
	Recovered(r Recovery)
	// Used is called with a reply's usage, and Spent with a summary's.
	Used(u api.Usage)
	Spent(u api.Usage)
	// Recalled is called for each round of pleat's tools, and each message that gets passages.
	Recalled(r Recalled)
	// Continued is called, beside Used, with the usage of each call after a reply's first.
	Continued(u api.Usage)
}

// Recalled counts what a model got back.
type Recalled struct {
	// Calls includes those that Failed.
	Calls, Failed, Passages int
	// Tokens is the size of it all.
	Tokens int
}

type unobserved struct{}

func (unobserved) Answered(message.Format, Action, int) {}
func (unobserved) Sent(*engine.View, time.Duration)     {}
func (unobserved) Recovered(Recovery)                   {}
func (unobserved) Used(api.Usage)                       {}
func (unobserved) Recalled(Recalled)                    {}
func (unobserved) Continued(api.Usage)                  {}
func (unobserved) Spent(api.Usage)                      {}

// A Transport folds the conversations in the requests that it sends, and passes
// all other requests on. Its own refusals are responses in the provider's shape.
type Transport struct {
	folder  Folder
	config  Config
	windows *model.Windows
	quirks  *model.QuirkCache
	// warned holds the warnings that have been logged, each of which is logged once.
	warned sync.Map
	// slots holds the *slots of each host.
	slots sync.Map
}

// New returns a Transport that folds with folder.
func New(folder Folder, c Config) *Transport {
	c.Base = reconnecting{cmp.Or(c.Base, http.DefaultTransport)}
	c.MaxBodyBytes = cmp.Or(c.MaxBodyBytes, DefaultMaxBodyBytes)
	c.InFlight = cmp.Or(c.InFlight, bounded.NewGate(math.MaxInt64/2))
	if c.After == nil {
		c.After = time.After
	}
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	c.Observer = cmp.Or[Observer](c.Observer, unobserved{})
	return &Transport{folder: folder, config: c, windows: model.NewWindows(c.Base, c.Logger), quirks: model.NewQuirkCache()}
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, action, err := t.relay(request)
	status := 0
	if err == nil {
		status = response.StatusCode
	}
	route, _ := dialect.Match(request.URL.Path)
	t.config.Observer.Answered(route.Format, action, status)
	return response, err
}

func (t *Transport) relay(request *http.Request) (*http.Response, Action, error) {
	if strings.EqualFold(request.Header.Get("Upgrade"), "websocket") {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return refuse(request, api.Problem{
			Status: http.StatusUpgradeRequired, Code: "pleat_no_websocket",
			Message: "a conversation over a WebSocket cannot be folded. Send it over HTTP.",
		}), Refused, nil
	}
	if request.Method != http.MethodPost || request.Body == nil {
		response, err := t.config.Base.RoundTrip(request)
		return response, Passed, err
	}
	route, ok := dialect.Match(request.URL.Path)
	if !ok {
		response, err := t.passUnknown(request)
		return response, Passed, err
	}
	if api.Signed(request) {
		response, err := t.passSigned(request)
		return response, Passed, err
	}
	x := &exchange{t: t, request: request, route: route, action: Refused, claim: t.config.InFlight.Claim(request.Context())}
	response, err := x.run()
	if err != nil {
		x.claim.Release()
	}
	return response, x.action, err
}

// warnOnce logs what would otherwise be logged for every request of a conversation.
// The message and its subject come from a small, fixed set.
func (t *Transport) warnOnce(message string, subject slog.Attr) {
	if _, logged := t.warned.LoadOrStore(message+subject.String(), true); !logged {
		t.config.Logger.Warn(message, subject)
	}
}

// refuse answers a request in its provider's stead.
func refuse(request *http.Request, p api.Problem) *http.Response {
	body, header := dialect.OfRequest(request).WriteProblem(p), p.Header()
	header.Set(ActionHeader, string(Refused))
	return &http.Response{
		StatusCode: p.Status, Status: fmt.Sprint(p.Status, " ", http.StatusText(p.Status)),
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: header, Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
		Request: request,
	}
}
