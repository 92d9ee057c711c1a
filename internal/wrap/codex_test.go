package wrap

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/model"
)

// codexWith returns a stand-in that tells these settings, and keeps its arguments in the file asked.
func codexWith(config, account string) map[string]string {
	return map[string]string{"bin/codex": `#!/bin/sh
echo "$*" >asked
case $* in
*app-server)
	echo '{"id":1,"result":{}} {"method":"notice"} {"id":3,"result":` + account + `} {"id":2,"result":{"config":` + config + `}}'
	cat >/dev/null ;;
*) echo '{"models":[{"slug":"big","context_window":272000,"max_context_window":872000,"auto_compact_token_limit":9,"more":[1]}]}' ;;
esac
`}
}

func (p prepared) override(key string) (value string) {
	for _, arg := range p.plan.Args {
		if rest, ok := strings.CutPrefix(arg, key+"="); ok {
			value = strings.Trim(rest, `"`)
		}
	}
	return value
}

func TestCodexGoesWhereItsLoginLeads(t *testing.T) {
	p := setup{command: "codex exec hi", files: codexWith(`{"model_provider":null,"model_providers":{}}`, `{"workspaceRouting":null}`)}.prepare(t)
	address := p.override("openai_base_url") + "/responses"
	want(t, "with a key", p.destination(address), "https://api.openai.com/v1/responses")
	want(t, "with ChatGPT", p.destination(address, "ChatGPT-Account-ID"), "https://chatgpt.com/backend-api/codex/responses")
	want(t, "catalog's path", p.override("model_catalog_json"), p.plan.Files[0].Path)
	want(t, "catalog", string(p.plan.Files[0].Data), `{"models":[{"slug":"big","context_window":100000000,"max_context_window":100000000,"more":[1]}]}`)
	want(t, "a listed model", p.Known("", "big"), model.Known{Window: 272000})
	want(t, "another", p.Known("", "other"), model.Known{Ceiling: codexUnlistedCeiling})
}

func TestCodexOutranksTheUsersOverridesAndProfile(t *testing.T) {
	files := codexWith(`{"model_provider":"a","model_context_window":50000,"openai_base_url":"https://own.test/v1",
		"model_providers":{"a":{"base_url":"https://a.test/hush"},"b":{"base_url":"https://b.test/v1","aws":null},"c":{"aws":{"region":"r"}}}}`, `{}`)
	files["home/.codex/work.config.toml"] = "model_provider = 'b'\nmodel = 'm'\n[model_providers.b]\nname = 'B'\nbase_url = 'https://b.test/v1'\nexperimental_bearer_token = 'hush'\n"
	p := setup{command: "codex exec -p work -cmodel_provider=a --config model_context_window=50000 hi", files: files}.prepare(t)
	want(t, "the active provider", p.destination(p.override("model_providers.a.base_url")+"/responses"), "https://a.test/hush/responses")
	want(t, "another", p.destination(p.override("model_providers.b.base_url")+"/responses"), "https://b.test/v1/responses")
	want(t, "one that signs", p.override("model_providers.c.base_url"), "")
	want(t, "the built-in one", p.destination(p.override("openai_base_url")+"/responses", "ChatGPT-Account-ID"), "https://own.test/v1/responses")
	want(t, "the window for Codex", p.override("model_context_window"), "100000000")
	want(t, "the window for pleat", p.Known("", "big").Window, 50000)
	want(t, "the last argument", p.plan.Args[len(p.plan.Args)-1], "hi")

	asked, _ := os.ReadFile(filepath.Join(p.config.Folder, "asked"))
	want(t, "what Codex was asked", string(asked), "-c model_provider = 'b' -c model_providers = {b = {name = 'B', base_url = 'https://b.test/v1'}} "+
		"-c model_provider=a -c model_context_window=50000 debug models\n")
}

func TestCodexIsLeftAlone(t *testing.T) {
	for cause, u := range map[string]setup{
		"run codex doctor":         {command: "codex"},
		"another machine":          {command: "codex --remote ws://host.test"},
		"built-in provider ollama": {command: "codex --oss", files: codexWith(`{}`, `{}`)},
		"signs each request":       {command: "codex", files: codexWith(`{"model_provider":"c","model_providers":{"c":{"aws":{}}}}`, `{}`)},
		"a back end of its own": {
			command: "codex", files: codexWith(`{}`, `{"workspaceRouting":{"accountRoutingOverride":"us","backendOrigin":"https://chatgpt.com"}}`),
		},
	} {
		u.prepare(t).wantLeftAlone(t, cause)
	}
}
