package relay

import (
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"
)

const (
	// maxReconnects allows for a pool in which several connections were closed together.
	maxReconnects = 8
	// closedWithin is how soon a closed connection shows. A server that hangs up later had taken the request.
	closedWithin = 2 * time.Second
)

// A reconnecting transport sends a request again if it met an idle connection that
// the server had closed, as llama.cpp does after a stream. net/http does not for a POST.
type reconnecting struct{ base http.RoundTripper }

func (t reconnecting) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.GetBody == nil {
		return t.base.RoundTrip(request)
	}
	for reconnects := 0; ; reconnects++ {
		var reused, answered atomic.Bool
		var written atomic.Pointer[time.Time]
		traced := request.WithContext(httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{
			GotConn:              func(c httptrace.GotConnInfo) { reused.Store(c.Reused) },
			WroteRequest:         func(httptrace.WroteRequestInfo) { written.Store(new(time.Now())) },
			GotFirstResponseByte: func() { answered.Store(true) },
		}))
		if reconnects > 0 {
			var err error
			if traced.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
		response, err := t.base.RoundTrip(traced)
		if err == nil || !reused.Load() || answered.Load() || request.Context().Err() != nil || reconnects == maxReconnects {
			return response, err
		}
		if at := written.Load(); at != nil && time.Since(*at) > closedWithin {
			return nil, err
		}
	}
}
