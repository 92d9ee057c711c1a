package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/proxy"
)

func TestDescribeRun(t *testing.T) {
	for want, totals := range map[string]proxy.Totals{
		"1 request reached pleat, and none had a conversation that it could fold.": {Requests: 1},
		"49 requests, 4 refolds, 1 recall; 1,600,000 tokens sent for 4,900,000 of unfolded history (33%).": {
			Requests: 50, Views: 49, Refolds: 4, Recalls: 1, ViewTokens: 1_600_000, HistoryTokens: 4_900_000,
		},
	} {
		if got := describeRun(totals); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// wrapAndConverse wraps a shell that only tells its base URL, and plays the agent
// there. It returns how many requests pleat made of its own, and what pleat printed.
func wrapAndConverse(t *testing.T, key string, flags ...string) (own int, printed string) {
	const steps = 20
	var calls atomic.Int64
	model := func(r *fake.Request) fake.Reply {
		if r.Contains("This message is from pleat") {
			return fake.Reply{Text: "The agent read some files."}
		}
		return agenttest.Model(r)
	}
	provider := httptest.NewServer(fake.New(fake.Config{Window: 6000, Model: model, Observe: func(*fake.Call) { calls.Add(1) }}))
	defer provider.Close()
	t.Setenv("ANTHROPIC_BASE_URL", provider.URL)

	stdin, hangUp, _ := os.Pipe()
	told, stdout := io.Pipe()
	var stderr strings.Builder
	ended := make(chan int)
	go func() {
		args := slices.Concat([]string{"wrap", "--store", ":memory:", "--wait"}, flags, []string{"sh", "-c", "echo $ANTHROPIC_BASE_URL; cat"})
		status := run(t.Context(), args, &console{stdin, stdout, &stderr})
		_ = stdout.Close()
		ended <- status
	}()
	var address string
	if _, err := fmt.Fscanln(told, &address); err != nil {
		t.Fatal(err, <-ended, &stderr)
	}
	agenttest.NewAgent("ada", fake.Anthropic, address, agenttest.Transport(func(r *http.Request) (*http.Response, error) {
		r.Header.Set("Authorization", "Bearer "+key)
		return http.DefaultTransport.RoundTrip(r)
	})).Run(t, steps)
	_ = hangUp.Close()
	if status := <-ended; status != 0 || !regexp.MustCompile(`(?m)^pleat: 20 requests, [1-9]\d* refolds?, `).MatchString(stderr.String()) {
		t.Errorf("status %d, with %s", status, &stderr)
	}
	return int(calls.Load()) - steps, stderr.String()
}

func TestWrapSummarizesUnlessOnASubscription(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the agent is a shell")
	}
	testParser(t) // clears pleat's variables
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	const subscription = "sk-ant-oat01-dummy"
	for _, c := range []struct {
		key, flags       string
		summarizes, told bool
	}{
		{"dummy", "", true, false},
		{"dummy", "--summarizer-model none", false, false},
		{subscription, "", false, true},
		{subscription, "--summarizer-model same", true, false},
	} {
		own, printed := wrapAndConverse(t, c.key, strings.Fields(c.flags)...)
		counted := strings.Contains(printed, fmt.Sprintf(", %d summary call", own))
		if (own > 0) != c.summarizes || counted != c.summarizes || (strings.Count(printed, "on a subscription") == 1) != c.told {
			t.Errorf("%+v: pleat made %d requests of its own, and printed %s", c, own, printed)
		}
	}
}
