package inspect

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/loopback"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/replay"
	"github.com/pleat/pleat/internal/store"
)

const (
	// cachedRuns is how many runs are kept between requests. One takes some 500 bytes a step.
	cachedRuns = 4
	searchHits = 50
)

// A Handler serves the page for one tenant's records. It changes none of them,
// though a search brings the store's index up to date.
type Handler struct {
	store  store.Store
	prices replay.Prices
	recall *recall.Recall
	runs   *lru.Cache[runKey, *run]
	// path cannot be guessed, which keeps out this machine's other users.
	path   string
	routes map[string]func(context.Context, *query) (any, error)
}

type runKey struct{ history, profile ident.ID }

// NewHandler returns a Handler that answers below its Path.
func NewHandler(s store.Store, prices replay.Prices) *Handler {
	runs, _ := lru.New[runKey, *run](cachedRuns) // Only a size below 1 fails.
	h := &Handler{store: s, prices: prices, recall: recall.New(s), runs: runs, path: "/" + strings.ToLower(rand.Text()) + "/"}
	h.routes = map[string]func(context.Context, *query) (any, error){
		"conversations": h.conversations, "latest": h.latest, "overview": h.overview,
		"page": h.page, "view": h.view, "node": h.node, "search": h.search,
	}
	return h
}

// Path returns the page's path. It is new for each Handler.
func (h *Handler) Path() string { return h.path }

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const served = "; connect-src 'self'"
	for name, value := range map[string]string{
		"Content-Security-Policy": thePage().policy + served + "; frame-ancestors 'none'",
		"Cache-Control":           "no-store", "Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff",
		"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
	} {
		w.Header().Set(name, value)
	}
	split := min(len(h.path), len(r.URL.Path))
	name := r.URL.Path[split:]
	switch route := h.routes[name]; {
	case loopback.FromWebPage(r):
		http.Error(w, "A web page of another origin may not use the inspector. Paste its URL into the address bar.", http.StatusForbidden)
	case !loopback.IsHost(r.Host):
		// A page can point a name of its own at 127.0.0.1, and is then of the same origin.
		http.Error(w, "The inspector answers only to localhost, 127.0.0.1 and [::1].", http.StatusForbidden)
	case subtle.ConstantTimeCompare([]byte(r.URL.Path[:split]), []byte(h.path)) == 0 || route == nil && name != "":
		http.Error(w, `Open the whole URL that "pleat inspect" printed. It is new at each start.`, http.StatusNotFound)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "The inspector only reads.", http.StatusMethodNotAllowed)
	case route == nil:
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, thePage().opening(served)+thePage().afterRecords) // Only a hang-up fails.
	default:
		record, err := route(r.Context(), &query{Values: r.URL.Query()})
		if err != nil {
			explain(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = encode(w, record) // Only a hang-up fails.
	}
}

// errChanged keeps a step's number from meaning another step.
var errChanged = errors.New("the conversation has changed since it was opened: refresh it")

func explain(w http.ResponseWriter, err error) {
	_, badQuery := errors.AsType[queryError](err)
	_, badSearch := errors.AsType[recall.RequestError](err)
	switch {
	case badQuery || badSearch:
		http.Error(w, err.Error(), http.StatusBadRequest)
	case errors.Is(err, errChanged):
		http.Error(w, err.Error(), http.StatusConflict)
	case errors.Is(err, store.ErrNotFound):
		http.Error(w, err.Error()+": it has been forgotten, or belongs to another store or tenant", http.StatusNotFound)
	default:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

// A query reads a request's parameters, and keeps the first error.
type query struct {
	url.Values
	err error
}

type queryError struct{ error }

func (q *query) fail(name string, err error) {
	if err != nil && q.err == nil {
		q.err = queryError{fmt.Errorf("%s: %w", name, err)}
	}
}

func (q *query) number(name string) int {
	n, err := strconv.ParseUint(q.Get(name), 10, 31)
	q.fail(name, err)
	return int(n)
}

func (q *query) handle(name string) ident.ID {
	id, err := ident.Parse(q.Get(name))
	q.fail(name, err)
	return id
}

func (q *query) runKey() runKey {
	key := runKey{history: q.handle("history")}
	if q.Get("profile") != "" {
		key.profile = q.handle("profile")
	}
	return key
}

func (h *Handler) conversations(ctx context.Context, q *query) (any, error) {
	from := q.number("from")
	if q.err != nil {
		return nil, q.err
	}
	return list(ctx, h.store, from)
}

// latest returns what a history has grown into. One that has branched stays as it is.
func (h *Handler) latest(ctx context.Context, q *query) (any, error) {
	history := q.handle("history")
	if q.err != nil {
		return nil, q.err
	}
	all, err := catalog.Open(ctx, h.store)
	if err != nil {
		return nil, err
	}
	if grown, err := all.Find(ctx, history.String()); err == nil {
		history = grown.History
	}
	return history, nil
}

// overview reads the run afresh. The requests that follow it use what it read.
func (h *Handler) overview(ctx context.Context, q *query) (any, error) {
	r, err := h.load(ctx, q)
	if err != nil {
		return nil, err
	}
	return r.overview(ctx, h.prices)
}

func (h *Handler) load(ctx context.Context, q *query) (*run, error) {
	key := q.runKey()
	if q.err != nil {
		return nil, q.err
	}
	r, err := loadRun(ctx, h.store, key.history, key.profile, func(store.StepKey) bool { return true })
	if err == nil {
		h.runs.Add(runKey{key.history, r.profile}, r)
	}
	return r, err
}

// run fails if any parameter that has been read was bad.
func (h *Handler) run(ctx context.Context, q *query) (*run, error) {
	if r, ok := h.runs.Get(q.runKey()); ok {
		return r, q.err
	}
	return h.load(ctx, q)
}

func (h *Handler) page(ctx context.Context, q *query) (any, error) {
	number := q.number("number")
	r, err := h.run(ctx, q)
	if err != nil {
		return nil, err
	}
	return r.page(ctx, min(number, len(r.messages)))
}

func (h *Handler) view(ctx context.Context, q *query) (any, error) {
	step, steps := q.number("step"), q.number("of")
	r, err := h.run(ctx, q)
	switch {
	case err != nil:
		return nil, err
	case steps != len(r.steps):
		return nil, errChanged
	case step >= steps:
		return nil, queryError{fmt.Errorf("there are only %d steps", steps)}
	}
	v, err := r.view(ctx, engine.NewPlayback(h.store), step, time.Now())
	if err == nil {
		v.describeOthers()
	}
	return v, err
}

func (h *Handler) node(ctx context.Context, q *query) (any, error) {
	id, from := q.handle("id"), q.number("from")
	r, err := h.run(ctx, q)
	if err != nil {
		return nil, err
	}
	u, err := r.unfold(ctx, id, from)
	if err == nil {
		u.describeOthers()
	}
	return u, err
}

func (h *Handler) search(ctx context.Context, q *query) (any, error) {
	search := recall.Query{Text: q.Get("text"), Handle: q.handle("history").String(), Limit: searchHits}
	if q.err != nil {
		return nil, q.err
	}
	if q.Get("exact") == "true" {
		search.Match = recall.Exact
	}
	return h.recall.Search(ctx, search)
}
