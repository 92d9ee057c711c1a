package wrap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"
)

// codexSettings are the part of Codex's settings that pleat reads.
type codexSettings struct {
	Provider      string                   `json:"model_provider"       toml:"model_provider,omitempty"`
	OpenAIBaseURL string                   `json:"openai_base_url"      toml:"openai_base_url,omitempty"`
	Window        int                      `json:"model_context_window" toml:"model_context_window,omitempty"`
	Catalog       string                   `json:"model_catalog_json"   toml:"model_catalog_json,omitempty"`
	Providers     map[string]codexProvider `json:"model_providers"      toml:"model_providers,omitempty"`

	// confined is set if the ChatGPT workspace must use another back end than the usual one.
	confined bool
}

type codexProvider struct {
	Name    string    `json:"name"     toml:"name,omitempty"`
	BaseURL string    `json:"base_url" toml:"base_url,omitempty"`
	AWS     *struct{} `json:"aws"      toml:"aws,omitempty"`
}

// A codexQuery asks Codex itself, which alone knows all its layers of settings.
type codexQuery struct {
	session   *Session
	folder    string
	overrides []string // as -c flags
	home      string   // replaces CODEX_HOME, unless empty
}

func (s *Session) newCodexQuery() (*codexQuery, error) {
	q := &codexQuery{session: s, folder: s.absolute(s.value("-C", "--cd"))}
	var overrides []string
	// The commands that answer take no --profile, so what matters of it is restated.
	if name := s.value("-p", "--profile"); name != "" {
		home := cmp.Or(s.getenv("CODEX_HOME"), filepath.Join(s.home(), ".codex"))
		var err error
		if overrides, err = profileOverrides(filepath.Join(home, name+".config.toml")); err != nil {
			return nil, err
		}
	}
	for _, flag := range s.find("-c", "--config") {
		overrides = append(overrides, flag.value)
	}
	for _, override := range overrides {
		q.overrides = append(q.overrides, "-c", override)
	}
	return q, nil
}

// profileOverrides returns the settings of a profile as KEY=VALUE.
func profileOverrides(path string) ([]string, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	var profile codexSettings
	if toml.Unmarshal(text, &profile) != nil {
		return nil, fmt.Errorf("%s is not a valid profile: mend it", path)
	}
	if profile.Catalog != "" && !filepath.IsAbs(profile.Catalog) && !strings.HasPrefix(profile.Catalog, "~") {
		profile.Catalog = filepath.Join(filepath.Dir(path), profile.Catalog)
	}
	var lines strings.Builder
	err = toml.NewEncoder(&lines).SetTablesInline(true).Encode(profile)
	return strings.FieldsFunc(lines.String(), func(r rune) bool { return r == '\n' }), err
}

func (q *codexQuery) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := q.session.command(ctx, q.folder, slices.Concat(q.overrides, args)...)
	if q.home != "" {
		cmd.Env = append(cmd.Env, "CODEX_HOME="+q.home)
	}
	return cmd
}

func (q *codexQuery) catalog(ctx context.Context) ([]byte, error) {
	text, err := q.command(ctx, "debug", "models").Output()
	if err != nil {
		return nil, fmt.Errorf("codex debug models failed (%w): run it to see why", err)
	}
	return text, nil
}

// codexCalls open a connection to the app server and ask it two things. They take a folder.
const codexCalls = `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"pleat","version":"1"}}}
{"method":"initialized"}
{"id":2,"method":"config/read","params":{"cwd":%s}}
{"id":3,"method":"account/read","params":{}}
`

const codexCallCount = 3

type codexAnswer struct {
	ID     int `json:"id"`
	Result struct {
		Config  *codexSettings `json:"config"`
		Routing *struct {
			Override string `json:"accountRoutingOverride"`
			Origin   string `json:"backendOrigin"`
		} `json:"workspaceRouting"`
	} `json:"result"`
}

func (q *codexQuery) settings(ctx context.Context) (codexSettings, error) {
	answers, err := q.callAppServer(ctx)
	var settings *codexSettings
	confined := false
	for _, answer := range answers {
		settings = cmp.Or(answer.Result.Config, settings)
		if routing := answer.Result.Routing; routing != nil {
			confined = routing.Override != "NO_CONSTRAINT" || strings.TrimRight(routing.Origin, "/") != "https://"+chatGPTURL.Host
		}
	}
	if err != nil || settings == nil {
		return codexSettings{}, fmt.Errorf("codex app-server did not tell its settings (%w): run codex doctor", cmp.Or(err, errors.New("it refused")))
	}
	settings.confined = confined
	return *settings, nil
}

func (q *codexQuery) callAppServer(ctx context.Context) (answers []codexAnswer, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd := q.command(ctx, "app-server")
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	// The server ends when its input does. It is killed only if that takes too long.
	cmd.Cancel = in.Close
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	defer func() {
		cancel()
		_ = cmd.Wait() // the answers are all that matters
	}()
	defer context.AfterFunc(ctx, func() { _ = out.Close() })()

	if _, err := fmt.Fprintf(in, codexCalls, quote(q.folder)); err != nil {
		return nil, err
	}
	decoder := jsontext.NewDecoder(out)
	for len(answers) < codexCallCount {
		var answer codexAnswer
		if err := json.UnmarshalDecode(decoder, &answer); err != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
		if answer.ID != 0 { // the others are notices
			answers = append(answers, answer)
		}
	}
	return answers, nil
}
