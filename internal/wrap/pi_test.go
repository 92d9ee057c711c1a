package wrap

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/model"
)

func TestPiAddsUpstreamsAsItGoes(t *testing.T) {
	p := setup{command: "pi -p hi", upstream: "https://given.test"}.prepare(t)
	want(t, "arguments", strings.Join(p.plan.Args[1:], " "), "--extension "+p.plan.Files[0].Path+" -p hi")
	secret := regexp.MustCompile(`secret = "(\w+)"`).FindSubmatch(p.plan.Files[0].Data)[1]
	ask := func(secret, base, address string) *httptest.ResponseRecorder {
		r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(`{"model":"m","window":9000,"base":"`+base+`","url":"`+address+`"}`))
		r.Header.Set("Authorization", "Bearer "+secret)
		w := httptest.NewRecorder()
		p.ServeHTTP(w, r)
		return w
	}
	want(t, "without the secret", ask("guess", "https://a.test", "https://a.test/v1/messages").Code, http.StatusForbidden)
	want(t, "upstreams so far", len(p.upstreams), 0)

	for _, c := range []struct{ base, address, want string }{
		{"https://first.test/x/", "https://first.test/x/v1/messages", "https://given.test/v1/messages"},
		{"https://b.test", "https://b.test/chat/completions", "https://b.test/chat/completions"},
		{"https://c.test/{ACCOUNT}", "https://c.test/mine/responses", "https://c.test/mine/responses"},
		{"https://d.test", "https://d.test/unknown", "around the proxy, to "},
		{"https://e.test", "", "around the proxy, to "},
	} {
		want(t, c.base, p.destination(ask(string(secret), c.base, c.address).Body.String()), c.want)
	}
	want(t, "window", p.Known("b.test", "m"), model.Known{Window: 9000, Ceiling: 9000})
	want(t, "notes", len(p.Notes()), 2)

	want(t, "a command's arguments", len(setup{command: "pi install x"}.prepare(t).plan.Args), 3)
}
