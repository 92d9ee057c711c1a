package wrap

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/launch"
	"github.com/pleat/pleat/internal/proxy"
)

const testProxy = "http://127.0.0.1:1"

// A setup is a user's machine. No request is sent: a test asks where one would go.
type setup struct {
	command string // split at spaces
	env     []string
	// files are under a folder that has home, work and bin. ROOT in them stands for it.
	files    map[string]string
	upstream string
}

type prepared struct {
	*Session
	plan  *launch.Plan
	notes string
}

func (u setup) prepare(t *testing.T) prepared {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the stand-ins are shell scripts")
	}
	root, command := t.TempDir(), strings.Fields(u.command)
	command[0] = filepath.Join(root, "bin", command[0])
	write := func(path, text string) {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "ROOT", root)), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	write(command[0], "#!/bin/sh\nexit 1\n")
	write(filepath.Join(root, "work", "file"), "")
	for name, text := range u.files {
		write(filepath.Join(root, name), text)
	}
	config := Config{
		Command: command, Folder: filepath.Join(root, "work"),
		Environ: append([]string{"HOME=" + filepath.Join(root, "home"), "PATH=/usr/bin:/bin"}, u.env...),
	}
	if u.upstream != "" {
		config.Upstream, _ = url.Parse(u.upstream)
	}
	s, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	plan, err := s.Prepare(t.Context(), testProxy)
	if err != nil {
		t.Fatal(err)
	}
	p := prepared{s, plan, strings.Join(s.Notes(), "\n")}
	if listing := plan.String() + s.String() + p.notes; strings.Contains(listing, "hush") {
		t.Errorf("a secret is shown:\n%s", listing)
	}
	return p
}

// destination returns where the proxy would send a request that the agent makes to an address.
func (p prepared) destination(address string, headers ...string) string {
	rest, ok := strings.CutPrefix(address, testProxy+proxy.NamedPrefix)
	if !ok {
		return "around the proxy, to " + address
	}
	name, path, _ := strings.Cut(rest, "/")
	r := httptest.NewRequest(http.MethodPost, "/"+path, nil)
	for _, header := range headers {
		r.Header.Set(header, "x")
	}
	base := p.Upstream(name, r)
	if base == nil {
		return "nowhere"
	}
	return api.Resolve(base, r.URL).String()
}

// wantLeftAlone fails unless the agent is started as it was given, with a note of the cause.
func (p prepared) wantLeftAlone(t *testing.T, cause string) {
	t.Helper()
	if !strings.Contains(p.notes, cause) || !strings.Contains(p.notes, "keeps its own compaction") || !strings.Contains(p.Silence(), cause) {
		t.Errorf("the notes lack %q: %s", cause, p.notes)
	}
	if listing := p.plan.String(); len(p.plan.Args) != len(p.config.Command) || strings.Count(listing, "\nset ") != 1 || p.String() != "" {
		t.Errorf("the agent was changed:\n%s%s", listing, p)
	}
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func folds(path string) bool {
	_, ok := dialect.Match(path)
	return ok
}

func TestAnyOtherAgentKeepsEachProvider(t *testing.T) {
	p := setup{command: "agent --flag", env: []string{"OPENAI_BASE_URL=https://gateway.test/hush?key=hush", "FORGE_TOKEN=hush"}}.prepare(t)
	env := p.plan.Env
	want(t, "Anthropic", p.destination(env["ANTHROPIC_BASE_URL"]+"/v1/messages"), "https://api.anthropic.com/v1/messages")
	want(t, "OpenAI", p.destination(env["OPENAI_BASE_URL"]+"/responses"), "https://gateway.test/hush/responses?key=hush")
	want(t, "another host", p.destination(testProxy+proxy.NamedPrefix+"other.test/v1/messages"), "nowhere")
	want(t, "the rest of the environment", env["FORGE_TOKEN"], "hush")

	p = setup{command: "agent", env: []string{"OPENAI_BASE_URL=https://one.test", "ANTHROPIC_BASE_URL=https://one.test/anthropic"}}.prepare(t)
	want(t, "a host's root", p.destination(p.plan.Env["OPENAI_BASE_URL"]+"/responses"), "https://one.test/responses")
	want(t, "the same host", p.destination(p.plan.Env["ANTHROPIC_BASE_URL"]+"/v1/messages"), "https://one.test/anthropic/v1/messages")

	p = setup{command: "agent", upstream: "http://given.test"}.prepare(t)
	want(t, "--upstream", p.destination(p.plan.Env["OPENAI_BASE_URL"]+"/responses"), "http://given.test/v1/responses")

	setup{command: "agent", env: []string{"OPENAI_BASE_URL=https://user:hush@one.test"}}.prepare(t).wantLeftAlone(t, "OPENAI_BASE_URL must not hold")
}

func TestSubscriptionsGetNoSummaries(t *testing.T) {
	p := setup{command: "agent"}.prepare(t)
	for _, c := range []struct {
		host, header, value string
		may                 bool
	}{
		{"api.anthropic.com", "X-Api-Key", "sk-ant-api03-x", true},
		{"gateway.test", "Authorization", "Bearer x", true},
		{"api.anthropic.com", "Authorization", "Bearer sk-ant-oat01-x", false},
		{"gateway.test", "Anthropic-Beta", "claude-code-20250219,oauth-2025-04-20", false},
		{"chatgpt.com", "chatgpt-account-id", "x", false},
		{"api.individual.githubcopilot.com", "Authorization", "Bearer x", false},
	} {
		header := http.Header{}
		header.Set(c.header, c.value)
		want(t, c.host+" "+c.header, p.MaySummarize(&url.URL{Host: c.host}, header), c.may)
	}
	want(t, "notes", len(p.Notes()), 1)
}

func TestWithSettingsKeepsOrder(t *testing.T) {
	got, err := withSettings("", []byte(`{"z":{"b":1,"a":[2,],}, /* c */ "env":null, "y":{"k":1}} // end`),
		map[string]map[string]string{"z": {"c": "3", "b": "4"}, "env": {"A": "B"}})
	if err != nil {
		t.Fatal(err)
	}
	want(t, "merged", string(got), `{"z":{"b":"4","a":[2],"c":"3"},"env":{"A":"B"},"y":{"k":1}}`)
}
