package relay

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/pleat/pleat/internal/bounded"
)

func TestBodiesInFlightAreBounded(t *testing.T) {
	const limit = 64 << 10
	large := hello + strings.Repeat(" ", limit/2)
	for name, prepare := range map[string]func(r *http.Request, body string){
		"of a stated length": func(r *http.Request, body string) { r.ContentLength = int64(len(body)) },
		"chunked":            func(r *http.Request, _ string) { r.ContentLength = -1 },
		"compressed": func(r *http.Request, body string) {
			packed := compress(t, "gzip", []byte(body))
			r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(packed)), int64(len(packed))
			r.Header.Set("Content-Encoding", "gzip")
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			gate := bounded.NewGate(limit)
			transport := newTransport(t, Config{Base: echo, Budget: testWindow, InFlight: gate})
			want := func(body string, status int, text string) {
				t.Helper()
				request := post(t, "/v1/messages", body)
				prepare(request, body)
				if got := do(t, transport, request); got.status != status || !strings.Contains(got.body, text) {
					t.Errorf("%d bytes, %s: got %d %.200s, want %d", len(body), name, got.status, got.body, status)
				}
			}
			want(large+strings.Repeat(" ", limit), http.StatusRequestEntityTooLarge, "--max-in-flight-mb")
			want(large, http.StatusTeapot, "")

			// It gets all of the room only if those gave theirs back.
			other := gate.Claim(t.Context())
			if err := other.Grow(limit); err != nil {
				t.Fatal(err)
			}
			want(hello, http.StatusTeapot, "")
			want(large, http.StatusServiceUnavailable, "memory")
			other.Release()
			want(large, http.StatusTeapot, "")
		})
	}
}
