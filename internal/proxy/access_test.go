package proxy

import (
	"net/http"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	redToken     = "red-0123456789abcdef"
	blueToken    = "blue-0123456789abcdef"
	metricsToken = "metrics-0123456789abcdef"
	tokenFile    = "red " + redToken + "\nblue " + blueToken + "\n@metrics " + metricsToken + "\n"
)

func testTokens(t testing.TB) Tokens {
	t.Helper()
	tokens, err := ReadTokens(strings.NewReader(tokenFile))
	if err != nil {
		t.Fatal(err)
	}
	return tokens
}

func TestReadTokensAsEditorsSaveThem(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(tokenFile)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"\uFEFF" + strings.ReplaceAll(tokenFile, "\n", "\r\n"), wide, "# teams\r" + tokenFile, "# teams\n\n  red\t" + redToken + " # since May"} {
		tokens, err := ReadTokens(strings.NewReader(text))
		if tenant, _ := tokens.tenantOf(redToken); err != nil || tenant != "red" {
			t.Errorf("%q: got %q, %v", text, tenant, err)
		}
	}
	for text, want := range map[string]string{
		"# none\n":              "no token",
		redToken:                "line 1: want a tenant",
		"red 0123456789":        "at least 16",
		"red " + redToken + "/": "at least 16",
		strings.Repeat("é", 65) + " " + redToken: "up to 64",
		strings.Repeat("é", 64) + " short":       "the token comes second",
		"@red " + redToken:                       "a tenant is",
		tokenFile + "green " + blueToken:         "line 4 repeats the token of line 2",
	} {
		if _, err := ReadTokens(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "0123") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

// FuzzReadTokens wants whatever else a file holds neither to change whose a token is nor to put it in an error.
func FuzzReadTokens(f *testing.F) {
	f.Add("# teams\r", " # since May\nblue "+blueToken)
	f.Add("\uFEFF", "\ngreen "+redToken)
	f.Fuzz(func(t *testing.T, before, after string) {
		tokens, err := ReadTokens(strings.NewReader(before + "\nred " + redToken + " " + after))
		if err != nil {
			if strings.Contains(err.Error(), redToken) {
				t.Fatalf("the error has the token: %v", err)
			}
			return
		}
		isUTF16 := strings.HasPrefix(before, "\xff\xfe") || strings.HasPrefix(before, "\xfe\xff")
		if tenant, _ := tokens.tenantOf(redToken); tenant != "red" && !isUTF16 {
			t.Fatalf("the token is that of %q", tenant)
		}
		if tenant, ok := tokens.tenantOf(""); ok {
			t.Fatalf("no token admits to %q", tenant)
		}
	})
}

func TestWhoIsAdmitted(t *testing.T) {
	upstream := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })
	open, guarded := start(t, upstream, Config{}), start(t, upstream, Config{Tokens: testTokens(t)})
	const passed = http.StatusTeapot
	for _, c := range []struct {
		server       *testServer
		path, header string
		want         int
	}{
		{open, "/v1/models", "Sec-Fetch-Mode: cors", passed},
		{open, "/v1/models", "Host: LocalHost:1", passed},
		{open, "/health", "", passed},
		{open, "/v1/models", "Origin: https://page.invalid", http.StatusForbidden},
		{open, "/v1/models", "Origin: null", http.StatusForbidden},
		{open, "/v1/models", "Sec-Fetch-Site: same-site", http.StatusForbidden},
		{open, "/v1/models", "Host: rebound.invalid", http.StatusForbidden},
		{open, mcpPath, "Host: rebound.invalid", http.StatusForbidden},
		{open, "/v1/%2e%2e/admin", "", http.StatusForbidden},
		{open, mcpPath + "/", "Accept: text/event-stream", http.StatusMethodNotAllowed},
		{open, metricsPath, "", http.StatusOK},
		{open, ownPrefix + "other", "", http.StatusNotFound},

		{guarded, healthPath, "", http.StatusOK},
		{guarded, readyPath, "", http.StatusOK},
		{guarded, "/v1/models", "", http.StatusUnauthorized},
		{guarded, mcpPath, "", http.StatusUnauthorized},
		{guarded, metricsPath, "", http.StatusUnauthorized},
		{guarded, "/v1/models", "Authorization: Bearer " + redToken, http.StatusUnauthorized},
		{guarded, "/t/" + redToken + "0/v1/models", "", http.StatusUnauthorized},
		{guarded, "/t/" + redToken + "/v1/models", "Host: pleat.internal", passed},
		{guarded, "/v1/models", TokenHeader + ": " + redToken, passed},
		{guarded, "/t/" + redToken + "/v1/models", "Origin: https://page.invalid", http.StatusForbidden},
		{guarded, "/t/" + redToken + metricsPath, "", http.StatusForbidden},
		{guarded, "/t/" + metricsToken + "/v1/models", "", http.StatusForbidden},
		{guarded, "/t/" + metricsToken + metricsPath, "", http.StatusOK},
	} {
		if got, body := c.server.get(t, c.path, c.header); got != c.want {
			t.Errorf("%s with %q: got %d, want %d: %.200s", c.path, c.header, got, c.want, body)
		}
	}
}
