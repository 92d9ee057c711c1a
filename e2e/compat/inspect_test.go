package compat

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/pleat/pleat/internal/inspect"
	"github.com/pleat/pleat/internal/replay"
	"github.com/pleat/pleat/internal/stats"
)

// TestTheInspectorShowsFormat1 asks as the page of that release did.
func TestTheInspectorShowsFormat1(t *testing.T) {
	s := open(t, copied(t, format1))
	handler := inspect.NewHandler(s.Store, stats.Prices{Prices: replay.Prices{Input: 3, CacheWrite: 1.25, CacheRead: 0.1}})
	get := func(answer any, format string, args ...any) {
		t.Helper()
		route, response := fmt.Sprintf(format, args...), httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://127.0.0.1"+handler.Path()+route, nil))
		if err := json.Unmarshal(response.Body.Bytes(), answer); err != nil {
			t.Fatalf("%s: %d %.200s", route, response.Code, response.Body)
		}
	}
	var listing struct{ Conversations []struct{ History string } }
	get(&listing, "conversations?from=0")
	folded := 0
	for _, c := range listing.Conversations {
		var run struct {
			Profile string
			Steps   []struct {
				At      int
				Cost    float64
				Refused string
			}
		}
		get(&run, "overview?history=%s&profile=", c.History)
		for i, step := range run.Steps {
			var view struct {
				Fates []struct {
					To     int
					Change string
				}
			}
			get(&view, "view?history=%s&profile=%s&step=%d&of=%d", c.History, run.Profile, i, len(run.Steps))
			if view.Fates[len(view.Fates)-1].To != step.At || (step.Cost == 0) != (step.Refused != "") {
				t.Errorf("step %d of %s is %+v, with the fates %+v", i, c.History, step, view.Fates)
			}
			for _, f := range view.Fates {
				if f.Change == "folded" {
					folded++
				}
			}
		}
	}
	if folded == 0 {
		t.Error("no step shows anything as folded")
	}
}
