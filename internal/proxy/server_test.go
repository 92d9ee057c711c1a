package proxy

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/memory"
)

const testWindow = 6000

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

type testServer struct {
	*Server
	upstream *httptest.Server
	client   *http.Client
	log      lockedBuffer
	stop     func() error
}

// start runs a proxy in front of a handler, both on loopback.
func start(t testing.TB, upstream http.Handler, c Config) *testServer {
	t.Helper()
	s := &testServer{upstream: httptest.NewServer(upstream)}
	t.Cleanup(s.upstream.Close)
	c.Listen, c.Logger = "127.0.0.1:0", slog.New(slog.NewTextHandler(&s.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	c.Store, c.Relay.Budget = cmp.Or[store.Store](c.Store, memory.New()), cmp.Or(c.Relay.Budget, testWindow)
	c.Upstream = &url.URL{Scheme: "http", Host: s.upstream.Listener.Addr().String()}
	var err error
	if s.Server, err = Start(c); err != nil {
		t.Fatal(err)
	}
	s.client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: upstreamConnections}}
	s.stop = sync.OnceValue(func() error {
		s.client.CloseIdleConnections()
		return s.Stop(context.Background())
	})
	t.Cleanup(func() {
		if err := s.stop(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// send makes a request with headers written as "Name: value".
func (s *testServer) send(t testing.TB, method, path, body string, headers ...string) *http.Response {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, s.URL()+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for _, header := range headers {
		if name, value, ok := strings.Cut(header, ": "); name == "Host" {
			request.Host = value
		} else if ok {
			request.Header.Add(name, value)
		}
	}
	response, err := s.client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func (s *testServer) fetch(t testing.TB, method, path, body string, headers ...string) (int, string) {
	t.Helper()
	response := s.send(t, method, path, body, headers...)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

func (s *testServer) get(t testing.TB, path string, headers ...string) (int, string) {
	t.Helper()
	return s.fetch(t, http.MethodGet, path, "", headers...)
}

func (s *testServer) agent(name string, api fake.API, path string) *agenttest.Agent {
	return agenttest.NewAgent(name, api, s.URL()+path, s.client.Transport)
}

const (
	hello      = `{"model":"m","stream":true,"messages":[{"role":"user","content":"hi"}]}`
	firstEvent = "data: {\"choices\":[]}\n"
)

// mirror answers with the request that it got.
var mirror = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	dump, _ := httputil.DumpRequest(r, true)
	w.WriteHeader(529)
	_, _ = w.Write(dump)
})

func TestRequestsPassWithoutTheToken(t *testing.T) {
	s := start(t, mirror, Config{Tokens: testTokens(t)})
	for _, path := range []string{"/v1/messages?beta=true", "/v1/files/a%2Fb?x=1"} {
		status, got := s.fetch(t, http.MethodPost, "/t/"+redToken+path, hello, "X-Api-Key: key", "Anthropic-Beta: a", "Anthropic-Beta: b",
			TokenHeader+": "+redToken, "X-Original-Uri: /t/"+redToken+path, "Connection: Upgrade", "Upgrade: h2c", "X-Forwarded-For: 192.0.2.1")
		for _, want := range []string{"POST " + path + " ", "Host: " + s.upstream.Listener.Addr().String(), "X-Api-Key: key", "Anthropic-Beta: a\r\nAnthropic-Beta: b", "X-Forwarded-For: 192.0.2.1\r\n", hello} {
			if status != 529 || !strings.Contains(got, want) || strings.Contains(got, redToken) || strings.Contains(got, "Upgrade") {
				t.Fatalf("want %q and no token, got %d:\n%s", want, status, got)
			}
		}
	}
}

func TestWebSocketGets426(t *testing.T) {
	if status, body := start(t, mirror, Config{}).get(t, "/v1/responses", "Connection: Upgrade", "Upgrade: websocket"); status != http.StatusUpgradeRequired {
		t.Errorf("got %d: %s", status, body)
	}
}

func TestDeadUpstreamIsA502InTheProvidersShape(t *testing.T) {
	s := start(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), Config{})
	status, body := s.fetch(t, http.MethodPost, "/v1/messages?key=secret", hello)
	if status != http.StatusBadGateway || !strings.HasPrefix(body, `{"type":"error","error":{"type":"api_error"`) || strings.Contains(body+s.log.String(), "secret") {
		t.Errorf("got %d: %s\n%s", status, body, &s.log)
	}
}

// stalled starts a stream through a proxy, and returns once the first event has
// come through. The upstream then calls rest.
func stalled(t *testing.T, rest http.HandlerFunc) (*testServer, *bufio.Reader, io.Closer) {
	s := start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			http.NotFound(w, r) // it asks for the window
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, firstEvent+"\n")
		w.(http.Flusher).Flush()
		rest(w, r)
	}), Config{})
	response := s.send(t, http.MethodPost, "/v1/chat/completions", hello)
	t.Cleanup(func() { _ = response.Body.Close() })
	body := bufio.NewReader(response.Body)
	if line, err := body.ReadString('\n'); line != firstEvent {
		t.Fatalf("got %q, %v", line, err)
	}
	return s, body, response.Body
}

func TestHangingUpCancelsTheUpstreamCall(t *testing.T) {
	canceled := make(chan struct{})
	_, _, body := stalled(t, func(_ http.ResponseWriter, r *http.Request) {
		<-r.Context().Done()
		close(canceled)
	})
	_ = body.Close()
	<-canceled
}

func TestBrokenStreamIsSeenAsBroken(t *testing.T) {
	_, body, _ := stalled(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	if _, err := io.ReadAll(body); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}

func TestStopLetsAStreamFinish(t *testing.T) {
	stopping := make(chan struct{})
	s, body, _ := stalled(t, func(w http.ResponseWriter, _ *http.Request) {
		<-stopping
		_, _ = io.WriteString(w, "data: [DONE]\n\n")
	})
	s.http.RegisterOnShutdown(func() { close(stopping) })
	var stopped sync.WaitGroup
	defer stopped.Wait()
	stopped.Go(func() { _ = s.stop() }) // the cleanup checks it
	if rest, err := io.ReadAll(body); err != nil || !bytes.Contains(rest, []byte("[DONE]")) {
		t.Errorf("got %q, %v", rest, err)
	}
}

type flakyStore struct {
	store.Store
	down atomic.Bool
}

func (s *flakyStore) Ping(context.Context) error {
	if s.down.Load() {
		return errors.New("down")
	}
	return nil
}

func TestReadinessFollowsTheStore(t *testing.T) {
	flaky := &flakyStore{Store: memory.New()}
	s := start(t, mirror, Config{Store: flaky})
	for _, down := range []bool{false, true, false} {
		flaky.down.Store(down)
		ready, _ := s.get(t, readyPath)
		if healthy, _ := s.get(t, healthPath); healthy != http.StatusOK || (ready != http.StatusOK) != down {
			t.Errorf("down %t: health %d, readiness %d", down, healthy, ready)
		}
	}
}

func TestTLS(t *testing.T) {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	s := start(t, mirror, Config{Certificate: &lender.TLS.Certificates[0]})
	s.client = lender.Client()
	if status, _ := s.fetch(t, http.MethodPost, "/v1/messages", hello); status != 529 || !strings.HasPrefix(s.URL(), "https://") {
		t.Errorf("got %d from %s", status, s.URL())
	}
}
