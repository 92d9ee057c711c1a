package dialect_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
)

func TestMatch(t *testing.T) {
	for path, want := range map[string]api.Route{
		"/v1/messages":                           {Format: dialect.Anthropic, Purpose: api.Generate, Base: "/v1"},
		"/anthropic/v1/messages/count_tokens":    {Format: dialect.Anthropic, Purpose: api.Count, Base: "/anthropic/v1"},
		"/chat/completions":                      {Format: dialect.Chat, Purpose: api.Generate, Base: ""},
		"/openai/deployments/x/chat/completions": {Format: dialect.Chat, Purpose: api.Generate, Base: "/openai/deployments/x"},
		"/v1/chat/completions/input_tokens":      {Format: dialect.Chat, Purpose: api.Count, Base: "/v1"},
		"/v1/responses/":                         {Format: dialect.Responses, Purpose: api.Generate, Base: "/v1"},
		"/v1/responses/compact":                  {Format: dialect.Responses, Purpose: api.Compact, Base: "/v1"},
		"/v1/messages/batches":                   {},
		"/v1/responses/resp_1/cancel":            {},
		"/v1/threads/thread_1/messages":          {},
		"/v1/completions":                        {},
		"":                                       {},
	} {
		if got, ok := dialect.Match(path); got != want || ok != (want != api.Route{}) {
			t.Errorf("Match(%q) = %v, %t, want %v", path, got, ok, want)
		}
	}
}

func TestResolve(t *testing.T) {
	for _, c := range [][3]string{
		{"https://h", "/v1/messages?beta=true", "https://h/v1/messages?beta=true"},
		{"https://h/", "/chat/completions", "https://h/v1/chat/completions"},
		{"https://h/v1", "/v1/responses", "https://h/v1/responses"},
		{"https://h/v1/", "/responses", "https://h/v1/responses"},
		{"https://h", "/api/ps", "https://h/api/ps"},
		{"https://h/.", "/chat/completions", "https://h/chat/completions"},
		{"https://h/api", "/v1/chat/completions", "https://h/api/v1/chat/completions"},
		{"https://h/v1beta/openai/", "/v1/chat/completions", "https://h/v1beta/openai/chat/completions"},
		{"https://h/v1/account/gateway/anthropic", "/v1/messages", "https://h/v1/account/gateway/anthropic/v1/messages"},
		{"https://h/backend-api/codex", "/responses", "https://h/backend-api/codex/responses"},
		{"https://h/v1?version=2", "/v1/models/a%2Fb?x=1", "https://h/v1/models/a%2Fb?version=2&x=1"},
		{"https://h", "http://other.invalid//else/where", "https://h//else/where"},
	} {
		upstream, err := api.ParseBase(c[0])
		if err != nil {
			t.Fatal(err)
		}
		request, err := url.ParseRequestURI(c[1])
		if err != nil {
			t.Fatal(err)
		}
		if got := api.Resolve(upstream, request).String(); got != c[2] {
			t.Errorf("%s + %s = %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestParseBaseRefusesWithoutQuoting(t *testing.T) {
	for _, text := range []string{"", "secret.example", "ftp://secret", "https://me:secret@h", "http://h:secret"} {
		if _, err := api.ParseBase(text); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("ParseBase(%q): %v", text, err)
		}
	}
}
