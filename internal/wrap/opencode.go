package wrap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/launch"
	"github.com/pleat/pleat/internal/model"
)

const opencodeVariable = "OPENCODE_CONFIG_CONTENT"

// An sdk is a package through which opencode speaks to providers.
type sdk struct {
	sample string
	// base is its URL where opencode gives none, unless variable has another.
	base, variable string
}

var opencodeSDKs = map[string]sdk{
	"@ai-sdk/anthropic":           {messagesPath, anthropicURL + "/v1", "ANTHROPIC_BASE_URL"},
	"@ai-sdk/openai":              {responsesPath, openAIURL, "OPENAI_BASE_URL"},
	"@ai-sdk/google":              {geminiPath, geminiURL + "/v1beta", ""},
	"@ai-sdk/openai-compatible":   {chatPath, "", ""},
	"@ai-sdk/github-copilot":      {chatPath, "", ""},
	"@ai-sdk/cerebras":            {chatPath, "https://api.cerebras.ai/v1", ""},
	"@ai-sdk/deepinfra":           {chatPath, "https://api.deepinfra.com/v1", ""},
	"@ai-sdk/groq":                {chatPath, "https://api.groq.com/openai/v1", ""},
	"@ai-sdk/mistral":             {chatPath, "https://api.mistral.ai/v1", ""},
	"@ai-sdk/togetherai":          {chatPath, "https://api.together.xyz/v1", ""},
	"@ai-sdk/xai":                 {chatPath, "https://api.x.ai/v1", ""},
	"@openrouter/ai-sdk-provider": {chatPath, "https://openrouter.ai/api/v1", ""},
}

// adaptOpencode redirects every provider that opencode can use, in the layer of
// settings that it takes from a variable. Its one switch for compaction is for
// all providers, so if one cannot be folded, the others' views stay under its threshold.
func adaptOpencode(ctx context.Context, s *Session, o *launch.Overlay) error {
	if slices.Index(s.options(), "attach") == 0 || s.has("--attach") {
		return errors.New("its session runs in another process: wrap opencode serve")
	}
	state, err := s.askOpencode(ctx)
	if err != nil {
		return err
	}
	start, isOpen := state.startingModel(s.value("-m", "--model"))
	added := opencodeSettings{Providers: map[string]opencodeProvider{}}
	known := opencodeLimits{start: start, models: map[[2]string]opencodeModel{}}
	var left []string
	for _, id := range slices.Sorted(maps.Keys(state.models)) {
		if _, listed := state.settings.Providers[id]; isOpen && !listed && len(state.settings.Providers) > 0 {
			// To list it would make it a candidate for the first model.
			left = append(left, id+" (no model has been chosen yet)")
			continue
		}
		redirected, err := s.routeOpencode(state, id, id == start.Provider, known)
		if err != nil {
			left = append(left, fmt.Sprintf("%s (%v)", id, err))
			continue
		}
		added.Providers[id] = redirected
	}
	if len(added.Providers) == 0 {
		return errors.New("it has no provider that pleat can fold: " + cmp.Or(strings.Join(left, ", "), "connect one first"))
	}

	text, err := withSettings(opencodeVariable, []byte(s.getenv(opencodeVariable)), added)
	if err != nil {
		return err
	}
	shown, _ := withSettings("", nil, added) // it has just been written
	o.Set[opencodeVariable] = string(text)
	o.Shown[opencodeVariable] = string(shown)

	compacts := len(left) > 0
	if compacts {
		s.note("opencode keeps its own compaction, for the providers that go around pleat: %s", strings.Join(left, ", "))
	} else {
		o.Set["OPENCODE_DISABLE_AUTOCOMPACT"] = "1"
		o.Set["OPENCODE_DISABLE_PRUNE"] = "1"
	}
	s.known = func(host, name string) model.Known { return known.models[[2]string{host, name}].known(compacts) }
	return nil
}

// routeOpencode returns the settings that redirect a provider, and adds its models to known.
func (s *Session) routeOpencode(state *opencodeState, id string, first bool, known opencodeLimits) (redirected opencodeProvider, err error) {
	if login := state.logins[id]; login.Type == "oauth" && (id != "github-copilot" || login.Enterprise != "") {
		return redirected, errors.New("its login decides where requests go")
	}
	addresses := map[string]opencodeModelSettings{}
	distinct := map[string]bool{}
	for _, m := range state.models[id] {
		kit, ok := opencodeSDKs[m.API.Package]
		if !ok {
			return redirected, errUnknownAPI
		}
		base := cmp.Or(state.settings.Providers[id].Options.BaseURL, m.API.URL, s.getenv(kit.variable), kit.base)
		if strings.Contains(base, "${") {
			base = os.Expand(base, s.getenv)
		}
		address, err := s.route(provider{setting: "its base URL", base: base, sample: kit.sample, first: first})
		if err != nil {
			return redirected, err
		}
		var settings opencodeModelSettings
		settings.Provider.URL, settings.Provider.Package = address, m.API.Package
		addresses[m.ID] = settings
		distinct[address] = true
		redirected.Options.BaseURL = address

		target, _ := url.Parse(strings.TrimSpace(base)) // route has read it
		if first {
			target = cmp.Or(s.config.Upstream, target)
		}
		known.add(target.Host, m)
	}
	if len(distinct) > 1 {
		return opencodeProvider{Models: addresses}, nil
	}
	return redirected, nil
}

// opencodeLimits has models by their host and the name that requests give them.
type opencodeLimits struct {
	start  opencodeChoice
	models map[[2]string]opencodeModel
}

// add takes a model. Several may share a name, and differ in their limits, and a request
// does not say which it is for. The one that opencode starts with counts, or else the smallest.
func (l opencodeLimits) add(host string, m opencodeModel) {
	key := [2]string{host, m.API.ID}
	other, shared := l.models[key]
	if !shared || m.choice() == l.start || other.choice() != l.start && m.inputLimit() < other.inputLimit() {
		l.models[key] = m
	}
}

// inputLimit is endless for a model that states none.
func (m opencodeModel) inputLimit() int { return cmp.Or(m.Limit.Input, m.Limit.Context, endlessTokens) }

// known returns a model's limits. If opencode compacts, the ceiling is under
// the usage at which it would, which counts the reply too.
func (m opencodeModel) known(compacts bool) model.Known {
	const maxReserveTokens, thresholdShare = 32_000, 0.9
	k := model.Known{Window: m.Limit.Context, Ceiling: m.Limit.Input}
	threshold := cmp.Or(m.Limit.Input, m.Limit.Context) - min(cmp.Or(m.Limit.Output, maxReserveTokens), maxReserveTokens)
	if compacts && threshold > 0 {
		k.Ceiling = int(thresholdShare * float64(threshold))
	}
	return k
}
