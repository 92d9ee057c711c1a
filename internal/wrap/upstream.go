package wrap

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/proxy"
)

// An upstream is where the proxy sends the requests for one name.
type upstream struct {
	name string
	base *url.URL
	// choose, unless nil, may return another base for a request, as the agent would have.
	choose func(*http.Request) *url.URL
}

// A provider is an upstream as an agent's settings describe it.
type provider struct {
	// setting names it for the user, and base is its URL.
	setting, base string
	// sample is the path, behind base, of a request for a reply.
	sample string
	// first is set if the agent starts with this provider.
	first  bool
	choose func(*http.Request) *url.URL
}

// Samples of the paths at which agents ask for a reply.
const (
	messagesPath  = "/messages"
	chatPath      = "/chat/completions"
	responsesPath = "/responses"
	geminiPath    = "/models/m:streamGenerateContent"
)

var errUnknownAPI = errors.New("pleat cannot fold its API")

// route lets the proxy reach a provider, and returns the base URL to give the
// agent instead. That URL holds no secret that the provider's may have held.
func (s *Session) route(p provider) (string, error) {
	base, err := api.ParseBase(p.base)
	if err != nil {
		return "", fmt.Errorf("%s %w", p.setting, err)
	}
	if _, folds := dialect.Match(strings.TrimRight(base.Path, "/") + p.sample); !folds {
		return "", fmt.Errorf("it uses %s, and %w", base.Host, errUnknownAPI)
	}
	u := upstream{base: exactly(base), choose: p.choose}
	if p.first && s.config.Upstream != nil {
		u = upstream{base: s.config.Upstream}
	}
	return s.proxyURL + proxy.NamedPrefix + s.add(u), nil
}

// exactly keeps the proxy from adding /v1 to a base URL that has no path.
func exactly(base *url.URL) *url.URL {
	if strings.Trim(base.Path, "/") == "" {
		base.Path = "/."
	}
	return base
}

var notInName = regexp.MustCompile(`[^\w.-]+`)

// add names an upstream after its host, since agents look for hosts in a base
// URL to learn how to speak to it.
func (s *Session) add(u upstream) (name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, other := range s.upstreams {
		if other.base.String() == u.base.String() && other.choose == nil && u.choose == nil {
			return other.name
		}
	}
	u.name = notInName.ReplaceAllString(u.base.Host, "-")
	if slices.ContainsFunc(s.upstreams, func(other upstream) bool { return other.name == u.name }) {
		u.name = fmt.Sprintf("%s~%d", u.name, len(s.upstreams))
	}
	s.upstreams = append(s.upstreams, u)
	return u.name
}

// Upstream implements proxy.Launcher.
func (s *Session) Upstream(name string, r *http.Request) *url.URL {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.upstreams, func(u upstream) bool { return u.name == name })
	if i < 0 {
		return nil
	}
	u := s.upstreams[i]
	if u.choose == nil {
		return u.base
	}
	return cmp.Or(u.choose(r), u.base)
}

// String lists the upstreams by their hosts, since the rest of a URL may hold a key.
func (s *Session) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var b strings.Builder
	for _, u := range s.upstreams {
		fmt.Fprintf(&b, "relay %s%s to %s://%s", proxy.NamedPrefix, u.name, u.base.Scheme, u.base.Host)
		if u.choose != nil {
			b.WriteString(", or where the login or the region leads")
		}
		b.WriteString("\n")
	}
	if s.control != nil {
		fmt.Fprintf(&b, "relay to each upstream as %s comes to use it\n", s.name)
	}
	return b.String()
}

var vertexLocation = regexp.MustCompile(`^(?:/v1\w*)?/projects/[^/]+/locations/([a-z][a-z\d-]*)/`)

// onVertex describes Google's Vertex AI, unless a base URL is configured. Each
// location has its own host, and an agent may use another for each model.
func onVertex(setting, configured, version, sample string) provider {
	p := provider{setting: setting, base: configured, sample: sample}
	if configured != "" {
		return p
	}
	p.base = "https://aiplatform.googleapis.com" + version
	p.choose = func(r *http.Request) *url.URL {
		match := vertexLocation.FindStringSubmatch(r.URL.Path)
		if match == nil || match[1] == "global" {
			return nil
		}
		host := match[1] + "-aiplatform.googleapis.com"
		if match[1] == "us" || match[1] == "eu" {
			host = "aiplatform." + match[1] + ".rep.googleapis.com"
		}
		return exactly(&url.URL{Scheme: "https", Host: host, Path: version})
	}
	return p
}
