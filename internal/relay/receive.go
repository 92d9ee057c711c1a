package relay

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/pleat/pleat/internal/bounded"
	"github.com/pleat/pleat/internal/dialect/api"
)

// receive reads the body, or what it decompresses to, once there is memory for
// it. The size is 0 or less if it is unknown. Too much of it is a refusal.
func (x *exchange) receive(r io.Reader, size int64, advance func([]byte)) (*bytes.Buffer, error) {
	limit, flag := x.t.config.MaxBodyBytes, "--max-body-mb"
	if gate := x.t.config.InFlight; gate.Limit() < limit {
		limit, flag = gate.Limit(), "--max-in-flight-mb, with its memory"
	}
	body, err := readBody(r, size, limit, x.claim, advance)
	switch {
	case errors.Is(err, bounded.ErrTooLarge):
		return nil, refusal{api.Problem{
			Status: http.StatusRequestEntityTooLarge, Code: "pleat_body_too_large",
			Message: fmt.Sprintf("the request body is over the limit of %d bytes. Start a new conversation, or raise the proxy's %s.", limit, flag),
		}}
	case errors.Is(err, bounded.ErrBusy):
		x.release()
		x.t.config.Logger.Warn("refused a request for want of memory: raise --max-in-flight-mb, or add replicas", "limit_bytes", x.t.config.InFlight.Limit())
		// A client that is still sending would see a broken connection, and not the answer.
		_, _ = io.CopyN(io.Discard, x.request.Body, limit)
		return nil, refusal{api.Problem{
			Status: http.StatusServiceUnavailable, Code: "pleat_overloaded",
			Message: "other requests are using all the memory that this proxy has for them. Try again.",
		}}
	}
	return body, err
}

func isRefusal(err error) bool {
	return errors.As(err, new(refusal))
}
