package api

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/jsontree"
)

func TestRefusalsAreToldApartByKind(t *testing.T) {
	data, err := os.ReadFile("testdata/refusals.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		want, message, ok := strings.Cut(strings.TrimSpace(line), " | ")
		if !ok {
			continue
		}
		f := ReadFailure(fmt.Appendf(nil, `{"error":{"type":"invalid_request_error","message":%s}}`, jsontree.Encode(message)))
		got := map[Cause]string{
			OtherCause: "other", RateLimit: "rate", Overflow: fmt.Sprint("overflow ", f.Tokens, f.Limit, f.Output),
		}[f.Cause]
		if got != want {
			t.Errorf("got %q, want %q: %s", got, want, message)
		}
	}
}

func TestAStatusCanSettleTheKind(t *testing.T) {
	for _, c := range []struct {
		status  int
		message string
		want    Cause
	}{
		{http.StatusTooManyRequests, "Too many input tokens.", RateLimit},
		{http.StatusTooManyRequests, "insufficient_quota", OutOfCredit},
		{http.StatusRequestEntityTooLarge, "Request too large on tokens per minute (TPM): Limit 6000, Requested 9000, please reduce your message size", RateLimit},
		{http.StatusRequestEntityTooLarge, "Request Entity Too Large", Bulk},
		{http.StatusInternalServerError, "Too many input tokens.", Overflow},
	} {
		if got := readRefusal(c.status, []byte(c.message)).Cause; got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
