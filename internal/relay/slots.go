package relay

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/pleat/pleat/internal/dialect/api"
)

const (
	// maxCrowdedRetries gives a server a second chance to notice that the summaries have hung up.
	maxCrowdedRetries = 2
	// crowdedPause comes before that one. llama.cpp looks for a hang-up once a second.
	crowdedPause = 1500 * time.Millisecond
	// headStart keeps a summary from overtaking the request that demanded it, which a server with one slot would then queue.
	headStart = 100 * time.Millisecond
	// maxSummaryBytes bounds the reply to a summary's request, which may be a stream with thinking in it.
	maxSummaryBytes = 32 << 20
)

var errGaveWay = errors.New("the summary gave way to the agent's request")

// slots keeps summaries from crowding out the agent's requests at one host. A
// local server's slots may share one context, and then two requests that each
// fit can both fail. There, a summary runs only while no other request does.
type slots struct {
	mu sync.Mutex
	// shared is set once the host is known to be such a server.
	shared bool
	// requests counts the agents' in flight. idle, unless nil, is closed when none is left.
	requests int
	idle     chan struct{}
	// running ends the summaries in flight, and begun counts all so far.
	running map[int]context.CancelCauseFunc
	begun   int
}

func (t *Transport) slotsAt(host string) *slots {
	s, ok := t.slots.Load(host)
	if !ok {
		s, _ = t.slots.LoadOrStore(host, &slots{running: map[int]context.CancelCauseFunc{}})
	}
	return s.(*slots)
}

// A turn is one of an agent's requests at a host.
type turn struct {
	slots *slots
	// before counts the summaries that had ended when it began.
	before int
	leave  func()
}

// enter notes that a request goes out.
func (s *slots) enter() turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	if s.shared {
		s.interrupt()
	}
	return turn{slots: s, before: s.begun - len(s.running), leave: sync.OnceFunc(s.leave)}
}

func (s *slots) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests--
	if s.requests == 0 && s.idle != nil {
		close(s.idle)
		s.idle = nil
	}
}

// extend keeps summaries waiting between this request and the next, until end is
// called. One that began in that gap would be in the way until the server noticed its hang-up.
func (t turn) extend() (end func()) { return t.slots.enter().leave }

// metSummary reports whether a summary was in flight at any time since the request went out.
func (t turn) metSummary() bool {
	t.slots.mu.Lock()
	defer t.slots.mu.Unlock()
	return t.slots.begun > t.before
}

// share has summaries give way from now on.
func (s *slots) share() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shared = true
	s.interrupt()
}

func (s *slots) interrupt() {
	for _, cancel := range s.running {
		cancel(errGaveWay)
	}
}

// begin waits until a summary may run. It returns that summary's context, and the function that ends it.
func (s *slots) begin(ctx context.Context) (context.Context, func(), error) {
	s.mu.Lock()
	for s.shared && s.requests > 0 {
		if s.idle == nil {
			s.idle = make(chan struct{})
		}
		idle := s.idle
		s.mu.Unlock()
		select {
		case <-idle:
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
		s.mu.Lock()
	}
	defer s.mu.Unlock()
	ctx, cancel := context.WithCancelCause(ctx)
	s.begun++
	number := s.begun
	s.running[number] = cancel
	return ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.running, number)
		cancel(nil)
	}, nil
}

// yielding sends summaries' requests, and sends one again that had to give way.
type yielding struct {
	base  http.RoundTripper
	slots *slots
	// letAgentGo returns once the request that demanded the summary has had its head start.
	letAgentGo func()
}

// yielding returns the transport for the summaries that this request demands.
func (x *exchange) yielding() yielding {
	config, answered := &x.t.config, x.answered
	return yielding{config.Base, x.t.slotsAt(x.request.URL.Host), func() {
		if pause := config.After(headStart); pause != nil {
			select {
			case <-pause:
			case <-answered:
			}
		}
	}}
}

func (y yielding) RoundTrip(request *http.Request) (*http.Response, error) {
	y.letAgentGo()
	body, err := io.ReadAll(request.Body)
	if err = errors.Join(err, request.Body.Close()); err != nil {
		return nil, err
	}
	for {
		if response, err := y.try(withBody(request, body)); !errors.Is(err, errGaveWay) {
			return response, err
		}
	}
}

// try reads the whole reply, since a request is in the way until it has ended.
func (y yielding) try(request *http.Request) (*http.Response, error) {
	ctx, end, err := y.slots.begin(request.Context())
	if err != nil {
		return nil, err
	}
	defer end()
	var body []byte
	response, err := y.base.RoundTrip(request.WithContext(ctx))
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(response.Body, maxSummaryBytes))
		_ = response.Body.Close() // it has been read
		response.Body = io.NopCloser(bytes.NewReader(body))
	}
	if err != nil {
		return nil, errors.Join(err, context.Cause(ctx))
	}
	return response, nil
}

// watchServer has summaries give way at a server that is known to share its
// context, unless that holds two requests of the budget's size and their replies.
func (x *exchange) watchServer(response *http.Response) {
	if api.SharesSlots(response.Header.Get("Server")) && x.fold.Upstream.Told < 3*x.fold.Budget {
		x.turn.slots.share()
	}
}

// giveRoom tries a request again that failed because a summary ran beside it.
func (x *exchange) giveRoom(l lessons, failure *api.Failure) (lessons, bool) {
	tries := l.count(FromCrowding)
	if !failure.Crowded() || tries == maxCrowdedRetries || tries == 0 && !x.turn.metSummary() {
		return l, false
	}
	x.turn.slots.share()
	x.t.warnOnce("the server's slots share one context, so summaries now run only while the agent is idle", slog.String("host", x.request.URL.Host))
	if pause := x.t.config.After(crowdedPause); tries > 0 && pause != nil {
		select {
		case <-pause:
		case <-x.request.Context().Done():
		}
	}
	return l.after(FromCrowding), true
}
