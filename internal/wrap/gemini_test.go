package wrap

import (
	"maps"
	"testing"
)

func TestGeminiFindsItsUpstream(t *testing.T) {
	const (
		path  = "/v1beta" + geminiPath
		saved = "odd line\r\nKEY=hush\r\nexport " + geminiVariable + "=\"https://saved.test\" # ours\r\n"
		trust = "home/.gemini/trustedFolders.json"
	)
	for name, c := range map[string]struct {
		env   []string
		files map[string]string
		base  string
	}{
		"default":     {nil, nil, geminiURL},
		"environment": {[]string{geminiVariable + "=https://env.test"}, map[string]string{"work/.env": saved, trust: `{"ROOT":"TRUST_FOLDER"}`}, "https://env.test"},
		"home":        {[]string{"GEMINI_CLI_TRUST_WORKSPACE=true"}, map[string]string{"home/.gemini/.env": saved}, "https://saved.test"},
		"trusted":     {nil, map[string]string{"work/.env": saved, trust: `{"ROOT/other":"TRUST_PARENT"}`}, "https://saved.test"},
		"a stranger":  {nil, map[string]string{"work/.env": saved}, geminiURL},
		"distrusted":  {nil, map[string]string{"work/.env": saved, trust: `{"ROOT":"TRUST_FOLDER","ROOT/work":"DO_NOT_TRUST"}`}, geminiURL},
	} {
		files := map[string]string{"home/.gemini/settings.json": `{
			"security": {"auth": {"selectedType": "gemini-api-key"}}, // a comment
			"model": {"compressionThreshold": 0.25}}`}
		maps.Copy(files, c.files)
		p := setup{command: "gemini", env: c.env, files: files}.prepare(t)
		if !folds(path) {
			p.wantLeftAlone(t, errUnknownAPI.Error())
			continue
		}
		want(t, name, p.destination(p.plan.Env[geminiVariable]+path), c.base+path)
		want(t, "ceiling", p.Known("", "gemini-pro").Ceiling, 249036)
	}
}

func TestGeminiIsLeftAlone(t *testing.T) {
	setup{command: "gemini", env: []string{"GEMINI_API_KEY=hush"}}.prepare(t).wantLeftAlone(t, "choose one with /auth")
	setup{command: "gemini --sandbox"}.prepare(t).wantLeftAlone(t, "its sandbox")
}
