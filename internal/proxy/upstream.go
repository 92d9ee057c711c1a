package proxy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/loopback"
)

const (
	// NamedPrefix opens the path of a request for a named upstream. The name follows it.
	NamedPrefix = ownPrefix + "to/"
	// LauncherPath is the route that Config.Launcher answers.
	LauncherPath = ownPrefix + "launcher"
)

// Upstreams are providers' base URLs by name. The one named "" serves the
// requests that name none.
type Upstreams map[string]*url.URL

// A Launcher has started the proxy's agent, and learns that agent's upstreams
// while the proxy runs.
type Launcher interface {
	http.Handler
	// Upstream returns the base URL for a request to the given name, or nil.
	Upstream(name string, r *http.Request) *url.URL
}

var namedUpstream = regexp.MustCompile(`^([A-Za-z0-9][\w.-]*)=(.*)$`)

// ParseUpstreams reads entries of the form URL or NAME=URL. A later entry
// replaces an earlier one of its name. Errors are worded as api.ParseBase's.
func ParseUpstreams(entries []string) (Upstreams, error) {
	upstreams := Upstreams{}
	for _, entry := range entries {
		name, address := "", strings.TrimSpace(entry)
		if match := namedUpstream.FindStringSubmatch(address); match != nil {
			name, address = match[1], match[2]
		}
		base, err := api.ParseBase(address)
		if err != nil {
			return nil, err
		}
		upstreams[name] = base
	}
	return upstreams, nil
}

// String lists the hosts alone, since the rest of a URL may hold a key.
func (u Upstreams) String() string {
	var hosts []string
	for _, name := range slices.Sorted(maps.Keys(u)) {
		hosts = append(hosts, strings.TrimPrefix(name+"="+u[name].Host, "="))
	}
	return strings.Join(hosts, " ")
}

// upstreams returns all that were configured, the default one included.
func (c Config) upstreams() Upstreams {
	all := Upstreams{}
	maps.Copy(all, c.Named)
	if c.Upstream != nil {
		all[""] = c.Upstream
	}
	return all
}

// refuseLoop catches a common slip: an agent's base URL is often in the same
// variable that names the upstream.
func (u Upstreams) refuseLoop(ownPort string) error {
	for _, base := range u {
		if loopback.IsHost(base.Host) && base.Port() == ownPort {
			return errors.New("the upstream is this proxy's own address: give the provider's")
		}
	}
	return nil
}

type targetKey struct{}

// targetOf returns the address that forward chose for a request.
func targetOf(r *http.Request) *url.URL { return r.Context().Value(targetKey{}).(*url.URL) }

// forward hands a request to a tenant, bound for the upstream that its path
// names. An unknown name never falls back to the default, which would then get
// another provider's key.
func (s *Server) forward(t *tenant, w http.ResponseWriter, r *http.Request) {
	name, named := takeSegment(r, NamedPrefix)
	base := s.config.Upstream
	if named {
		base = s.named(name, r)
	}
	if base == nil {
		fail(w, r, api.Problem{Status: http.StatusNotFound, Code: "pleat_no_upstream", Message: s.noUpstream()})
		return
	}
	t.api.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), targetKey{}, api.Resolve(base, r.URL))))
}

func (s *Server) named(name string, r *http.Request) *url.URL {
	if s.config.Launcher != nil {
		return s.config.Launcher.Upstream(name, r)
	}
	if name == "" {
		return nil
	}
	return s.config.Named[name]
}

func (s *Server) noUpstream() string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(s.config.Named)), func(name string) bool { return name == "" })
	if len(names) == 0 {
		return "this path names none of the proxy's upstreams. Check the base URL."
	}
	return fmt.Sprintf("this path names none of the proxy's upstreams. End the base URL in %sNAME, with one of: %s.", NamedPrefix, strings.Join(names, ", "))
}

// takeSegment removes a prefix and the segment after it from a request's path,
// and returns that segment.
func takeSegment(r *http.Request, prefix string) (segment string, found bool) {
	rest, found := strings.CutPrefix(r.URL.EscapedPath(), prefix)
	if !found {
		return "", false
	}
	segment, rest, _ = strings.Cut(rest, "/")
	segment, _ = url.PathUnescape(segment) // both came from EscapedPath
	r.URL.RawPath = "/" + strings.TrimLeft(rest, "/")
	r.URL.Path, _ = url.PathUnescape(r.URL.RawPath)
	r.RequestURI = r.URL.RequestURI()
	return segment, true
}
