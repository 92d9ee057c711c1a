package wrap

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"

	"github.com/pleat/pleat/internal/proxy"
)

func FuzzWithSettings(f *testing.F) {
	for _, seed := range []string{``, `[]`, `null`, `{"env":{"A":1,"A":2},}`, `{"\u0065nv":3} // x`, "{\"\xff\":1}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		merged, err := withSettings("", []byte(text), map[string]map[string]string{"env": {"A": "set"}})
		if err != nil {
			return
		}
		var got struct {
			Env struct{ A string } `json:"env"`
		}
		if err := decodeSettings("", merged, &got); err != nil || got.Env.A != "set" {
			t.Errorf("%q became %q: %v", text, merged, err)
		}
	})
}

// wantRedirectedOrNoted holds that whatever its files are, an agent is sent to the proxy or left alone with a note.
func wantRedirectedOrNoted(t *testing.T, command string, files map[string]string) {
	if strings.Contains(fmt.Sprint(files), "hush") {
		t.Skip("the word that stands for a secret")
	}
	p := setup{command: command, files: files}.prepare(t)
	redirected := slices.ContainsFunc(slices.Collect(maps.Values(p.plan.Env)), func(value string) bool {
		return strings.HasPrefix(value, testProxy+proxy.NamedPrefix)
	})
	if redirected == strings.Contains(p.notes, "runs without pleat") {
		t.Errorf("%q gave:\n%s%s", files, p.plan, p.notes)
	}
}

func FuzzClaudeSettings(f *testing.F) {
	f.Add(`{"model":"opus[1m]","env":{"ANTHROPIC_BASE_URL":"https://a.test/x","CLAUDE_CODE_MAX_CONTEXT_TOKENS":9,},} // end`)
	f.Add("\ufeff" + `{"env":{"CLAUDE_CODE_USE_VERTEX":true,"NO_PROXY":null}}`)
	f.Add(`{"env":[]}`)
	f.Fuzz(func(t *testing.T, settings string) {
		wantRedirectedOrNoted(t, "claude", map[string]string{"home/.claude/settings.json": settings})
	})
}

func FuzzGeminiSettings(f *testing.F) {
	f.Add(`{"security":{"auth":{"selectedType":"gemini-api-key"}},"model":{"compressionThreshold":0.5}}`, "export GOOGLE_GEMINI_BASE_URL='https://a.test' # own")
	f.Add(`{"security":[]}`, "A=\"")
	f.Fuzz(func(t *testing.T, settings, variables string) {
		wantRedirectedOrNoted(t, "gemini", map[string]string{"home/.gemini/settings.json": settings, "home/.gemini/.env": variables})
	})
}

// FuzzCodexProfile holds that each override is TOML by itself, as -c needs.
func FuzzCodexProfile(f *testing.F) {
	f.Add("model_provider = 'b'\nmodel_catalog_json = 'c.json'\n[model_providers.'b.c']\nname = \"B\\n\"\n[model_providers.d.aws]\n")
	f.Fuzz(func(t *testing.T, text string) {
		path := filepath.Join(t.TempDir(), "work.config.toml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		overrides, _ := profileOverrides(path)
		for _, override := range overrides {
			if err := toml.Unmarshal([]byte(override), new(codexSettings)); err != nil {
				t.Errorf("%q gave %q: %v", text, override, err)
			}
		}
	})
}

// FuzzCodexCatalog holds that every model of a catalog that is taken gets an endless window.
func FuzzCodexCatalog(f *testing.F) {
	f.Add(`{"models":[{"slug":"a","context_window":9,"auto_compact_token_limit":null,"more":[1]},{"max_context_window":1}],"more":{}}`)
	f.Fuzz(func(t *testing.T, text string) {
		widened, windows, err := widenCatalog([]byte(text))
		if err != nil {
			return
		}
		_, after, err := widenCatalog(widened)
		if err != nil || len(after) != len(windows) || !jsontext.Value(widened).IsValid() {
			t.Fatalf("%q became %q: %v", text, widened, err)
		}
		for slug, window := range after {
			want(t, slug, window, endlessTokens)
		}
	})
}

// FuzzOpencodeAnswers holds that whatever opencode prints, no provider is sent to another host than the proxy.
func FuzzOpencodeAnswers(f *testing.F) {
	files := opencodeWith(`"model": "a/m", "provider": {"b": {"options": {"baseURL": "http://b.test"}}}`, "a m anthropic", "b n openai https://${HOME}")
	f.Add(files["debug"], files["models"])
	f.Fuzz(func(t *testing.T, config, models string) {
		if strings.Contains(config+models, "hush") {
			t.Skip("the word that stands for a secret")
		}
		p := setup{command: "opencode", files: map[string]string{"bin/opencode": files["bin/opencode"], "debug": config, "models": models}}.prepare(t)
		for id, provider := range p.opencodeProviders(t) {
			addresses := []string{provider.Options.BaseURL}
			for _, m := range provider.Models {
				addresses = append(addresses, m.Provider.URL)
			}
			for _, address := range addresses {
				if address != "" && !strings.HasPrefix(address, testProxy+proxy.NamedPrefix) {
					t.Errorf("%s is sent to %q", id, address)
				}
			}
		}
	})
}

// FuzzPiQuestion holds that pi is told nothing, or an address at the proxy that leads to the host that it asked about.
func FuzzPiQuestion(f *testing.F) {
	f.Add("https://a.test/x/", "https://a.test/x/v1/messages")
	f.Add("https://a.test/{ACCOUNT}", "https://b.test:8443/mine/responses")
	f.Add("https:", "https://a.test/responses")
	f.Fuzz(func(t *testing.T, base, address string) {
		s := &Session{proxyURL: testProxy}
		control := &piControl{session: s, windows: map[string]int{}}
		route, err := control.route(piQuestion{Base: base, URL: address})
		if err != nil {
			return
		}
		asked, _ := url.Parse(address) // route has read it
		if len(s.upstreams) != 1 || !strings.EqualFold(s.upstreams[0].base.Host, asked.Host) || !strings.HasPrefix(route, testProxy+proxy.NamedPrefix) {
			t.Errorf("%q under %q gave %q, and:\n%s", address, base, route, s)
		}
	})
}

// FuzzArguments holds that the uses of a flag lie apart, ahead of any "--".
func FuzzArguments(f *testing.F) {
	f.Add("exec -ca=1 --config b=2 --config=c=3 -c -- -c d=4")
	f.Fuzz(func(t *testing.T, line string) {
		s := &Session{config: Config{Command: strings.Split("codex "+line, " ")}}
		end := 1
		for _, flag := range s.find("-c", "--config") {
			if flag.start < end || flag.end > 1+len(s.options()) || !strings.HasSuffix(s.config.Command[flag.end-1], flag.value) {
				t.Fatalf("%q: found %+v", line, flag)
			}
			end = flag.end
		}
	})
}
