package wrap

import (
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/model"
)

func claudeEnv(name, value string) string { return `{"env":{"` + name + `":"` + value + `","N":3}}` }

func TestClaudeFindsItsUpstream(t *testing.T) {
	const variable = "ANTHROPIC_BASE_URL"
	user, project := claudeEnv(variable, "https://user.test"), claudeEnv(variable, "https://project.test")
	both := map[string]string{"home/.claude/settings.json": user, "work/.claude/settings.json": project}
	for name, c := range map[string]struct {
		setup
		host    string
		viaFlag bool
	}{
		"default":     {setup{command: "claude"}, "api.anthropic.com", false},
		"environment": {setup{command: "claude", env: []string{variable + "=https://env.test/"}}, "env.test", false},
		"given":       {setup{command: "claude", upstream: "https://given.test/v1"}, "given.test", false},
		"settings over the environment": {
			setup{command: "claude", env: []string{variable + "=https://env.test"}, files: map[string]string{"home/.claude/settings.json": "\ufeff" + user + "\r\n"}},
			"user.test", true,
		},
		"other layers keep the base URL": {
			setup{command: "claude", files: map[string]string{"home/.claude/settings.json": user, "work/.claude/settings.local.json": claudeEnv("A", "b")}},
			"user.test", true,
		},
		"empty settings":        {setup{command: "claude", files: map[string]string{"home/.claude/settings.json": "\n"}}, "api.anthropic.com", false},
		"project in print mode": {setup{command: "claude -p hi", files: both}, "project.test", true},
		"sources":               {setup{command: "claude --setting-sources=user", files: both}, "user.test", true},
		"flag":                  {setup{command: "claude -p --settings " + claudeEnv(variable, "https://flag.test"), files: both}, "flag.test", true},
		"the repository's local settings": {
			setup{command: "claude -p", files: map[string]string{".git/HEAD": "", ".claude/settings.local.json": user, "work/.claude/settings.local.json": project}},
			"user.test", true,
		},
		"trusted project": {
			setup{command: "claude", files: map[string]string{
				"work/.claude/settings.json": project, "home/.claude.json": `{"projects":{"ROOT":{"hasTrustDialogAccepted":true}}}`,
			}},
			"project.test", true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := c.prepare(t)
			address := p.plan.Env[variable]
			want(t, "destination", p.destination(address+"/v1/messages"), "https://"+c.host+"/v1/messages")
			want(t, "compaction", p.plan.Env["DISABLE_AUTO_COMPACT"], "1")
			want(t, "in --settings", len(p.plan.Files) == 1 && strings.Contains(string(p.plan.Files[0].Data), address), c.viaFlag)
		})
	}
}

func TestClaudeKnowsWindowsByVersion(t *testing.T) {
	p := setup{command: "claude"}.prepare(t)
	long := model.Known{Window: 1_000_000, Ceiling: 400_000}
	for name, known := range map[string]model.Known{
		"claude-sonnet-4-20250514": {Window: 200_000}, "claude-sonnet-4-5@20250929": {Window: 200_000}, "claude-3-7-sonnet": {Window: 200_000},
		"us.anthropic.claude-opus-4-7-v1:0": long, "claude-sonnet-5": long, "local": {},
	} {
		want(t, name, p.Known("", name), known)
	}
	stated := setup{command: "claude", env: []string{"CLAUDE_CODE_MAX_CONTEXT_TOKENS=32000"}}.prepare(t)
	want(t, "stated", stated.Known("", "local"), model.Known{Window: 32000})
}

func TestClaudeKeepsTheUsersOwnSettingsFlag(t *testing.T) {
	p := setup{command: "claude --model opus[1m] --settings mine.json -- --settings x", files: map[string]string{
		"work/mine.json": `{"theme":"dark","env":{"KEY":"hush","DISABLE_AUTO_COMPACT":"0","NO_PROXY":"own.test"}}`,
	}}.prepare(t)
	file := p.plan.Files[0]
	want(t, "arguments", strings.Join(p.plan.Args[1:], " "), "--settings "+file.Path+" --model opus[1m] -- --settings x")
	want(t, "settings", strings.HasPrefix(string(file.Data), `{"theme":"dark","env":{"KEY":"hush","DISABLE_AUTO_COMPACT":"1","NO_PROXY":"own.test,127.0.0.1",`), true)
	want(t, "permissions", file.Mode, 0o600)
	want(t, "window", p.Known("", "m").Window, claudeLongWindow)
}

func TestClaudeIsLeftAlone(t *testing.T) {
	for cause, u := range map[string]setup{
		"trust this folder":   {files: map[string]string{"work/.claude/settings.json": claudeEnv("ANTHROPIC_BASE_URL", "https://stranger.test")}},
		"not valid JSON":      {files: map[string]string{"home/.claude/settings.json": `{"env":{"KEY":hush`}},
		`value at "/env"`:     {files: map[string]string{"home/.claude/settings.json": `{"env":"hush"}`}},
		"export that":         {files: map[string]string{"home/.claude/settings.json": claudeEnv("HTTPS_PROXY", "http://hush.test")}},
		"Bedrock API key":     {env: []string{"CLAUDE_CODE_USE_BEDROCK=1", "AWS_REGION=us-east-1"}},
		"set AWS_REGION":      {env: []string{"CLAUDE_CODE_USE_BEDROCK=true", "AWS_BEARER_TOKEN_BEDROCK=hush"}},
		"USE_MANTLE chooses":  {env: []string{"CLAUDE_CODE_USE_MANTLE=1"}},
		"must be http:// or ": {env: []string{"ANTHROPIC_BASE_URL=hush"}},
	} {
		u.command = "claude"
		u.prepare(t).wantLeftAlone(t, cause)
	}
}

func TestClaudeOnClouds(t *testing.T) {
	vertex := func(location string) string {
		return "/projects/p/locations/" + location + "/publishers/anthropic/models/m:streamRawPredict"
	}
	onVertex := []string{"CLAUDE_CODE_USE_VERTEX=1"}
	for _, c := range []struct {
		env                  []string
		variable, path, base string
	}{
		{onVertex, "ANTHROPIC_VERTEX_BASE_URL", vertex("us-east5"), "https://us-east5-aiplatform.googleapis.com/v1"},
		{onVertex, "ANTHROPIC_VERTEX_BASE_URL", vertex("eu"), "https://aiplatform.eu.rep.googleapis.com/v1"},
		{onVertex, "ANTHROPIC_VERTEX_BASE_URL", vertex("global"), "https://aiplatform.googleapis.com/v1"},
		{onVertex, "ANTHROPIC_VERTEX_BASE_URL", vertex("other.test"), "https://aiplatform.googleapis.com/v1"},
		{
			[]string{"CLAUDE_CODE_USE_BEDROCK=1", "AWS_BEARER_TOKEN_BEDROCK=hush", "AWS_REGION=eu-west-1"},
			"ANTHROPIC_BEDROCK_BASE_URL", "/model/m/invoke-with-response-stream", "https://bedrock-runtime.eu-west-1.amazonaws.com",
		},
	} {
		p := setup{command: "claude", env: c.env}.prepare(t)
		if !folds(c.path) {
			p.wantLeftAlone(t, errUnknownAPI.Error())
			continue
		}
		want(t, c.path, p.destination(p.plan.Env[c.variable]+c.path), c.base+c.path)
	}
}
