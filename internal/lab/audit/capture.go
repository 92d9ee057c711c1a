package audit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pleat/pleat/internal/lab/fake"
)

// maxCaptureBytes bounds one captured request. It leaves room for the largest
// body that a provider takes, written as a string.
const maxCaptureBytes = 2 * fake.MaxBodyBytes

const captureForm = `want one {"path":"/v1/…","headers":{…},"body":{…}} on each line`

var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// A Capture is one recorded request.
type Capture struct {
	Path string `json:"path"`
	// Headers holds strings, or arrays of them.
	Headers map[string]jsontext.Value `json:"headers"`
	// Body is an object, a string that holds one, or null.
	Body jsontext.Value `json:"body"`
}

// kept reports whether a header bears on a request's validity. No credential does.
func kept(header string) bool {
	return strings.EqualFold(header, "anthropic-version") || strings.EqualFold(header, "anthropic-beta")
}

// Request returns the capture as a request to the server at baseURL.
func (c Capture) Request(baseURL string) (*http.Request, error) {
	body := []byte(c.Body)
	if c.Body.Kind() == '"' {
		body, _ = jsontext.AppendUnquote(nil, c.Body) // It mends invalid UTF-8 as it reports it.
	}
	request, err := http.NewRequest(http.MethodPost, baseURL+"/"+strings.Trim(c.Path, "/ "), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	for name, raw := range c.Headers {
		values := []string{""}
		if kept(name) && (json.Unmarshal(raw, &values[0]) == nil || json.Unmarshal(raw, &values) == nil) {
			request.Header.Set(name, strings.Join(values, ","))
		}
	}
	return request, nil
}

// HasBody is false for a GET or an attempt at a WebSocket.
func (c Capture) HasBody() bool { return len(c.Body) > 0 && c.Body.Kind() != 'n' }

// Captures reads a sequence of captures, or one array of them. It ends at the first error.
func Captures(r io.Reader) iter.Seq2[Capture, error] {
	return func(yield func(Capture, error) bool) {
		limited := &io.LimitedReader{R: transform.NewReader(r, unicode.BOMOverride(transform.Nop)), N: maxCaptureBytes}
		decoder := jsontext.NewDecoder(limited, lenient)
		if decoder.PeekKind() == '[' {
			_, _ = decoder.ReadToken() // It was just seen.
		}
		for n := 1; decoder.PeekKind() != ']' || decoder.StackDepth() == 0; n++ {
			var (
				c      Capture
				syntax *jsontext.SyntacticError
				shape  *json.SemanticError
			)
			err := json.UnmarshalDecode(decoder, &c, json.MatchCaseInsensitiveNames(true))
			switch {
			case err != nil && limited.N == 0:
				err = fmt.Errorf("request %d is over %d MiB, more than any provider takes: remove it", n, maxCaptureBytes>>20)
			case errors.Is(err, io.EOF):
				return
			case errors.Is(err, io.ErrUnexpectedEOF):
				err = fmt.Errorf("request %d is cut short: remove it, or capture again", n)
			case errors.As(err, &syntax):
				err = fmt.Errorf("request %d is not JSON (%w): %s", n, syntax.Err, captureForm)
			case errors.As(err, &shape):
				err = fmt.Errorf("request %d has the wrong kind of value at %q: %s", n, cmp.Or(shape.JSONPointer, "/"), captureForm)
			case err != nil:
				err = fmt.Errorf("request %d: %w", n, err)
			case c.Path == "":
				err = fmt.Errorf(`request %d has no "path": %s`, n, captureForm)
			}
			if limited.N = maxCaptureBytes; !yield(c, err) || err != nil {
				return
			}
		}
		if _, _ = decoder.ReadToken(); decoder.PeekKind() != 0 {
			yield(Capture{}, errors.New("more follows the array of requests: "+captureForm))
		}
	}
}

// Record returns a handler that writes each JSON request to w as a capture,
// without credentials, and passes it to next.
func Record(w io.Writer, next http.Handler) http.Handler {
	var mu sync.Mutex
	return http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(io.LimitReader(r.Body, fake.MaxBodyBytes+1))
		c := Capture{Path: r.URL.Path, Headers: map[string]jsontext.Value{}, Body: body}
		for name, values := range r.Header {
			if kept(name) {
				c.Headers[strings.ToLower(name)], _ = jsontext.AppendQuote(nil, strings.Join(values, ","))
			}
		}
		if line, notJSON := json.Marshal(c, lenient, json.Deterministic(true)); err == nil && notJSON == nil && c.HasBody() {
			mu.Lock()
			_, err = w.Write(append(line, '\n'))
			mu.Unlock()
		}
		if err != nil {
			http.Error(rw, "capturing the request: "+err.Error(), http.StatusInternalServerError)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(rw, r)
	})
}
