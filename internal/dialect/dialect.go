// Package dialect lists the providers' APIs, finds the one that a path, a message
// or a file is in, and reads conversations. Each API has a package below this one.
package dialect

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/pleat/pleat/internal/dialect/anthropic"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/dialect/chat"
	"github.com/pleat/pleat/internal/dialect/gemini"
	"github.com/pleat/pleat/internal/dialect/responses"
	"github.com/pleat/pleat/internal/message"
)

// all is in the order in which the dialects may claim a message. Chat's fields
// outrank the others' blocks, which compatible servers borrow. Gemini shares only
// some roles with Chat, and has no content.
var all = []api.Dialect{gemini.Dialect, chat.Dialect, anthropic.Dialect, responses.Dialect}

// The formats.
var (
	Chat      = chat.Dialect.Format()
	Responses = responses.Dialect.Format()
	Anthropic = anthropic.Dialect.Format()
	Gemini    = gemini.Dialect.Format()
)

// Of returns a format's dialect. Plain messages are sent as Chat has them.
func Of(f message.Format) api.Dialect {
	for _, d := range all {
		if d.Format() == f {
			return d
		}
	}
	return chat.Dialect
}

// ParseFormat is the inverse of Format.String.
func ParseFormat(name string) (message.Format, error) {
	for _, d := range all {
		if strings.EqualFold(name, d.Format().String()) {
			return d.Format(), nil
		}
	}
	if name == "" {
		return message.Unknown, nil
	}
	return message.Unknown, fmt.Errorf("unknown format %q: use chat, responses, anthropic or gemini", name)
}

// Match finds the route that a path leads to.
func Match(path string) (api.Route, bool) {
	for _, d := range all {
		if route, ok := d.Match(path); ok {
			return route, true
		}
	}
	return api.Route{}, false
}

// OfRequest returns the API whose errors the sender of a request expects.
func OfRequest(r *http.Request) api.Dialect {
	if route, ok := Match(r.URL.Path); ok {
		return Of(route.Format)
	}
	for _, d := range all {
		if d.ClaimsHeader(r.Header) {
			return d
		}
	}
	return chat.Dialect
}

// ReadRequest reads the settings of a request to a route.
func ReadRequest(route api.Route, d *api.Document) api.Request {
	r := Of(route.Format).ReadRequest(d)
	if r.Tools == nil {
		r.ToolUse = api.NoRounds
	}
	r.Compacts = r.Compacts || route.Purpose == api.Compact
	r.Stream = r.Stream || route.Stream
	r.Foreign = route.Platform == api.Bedrock && d.Field("anthropic_version") == nil
	return r
}

// GenerateURL returns the address at which a model writes a whole reply, beside that of a request to a route.
func GenerateURL(route api.Route, model string, request *url.URL) *url.URL {
	route.Model = model
	target := &url.URL{Scheme: request.Scheme, Host: request.Host, Path: Of(route.Format).GeneratePath(route), RawQuery: api.BorrowQuery(request.RawQuery)}
	if route.Platform == api.Bedrock {
		target.RawPath = strings.Replace(target.EscapedPath(), model, url.PathEscape(model), 1) // an ARN has a slash
	}
	return target
}

// Probes lists the ways to find the window of a model behind a route, best first.
func Probes(host string, route api.Route, model string) []api.Probe {
	if host == "api.openai.com" || route.Platform != "" || model == "" {
		return nil // they tell no window
	}
	probes := Of(route.Format).Probes(route, model)
	if route.Format == Gemini {
		return probes // the servers that tell it otherwise do not have this API
	}
	return append(probes, api.ServerProbes(route, model)...)
}
