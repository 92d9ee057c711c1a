package launch

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// defaultAllowlist is what an agent needs to run and to reach its provider.
// Other credentials, such as a cloud's or a forge's, must be asked for by name.
var defaultAllowlist = strings.Fields(`
	PATH HOME USER LOGNAME SHELL TMPDIR XDG_* TZ LANG LANGUAGE LC_* EDITOR VISUAL PAGER CI
	TERM TERMINFO TERM_PROGRAM COLORTERM NO_COLOR COLUMNS LINES

	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
	SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE

	SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT TEMP TMP USERNAME USERPROFILE
	APPDATA LOCALAPPDATA PROGRAMDATA PROGRAMFILES*

	ANTHROPIC_* OPENAI_* AZURE_OPENAI_* OPENROUTER_API_KEY GEMINI_API_KEY DEEPSEEK_API_KEY
	MISTRAL_API_KEY GROQ_API_KEY XAI_API_KEY
	CLAUDE_* CODEX_* OPENCODE_* PI_* AIDER_*`)

var (
	namePattern  = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	entryPattern = regexp.MustCompile(`^(\w*\*$|[A-Za-z_]\w*(=|$))`)
)

// forward returns the part of environ that is allowed, with the entries that set a value.
func forward(environ, entries []string) (map[string]string, error) {
	env := map[string]string{}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		if name = envName(name); name != "" && (allows(defaultAllowlist, name) || allows(entries, name)) {
			env[name] = value
		}
	}
	for _, entry := range entries {
		name, value, sets := strings.Cut(entry, "=")
		if !entryPattern.MatchString(entry) {
			return nil, fmt.Errorf("--env %q is not a variable's name: give NAME, PREFIX* or NAME=VALUE", name)
		}
		if sets {
			env[envName(name)] = value
		}
	}
	return env, nil
}

func allows(entries []string, name string) bool {
	return slices.ContainsFunc(entries, func(entry string) bool {
		entry, _, _ = strings.Cut(entry, "=")
		prefix, wild := strings.CutSuffix(envName(entry), "*")
		return name == prefix || wild && strings.HasPrefix(name, prefix)
	})
}

// envName folds case where the system does.
func envName(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

func (p *Plan) assign(name, value string) {
	p.Env[envName(name)] = value
	p.assigned[envName(name)] = value
}

func (p *Plan) assignMissing(defaults map[string]string) {
	for name, value := range defaults {
		if _, ok := p.Env[envName(name)]; !ok {
			p.assign(name, value)
		}
	}
}

// BaseURLs returns the variables that provider SDKs take their base URL from.
// Anthropic's add /v1 themselves, and OpenAI's expect it.
func BaseURLs(anthropic, openAI string) map[string]string {
	return map[string]string{
		"ANTHROPIC_BASE_URL": anthropic, "ANTHROPIC_API_BASE": anthropic,
		"OPENAI_BASE_URL": openAI, "OPENAI_API_BASE": openAI,
	}
}

// pointAt tells the agent where the proxy is, and lets it get there.
func (p *Plan) pointAt(proxyURL string) error {
	proxy, err := url.Parse(proxyURL)
	if err != nil || proxy.Host == "" {
		return fmt.Errorf("proxy address %q is not a URL: give one like http://127.0.0.1:8080", proxyURL)
	}
	p.assign(ProxyVar, strings.TrimSuffix(proxyURL, "/"))

	// Clients differ on which spelling they read.
	exempt := Exempt(cmp.Or(p.Env["no_proxy"], p.Env["NO_PROXY"]), proxyURL)
	p.Env["NO_PROXY"], p.Env[envName("no_proxy")] = exempt, exempt
	return nil
}

// Exempt adds the proxy's host to a value of NO_PROXY, since a company's HTTP proxy cannot reach it.
func Exempt(hosts, proxyURL string) string {
	proxy, err := url.Parse(proxyURL)
	if err != nil || hosts == "*" {
		return hosts
	}
	return strings.TrimPrefix(hosts+","+proxy.Hostname(), ",")
}

func (p *Plan) environ() []string {
	environ := make([]string, 0, len(p.Env))
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		environ = append(environ, name+"="+p.Env[name])
	}
	return environ
}
