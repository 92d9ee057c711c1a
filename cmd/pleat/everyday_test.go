package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/proxy"
	"github.com/pleat/pleat/internal/relay"
	"github.com/pleat/pleat/internal/store/stores"
)

// workForADay sends through a standing proxy the requests of two agents in two folders, and one for a title.
func workForADay(t *testing.T, path string) {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"choices":[{"message":{"role":"assistant","content":"Done"}}],"usage":{"prompt_tokens":%d,"completion_tokens":1}}`, len(body)/4)
	}))
	defer provider.Close()
	s, err := stores.Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = s.Close() }()
	upstream, _ := url.Parse(provider.URL)
	server, err := proxy.Start(proxy.Config{Listen: "127.0.0.1:0", Upstream: upstream, Store: s, Relay: relay.Config{Budget: 2000}})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = server.Stop(t.Context()) }()
	post := func(fields, messages string) {
		response, err := http.Post(server.URL()+"/v1/chat/completions", "application/json", strings.NewReader(`{`+fields+`,"messages":[`+messages+`]}`))
		if err != nil || response.StatusCode != http.StatusOK {
			t.Fatal(response, err)
		}
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
	}
	const agent = `"model":"large","tools":[{"type":"function","function":{"name":"ls"}}]`
	opening := func(folder, task string) string {
		return `{"role":"system","content":"Current working directory: ` + folder + `"},{"role":"user","content":"` + task + `"}`
	}
	history := opening("/src/shop", "Fix the invoices")
	for i := range 12 {
		post(agent, history)
		history += fmt.Sprintf(`,{"role":"assistant","content":"Done"},{"role":"user","content":"Part%d %s"}`, i, strings.Repeat("and more ", 150))
	}
	post(agent, opening("/src/blog", "Write about invoices"))
	post(`"model":"small"`, `{"role":"user","content":"A title for invoices, invoices"}`)
}

func TestTheNextDay(t *testing.T) {
	testParser(t) // clears the variables
	path := filepath.Join(t.TempDir(), "pleat.db")
	workForADay(t, path)
	pleat := func(line string) string {
		t.Helper()
		var out bytes.Buffer
		if status := run(t.Context(), append(strings.Fields(line), "--store", path), &console{os.Stdin, &out, &out}); status != 0 {
			t.Fatalf("%s: %s", line, &out)
		}
		return out.String()
	}
	const date = `\d{4}-\d\d-\d\d \d\d:\d\d`
	for _, test := range []struct{ line, has, lacks string }{
		{"list", date + ` +/src/blog +large +Write about invoices\n.*/src/shop +large +Fix the invoices\nLeft out 1 side request`, "A title"},
		{"list --all", `- +small +A title`, "Left out"},
		{"list --json", `"model":"small","side":true}\n.*"project":"/src/blog","model":"large"}`, "Left out"},
		{"list --project shop --since 1h", "Fix the invoices", "blog"},
		{"list --project /src", "(?s)blog.*shop", "title"},
		{"list --since 2999-01-01", "No conversation matches", "invoices"},
		{"search invoices --limit 2", `(?s)(invoices\n  in pleat:\w+, ` + date + `, /src/\w+, large\n.*){2}`, "A title"},
		{"search invoices --json", `A title.*"conversation":"pleat:\w+","used":"[^"]+","model":"small","side":true`, "  in "},
		{"search invoices --project blog --limit 1", "Write about", "Fix"},
		{"search invoices --since 2999-01-01", "No message matches within", "Fix"},
		{"search title", "Only side requests match", "A title"},
		{"stats", `(?s)\ntotal +14 .*\n/src/blog +1 .*\n/src/shop +12 .*Fix the invoices\nand 1 more`, "No usage"},
		{"stats --project shop --json", `^{"total":{"replies":{"calls":12,.*?"refolds":[1-9]`, "blog"},
	} {
		if out := pleat(test.line); !regexp.MustCompile(test.has).MatchString(out) || strings.Contains(out, test.lacks) {
			t.Errorf("%s: want %s and no %q:\n%s", test.line, test.has, test.lacks, out)
		}
	}

	// Any handle opens its conversation: a message's, and the nodes' and the cut's that a view of it has.
	handles := regexp.MustCompile(`pleat:\w{24}`)
	found := handles.FindAllString(pleat("search Part0 --limit 1"), -1)
	whole := pleat("export " + found[1])
	file := filepath.Join(t.TempDir(), "whole.jsonl")
	if err := os.WriteFile(file, []byte(whole), 0o600); err != nil {
		t.Fatal(err)
	}
	inView := handles.FindAllString(pleat("fold --budget 1000 "+file), -1)
	if len(inView) < 3 || !strings.Contains(whole, "Part10") {
		t.Fatalf("the view has the handles %v, of:\n%s", inView, whole)
	}
	for _, handle := range append(inView, found[0]) {
		if got := pleat("export " + handle); got != whole {
			t.Errorf("%s opens:\n%s", handle, got)
		}
	}
}
