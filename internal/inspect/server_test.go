package inspect

import (
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/memory"
)

func (r *rig) say(texts ...string) *engine.View {
	request := engine.Request{Format: dialect.Chat, Budget: 1000}
	for _, text := range texts {
		request.Messages = append(request.Messages, messagetest.User(dialect.Chat, text))
	}
	return must(r.Fold(r.t.Context(), request))
}

func TestWhoIsAnswered(t *testing.T) {
	r := newRig(t, engine.Config{})
	r.say("The launch is on Friday.")
	r.openLatest()
	header := func(name, value string) func(*http.Request) {
		return func(r *http.Request) { r.Header.Set(name, value) }
	}
	for name, c := range map[string]struct {
		change func(*http.Request)
		status int
	}{
		"the address bar":   {header("Sec-Fetch-Site", "none"), http.StatusOK},
		"the page":          {header("Sec-Fetch-Site", "same-origin"), http.StatusOK},
		"a forwarded port":  {func(r *http.Request) { r.Host = "localhost:9000" }, http.StatusOK},
		"another site":      {header("Sec-Fetch-Site", "cross-site"), http.StatusForbidden},
		"another port":      {header("Sec-Fetch-Site", "same-site"), http.StatusForbidden},
		"another origin":    {header("Origin", "http://pages.example"), http.StatusForbidden},
		"a rebound name":    {func(r *http.Request) { r.Host = "localhost.pages.example:1234" }, http.StatusForbidden},
		"no secret":         {func(r *http.Request) { r.URL.Path = "/" }, http.StatusNotFound},
		"another's secret":  {func(q *http.Request) { q.URL.Path = NewHandler(memory.New(), testPrices).Path() }, http.StatusNotFound},
		"an unknown record": {func(r *http.Request) { r.URL.Path += "x" }, http.StatusNotFound},
		"a write":           {func(r *http.Request) { r.Method = http.MethodPost }, http.StatusMethodNotAllowed},
	} {
		for _, route := range []string{"", "overview"} {
			request := r.request(route)
			c.change(request)
			response := r.serve(request)
			if response.Code != c.status || c.status != http.StatusOK && strings.Contains(response.Body.String(), "Friday") {
				t.Errorf("%s, at %q: %d %.80s, want %d", name, route, response.Code, response.Body, c.status)
			}
			if policy := response.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
				t.Errorf("%s, at %q: the policy is %q", name, route, policy)
			}
		}
	}
}

func TestBadRequests(t *testing.T) {
	r := newRig(t, engine.Config{})
	r.say("Hello.")
	r.openLatest()
	unknown := ident.Sum("test").String()
	for _, c := range []struct {
		route  string
		pairs  []string
		status int
		says   string
	}{
		{"overview", []string{"history", "nonsense"}, http.StatusBadRequest, "history:"},
		{"overview", []string{"history", unknown}, http.StatusNotFound, "forgotten"},
		{"conversations", []string{"from", "-1"}, http.StatusBadRequest, "from:"},
		{"conversations", []string{"from", "2000000000"}, http.StatusOK, `"conversations":[]`},
		{"page", []string{"number", "2000000000"}, http.StatusOK, "[]"},
		{"page", nil, http.StatusBadRequest, "number:"},
		{"view", []string{"step", "1", "of", "1"}, http.StatusBadRequest, "only 1 steps"},
		{"view", []string{"step", "0", "of", "2"}, http.StatusConflict, "refresh"},
		{"node", []string{"id", unknown, "from", "0"}, http.StatusNotFound, "forgotten"},
		{"search", []string{"text", " "}, http.StatusBadRequest, "empty"},
	} {
		if response := r.serve(r.request(c.route, c.pairs...)); response.Code != c.status || !strings.Contains(response.Body.String(), c.says) {
			t.Errorf("%s %q: %d %s, want %d and %q", c.route, c.pairs, response.Code, response.Body, c.status, c.says)
		}
	}
}

func TestReadingChangesNothing(t *testing.T) {
	r := newRig(t, engine.Config{})
	r.say("The parcel of another conversation.")
	r.say("Hello.", "Where is the parcel?")
	dump := func() (all store.Records) {
		if err := r.Store().Dump(t.Context(), func(more *store.Records) error { all.Append(more); return nil }); err != nil {
			t.Fatal(err)
		}
		return all
	}
	before := dump()
	r.openLatest()
	r.read(r.view(0).selection)
	if hits := get[[]recall.Hit](r, "search", "text", "parcels"); len(hits) != 1 || hits[0].Index != 1 {
		t.Errorf("the hits are %v, want this conversation's message 1", hits)
	}
	if hits := get[[]recall.Hit](r, "search", "text", "parcels", "exact", "true"); len(hits) != 0 {
		t.Errorf("the exact hits are %v, want none", hits)
	}
	if !reflect.DeepEqual(dump(), before) {
		t.Error("the store's records changed")
	}
}

func TestAConversationGrowsAndIsForgotten(t *testing.T) {
	r := newRig(t, engine.Config{})
	r.say("One.")
	r.openLatest()
	grown := r.say("One.", "Two.").History
	if latest := get[ident.ID](r, "latest"); latest != grown {
		t.Errorf("it has grown into %s, want %s", latest, grown)
	}
	must(r.Forget(t.Context(), must(r.Store().Conversations(t.Context()))))
	for _, route := range []string{"overview", "page", "view"} {
		if response := r.serve(r.request(route, "number", "0", "step", "0", "of", "1")); response.Code != http.StatusNotFound {
			t.Errorf("%s after forgetting: %d %s", route, response.Code, response.Body)
		}
	}
}
