package wrap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/launch"
	"github.com/pleat/pleat/internal/model"
)

const (
	codexBuiltIn = "openai"
	// codexUnlistedCeiling is under the 90% of 272,000 tokens at which Codex
	// compacts for a model that its catalog lacks, with room for one more result.
	codexUnlistedCeiling = 220_000
)

var chatGPTURL = &url.URL{Scheme: "https", Host: "chatgpt.com", Path: "/backend-api/codex"}

// adaptCodex overrides Codex's settings with -c. It has no switch for
// compaction, so it gets a copy of its catalog with windows that it never reaches.
func adaptCodex(ctx context.Context, s *Session, o *launch.Overlay) error {
	if s.has("--remote", "--cloud") {
		return errors.New("its session runs on another machine")
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	query, err := s.newCodexQuery()
	if err != nil {
		return err
	}
	if s.has("--ignore-user-config") {
		if query.home, err = os.MkdirTemp("", "pleat-wrap-"); err != nil {
			return err
		}
		defer os.RemoveAll(query.home) //nolint:errcheck // It holds only what Codex has just made.
	}
	settings, err := query.settings(ctx)
	if err != nil {
		return err
	}
	overrides, err := s.routeCodex(settings)
	if err != nil {
		return err
	}

	text, err := query.catalog(ctx)
	if err != nil {
		return err
	}
	const name = "models.json"
	var windows map[string]int
	if o.Files[name], windows, err = widenCatalog(text); err != nil {
		return fmt.Errorf("pleat cannot read what codex debug models prints: %w", err)
	}
	s.known = func(_, name string) model.Known {
		window, listed := windows[name]
		if !listed {
			return model.Known{Window: settings.Window, Ceiling: codexUnlistedCeiling}
		}
		return model.Known{Window: cmp.Or(settings.Window, window)}
	}
	endless := strconv.Itoa(endlessTokens)
	overrides = append(overrides,
		"-c", "model_catalog_json="+quote(filepath.Join(o.Scratch, name)),
		"-c", "model_context_window="+endless, "-c", "model_auto_compact_token_limit="+endless)

	// The last -c for a key counts.
	at := 1
	for _, flag := range s.find("-c", "--config") {
		at = flag.end
	}
	o.Command = slices.Insert(o.Command, at, overrides...)
	return nil
}

// routeCodex redirects every provider, since a resumed session keeps the one that it had.
func (s *Session) routeCodex(settings codexSettings) (overrides []string, err error) {
	active := cmp.Or(settings.Provider, codexBuiltIn)
	if s.has("--oss") {
		active = cmp.Or(s.value("--local-provider"), "ollama")
	}
	providers := map[string]codexProvider{codexBuiltIn: {BaseURL: settings.OpenAIBaseURL}}
	maps.Copy(providers, settings.Providers)
	if _, ok := providers[active]; !ok {
		return nil, fmt.Errorf("pleat cannot redirect the built-in provider %s: describe it under [model_providers] with a name of your own", active)
	}
	for _, id := range slices.Sorted(maps.Keys(providers)) {
		key := "model_providers." + id + ".base_url"
		if id == codexBuiltIn {
			key = "openai_base_url"
		}
		p := provider{setting: key, base: providers[id].BaseURL, sample: responsesPath, first: id == active}
		var address string
		switch {
		case providers[id].AWS != nil:
			err = errors.New("it signs each request to AWS, which then cannot be changed")
		case strings.Contains(id, "."):
			err = fmt.Errorf("-c cannot name the provider %q: rename it without a dot", id)
		case p.base == "" && settings.confined:
			err = errors.New("its ChatGPT workspace has a back end of its own, which pleat would go around")
		case p.base == "":
			p.base, p.choose = openAIURL, chooseChatGPT
			fallthrough
		default:
			address, err = s.route(p)
		}
		if err == nil {
			overrides = append(overrides, "-c", key+"="+quote(address))
		} else if p.first {
			return nil, err
		}
	}
	return overrides, nil
}

// chooseChatGPT goes by each request, so that logging in within the session works.
func chooseChatGPT(r *http.Request) *url.URL {
	if r.Header.Get(chatGPTAccountHeader) == "" {
		return nil
	}
	return chatGPTURL
}

// widenCatalog returns a catalog with endless windows, and the windows that it had.
//
//nolint:staticcheck // It does not know this library's embed option.
func widenCatalog(text []byte) (widened []byte, windows map[string]int, err error) {
	var catalog struct {
		Models []struct {
			Slug         string         `json:"slug"`
			Window       int            `json:"context_window"`
			MaxWindow    int            `json:"max_context_window"`
			CompactLimit int            `json:"auto_compact_token_limit,omitzero"`
			Rest         jsontext.Value `json:",embed"`
		} `json:"models"`
		Rest jsontext.Value `json:",embed"`
	}
	if err := json.Unmarshal(text, &catalog); err != nil {
		return nil, nil, err
	}
	windows = map[string]int{}
	for i := range catalog.Models {
		m := &catalog.Models[i]
		windows[m.Slug] = cmp.Or(m.Window, m.MaxWindow)
		m.Window, m.MaxWindow, m.CompactLimit = endlessTokens, endlessTokens, 0
	}
	widened, err = json.Marshal(catalog)
	return widened, windows, err
}

// quote writes a string as JSON does, whose escapes TOML and JavaScript share.
func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // it mends invalid UTF-8 as it reports it
	return string(quoted)
}
