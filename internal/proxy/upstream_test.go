package proxy

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
)

func echo(name string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, name, " got ", r.URL.RequestURI(), " with ", r.Header.Get("X-Api-Key"))
	})
}

func named(t *testing.T, name, path string, h http.Handler) Upstreams {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	upstreams, err := ParseUpstreams([]string{name + "=" + server.URL + path})
	if err != nil {
		t.Fatal(err)
	}
	return upstreams
}

func TestARequestReachesOnlyTheUpstreamThatItNames(t *testing.T) {
	s := start(t, echo("default"), Config{Named: named(t, "second", "/api/v1?a=b", echo("second")), Tokens: testTokens(t)})
	for path, want := range map[string]string{
		"/v1/models":                                         "default got /v1/models with key",
		"/pleat/to/second/v1/models?c=d":                     "second got /api/v1/models?a=b&c=d with key",
		"/pleat/to/second/files/a%2Fb":                       "second got /api/v1/files/a%2Fb?a=b with key",
		"/pleat/to/second/pleat/to/second":                   "second got /api/v1/pleat/to/second?a=b with key",
		"/pleat/to/second/../x":                              "pleat_forbidden",
		"/pleat/to/third/v1/models":                          "with one of: second.",
		"/pleat/to//v1/models":                               "pleat_no_upstream",
		"/pleat/to/" + s.config.Upstream.Host + "/v1/models": "pleat_no_upstream",
		"/pleat/to%2Fsecond/v1/models":                       "pleat_no_route",
		LauncherPath:                                         "pleat_no_route",
	} {
		if _, got := s.get(t, "/t/"+redToken+path, "X-Api-Key: key"); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
	if status, _ := s.get(t, "/pleat/to/second/v1/models"); status != http.StatusUnauthorized {
		t.Errorf("a named upstream answered %d without a token", status)
	}
}

func TestANamedUpstreamIsFoldedAndCounted(t *testing.T) {
	provider := fake.New(fake.Config{Window: testWindow, Model: agenttest.Model})
	stranger := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Error("the default upstream got", r.URL) })
	s := start(t, stranger, Config{Named: named(t, "second", "", provider)})
	const steps = 20
	s.agent("ada", fake.Anthropic, NamedPrefix+"second").Run(t, steps)
	got := s.Totals()
	if got.Requests != steps || got.Views != steps || got.Refolds == 0 || got.ViewTokens == 0 || got.ViewTokens >= got.HistoryTokens {
		t.Errorf("the totals of %d steps are %+v", steps, got)
	}
}

func TestParseUpstreams(t *testing.T) {
	got, err := ParseUpstreams([]string{"http://old", "http://a/v1?key=secret", "b.2=https://b", "c=http://old", " c=http://c "})
	if err != nil || got.String() != "a b.2=b c=c" {
		t.Errorf("got %v, %v", got, err)
	}
	for _, entry := range []string{"", "a=", "=http://a", "a/b=http://a", "a=secret", "a=http://user:secret@a"} {
		if _, err := ParseUpstreams([]string{entry}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v", entry, err)
		}
	}
}

// FuzzParseUpstreams holds that an upstream which is taken has a host, and a name that is one part of a path.
func FuzzParseUpstreams(f *testing.F) {
	f.Add("https://a.test/v1?key=a=b")
	f.Add(" local.1=http://127.0.0.1:11434 ")
	f.Fuzz(func(t *testing.T, entry string) {
		upstreams, _ := ParseUpstreams([]string{entry})
		for name, base := range upstreams {
			if base.Host == "" || base.User != nil || url.PathEscape(name) != name {
				t.Errorf("%q gave %q at %q", entry, name, base)
			}
		}
	})
}
