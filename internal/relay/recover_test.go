package relay

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/store/memory"
)

// recoveries runs an agent, and lists the causes of all its retries.
func recoveries(t *testing.T, a *agenttest.Agent, steps int) (causes []string) {
	t.Helper()
	for range steps {
		a.Run(t, 1)
		causes = append(causes, a.Header.Values(RecoveredHeader)...)
	}
	return causes
}

func TestAnOutputCapThatLeavesNoRoomIsLowered(t *testing.T) {
	for _, dialect := range []fake.Dialect{fake.VLLM, fake.OpenRouter, fake.DeepSeek} {
		for _, outputCap := range []int{testWindow * 3 / 4, testWindow - 1, 5 * testWindow} {
			for _, api := range fake.APIs {
				p := newProvider(fake.Config{Dialect: dialect})
				a := agenttest.NewAgent("ada", api, baseURL, newTransport(t, Config{Base: p, Thinking: ThinkingKeep}))
				a.MaxOutput = outputCap
				causes := recoveries(t, a, testSteps/3)
				if flawless(t, p, 1); !slices.Equal(causes, []string{string(FromOutputCap)}) || lastCall(p).MaxOutput != testWindow/2 {
					t.Errorf("%s, %s, a cap of %d: retries for %q, and then a cap of %d", dialect, api, outputCap, causes, lastCall(p).MaxOutput)
				}
			}
		}
	}
}

func TestALearnedWindowLeavesRoomForTheReply(t *testing.T) {
	for _, budget := range []int{0, 10 * testWindow} {
		p := newProvider(fake.Config{Dialect: fake.LlamaCPP, HideWindow: true})
		a := agenttest.NewAgent("ada", fake.Chat, baseURL, newTransport(t, Config{Base: p, Budget: budget}))
		a.MaxOutput = testWindow / 3
		a.Run(t, testSteps/2)
		if flawless(t, p, 1); a.Header.Get(BudgetHeader) != strconv.Itoa(testWindow-a.MaxOutput) {
			t.Errorf("a budget of %d became %s", budget, a.Header.Get(BudgetHeader))
		}
	}
}

func TestThinkingIsRestoredForAProviderBehindAnAlias(t *testing.T) {
	p, s := newProvider(fake.Config{Dialect: fake.DeepSeek}), memory.New()
	a := agenttest.NewAgent("ada", fake.Anthropic, baseURL, nil)
	for start := range 2 {
		a.Transport = New(newEngine(t, s, engine.Config{}), Config{Base: p})
		if causes := recoveries(t, a, testSteps); !slices.Equal(causes, []string{string(FromMissingThinking)}) {
			t.Errorf("start %d: retries for %q", start, causes)
		}
	}
}

func TestAHistoryOverTheLimitOnBytesIsFolded(t *testing.T) {
	const refusal = `{"error":{"type":"request_too_large","message":"Request exceeds the maximum allowed size of 32 MB"}}`
	p, limit := fake.New(fake.Config{Model: agenttest.Model}), int64(2*minBulkBytes)
	transport := newTransport(t, Config{Budget: 100_000, Base: agenttest.Transport(func(r *http.Request) (*http.Response, error) {
		if r.ContentLength > limit {
			return &http.Response{StatusCode: http.StatusRequestEntityTooLarge, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(refusal))}, nil
		}
		return p.RoundTrip(r)
	})})
	a := agenttest.NewAgent("ada", fake.Anthropic, baseURL, transport)
	a.ResultLines = 200
	causes := recoveries(t, a, 10)
	if flawless(t, p, 0); !slices.Equal(causes, []string{string(FromBulk)}) {
		t.Errorf("retries for %q", causes)
	}

	limit = 1 << 20
	other := agenttest.NewAgent("bob", fake.Anthropic, baseURL, transport)
	other.ResultLines = 200
	if other.Run(t, 10); other.Header.Get(ActionHeader) != string(Unchanged) {
		t.Error("the limit on bytes was taken for the model's window")
	}

	limit = 0
	got, ok := errors.AsType[*fake.Error](agenttest.NewAgent("cy", fake.Anthropic, baseURL, transport).Step(t.Context()))
	if !ok || !strings.HasPrefix(got.Message, "Request exceeds") {
		t.Errorf("a small request got %v, want the provider's refusal", got)
	}
}

func TestAWindowIsAskedForAgainSoonAfterAFailure(t *testing.T) {
	for status, want := range map[int]string{
		http.StatusServiceUnavailable: "3072", http.StatusUnauthorized: "3072", http.StatusNotFound: "111616",
	} {
		synctest.Test(t, func(t *testing.T) {
			transport := newTransport(t, Config{Base: agenttest.Transport(func(r *http.Request) (*http.Response, error) {
				if r.Method == http.MethodPost {
					return echo(r)
				}
				return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(`{"data":[{"id":"m","max_model_len":4096}]}`))}, nil
			})})
			var got string
			for range 3 {
				got = do(t, transport, post(t, "/v1/chat/completions", hello)).header.Get(BudgetHeader)
				time.Sleep(time.Second)
				synctest.Wait()
				status = http.StatusOK
			}
			if got != want {
				t.Errorf("a budget of %s, want %s", got, want)
			}
		})
	}
}
