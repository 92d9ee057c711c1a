package relay

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/pleat/pleat/internal/agentlog"
	"github.com/pleat/pleat/internal/bounded"
	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/model"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/tiered"
)

const (
	// storeWait gives a client an error that it can retry, well before it would time out.
	storeWait = 10 * time.Second
	// recordTimeout bounds the recording of an outcome, which goes on after a hang-up.
	recordTimeout = 5 * time.Second
)

// An exchange is one request with a conversation, through all its attempts.
type exchange struct {
	t       *Transport
	request *http.Request
	route   api.Route
	// answered is closed when the response begins, or none will.
	answered chan struct{}

	// arrived is the body as it came, and text is the same decompressed, or nil.
	arrived, text *bytes.Buffer
	// claim is the memory that they take.
	claim *bounded.Claim
	// lent is set once the base transport has the bytes that arrived. It may read
	// them at any later time, so they cannot go back to the pool.
	lent     bool
	document *api.Document
	settings api.Request
	// fold is what the first attempt asks of the folder, and lessons say how a later one differs.
	fold    engine.Request
	lessons lessons

	// These describe the latest attempt.
	view      *engine.View
	sentBytes int
	status    int
	action    Action
	turn      turn
}

// A refusal is a problem that ends an exchange.
type refusal struct{ api.Problem }

func (r refusal) Error() string { return r.Message }

func (x *exchange) run() (*http.Response, error) {
	x.answered = make(chan struct{})
	defer close(x.answered)
	response, err := x.start()
	if r, ok := errors.AsType[refusal](err); ok {
		x.action = Refused
		x.release()
		response = refuse(x.request, r.Problem)
		x.describe(response.Header)
		return response, nil
	}
	return response, err
}

func (x *exchange) start() (*http.Response, error) {
	var err error
	arrival := x.t.folder.Reader().Arrival(x.route.Format)
	advance := arrival.Advance
	if encodingOf(x.request.Header) != "" {
		advance = func([]byte) {}
	}
	x.arrived, err = x.receive(x.request.Body, x.request.ContentLength, advance)
	_ = x.request.Body.Close()
	began := time.Now()
	if err == nil {
		if err = x.parse(arrival); errors.Is(err, jsontree.ErrLimit) {
			return nil, refusal{api.Problem{Status: http.StatusRequestEntityTooLarge, Code: "pleat_over_limit", Message: err.Error()}}
		} else if err != nil && !isRefusal(err) {
			x.t.warnOnce("a request could not be read, so it goes on unfolded and the provider will answer it", slog.Any("api", x.route.Format))
			return x.pass("unreadable")
		}
	}
	if err != nil {
		return nil, fmt.Errorf("read the request: %w", err)
	}
	if x.settings.Foreign {
		x.t.warnOnce("a request is in its model's own format, which pleat does not know, so it goes on unfolded", slog.Any("platform", x.route.Platform))
		return x.pass("unknown_body")
	}
	if field := x.settings.HeldBy; field != "" {
		x.t.warnOnce("the server holds part of this history, so it cannot be folded and goes on unchanged: have the agent send all of it, with store set to false and no cached content",
			slog.String("field", field))
		return x.pass(field)
	}
	if x.route.Purpose == api.Count && !slices.ContainsFunc(x.document.Messages, func(m *message.Message) bool { return m.Role == message.Assistant }) {
		return x.pass("no_history") // agents size a file this way, and need its true size
	}
	x.t.warnOfCompaction(x.document.Messages, x.settings.Compacts)
	x.lessons = lessons{quirks: x.t.quirks.Of(x.modelKey())}
	x.fold = x.foldRequest(x.lessons.quirks)
	return x.respond(began)
}

// parse reads the conversation and the settings out of the body.
func (x *exchange) parse(arrival *dialect.Arrival) (err error) {
	body := x.arrived
	if encoding := encodingOf(x.request.Header); encoding != "" {
		r, err := decompress(encoding, bytes.NewReader(body.Bytes()))
		if err != nil {
			return err
		}
		if x.text, err = x.receive(r, 0, nil); err != nil {
			return err
		}
		body = x.text
	}
	if x.document, err = arrival.Request(body.Bytes()); err != nil {
		return err
	}
	x.document.Model = cmp.Or(x.route.Model, x.document.Model)
	x.settings = dialect.ReadRequest(x.route, x.document)
	return nil
}

// pass sends the request as it arrived, and leaves the response alone.
func (x *exchange) pass(reason string) (*http.Response, error) {
	x.action, x.lent = Passed, true
	out := withBody(x.request, x.arrived.Bytes())
	defer x.release()
	response, err := x.t.config.Base.RoundTrip(out)
	if err == nil {
		markPassed(response, reason)
	}
	return response, err
}

func (x *exchange) foldRequest(quirks model.Quirks) engine.Request {
	c, d := &x.t.config, x.document
	need := model.Need{Purpose: x.route.Purpose, OutputCap: x.settings.OutputCap, Budget: c.Budget}
	if c.Known != nil {
		need.Known = c.Known(x.request.URL.Host, d.Model)
	}
	fit := x.t.windows.Fit(x.request, x.modelKey(), need)
	r := engine.Request{
		Format: x.route.Format, Model: d.Model, Preamble: d.Preamble, Messages: d.Messages,
		Budget: fit.Budget, Discovered: c.Budget == 0, Window: fit.Window, Upstream: fit.Upstream,
		Hold: x.settings.Compacts, StoreWait: storeWait, Recall: x.recall(quirks),
		KeepThinking: c.Thinking == ThinkingKeep ||
			c.Thinking != ThinkingStrip && (quirks.NeedsThinking || api.KeepsThinking(x.request.URL.Hostname(), d.Model)),
	}
	r.Project = cmp.Or(c.Project, agentlog.StatedFolder(d))
	if x.route.Purpose == api.Count {
		r.Mode = engine.Counting
	}
	if c.Summarizer != nil {
		r.Summarizer = c.Summarizer(x.caller(r))
	}
	return r
}

