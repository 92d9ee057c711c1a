package proxy

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/record"
)

func TestRecallToolsKeepToTheTenant(t *testing.T) {
	s := start(t, fake.New(fake.Config{Window: testWindow, Model: agenttest.Model}), Config{Tokens: testTokens(t)})
	s.agent("ada", fake.Chat, "/t/"+redToken).Run(t, 20)
	red := s.tenants["red"]
	conversations, err := red.core.Store().Conversations(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	search := func(path string, headers ...string) string {
		call := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":{"query":"ada","handle":%q}}}`,
			record.SearchTool, conversations[0].History)
		_, body := s.fetch(t, http.MethodPost, path, call, append(headers, "Content-Type: application/json", "Accept: application/json, text/event-stream")...)
		return body
	}
	hit := regexp.MustCompile(`pleat:\w+ message \d+`)
	// An ingress on the same machine passes on its own host.
	for _, body := range []string{search("/t/" + redToken + mcpPath), search(mcpPath, TokenHeader+": "+redToken, "Host: pleat.invalid")} {
		if !hit.MatchString(body) {
			t.Errorf("its own tenant got %s", body)
		}
	}
	if body := search("/t/" + blueToken + mcpPath); hit.MatchString(body) || !strings.Contains(body, "another store or tenant") {
		t.Errorf("another tenant got %s", body)
	}

	if forgotten, err := red.forgetIdle(t.Context(), time.Now().Add(-time.Hour)); err != nil || forgotten.Conversations != 0 {
		t.Fatalf("got %+v and %v for a conversation in use", forgotten, err)
	}
	if _, err := red.forgetIdle(t.Context(), time.Now()); err != nil {
		t.Fatal(err)
	}
	if body := search("/t/" + redToken + mcpPath); !strings.Contains(body, "has been forgotten") {
		t.Errorf("a retired conversation gave %s", body)
	}
}
