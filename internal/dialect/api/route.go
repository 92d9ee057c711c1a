package api

import (
	"errors"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/pleat/pleat/internal/message"
)

// A Purpose is what a route does with a conversation.
type Purpose uint8

// The purposes of the routes that carry a conversation.
const (
	Generate Purpose = iota
	Count
	Compact
)

// A Route is an endpoint that takes a conversation.
type Route struct {
	Format  message.Format
	Purpose Purpose
	// Base is the path ahead of the endpoint's own, such as "/v1".
	Base     string
	Platform Platform
	// Model and Stream are set where the path says them, and not the body.
	Model  string
	Stream bool
}

// A Platform is a cloud that serves an API at paths of its own. The zero value is none.
type Platform string

// The platforms.
const (
	Vertex  Platform = "vertex"
	Bedrock Platform = "bedrock"
)

var sidePaths = map[string]Purpose{
	"/count_tokens": Count,
	"/input_tokens": Count,
	"/compact":      Compact,
}

// MatchEnd finds the route of an API whose paths end alike, but for the name of a side route.
func MatchEnd(format message.Format, urlPath, end string) (Route, bool) {
	urlPath = strings.TrimSuffix(urlPath, "/")
	purpose := Generate
	if slash := strings.LastIndexByte(urlPath, '/'); slash >= 0 {
		if side, ok := sidePaths[urlPath[slash:]]; ok {
			urlPath, purpose = urlPath[:slash], side
		}
	}
	base, ok := strings.CutSuffix(urlPath, end)
	// OpenAI's /threads/ID/messages only shares its name with Anthropic's route.
	if !ok || path.Base(path.Dir(base)) == "threads" {
		return Route{}, false
	}
	return Route{Format: format, Purpose: purpose, Base: base}, true
}

// ParseBase reads a provider's base URL. Its errors follow the URL's name in a
// sentence, and never quote it, since it may hold a key.
func ParseBase(text string) (*url.URL, error) {
	base, err := url.Parse(strings.TrimSpace(text))
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "" {
		return nil, errors.New("must be http:// or https:// and a host, as in https://api.anthropic.com or http://localhost:11434/v1")
	}
	if base.User != nil {
		return nil, errors.New("must not hold a user or a password: send credentials in a header")
	}
	return base, nil
}

var (
	versionedBase   = regexp.MustCompile(`/v\d+[a-z\d]*(/openai)?$`)
	unversionedPath = regexp.MustCompile(`^/(chat/completions|completions|responses|messages|models|embeddings)(/|$)`)
)

// Resolve returns the address of a request at an upstream. Either, both or
// neither may name the API's version.
func Resolve(upstream, request *url.URL) *url.URL {
	base, rest := strings.TrimRight(upstream.EscapedPath(), "/"), request.EscapedPath()
	switch {
	case versionedBase.MatchString(base) && strings.HasPrefix(rest, "/v1/"):
		rest = strings.TrimPrefix(rest, "/v1")
	case versionedBase.MatchString(base) && strings.HasPrefix(rest, "/"+path.Base(base)+"/"):
		rest = strings.TrimPrefix(rest, "/"+path.Base(base))
	case base == "" && unversionedPath.MatchString(rest):
		base = "/v1"
	case base == "/.":
		base = ""
	}
	target := &url.URL{Scheme: upstream.Scheme, Host: upstream.Host, RawPath: base + rest, RawQuery: request.RawQuery}
	target.Path, _ = url.PathUnescape(target.RawPath) // both halves came from EscapedPath
	if upstream.RawQuery != "" {
		target.RawQuery = strings.TrimSuffix(upstream.RawQuery+"&"+request.RawQuery, "&")
	}
	return target
}
