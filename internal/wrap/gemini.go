package wrap

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"github.com/pleat/pleat/internal/launch"
	"github.com/pleat/pleat/internal/model"
)

const (
	geminiURL      = "https://generativelanguage.googleapis.com"
	geminiVariable = "GOOGLE_GEMINI_BASE_URL"
	codeAssistHost = "cloudcode-pa.googleapis.com"

	// The windows that Gemini CLI assumes, and the share of one at which it compacts.
	geminiWindow    = 1 << 20
	gemmaWindow     = 256_000
	geminiThreshold = 0.5
	// geminiMargin keeps a view that the provider counts higher than pleat under the threshold.
	geminiMargin = 0.95
)

// geminiSettings are the part of Gemini CLI's settings that pleat reads.
type geminiSettings struct {
	Security struct {
		Auth struct {
			Type string `json:"selectedType"`
		} `json:"auth"`
		FolderTrust struct {
			Enabled bool `json:"enabled"`
		} `json:"folderTrust"`
	} `json:"security"`
	Model struct {
		Threshold float64 `json:"compressionThreshold"`
	} `json:"model"`
	Advanced struct {
		IgnoreLocalEnv bool `json:"ignoreLocalEnv"`
	} `json:"advanced"`
}

func onGeminiAPI(configured string) provider {
	return provider{setting: geminiVariable, base: cmp.Or(configured, geminiURL), sample: "/v1beta" + geminiPath}
}

// adaptGemini sets the base URL for each kind of login. Only a file of the
// user's can turn Gemini CLI's compaction off, but that goes by the usage which
// the provider reports, so views are kept under its threshold instead.
func adaptGemini(_ context.Context, s *Session, o *launch.Overlay) error {
	if s.has("-s", "--sandbox") || !slices.Contains([]string{"", "0", "false"}, s.getenv("GEMINI_SANDBOX")) {
		return errors.New("its sandbox cannot reach the proxy")
	}
	settings, trusted, err := s.geminiSettings()
	if err != nil {
		return err
	}
	saved, err := s.geminiDotenv(trusted, settings.Advanced.IgnoreLocalEnv || s.has("--ignore-env"))
	if err != nil {
		return err
	}
	getenv := func(name string) string { return cmp.Or(s.getenv(name), saved[name]) }

	login := settings.Security.Auth.Type
	if login == "" && getenv("GOOGLE_GENAI_USE_VERTEXAI") == "true" {
		login = "vertex-ai"
	} else if login == "" {
		// It would take pleat's base URL for the choice of a gateway, and refuse that.
		return errors.New("its settings name no way to log in: choose one with /auth in gemini")
	}
	codeAssist := provider{
		setting: "CODE_ASSIST_ENDPOINT", sample: "/v1internal:streamGenerateContent",
		base: cmp.Or(getenv("CODE_ASSIST_ENDPOINT"), "https://"+codeAssistHost),
	}
	vertex := onVertex("GOOGLE_VERTEX_BASE_URL", getenv("GOOGLE_VERTEX_BASE_URL"), "", "/v1beta1/projects/p/locations/l/publishers/google"+geminiPath)
	keyed := onGeminiAPI(getenv(geminiVariable))
	switch login {
	case "vertex-ai":
		vertex.first = true
	case "oauth-personal", "compute-default-credentials":
		codeAssist.first = true
	default:
		keyed.first = true
	}
	for _, p := range []provider{keyed, vertex, codeAssist} {
		if address, err := s.route(p); err == nil {
			o.Set[p.setting] = address
		} else if p.first {
			return fmt.Errorf("%w. It can fold with a Gemini API key or on Vertex AI", err)
		}
	}

	threshold := cmp.Or(settings.Model.Threshold, geminiThreshold)
	s.known = func(_, name string) model.Known {
		window := geminiWindow
		if strings.HasPrefix(name, "gemma") {
			window = gemmaWindow
		}
		return model.Known{Window: window, Ceiling: int(geminiMargin * min(threshold, 1) * float64(window))}
	}
	return nil
}

