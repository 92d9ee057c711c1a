// Package gemini is the dialect of Gemini's generateContent, on Google's API and on Vertex.
package gemini

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// Dialect is the API.
var Dialect api.Dialect = gemini{}

type gemini struct{}

var format = message.NewFormat(message.Spec{
	Name: "gemini", Blocks: true, UntypedBlocksIn: "parts",
	Placement: message.Placement{JoinsNeighbours: true, OrderedResults: true},
})

func (gemini) Format() message.Format { return format }

// endpoint has the collection of models, one of them, and a method.
var endpoint = regexp.MustCompile(`^(.*/(?:models|tunedModels|endpoints))/(.+):(generateContent|streamGenerateContent|countTokens)$`)

func (gemini) Match(path string) (api.Route, bool) {
	match := endpoint.FindStringSubmatch(path)
	if match == nil {
		return api.Route{}, false
	}
	r := api.Route{Format: format, Base: match[1], Model: match[2], Stream: match[3] == "streamGenerateContent"}
	if match[3] == "countTokens" {
		r.Purpose = api.Count
	}
	if strings.Contains(r.Base, "/publishers/") || strings.HasSuffix(r.Base, "/endpoints") {
		r.Platform = api.Vertex
	}
	return r, true
}

func (gemini) GeneratePath(r api.Route) string {
	return r.Base + "/" + strings.TrimPrefix(r.Model, "models/") + ":generateContent"
}

const keyHeader = "X-Goog-Api-Key"

func (gemini) ClaimsHeader(h http.Header) bool {
	return h.Get(keyHeader) != "" || h.Get("X-Goog-Api-Client") != ""
}

func (gemini) Authorize(key string) http.Header {
	if key == "" {
		return http.Header{}
	}
	return http.Header{keyHeader: {key}}
}

func (gemini) Probes(r api.Route, model string) []api.Probe {
	if strings.Trim(model, ".") == "" {
		return nil
	}
	base := (&url.URL{Path: r.Base}).EscapedPath()
	return []api.Probe{{Path: base + "/" + url.PathEscape(model), Read: func(body []byte) (int, bool) {
		return api.CountOrZero(jsontree.Decode[struct {
			Limit int `json:"inputTokenLimit"`
		}](body).Limit), false
	}}}
}

// statuses are Google's names for HTTP's.
var statuses = map[int]string{
	http.StatusUnauthorized:        "UNAUTHENTICATED",
	http.StatusForbidden:           "PERMISSION_DENIED",
	http.StatusNotFound:            "NOT_FOUND",
	http.StatusTooManyRequests:     "RESOURCE_EXHAUSTED",
	http.StatusInternalServerError: "INTERNAL",
}

func (gemini) WriteProblem(p api.Problem) []byte {
	type detail struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
		Status  string `json:"status"`
	}
	status := "INVALID_ARGUMENT"
	if p.Retryable() {
		status = "UNAVAILABLE"
	}
	return jsontree.Encode(struct {
		Error detail `json:"error"`
	}{detail{p.Status, p.Text(), cmp.Or(statuses[p.Status], status)}})
}

// WriteProblemEvent writes the error bare. The JavaScript SDK takes one in an event for an empty chunk.
func (g gemini) WriteProblemEvent(p api.Problem) []byte {
	return append(g.WriteProblem(p), eventEnd...)
}
