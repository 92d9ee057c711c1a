package inspect

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"io"
	"net/http"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/loopback"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/stats"
	"github.com/pleat/pleat/internal/store"
)

// cachedRuns is how many runs are kept between requests. One takes some 800 bytes a step.
const cachedRuns = 4

// A Handler serves the page for one tenant's records. It changes none of them,
// though a search brings the store's index up to date.
type Handler struct {
	store  store.Store
	prices stats.Prices
	recall *recall.Recall
	runs   *lru.Cache[runKey, *run]
	// path cannot be guessed, which keeps out this machine's other users.
	path   string
	routes map[string]func(context.Context, *query) (any, error)
}

// A runKey's run may also be a profile, which stands for the first of its runs, or zero for the first of all.
type runKey struct{ history, run ident.ID }

// NewHandler returns a Handler that answers below its Path.
func NewHandler(s store.Store, prices stats.Prices) *Handler {
	runs, _ := lru.New[runKey, *run](cachedRuns) // Only a size below 1 fails.
	h := &Handler{store: rememberLineages(s), prices: prices, recall: recall.New(s), runs: runs, path: "/" + strings.ToLower(rand.Text()) + "/"}
	h.routes = map[string]func(context.Context, *query) (any, error){
		"conversations": h.conversations, "latest": h.latest, "news": h.news, "overview": h.overview,
		"page": h.page, "view": h.view, "node": h.node, "brief": h.brief, "search": h.search, "hits": h.hits,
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