func (x *exchange) modelKey() model.Key {
	return model.Key{Host: x.request.URL.Host, Route: api.Route{Format: x.route.Format, Base: x.route.Base, Platform: x.route.Platform}, Name: x.document.Model}
}

func (x *exchange) dialect() api.Dialect { return dialect.Of(x.route.Format) }

// outgoing returns the request that carries a view, and its body if that is not the one that arrived.
func (x *exchange) outgoing(view *engine.View, quirks model.Quirks) (*http.Request, []byte) {
	lowered := quirks.MaxOutput > 0 && x.settings.OutputCap > quirks.MaxOutput
	if view.Unchanged && !lowered {
		x.lent = true
		return withBody(x.request, x.arrived.Bytes()), nil
	}
	var body []byte
	if messages := dialect.MarkStable(x.document, view.Messages, view.Stable.Message, view.Stable.Block); view.Layout.Tools == nil {
		body = x.document.Render(messages)
	} else {
		body = x.dialect().Offer(x.document, messages, listed(view.Layout.Tools))
	}
	if lowered {
		body = x.settings.WithOutputCap(body, quirks.MaxOutput)
	}
	out := withBody(x.request, body)
	out.Header.Del("Content-Encoding")
	return out, body
}

// send folds the request and sends its view.
func (x *exchange) send(began time.Time) (*call, error) {
	ctx := x.request.Context()
	view, err := x.t.folder.Fold(ctx, x.lessons.apply(x.fold))
	if err != nil {
		return nil, x.explain(err)
	}
	x.view, x.action = view, actionOf(view)
	x.t.windows.Announce(x.modelKey(), view.Cap)
	if warning := view.Terms.Warning; warning != "" {
		x.t.warnOnce(warning, slog.Any("api", x.route.Format))
	}

	out, body := x.outgoing(view, x.lessons.quirks)
	x.sentBytes = int(out.ContentLength)
	if x.route.Purpose != api.Count {
		took := time.Since(began)
		x.t.config.Observer.Sent(view, took)
		level, message := slog.LevelDebug, "sent"
		if view.Refolded {
			level, message = slog.LevelInfo, "refolded"
		}
		x.t.config.Logger.Log(ctx, level, message, "model", x.fold.Model, "messages", len(x.fold.Messages),
			"history_tokens", view.HistoryTokens, "view_tokens", view.Tokens, "budget", view.Budget,
			"clipped", view.Clipped, "stripped", view.Stripped, "cut", cutName(view), "took", took.Round(time.Microsecond))
	}
	c := &call{x: x, view: view, purpose: store.Reply}
	if view.Layout.Tools != nil {
		c.body = body
	}
	if err := c.send(out); err != nil {
		return nil, err
	}
	x.status = c.response.StatusCode
	return c, nil
}

func cutName(v *engine.View) string {
	if v.Cut.IsZero() {
		return "none"
	}
	return v.Cut.String()
}

// explain turns an error of the folder's into what the client is told.
func (x *exchange) explain(err error) error {
	if cause := x.request.Context().Err(); cause != nil {
		return cause
	}
	if tooLarge, ok := errors.AsType[*fold.TooLargeError](err); ok {
		if x.lessons.count(FromBulk) > 0 {
			return refusal{api.Problem{
				Status: http.StatusRequestEntityTooLarge, Code: "pleat_cannot_fold",
				Message: "the provider refuses this request for its bytes or images, and it cannot be folded further. Remove the largest attachment.",
			}}
		}
		x.t.config.Logger.Warn("refused a request that no fold can fit", "model", x.fold.Model, "needed", tooLarge.Needed, "budget", tooLarge.Budget)
		return refusal{api.Problem{Status: http.StatusBadRequest, Code: "pleat_cannot_fold", Message: tooLarge.Error()}}
	}
	if exhausted, ok := errors.AsType[*tiered.ExhaustedError](err); ok {
		x.t.config.Logger.Warn("refused a request that no tier can fit", "model", x.fold.Model, "estimate", exhausted.Estimate, "budget", exhausted.Effective)
		return refusal{api.Problem{Status: http.StatusBadRequest, Code: "pleat_cannot_fold", Message: exhausted.Error()}}
	}
	if hook, ok := errors.AsType[*engine.HookError](err); ok {
		x.t.config.Logger.Error("a hook failed", "error", hook)
		return refusal{api.Problem{Status: http.StatusInternalServerError, Code: "pleat_hook_failed", Message: hook.Error()}}
	}
	// The store's error may name hosts and users, so only the log has it.
	x.t.config.Logger.Error("the store failed", "error", err)
	return refusal{api.Problem{
		Status: http.StatusServiceUnavailable, Code: "pleat_store_unavailable",
		Message: "the store could not record this request, so it was not sent. Try again; pleat's log has the cause.",
	}}
}

// release gives up the request's body once no further attempt can need it.
// A reply may stream for minutes after that.
func (x *exchange) release() {
	if !x.lent {
		recycle(x.arrived)
	}
	recycle(x.text)
	x.claim.Release()
	x.settings.Tools = nil
	x.arrived, x.text, x.document, x.fold.Messages, x.fold.Summarizer = nil, nil, nil, nil, nil
}
