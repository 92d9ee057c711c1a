package compat

import (
	"flag"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/pleat/pleat"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/store/postgres/pgtest"
)

var programs = struct{ before, after *string }{
	flag.String("before", "", "the program of a release without recall, for TestUpgradeOfAProxy"),
	flag.String("after", "", "today's program, for TestUpgradeOfAProxy"),
}

func TestFormat1GainsRecallAtItsNextRefold(t *testing.T) {
	for name, restore := range map[string]func(*testing.T) string{
		"SQLite":     func(t *testing.T) string { return copied(t, format1) },
		"PostgreSQL": format1Schema,
	} {
		t.Run(name, func(t *testing.T) {
			want, upstream := factsOf(t, format1), newUpstream()
			e := openEngine(t, summarizing(restore(t)))
			transport := e.Transport(pleat.TransportOptions{Base: upstream, Budget: want.Budget, Recall: true})
			for _, c := range want.Proxied {
				post(t, &http.Client{Transport: transport}, c.Path, c.Last)
				if upstream.last != c.Sent {
					t.Errorf("%s: with recall on, the provider got\n%s\nand before the upgrade\n%s", c.Word, upstream.last, c.Sent)
				}
				next := parsed(t, c.Path, c.Next)
				a := agenttest.NewAgent(c.Word, next.API, "", transport)
				a.History = slices.DeleteFunc(slices.Clone(next.Messages), func(m fake.Message) bool { return m.Role == fake.System })
				a.ResultLines = 4
				wantGrowthThenRecall(t, a, upstream.Provider)
			}
		})
	}
}

// TestUpgradeOfAProxy swaps the real programs under an agent.
func TestUpgradeOfAProxy(t *testing.T) {
	if *programs.before == "" || *programs.after == "" {
		t.Skip("name the two programs with -before and -after")
	}
	for name, locate := range map[string]func(*testing.T) string{
		"SQLite":     func(t *testing.T) string { return filepath.Join(t.TempDir(), "pleat.db") },
		"PostgreSQL": func(t *testing.T) string { return pgtest.URL(t) },
	} {
		for _, api := range []fake.API{fake.Anthropic, fake.Chat, fake.Responses} {
			t.Run(name+"/"+string(api), func(t *testing.T) {
				location, provider := locate(t), newUpstream().Provider
				server := httptest.NewServer(provider)
				defer server.Close()

				url, stop := startProxy(t, *programs.before, location, server.URL)
				a := agenttest.NewAgent("heron", api, url, nil)
				a.Run(t, 40)
				for a.Header.Get("Pleat-Action") != "refolded" {
					a.Run(t, 1)
				}
				stop()

				a.BaseURL, stop = startProxy(t, *programs.after, location, server.URL)
				defer stop()
				if grown := wantGrowthThenRecall(t, a, provider); grown < 3 {
					t.Errorf("the view was refolded %d steps after the upgrade", grown)
				}
			})
		}
	}
}

// wantGrowthThenRecall runs an agent up to its next refold, and returns how many steps came before that.
func wantGrowthThenRecall(t *testing.T, a *agenttest.Agent, provider *fake.Provider) (grown int) {
	t.Helper()
	const mostSteps = 100
	for ; grown < mostSteps; grown++ {
		before := lastCall(provider)
		a.Run(t, 1)
		call := lastCall(provider)
		check(t, call.Err())
		hasRecall := slices.ContainsFunc(call.Tools, func(tool fake.Tool) bool { return tool.Name == "pleat_search" })
		refolded := a.Header.Get("Pleat-Action") == "refolded"
		if hasRecall != refolded {
			t.Fatalf("%s, step %d after the upgrade: refolded is %v, and has recall is %v", a.Name, grown, refolded, hasRecall)
		}
		if refolded {
			return grown
		}
		if !extends(call, before) {
			t.Fatalf("%s, step %d after the upgrade: the view does not extend the last", a.Name, grown)
		}
	}
	t.Fatalf("%s: no refold in %d steps", a.Name, mostSteps)
	return grown
}

func extends(call, before *fake.Call) bool {
	sameText := func(a, b fake.Block) bool { return a.Kind == b.Kind && a.Text == b.Text }
	n := len(before.Messages)
	return len(call.Messages) > n && slices.EqualFunc(call.Messages[:n], before.Messages, func(a, b fake.Message) bool {
		return slices.EqualFunc(a.Blocks, b.Blocks, sameText)
	})
}

func lastCall(provider *fake.Provider) *fake.Call {
	calls := provider.Calls()
	return calls[len(calls)-1]
}

// parsed returns a request as a provider reads it.
func parsed(t *testing.T, path, body string) *fake.Request {
	provider := fake.New(fake.Config{})
	response, err := provider.RoundTrip(newPost(t, path, body))
	check(t, err)
	check(t, response.Body.Close())
	return lastCall(provider).Request
}

func startProxy(t *testing.T, program, location, upstream string) (url string, stop func()) {
	const budget, startWait = 12_000, time.Minute
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	address := listener.Addr().String()
	check(t, listener.Close())

	proxy := exec.CommandContext(t.Context(), program, "proxy", "--listen", address, "--store", location, "--upstream", upstream, "--budget", strconv.Itoa(budget))
	proxy.Env, proxy.Stderr = []string{"HOME=" + t.TempDir()}, t.Output()
	check(t, proxy.Start())
	stop = func() {
		check(t, proxy.Process.Signal(os.Interrupt))
		check(t, proxy.Wait())
	}
	for began := time.Now(); time.Since(began) < startWait; time.Sleep(50 * time.Millisecond) {
		if connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", address); err == nil {
			check(t, connection.Close())
			return "http://" + address, stop
		}
	}
	t.Fatalf("%s did not start", program)
	return "", nil
}
