package relay

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/memory"
)

const hello = `{ "model":"m", "messages":[ {"role":"user","content":"h\u0069"} ], "novel":1.0 }`

func TestWhatNeedsNoFoldPassesByteForByte(t *testing.T) {
	long := `{"role":"user","content":"` + strings.Repeat("word ", 2*testWindow) + `"}`
	var log bytes.Buffer
	transport := newTransport(t, Config{Base: echo, Budget: testWindow, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	for _, c := range []struct{ path, body, action, reason string }{
		{"/v1/messages", hello, "unchanged", ""},
		{"/v1/messages", `{"messages":[` + long, "passed", "unreadable"},
		{"/v1/messages", ``, "passed", "unreadable"},
		{"/v1/responses", `{"previous_response_id":"r","input":[` + long + `]}`, "passed", "previous_response_id"},
		{"/v1/responses", `{"previous_response_id":"s","input":"hi"}`, "passed", "previous_response_id"},
		{"/v1/responses", `{"input":[{"type":"item_reference","id":"a"},` + long + `]}`, "passed", "item_reference"},
		{"/v1/embeddings", `{"input":` + long + `}`, "", ""},
	} {
		request := post(t, c.path, c.body)
		request.Header.Set("Anthropic-Beta", "one,two")
		got := do(t, transport, request)
		if got.body != c.body || got.status != http.StatusTeapot || got.header.Get("Anthropic-Beta") != "one,two" ||
			got.header.Get(ActionHeader) != c.action || got.header.Get(ReasonHeader) != c.reason {
			t.Errorf("%.60s: got %d, %v, %.60s", c.body, got.status, got.header, got.body)
		}
	}
	if strings.Count(log.String(), "previous_response_id") != 1 {
		t.Errorf("want one line on why it cannot be folded:\n%s", &log)
	}
}

func TestARequestToCompactIsFoldedOnlyIfItOverflows(t *testing.T) {
	roomy := fake.New(fake.Config{Model: agenttest.Model, Foreign: true})
	a := agenttest.NewAgent("ada", fake.Responses, baseURL, roomy)
	a.Run(t, testSteps)
	body := `{"context_management":[{"type":"compaction","compact_threshold":100000}],` + string(a.Body(a.History))[1:]
	for p, want := range map[*fake.Provider]Action{roomy: Unchanged, newProvider(fake.Config{Foreign: true}): Refolded} {
		got := do(t, newTransport(t, Config{Base: p, Budget: testWindow / 2}), post(t, "/v1/responses", body))
		if got.status != http.StatusOK || got.header.Get(ActionHeader) != string(want) {
			t.Errorf("got %d and %v, want %s", got.status, got.header, want)
		}
	}
}

func compress(t *testing.T, encoding string, data []byte) []byte {
	var out bytes.Buffer
	var w io.WriteCloser
	switch encoding {
	case "gzip":
		w = gzip.NewWriter(&out)
	case "deflate":
		w = zlib.NewWriter(&out)
	default:
		w, _ = zstd.NewWriter(&out)
	}
	if _, err := w.Write(data); errors.Join(err, w.Close()) != nil {
		t.Fatal("could not compress")
	}
	return out.Bytes()
}

func TestCompressedBodies(t *testing.T) {
	for _, encoding := range []string{"gzip", "deflate", "zstd"} {
		// Only the usage in its compressed replies can keep pleat within this provider's window.
		p := newProvider(fake.Config{TokenScale: 1.5})
		squeeze := func(header http.Header, body *io.ReadCloser) int64 {
			data, _ := io.ReadAll(*body)
			data = compress(t, encoding, data)
			header.Set("Content-Encoding", encoding)
			*body = io.NopCloser(bytes.NewReader(data))
			return int64(len(data))
		}
		transport := newTransport(t, Config{Budget: testWindow, Base: agenttest.Transport(func(r *http.Request) (*http.Response, error) {
			if encodingOf(r.Header) != "" {
				text, err := decompress(encoding, r.Body)
				if err != nil {
					return nil, err
				}
				r.Body = io.NopCloser(text)
				r.Header.Del("Content-Encoding")
			}
			response, err := p.RoundTrip(r)
			if err == nil {
				response.ContentLength = squeeze(response.Header, &response.Body)
			}
			return response, err
		})})
		a := agenttest.NewAgent("ada", fake.Responses, baseURL, agenttest.Transport(func(r *http.Request) (*http.Response, error) {
			r.ContentLength = squeeze(r.Header, &r.Body)
			return transport.RoundTrip(r)
		}))
		a.Stream = true
		a.Run(t, testSteps/2)
		flawless(t, p, 0)
	}
}

func TestBodyLimit(t *testing.T) {
	const limit = 1000
	transport := newTransport(t, Config{Base: echo, Budget: testWindow, MaxBodyBytes: limit})
	for size, want := range map[int]int{limit: http.StatusTeapot, limit + 1: http.StatusRequestEntityTooLarge} {
		body := hello + strings.Repeat(" ", size-len(hello))
		stated, chunked := post(t, "/v1/messages", body), post(t, "/v1/messages", body)
		chunked.ContentLength = -1
		packed := post(t, "/v1/messages", string(compress(t, "zstd", []byte(body))))
		packed.Header.Set("Content-Encoding", "zstd")
		for _, request := range []*http.Request{stated, chunked, packed} {
			if got := do(t, transport, request); got.status != want {
				t.Errorf("%d bytes: got %d, want %d", size, got.status, want)
			}
		}
	}
}

type brokenStore struct{ store.Store }

func (brokenStore) Commit(context.Context, *store.Batch) error {
	return errors.New("disk of db7 is full")
}

func TestOwnRefusalsAreInTheProvidersShape(t *testing.T) {
	eachMode(t, func(t *testing.T, api fake.API, stream bool) {
		for _, c := range []struct {
			store        store.Store
			system       string
			status       int
			retry, words string
		}{
			{memory.New(), strings.Repeat("rule ", 2*testWindow), http.StatusBadRequest, "false", "6000"},
			{brokenStore{memory.New()}, "", http.StatusServiceUnavailable, "true", "the store"},
		} {
			p := newProvider(fake.Config{})
			a := agenttest.NewAgent("ada", api, baseURL, New(newEngine(t, c.store, engine.Config{}), Config{Base: p, Budget: testWindow}))
			a.Stream, a.System = stream, c.system
			got, ok := errors.AsType[*fake.Error](a.Step(t.Context()))
			if !ok || got.Status != c.status || !strings.Contains(strings.ReplaceAll(got.Message, ",", ""), c.words) || strings.Contains(got.Message, "db7") ||
				a.Header.Get("X-Should-Retry") != c.retry || len(p.Calls()) > 0 {
				t.Errorf("got %+v and %v after %d calls", got, a.Header, len(p.Calls()))
			}
		}
	})
}

type lockedStore struct{ store.Store }

func (lockedStore) Commit(ctx context.Context, _ *store.Batch) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestAStoreThatIsHeldFailsARequestPromptly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport, start := New(newEngine(t, lockedStore{memory.New()}, engine.Config{}), Config{Base: echo, Budget: testWindow}), time.Now()
		if got := do(t, transport, post(t, "/v1/messages", hello)); got.status != http.StatusServiceUnavailable || time.Since(start).Round(time.Second) != storeWait {
			t.Errorf("got %d after %v", got.status, time.Since(start))
		}
	})
}

