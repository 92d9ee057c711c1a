package wrap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/launch"
	"github.com/pleat/pleat/internal/model"
)

const (
	// The windows that Claude Code assumes. The long one is for a model with "[1m]"
	// behind its name, and for all from version 4.7 on.
	claudeWindow     = 200_000
	claudeLongWindow = 1_000_000
	firstLongVersion = "47"
	// claudeWorkingTokens is how much of a long window Claude Code fills by default.
	// Larger views would make a wrapped session dearer than the user is used to.
	claudeWorkingTokens = 400_000

	// endlessTokens is a limit that no view reaches.
	endlessTokens = 100_000_000
)

// claudeSettings are the part of Claude Code's settings that pleat reads.
type claudeSettings struct {
	Model string                    `json:"model"`
	Env   map[string]jsontext.Value `json:"env"`
}

// variables returns Env as a process has it: a number or a boolean is its text.
func (c claudeSettings) variables() map[string]string {
	variables := map[string]string{}
	for name, value := range c.Env {
		text, err := jsontext.AppendUnquote(nil, value)
		if err != nil {
			text = value
		}
		variables[name] = string(text)
	}
	return variables
}

// adaptClaude sets Claude Code's variables. Its settings outrank the environment,
// so where they hold one of those, the variables go into --settings as well.
func adaptClaude(_ context.Context, s *Session, o *launch.Overlay) error {
	if s.has("--bg", "--background") {
		return errors.New("a background session would outlive the proxy: point it at pleat proxy")
	}
	given, err := s.claudeFlagSettings()
	if err != nil {
		return err
	}
	settings, err := s.claudeSettings(given)
	if err != nil {
		return err
	}
	configured := settings.variables()
	getenv := func(name string) string {
		if value, ok := configured[name]; ok {
			return value
		}
		return s.getenv(name)
	}
	if err := s.checkClaudeNetwork(getenv); err != nil {
		return err
	}
	p, err := claudeProvider(getenv)
	if err != nil {
		return err
	}
	p.first = true
	address, err := s.route(p)
	if err != nil {
		return err
	}

	stated, _ := strconv.Atoi(getenv("CLAUDE_CODE_MAX_CONTEXT_TOKENS"))
	isLong := strings.HasSuffix(strings.ToLower(cmp.Or(s.value("--model"), getenv("ANTHROPIC_MODEL"), settings.Model)), "[1m]")
	s.known = func(_, name string) model.Known {
		if stated > 0 {
			return model.Known{Window: stated}
		}
		return claudeKnows(name, isLong)
	}

	o.Set[p.setting] = address
	o.Set["DISABLE_AUTO_COMPACT"] = "1"
	// Without this it refuses to send a request near the window that it assumes.
	o.Set["CLAUDE_CODE_BLOCKING_LIMIT_OVERRIDE"] = strconv.Itoa(endlessTokens)
	for _, name := range []string{"NO_PROXY", "no_proxy"} {
		if hosts, ok := configured[name]; ok {
			o.Set[name] = launch.Exempt(hosts, s.proxyURL)
		}
	}
	for name := range o.Set {
		if _, outranked := configured[name]; outranked {
			return s.addClaudeSettings(o, given)
		}
	}
	return nil
}

var claudeVersion = regexp.MustCompile(`claude-(?:[a-z]+-)?(\d)(?:[-.](\d)\b)?`)

func claudeKnows(name string, isLong bool) model.Known {
	version := claudeVersion.FindStringSubmatch(name)
	switch {
	case isLong:
		return model.Known{Window: claudeLongWindow}
	case version == nil:
		return model.Known{}
	case version[1]+version[2] >= firstLongVersion:
		return model.Known{Window: claudeLongWindow, Ceiling: claudeWorkingTokens}
	}
	return model.Known{Window: claudeWindow}
}

// claudeProvider returns the provider that Claude Code's variables choose. Its
// setting is the variable for its base URL.
func claudeProvider(getenv func(string) string) (provider, error) {
	for _, service := range []string{"MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD", "GATEWAY"} {
		if name := "CLAUDE_CODE_USE_" + service; isOn(getenv(name)) {
			return provider{}, fmt.Errorf("pleat cannot stand in front of the service that %s chooses", name)
		}
	}
	switch {
	case isOn(getenv("CLAUDE_CODE_USE_BEDROCK")):
		return claudeOnBedrock(getenv)
	case isOn(getenv("CLAUDE_CODE_USE_VERTEX")):
		const setting = "ANTHROPIC_VERTEX_BASE_URL"
		return onVertex(setting, getenv(setting), "/v1", "/projects/p/locations/l/publishers/anthropic/models/m:streamRawPredict"), nil
	case isOn(getenv("CLAUDE_CODE_USE_FOUNDRY")):
		const setting = "ANTHROPIC_FOUNDRY_BASE_URL"
		if getenv(setting) == "" {
			return provider{}, errors.New("pleat needs Foundry's address: set " + setting + " in place of ANTHROPIC_FOUNDRY_RESOURCE")
		}
		return provider{setting: setting, base: getenv(setting), sample: "/v1" + messagesPath}, nil
	}
	const setting = "ANTHROPIC_BASE_URL"
	return provider{setting: setting, base: cmp.Or(getenv(setting), anthropicURL), sample: "/v1" + messagesPath}, nil
}

