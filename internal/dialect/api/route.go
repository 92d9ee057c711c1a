// Package api knows what the providers' HTTP APIs say around the messages:
// routes, request settings, replies, errors, cache marks and model windows.
// It reads and writes bytes, and leaves sending them to its callers.
package api

import (
	"errors"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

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
	Base string
}

var generatePaths = map[message.Format]string{
	message.Chat:      "/chat/completions",
	message.Responses: "/responses",
	message.Anthropic: "/messages",
}

var sidePaths = map[string]Purpose{
	"/count_tokens": Count,
	"/input_tokens": Count,
	"/compact":      Compact,
}

// Match finds the route by the end of a path, since gateways add to its start.
func Match(urlPath string) (Route, bool) {
	urlPath = strings.TrimSuffix(urlPath, "/")
	purpose := Generate
	if slash := strings.LastIndexByte(urlPath, '/'); slash >= 0 {
		if side, ok := sidePaths[urlPath[slash:]]; ok {
			urlPath, purpose = urlPath[:slash], side
		}
	}
	for format, end := range generatePaths {
		// OpenAI's /threads/ID/messages only shares its name with Anthropic's route.
		if base, ok := strings.CutSuffix(urlPath, end); ok && path.Base(path.Dir(base)) != "threads" {
			return Route{format, purpose, base}, true
		}
	}
	return Route{}, false
}

// GeneratePath returns the path at which the route's API writes a reply.
func (r Route) GeneratePath() string { return r.Base + generatePaths[r.Format] }

// FormatOf returns the API whose errors the sender of a request expects.
func FormatOf(r *http.Request) message.Format {
	if route, ok := Match(r.URL.Path); ok {
		return route.Format
	}
	if r.Header.Get(anthropicVersionHeader) != "" {
		return message.Anthropic
	}
	return message.Chat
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

var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// tolerant reads on past a field of an unexpected type, which servers that
// imitate an API are apt to have.
var tolerant = json.JoinOptions(lenient, jsonv1.ReportErrorsWithLegacySemantics(true))

// decode reads what it can of data as a T. Whatever pleat cannot read here it
// passes on, and the client or the provider judges it.
func decode[T any](data []byte) (value T) {
	if len(data) > 0 {
		_ = json.Unmarshal(data, &value, tolerant)
	}
	return value
}

// encode writes a value that holds only strings, numbers and valid JSON.
func encode(value any) []byte {
	data, err := json.Marshal(value, lenient)
	if err != nil {
		panic(err)
	}
	return data
}

// present reports whether a field is there and not null.
func present(value jsontext.Value) bool { return len(value) > 0 && value.Kind() != 'n' }

// typed is any object, seen by its type alone.
type typed struct {
	Type string `json:"type"`
}
