package inspect

import (
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/replay"
	"github.com/pleat/pleat/internal/stats"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/memory"
)

var testPrices = stats.Prices{Prices: replay.Prices{Input: 3, CacheWrite: 1.25, CacheRead: 0.1}, Output: 5}

var formats = []message.Format{dialect.Chat, dialect.Responses, dialect.Anthropic, dialect.Gemini}

// A rig is an engine, and a reader of its store that asks what the page does.
type rig struct {
	t testing.TB
	*engine.Engine
	handler *Handler
	open    overview
}

func newRig(t testing.TB, c engine.Config) *rig { return newRigOver(t, memory.New(), c) }

func newRigOver(t testing.TB, s store.Store, c engine.Config) *rig {
	e := must(engine.New(s, c))
	t.Cleanup(e.Close)
	return &rig{t: t, Engine: e, handler: NewHandler(s, testPrices)}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func generate(f message.Format, o messagetest.Options) []*message.Message {
	return messagetest.Conversation(rand.New(rand.NewPCG(7, uint64(len(f.String())))), f, o)
}

// replay returns the report, and each step's key and view.
func (r *rig) replay(request engine.Request) (report *replay.Report, keys []store.StepKey, views [][]*message.Message) {
	report = must(replay.Run(r.t.Context(), r.Engine, request, testPrices.Prices, func(_ int, v *engine.View) error {
		keys, views = append(keys, v.Step), append(views, v.Messages)
		return nil
	}))
	return report, keys, views
}

func (r *rig) request(route string, pairs ...string) *http.Request {
	query := url.Values{"history": {r.open.History.String()}, "profile": {r.open.Run.String()}}
	for i := 0; i < len(pairs); i += 2 {
		query.Set(pairs[i], pairs[i+1])
	}
	return httptest.NewRequestWithContext(r.t.Context(), http.MethodGet, "http://127.0.0.1:1234"+r.handler.Path()+route+"?"+query.Encode(), nil)
}

func (r *rig) serve(request *http.Request) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	r.handler.ServeHTTP(response, request)
	return response
}

func get[T any](r *rig, route string, pairs ...string) (record T) {
	r.t.Helper()
	response := r.serve(r.request(route, pairs...))
	if err := json.Unmarshal(response.Body.Bytes(), &record); err != nil {
		r.t.Fatalf("%s %v: %d %.200s: %v", route, pairs, response.Code, response.Body, err)
	}
	return record
}

// openLatest opens the conversation that was used last.
func (r *rig) openLatest() *overview {
	r.t.Helper()
	return r.openHistory(get[listing](r, "conversations", "from", "0").Conversations[0].History)
}

func (r *rig) openHistory(history ident.ID) *overview {
	r.t.Helper()
	r.open = get[overview](r, "overview", "history", history.String(), "profile", "")
	return &r.open
}

func (r *rig) view(step int) view {
	r.t.Helper()
	return get[view](r, "view", "step", strconv.Itoa(step), "of", strconv.Itoa(len(r.open.Steps)))
}

func (r *rig) unfold(n node) unfolding {
	r.t.Helper()
	return get[unfolding](r, "node", "id", n.ID.String(), "from", strconv.Itoa(n.From))
}

// read returns the messages of a selection.
func (r *rig) read(s selection) (messages []shownMessage) {
	r.t.Helper()
	for _, p := range s.Parts {
		if !p.Other.IsZero() {
			messages = append(messages, s.Others[p.Other])
		}
		for i := p.From; i < p.To && p.Other.IsZero(); i += pageMessages - i%pageMessages {
			page := get[[]shownMessage](r, "page", "number", strconv.Itoa(i/pageMessages))
			messages = append(messages, window(page, i%pageMessages, p.To-i)...)
		}
	}
	return messages
}

func (r *rig) expect(what string, got []shownMessage, want []*message.Message, exactly bool) {
	r.t.Helper()
	if len(got) != len(want) {
		r.t.Fatalf("%s has %d messages, want %d", what, len(got), len(want))
	}
	for i, m := range want {
		if messagetest.Parse(got[i].Raw).ID != messagetest.Parse(string(m.Raw)).ID || exactly && got[i].Raw != string(m.Raw) {
			r.t.Fatalf("%s, message %d (-want +got):\n%s", what, i, cmp.Diff(string(m.Raw), got[i].Raw))
		}
	}
}
