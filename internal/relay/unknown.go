package relay

import (
	"bufio"
	"log/slog"
	"net/http"
	"strings"

	"github.com/pleat/pleat/internal/dialect/api"
)

// headBytes is how much of a body on an unknown route is searched for a conversation.
const headBytes = 256 << 10

// passUnknown sends on a POST that matches no route, and says so if it seems to be for a model.
func (t *Transport) passUnknown(request *http.Request) (*http.Response, error) {
	var head []byte
	// A body of unknown length may be waiting for the reply, and an upload is no call.
	if request.ContentLength > 0 && !strings.HasPrefix(request.Header.Get("Content-Type"), "multipart/") {
		size := int(min(request.ContentLength, headBytes))
		body := bufio.NewReaderSize(request.Body, size)
		head, _ = body.Peek(size) // a body that broke off fails when it is sent
		request = request.Clone(request.Context())
		request.Body = readCloser{body, request.Body}
	}
	kind, isCall := api.LooksLikeCall(request.URL.Path, head)
	if isCall {
		warning := "a request that looks like a model call is on a route that pleat does not know, so it goes on unfolded"
		if remedy := api.Remedy(request.URL.Path); remedy != "" {
			warning += ": " + remedy
		}
		t.warnOnce(warning, slog.String("route", kind))
	}
	response, err := t.config.Base.RoundTrip(request)
	if err == nil && isCall {
		markPassed(response, "unknown_route")
	}
	return response, err
}

// passSigned sends on a request whose signature a fold would void.
func (t *Transport) passSigned(request *http.Request) (*http.Response, error) {
	t.warnOnce("a request is signed over its body, so it cannot be folded and goes on unchanged: "+
		"use a Bedrock API key (AWS_BEARER_TOKEN_BEDROCK), or have requests signed behind pleat", slog.String("signature", "SigV4"))
	response, err := t.config.Base.RoundTrip(request)
	if err == nil {
		markPassed(response, "signed")
	}
	return response, err
}

func markPassed(response *http.Response, reason string) {
	response.Header.Set(ActionHeader, string(Passed))
	response.Header.Set(ReasonHeader, reason)
}
