package relay

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/store/memory"
)

// A recorder folds nothing away, and notes what it is told.
type recorder struct {
	Folder
	reports []engine.Usage
}

func (r *recorder) Fold(_ context.Context, request engine.Request) (*engine.View, error) {
	return &engine.View{Messages: request.Messages, Unchanged: true}, nil
}

func (r *recorder) Overflowed(context.Context, *engine.View, int, int) error { return nil }

func (r *recorder) Record(_ context.Context, _ *engine.View, c engine.Call) error {
	u := c.Usage
	if u == (engine.Usage{}) {
		return nil
	}
	r.reports = append(r.reports, u)
	return nil
}

// A script is a response whose pieces come at intervals.
type script struct {
	status   int
	label    string
	interval time.Duration
	pieces   []string
}

func stream(interval time.Duration, pieces ...string) script {
	return script{http.StatusOK, "text/event-stream", interval, pieces}
}

// play sends a request to an upstream that answers each attempt with the next script.
func play(t *testing.T, path string, scripts ...script) (*http.Response, *recorder) {
	folder := &recorder{Folder: newEngine(t, memory.New(), engine.Config{})}
	base := agenttest.Transport(func(request *http.Request) (*http.Response, error) {
		if request.Method == http.MethodGet {
			return echo(request)
		}
		s := scripts[0]
		scripts = scripts[1:]
		r, w := io.Pipe()
		go func() {
			for i, piece := range s.pieces {
				if i > 0 {
					time.Sleep(s.interval)
				}
				if _, err := io.WriteString(w, piece); err != nil {
					break
				}
			}
			_ = w.Close()
		}()
		return &http.Response{StatusCode: s.status, Header: http.Header{"Content-Type": {s.label}}, Body: r, ContentLength: -1}, nil
	})
	response, err := New(folder, Config{Base: base, Budget: testWindow}).RoundTrip(post(t, path, `{"messages":[],"input":[],"model":"m"}`))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = response.Body.Close()
		time.Sleep(time.Hour) // the scripts run out
	})
	return response, folder
}

const (
	started   = "event: message_start\ndata: {\"type\":\"message_start\",\"message\":{\"usage\":{\"input_tokens\":9}}}\n\n"
	stopped   = "event: message_stop\ndata: {\"type\":\"message_stop\"}\n\n"
	keepAlive = ": keep-alive\n"
	created   = "event: response.created\ndata: {\"type\":\"response.created\"}\n\n"
	delta     = "event: response.output_text.delta\ndata: {\"type\":\"response.output_text.delta\"}\n\n"
	tooLong   = `{"error":{"code":"context_length_exceeded","message":"Too long."}}`
	overflow  = "event: error\ndata: " + tooLong + "\n\n"
)

func TestEachEventPassesAsItArrives(t *testing.T) {
	for _, pieces := range [][]string{
		{started, keepAlive, "event: ping\ndata: {}\n\n", stopped, keepAlive},
		{keepAlive, keepAlive, started, stopped},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			response, folder := play(t, "/v1/messages", stream(time.Second, pieces...)) //nolint:bodyclose // play does
			ended := false
			for i, want := range pieces {
				due := time.Duration(i) * time.Second
				if i == 0 && want == keepAlive {
					due = holdTime
				}
				got := make([]byte, 1000)
				n, err := response.Body.Read(got)
				if string(got[:n]) != want || err != nil || time.Since(start) != due {
					t.Fatalf("got %q, %v after %v, want %q after %v", got[:n], err, time.Since(start), want, due)
				}
				if ended = ended || want == stopped; ended != (len(folder.reports) == 1) {
					t.Errorf("after %q the reports are %v", want, folder.reports)
				}
			}
		})
	}
}

func TestUsageIsReportedAfterAHangUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		response, folder := play(t, "/v1/messages", stream(time.Second, started, stopped))
		if err := response.Body.Close(); err != nil || len(folder.reports) != 1 || folder.reports[0].Input != 9 {
			t.Errorf("%v, with the reports %v", err, folder.reports)
		}
	})
}

func TestOverflowUnderA200(t *testing.T) {
	const prompt, late = holdTime / 10, holdTime * 10
	whole := func(status int, pieces ...string) script { return script{status, "application/json", late, pieces} }
	for name, c := range map[string]struct {
		scripts []script
		want    string
	}{
		"within the hold":   {[]script{stream(prompt, created, overflow), stream(prompt, created, delta)}, created + delta},
		"after the hold":    {[]script{stream(late, keepAlive, overflow), stream(late, created, delta)}, keepAlive + created + delta},
		"after the opening": {[]script{stream(late, created, overflow), stream(late, created, delta)}, created + delta},
		"then as a 400":     {[]script{stream(late, keepAlive, overflow), whole(400, tooLong), stream(late, delta)}, keepAlive + delta},
		"after the answer":  {[]script{stream(prompt, created, delta, overflow)}, created + delta + overflow},
		"after blank lines": {[]script{whole(200, "\n", tooLong), whole(200, "{}")}, "\n{}"},
		"then a 429": {
			[]script{stream(late, keepAlive, overflow), whole(429, `{"error":{"message":"Slow down."}}`)},
			keepAlive + `event: error` + "\n" + `data: {"type":"error","code":"pleat_retry_refused","message":"pleat: the provider answered a retry with 429: Slow down.",…`,
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			response, _ := play(t, "/v1/responses", c.scripts...) //nolint:bodyclose // play does
			got, err := io.ReadAll(response.Body)
			if want, open := strings.CutSuffix(c.want, "…"); err != nil || string(got) != want && (!open || !strings.HasPrefix(string(got), want)) {
				t.Errorf("%s: got %q, %v, want %q", name, got, err, c.want)
			}
		})
	}
}

func TestOverflowAfterAnOpeningThatWasNotHeld(t *testing.T) {
	chunk := func(id, delta string) string {
		return `data: {"id":"` + id + `","choices":[{"delta":{` + delta + "}}]}\n\n"
	}
	const role, text = `"role":"assistant","content":""`, `"content":"two"`
	for path, c := range map[string]struct{ opening, retry, want string }{
		"/v1/messages":         {started, started + stopped, started + stopped},
		"/v1/chat/completions": {chunk("one", role), chunk("two", role) + chunk("two", text), chunk("one", role) + chunk("one", text)},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			response, _ := play(t, path, stream(time.Second, c.opening, overflow), stream(0, c.retry)) //nolint:bodyclose // play does
			held := time.Since(start)
			if got, err := io.ReadAll(response.Body); err != nil || string(got) != c.want || held > 0 {
				t.Errorf("%s: got %q, %v, held for %v", path, got, err, held)
			}
		})
	}
}