func (s *Session) geminiHome() string { return cmp.Or(s.getenv("GEMINI_CLI_HOME"), s.home()) }

// geminiSettings reads the layers of settings. A folder's count only if it is trusted.
func (s *Session) geminiSettings() (settings geminiSettings, trusted bool, err error) {
	settings.Security.FolderTrust.Enabled = true
	system := cmp.Or(s.getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), filepath.Join(geminiSystemFolder(), "settings.json"))
	read := func(path string) error {
		return cmp.Or(readSettings(path, &settings), readSettings(system, &settings))
	}
	if err := read(filepath.Join(s.geminiHome(), ".gemini", "settings.json")); err != nil {
		return settings, false, err
	}
	if trusted, err = s.geminiTrusts(settings.Security.FolderTrust.Enabled); trusted {
		err = read(s.absolute(".gemini/settings.json"))
	}
	return settings, trusted, err
}

func geminiSystemFolder() string {
	switch runtime.GOOS {
	case "darwin":
		return "/Library/Application Support/GeminiCli"
	case "windows":
		return `C:\ProgramData\gemini-cli`
	}
	return "/etc/gemini-cli"
}

// geminiTrusts applies the longest rule that covers the working directory.
func (s *Session) geminiTrusts(checks bool) (bool, error) {
	switch said := s.getenv("GEMINI_CLI_TRUST_WORKSPACE"); {
	case said == "false" || s.getenv("GEMINI_RESTRICTED_MODE") == "true":
		return false, nil
	case said == "true" || s.has("--skip-trust") || !checks:
		return true, nil
	}
	var rules map[string]string
	path := cmp.Or(s.getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), filepath.Join(s.geminiHome(), ".gemini", "trustedFolders.json"))
	if err := readSettings(path, &rules); err != nil {
		return false, err
	}
	longest := ""
	for rule, level := range rules {
		folder := filepath.Clean(rule)
		if level == "TRUST_PARENT" {
			folder = filepath.Dir(folder)
		}
		if len(rule) > len(longest) && slices.Contains(folderAndAbove(s.config.Folder), folder) {
			longest = rule
		}
	}
	return strings.HasPrefix(rules[longest], "TRUST_"), nil
}

// geminiDotenvLine finds the lines that bear on where requests go. A project's
// other lines may be in a form that only Gemini CLI's reader forgives.
var geminiDotenvLine = regexp.MustCompile(`(?m)^[ \t]*(export +)?(GOOGLE_\w+_BASE_URL|GOOGLE_GENAI_USE_VERTEXAI|CODE_ASSIST_ENDPOINT)\b.*$`)

// geminiDotenv reads the first .env file that Gemini CLI finds. In a folder that
// is not trusted it takes no address from one, and so neither may pleat.
func (s *Session) geminiDotenv(trusted, ignoreLocal bool) (map[string]string, error) {
	if !trusted {
		return nil, nil
	}
	var paths []string
	for _, folder := range append(folderAndAbove(s.config.Folder), s.geminiHome()) {
		paths = append(paths, filepath.Join(folder, ".gemini", ".env"))
		if !ignoreLocal || folder == s.geminiHome() {
			paths = append(paths, filepath.Join(folder, ".env"))
		}
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil {
			continue
		} else if info.IsDir() {
			break // such as a Python environment, at which Gemini CLI stops too
		}
		text, err := readText(path)
		if err != nil {
			return nil, err
		}
		saved, err := godotenv.UnmarshalBytes(bytes.Join(geminiDotenvLine.FindAll(text, -1), []byte("\n")))
		if err != nil {
			return nil, fmt.Errorf("%s has a base URL that is not written as NAME=VALUE: mend it", path)
		}
		return saved, nil
	}
	return nil, nil
}