func TestProviderFailuresReachTheAgent(t *testing.T) {
	eachMode(t, func(t *testing.T, api fake.API, stream bool) {
		for _, fault := range []fake.Fault{fake.RateLimited, fake.ServerError, fake.Overloaded, fake.StreamError, fake.BrokenStream} {
			p := newProvider(fake.Config{Faults: func(*fake.Request) fake.Fault { return fault }})
			a := agenttest.NewAgent("ada", api, baseURL, p)
			a.Stream = stream
			direct := a.Step(t.Context())
			a.Transport = newTransport(t, Config{Base: p, Budget: testWindow})
			relayed := a.Step(t.Context())
			want, _ := errors.AsType[*fake.Error](direct)
			got, _ := errors.AsType[*fake.Error](relayed)
			if relayed == nil || want != nil && (got == nil || *got != *want) || len(p.Calls()) != 2 {
				t.Errorf("%s: got %v after %d calls, want %v", fault, relayed, len(p.Calls()), direct)
			}
		}
	})
}

func TestDiscoveryIsBoundedAndFollowsOllama(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var loaded string // what /api/ps says, or "" while the server hangs
		base := agenttest.Transport(func(r *http.Request) (*http.Response, error) {
			switch {
			case r.Method == http.MethodPost:
				return echo(r)
			case loaded == "":
				<-r.Context().Done()
				return nil, r.Context().Err()
			}
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(loaded))}, nil
		})
		transport := newTransport(t, Config{Base: base})
		for _, c := range []struct {
			after          time.Duration
			loaded, budget string
			takes          time.Duration
		}{
			{0, "", "111616", 3 * time.Second},
			{0, "", "111616", 0},
			{5 * time.Minute, `{"models":[]}`, "111616", 0},
			{0, `{"models":[{"name":"m:latest","context_length":4096}]}`, "3072", 0},
			{5 * time.Minute, "", "3072", 0},
			{3 * time.Second, "", "3072", 0},
		} {
			time.Sleep(c.after)
			synctest.Wait()
			loaded = c.loaded
			start := time.Now()
			got := do(t, transport, post(t, "/v1/chat/completions", hello)).header.Get(BudgetHeader)
			if got != c.budget || time.Since(start) != c.takes {
				t.Errorf("%+v: got %s after %v", c, got, time.Since(start))
			}
			synctest.Wait()
		}
	})
}
