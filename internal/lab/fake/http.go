package fake

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxBodyBytes is the largest request, after decompression. It is Anthropic's limit.
const MaxBodyBytes = 32 << 20

// lenient lets any bytes in a string through, in both directions.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// An answer is an HTTP response.
type answer struct {
	status int
	body   []byte
	stream bool
	broken bool // the connection drops after body
	// These are set where they are not the usual ones.
	contentType, eventEnd string
}

func jsonAnswer(status int, body any) answer { return answer{status: status, body: marshal(body)} }

// marshal encodes one of this package's wire types.
func marshal(v any) jsontext.Value {
	data, err := json.Marshal(v, lenient)
	if err != nil {
		panic("fake: a scripted call's arguments or a tool's schema is not JSON: " + err.Error())
	}
	return data
}

func (a answer) setHeader(h http.Header) {
	if a.stream {
		h.Set("Content-Type", cmp.Or(a.contentType, "text/event-stream"))
	} else {
		h.Set("Content-Type", "application/json")
	}
	if a.status == http.StatusTooManyRequests {
		h.Set("Retry-After", "1")
		h.Set("Retry-After-Ms", "20")
	}
}

// ServeHTTP implements http.Handler. It flushes a stream event by event.
func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a := p.route(r)
	a.setHeader(w.Header())
	w.WriteHeader(a.status)
	for event := range bytes.SplitAfterSeq(a.body, []byte(cmp.Or(a.eventEnd, "\n\n"))) {
		if _, err := w.Write(event); err != nil {
			return
		}
		if flusher, ok := w.(http.Flusher); ok && (a.stream || a.broken) {
			flusher.Flush()
		}
	}
	if a.broken {
		panic(http.ErrAbortHandler)
	}
}

// RoundTrip implements http.RoundTripper without a socket or a goroutine. The URL's host is ignored.
func (p *Provider) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		defer r.Body.Close() //nolint:errcheck // It has been read.
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	a := p.route(r)
	var body io.Reader = bytes.NewReader(a.body)
	if a.broken {
		body = io.MultiReader(body, droppedConnection{})
	}
	response := &http.Response{
		Status: strconv.Itoa(a.status) + " " + http.StatusText(a.status), StatusCode: a.status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: http.Header{}, Body: io.NopCloser(body), ContentLength: -1, Request: r,
	}
	a.setHeader(response.Header)
	return response, nil
}

type droppedConnection struct{}

func (droppedConnection) Read([]byte) (int, error) { return 0, io.ErrUnexpectedEOF }

// routes are matched against the end of the path, so any base URL serves.
var routes = []struct {
	suffix string
	Request
}{
	{"/messages", Request{API: Anthropic}},
	{"/messages/count_tokens", Request{API: Anthropic, Counting: true}},
	{"/chat/completions", Request{API: Chat}},
	{"/chat/completions/input_tokens", Request{API: Chat, Counting: true}},
	{"/responses", Request{API: Responses}},
	{"/responses/input_tokens", Request{API: Responses, Counting: true}},
	{"/responses/compact", Request{API: Responses, Compacting: true}},
}

var bodyBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (p *Provider) route(r *http.Request) answer {
	if r.Header.Get("Upgrade") == "websocket" {
		return errorAnswer(Chat, refuse(Malformed, "WebSocket is not supported.").as(http.StatusUpgradeRequired, "invalid_request_error", ""))
	}
	for i := range routes {
		if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, routes[i].suffix) {
			continue
		}
		request := routes[i].Request
		request.Header = r.Header
		body := bodyBuffers.Get().(*bytes.Buffer)
		defer bodyBuffers.Put(body)
		body.Reset()
		unread := readBody(body, r)
		return p.call(&request, body.Bytes(), unread)
	}
	for _, named := range []struct {
		path  *regexp.Regexp
		route func(r *http.Request, model, method string, body []byte, unread *Problem) answer
	}{{googlePath, p.routeGoogle}, {vertexPath, p.routePlatform}, {bedrockPath, p.routePlatform}} {
		if match := named.path.FindStringSubmatch(r.URL.EscapedPath()); match != nil && r.Method == http.MethodPost {
			var body bytes.Buffer
			unread := readBody(&body, r)
			model, _ := url.PathUnescape(match[1]) // It came from EscapedPath.
			return named.route(r, model, match[2], body.Bytes(), unread)
		}
	}
	if body := p.discover(r); body != nil {
		return jsonAnswer(http.StatusOK, body)
	}
	return errorAnswer(Chat, refuse(Malformed, "Invalid URL (%s %s)", r.Method, r.URL.Path).as(http.StatusNotFound, "not_found_error", ""))
}

func readBody(into *bytes.Buffer, r *http.Request) *Problem {
	if r.Body == nil {
		return nil
	}
	var body io.Reader = r.Body
	var err error
	if r.Header.Get("Content-Encoding") == "gzip" {
		body, err = gzip.NewReader(body)
	}
	if err == nil {
		_, err = into.ReadFrom(io.LimitReader(body, MaxBodyBytes+1))
	}
	if err != nil {
		return refuse(Malformed, "The request body could not be read: %v", err)
	}
	if into.Len() > MaxBodyBytes {
		return refuse(Malformed, "Request exceeds the maximum allowed size of 32 MB").as(http.StatusRequestEntityTooLarge, "request_too_large", "")
	}
	return nil
}
