package wrap

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/model"
)

// opencodeWith returns a stand-in with these settings, and models given as "PROVIDER MODEL PACKAGE [URL]".
func opencodeWith(config string, models ...string) map[string]string {
	var listing strings.Builder
	for _, m := range models {
		f := append(strings.Fields(m), "")
		fmt.Fprintf(&listing, "%s/%s\n{\n  \"providerID\": %[1]q, \"id\": %[2]q, \"api\": {\"id\": %[2]q, \"npm\": \"@ai-sdk/%s\", \"url\": %q},\n"+
			"  \"limit\": {\"context\": 108000, \"output\": 8000}\n}\n", f[0], f[1], f[2], f[3])
	}
	return map[string]string{
		"bin/opencode": "#!/bin/sh\ncat ROOT/$1\n",
		"debug":        "A plugin's greeting\n{\n " + config + "\n}\n",
		"models":       listing.String(),
	}
}

func (p prepared) opencodeProviders(t *testing.T) map[string]opencodeProvider {
	var settings opencodeSettings
	if err := decodeSettings("the variable", []byte(p.plan.Env[opencodeVariable]), &settings); err != nil {
		t.Fatal(err)
	}
	return settings.Providers
}

func TestOpencodeRedirectsEveryProvider(t *testing.T) {
	const own = `{"provider":{"local":{"options":{"apiKey":"hush","baseURL":"http://local.test/v1"}}}}`
	p := setup{command: "opencode run hi", env: []string{opencodeVariable + "=" + own, "ACCOUNT=mine"}, files: opencodeWith(
		`"model": "local/l", "provider": {"local": {"options": {"baseURL": "http://local.test/v1"}}}`,
		"local l openai-compatible https://unused.test", "anthropic c anthropic",
		"mixed a anthropic https://mixed.test/a", "mixed o openai https://mixed.test/${ACCOUNT}",
	)}.prepare(t)
	providers := p.opencodeProviders(t)
	want(t, "configured", p.destination(providers["local"].Options.BaseURL+chatPath), "http://local.test/v1/chat/completions")
	want(t, "by default", p.destination(providers["anthropic"].Options.BaseURL+messagesPath), "https://api.anthropic.com/v1/messages")
	want(t, "one model", p.destination(providers["mixed"].Models["a"].Provider.URL+messagesPath), "https://mixed.test/a/messages")
	want(t, "the other", p.destination(providers["mixed"].Models["o"].Provider.URL+responsesPath), "https://mixed.test/mine/responses")
	want(t, "their provider", providers["mixed"].Options.BaseURL, "")
	want(t, "the user's key", strings.Contains(p.plan.Env[opencodeVariable], `"apiKey":"hush"`), true)
	want(t, "compaction", p.plan.Env["OPENCODE_DISABLE_AUTOCOMPACT"], "1")
	want(t, "window", p.Known("local.test", "l"), model.Known{Window: 108000})
	want(t, "notes", p.notes, "")
}

func TestOpencodeCompactsIfAProviderGoesAround(t *testing.T) {
	files := opencodeWith(`"model": "anthropic/c"`, "anthropic c anthropic", "openai g openai", "aws b amazon-bedrock")
	files["home/.local/share/opencode/auth.json"] = `{"openai":{"type":"oauth","access":"hush"}}`
	p := setup{command: "opencode", files: files}.prepare(t)
	want(t, "providers", len(p.opencodeProviders(t)), 1)
	want(t, "compaction", p.plan.Env["OPENCODE_DISABLE_AUTOCOMPACT"], "")
	want(t, "limits", p.Known("api.anthropic.com", "c"), model.Known{Window: 108000, Ceiling: 90000})
	want(t, "the note names both", strings.Contains(p.notes, "aws (") && strings.Contains(p.notes, "openai ("), true)

	setup{command: "opencode", files: opencodeWith(``, "aws b amazon-bedrock")}.prepare(t).wantLeftAlone(t, "no provider that pleat can fold")
	setup{command: "opencode"}.prepare(t).wantLeftAlone(t, "run it to see why")
}

// With no model chosen, opencode starts with a provider that its settings list.
func TestOpencodeKeepsItsFirstModel(t *testing.T) {
	files := opencodeWith(`"provider": {"local": {}}`, "hosted h openai", "local l openai-compatible http://local.test")
	want(t, "at first", len(setup{command: "opencode", files: files}.prepare(t).opencodeProviders(t)), 1)
	want(t, "with a flag", len(setup{command: "opencode -m local/l", files: files}.prepare(t).opencodeProviders(t)), 2)
	files["home/.local/state/opencode/model.json"] = `{"recent":[{"providerID":"local"}]}`
	want(t, "later", len(setup{command: "opencode", files: files}.prepare(t).opencodeProviders(t)), 2)
}

func TestOpencodeModelsThatShareAName(t *testing.T) {
	files := opencodeWith(`"model": "openai/other"`)
	for id, window := range map[string]int{"g": 64000, "g-fast": 922000, "g-small": 32000, "g-unstated": 0} {
		files["models"] += fmt.Sprintf("{\n"+`"providerID": "openai", "id": %q, "api": {"id": "g", "npm": "@ai-sdk/openai"}, "limit": {"context": %d}`+"\n}\n", id, window)
	}
	for command, window := range map[string]int{"opencode": 32000, "opencode -m openai/g": 64000, "opencode -m openai/g-fast": 922000} {
		want(t, command, setup{command: command, files: files}.prepare(t).Known("api.openai.com", "g").Window, window)
	}
}