func claudeOnBedrock(getenv func(string) string) (provider, error) {
	const setting = "ANTHROPIC_BEDROCK_BASE_URL"
	if getenv("AWS_BEARER_TOKEN_BEDROCK") == "" && !isOn(getenv("CLAUDE_CODE_SKIP_BEDROCK_AUTH")) {
		return provider{}, errors.New("it signs each request to Bedrock, which then cannot be changed: set AWS_BEARER_TOKEN_BEDROCK to a Bedrock API key")
	}
	base := getenv(setting)
	if base == "" {
		region := cmp.Or(getenv("AWS_REGION"), getenv("AWS_DEFAULT_REGION"))
		if region == "" {
			return provider{}, errors.New("pleat needs Bedrock's region: set AWS_REGION")
		}
		base = "https://bedrock-runtime." + region + ".amazonaws.com"
	}
	return provider{setting: setting, base: base, sample: "/model/m/invoke-with-response-stream"}, nil
}

// checkClaudeNetwork refuses a way to the provider that the proxy would not take.
func (s *Session) checkClaudeNetwork(getenv func(string) string) error {
	for _, name := range []string{"CLAUDE_CODE_CLIENT_CERT", "ANTHROPIC_UNIX_SOCKET"} {
		if getenv(name) != "" {
			return fmt.Errorf("it reaches its provider with %s, which pleat cannot do", name)
		}
	}
	for _, name := range []string{"HTTPS_PROXY", "https_proxy"} {
		if getenv(name) != s.getenv(name) {
			return fmt.Errorf("its settings have an %s that pleat would not use: export that variable too", name)
		}
	}
	return nil
}

// claudeFlagSettings returns the JSON that the user's own --settings gives.
func (s *Session) claudeFlagSettings() ([]byte, error) {
	value := strings.TrimSpace(s.value("--settings"))
	if value == "" || strings.HasPrefix(value, "{") {
		return []byte(value), nil
	}
	text, err := readText(s.absolute(value))
	if err == nil && text == nil {
		err = fmt.Errorf("--settings %s is missing or empty", value)
	}
	return text, err
}

// claudeSettings reads the layers of settings, each over the one before.
func (s *Session) claudeSettings(given []byte) (settings claudeSettings, err error) {
	var state struct {
		claudeSettings
		Projects map[string]struct {
			Trusted bool `json:"hasTrustDialogAccepted"`
		} `json:"projects"`
	}
	own := s.getenv("CLAUDE_CONFIG_DIR")
	if err := readSettings(filepath.Join(cmp.Or(own, s.home()), ".claude.json"), &state); err != nil {
		return settings, err
	}
	settings.Env = state.Env
	trusted := s.has("-p", "--print") || slices.ContainsFunc(folderAndAbove(s.config.Folder), func(folder string) bool {
		return state.Projects[filepath.ToSlash(folder)].Trusted
	})

	user := filepath.Join(cmp.Or(own, filepath.Join(s.home(), ".claude")), "settings.json")
	for _, layer := range []struct{ source, path string }{
		{"user", user},
		{"project", s.absolute(".claude/settings.json")},
		{"local", s.absolute(".claude/settings.local.json")},
		{"local", filepath.Join(repositoryOf(s.config.Folder), ".claude", "settings.local.json")},
	} {
		if s.has("--setting-sources") && !strings.Contains(s.value("--setting-sources"), layer.source) {
			continue
		}
		// A stranger's project must not get the user's key before the user has trusted it.
		if !trusted && layer.path != user {
			if err := refuseRouting(layer.path); err != nil {
				return settings, err
			}
		}
		if err := readSettings(layer.path, &settings); err != nil {
			return settings, err
		}
	}
	if err := decodeSettings("--settings", given, &settings); err != nil {
		return settings, err
	}
	managed := filepath.Join(claudeManagedFolder(), "managed-settings.json")
	if err := readSettings(managed, &settings); err != nil {
		return settings, err
	}
	var fixed claudeSettings
	_ = readSettings(managed, &fixed) // it has just been read
	for name := range fixed.Env {
		if strings.HasPrefix(name, "ANTHROPIC_") && strings.HasSuffix(name, "BASE_URL") {
			return settings, fmt.Errorf("%s sets %s, which nothing may override: ask your administrator", managed, name)
		}
	}
	return settings, nil
}

// refuseRouting fails if the settings of a folder that is not trusted have a say in where requests go.
func refuseRouting(path string) error {
	var layer claudeSettings
	if err := readSettings(path, &layer); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(layer.Env)) {
		if strings.HasSuffix(name, "BASE_URL") || strings.HasSuffix(name, "_REGION") || strings.HasPrefix(name, "CLAUDE_CODE_USE_") {
			return fmt.Errorf("%s sets %s: trust this folder in claude first", path, name)
		}
	}
	return nil
}

func claudeManagedFolder() string {
	switch runtime.GOOS {
	case "darwin":
		return "/Library/Application Support/ClaudeCode"
	case "windows":
		return `C:\Program Files\ClaudeCode`
	}
	return "/etc/claude-code"
}

// addClaudeSettings replaces the user's --settings, of which only one counts,
// with a file that has the overlay's variables too.
func (s *Session) addClaudeSettings(o *launch.Overlay, given []byte) error {
	const name = "settings.json"
	text, err := withSettings("--settings", given, struct {
		Env map[string]string `json:"env"`
	}{o.Set})
	if err != nil {
		return err
	}
	o.Files[name] = text
	for _, flag := range slices.Backward(s.find("--settings")) {
		o.Command = slices.Delete(o.Command, flag.start, flag.end)
	}
	o.Command = slices.Insert(o.Command, 1, "--settings", filepath.Join(o.Scratch, name))
	return nil
}
