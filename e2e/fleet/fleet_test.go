package fleet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/lab/agenttest"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/relay"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/stores"
)

const (
	replicas      = 3
	conversations = 100
	steps         = 20
	budget        = 4000
	// patience is how long one step may take, retries included, before it counts as hung.
	patience = time.Minute
)

var tenants = []string{"red", "blue"}

func tokenOf(tenant string) string { return tenant + "-token-0123456789" }

// An agent's name is also its provider key, so each call shows whom it was made for.
var agentName = regexp.MustCompile(`(red|blue)\d{3}\b`)

// A witness checks each call that the provider gets.
type witness struct {
	t *testing.T

	mu sync.Mutex
	// summaries lists the calls for each tenant and text.
	summaries map[string][]*fake.Call
	// summarized counts the views that hold a summary.
	summarized int
}

func callerOf(r *fake.Request) string {
	return agentName.FindString(r.Header.Get("X-Api-Key") + r.Header.Get("Authorization"))
}

func textOf(r *fake.Request) string {
	var text strings.Builder
	for _, m := range r.Messages {
		for _, block := range m.Blocks {
			text.WriteString(block.Text + "\n")
		}
	}
	return text.String()
}

func model(r *fake.Request) fake.Reply {
	if r.Model == agenttest.SummaryModel {
		// No two are alike, or two different merges would be asked for in the same words.
		return fake.Reply{Text: fmt.Sprintf("%s They were by %s, as call %d found.", agenttest.Summary, callerOf(r), r.N)}
	}
	return agenttest.Model(r)
}

func (w *witness) observe(call *fake.Call) {
	caller, text := callerOf(call.Request), textOf(call.Request)
	if call.Verdict == fake.Malformed && len(call.Messages) == 0 {
		return // its sender was killed halfway through it
	}
	if call.Err() != nil || call.Model != agenttest.SummaryModel && call.Usage.Input > budget {
		w.t.Errorf("call %d, for %s: %d tokens, %v", call.N, caller, call.Usage.Input, call.Err())
	}
	if slices.ContainsFunc(agentName.FindAllString(text, -1), func(name string) bool { return name != caller }) {
		w.t.Errorf("call %d, for %s, has another's content", call.N, caller)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if call.Model == agenttest.SummaryModel {
		w.summaries[caller+text] = append(w.summaries[caller+text], call)
	} else if strings.Contains(text, agenttest.Summary) {
		w.summarized++
	}
}

func TestFleetSurvivesKillsAndADatabaseCrash(t *testing.T) {
	needPostgres(t)
	binary := buildPleat(t)
	database, crashAndRestart := startDatabase(t)
	w := &witness{t: t, summaries: map[string][]*fake.Call{}}
	provider := httptest.NewServer(fake.New(fake.Config{Window: 2 * budget, Model: model, Observe: w.observe}))
	t.Cleanup(provider.Close)

	tokenFile := filepath.Join(t.TempDir(), "tokens")
	if err := os.WriteFile(tokenFile, fmt.Appendf(nil, "red %s\nblue %s\n", tokenOf("red"), tokenOf("blue")), 0o600); err != nil {
		t.Fatal(err)
	}
	start := func() func() *replica {
		return startReplica(t, binary, "--upstream", provider.URL, "--store", database, "--token-file", tokenFile,
			"--budget", strconv.Itoa(budget), "--summarizer-model", agenttest.SummaryModel)
	}
	// They start together, and so all create the schema at once.
	b := &balancer{base: &http.Transport{MaxIdleConnsPerHost: conversations}}
	for _, listening := range []func() *replica{start(), start(), start()} {
		b.replicas = append(b.replicas, listening())
	}

	var running sync.WaitGroup
	var unavailable atomic.Int64
	progress := make(chan struct{}, conversations*steps)
	agents := make([]*agenttest.Agent, conversations)
	for i := range agents {
		tenant := tenants[i%len(tenants)]
		api := []fake.API{fake.Anthropic, fake.Anthropic, fake.Responses}[i%3]
		a := agenttest.NewAgent(fmt.Sprintf("%s%03d", tenant, i), api, "http://fleet/t/"+tokenOf(tenant), b)
		a.Key, a.Stream, agents[i] = a.Name, i%4 < 2, a
		running.Go(func() {
			for range steps {
				if !t.Failed() {
					unavailable.Add(persist(t, a))
				}
				progress <- struct{}{}
			}
		})
	}
	defer running.Wait()

	// The database crashes halfway, and a replica is killed at each other sixth of the way.
	killed := map[string]*replica{}
	var crashed, recovered time.Time
	for sixth := 1; sixth < 6; sixth++ {
		for range conversations * steps / 6 {
			<-progress
		}
		if sixth == 3 {
			crashed = time.Now()
			crashAndRestart()
			recovered = time.Now()
			continue
		}
		i := len(killed) % replicas
		b.replicas[i].kill()
		old := b.replace(i, start()())
		killed[old.id()] = old
	}
	running.Wait()
	if t.Failed() {
		return
	}
	checkReplicasAgree(t, b, agents[0])
	for _, r := range b.replicas {
		r.kill()
	}
	provider.Close()

	checkNothingIsLost(t, database, agents)
	repeats := 0
	for _, calls := range w.summaries {
		for _, lost := range calls[:len(calls)-1] {
			repeats++
			// A summary is lost with its maker, or when there is nowhere to put it.
			const inFlight = 5 * time.Second
			if killed[lost.Header.Get(replicaHeader)] == nil && (lost.Time.Before(crashed.Add(-inFlight)) || lost.Time.After(recovered)) {
				t.Errorf("the summary of call %d, %v after the crash, was made again in call %d:\n%.300s",
					lost.N, lost.Time.Sub(crashed), calls[len(calls)-1].N, textOf(lost.Request))
			}
		}
	}
	for _, r := range b.replicas {
		if log := r.log.Bytes(); bytes.Contains(log, []byte(tokenOf(""))) || !bytes.Contains(log, []byte("refolded")) {
			t.Errorf("a log has a token, or no refold:\n%s", log)
		}
	}
	t.Logf("%d summaries, %d of them repeated, in %d views; %d answers of 503", len(w.summaries), repeats, w.summarized, unavailable.Load())
	if w.summarized == 0 || unavailable.Load() == 0 {
		t.Error("no view had a summary, or no request met the outage")
	}
}

// persist takes a step as an SDK would, and returns how many 503s that took.
func persist(t *testing.T, a *agenttest.Agent) (unavailable int64) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for {
		err := a.Step(ctx)
		if err == nil {
			if recovery := a.Header.Get(relay.RecoveredHeader); recovery != "" {
				t.Errorf("%s had to recover from %s", a.Name, recovery)
			}
			return unavailable
		}
		refusal, refused := errors.AsType[*fake.Error](err)
		if refused && (refusal.Status != http.StatusServiceUnavailable || a.Header.Get("X-Should-Retry") != "true") || ctx.Err() != nil {
			t.Errorf("%s: %v", a.Name, err)
			return unavailable
		}
		if refused {
			unavailable++
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// checkReplicasAgree sends every replica the same new history at once, several times.
func checkReplicasAgree(t *testing.T, b *balancer, a *agenttest.Agent) {
	for round := range 5 {
		history := append(slices.Clone(a.History), fake.Say(fake.User, strings.Repeat(a.Result(steps+round), 3)))
		for range 4 {
			history = append(history, fake.Say(fake.Assistant, "Noted."), fake.Say(fake.User, a.Result(2*steps+len(history))))
		}
		var racing sync.WaitGroup
		cuts := make([]string, replicas)
		for i := range cuts {
			twin := agenttest.NewAgent(a.Name, a.API, a.BaseURL, b)
			twin.Key, twin.History = a.Key, slices.Clone(history)
			racing.Go(func() {
				persist(t, twin)
				cuts[i] = twin.Header.Get(relay.CutHeader)
			})
		}
		racing.Wait()
		if distinct := slices.Compact(slices.Clone(cuts)); len(distinct) != 1 || distinct[0] == a.Header.Get(relay.CutHeader) {
			t.Errorf("want one new cut, got %q", cuts)
		}
	}
}

// checkNothingIsLost finds each agent's last request, whole, under its tenant and no other.
func checkNothingIsLost(t *testing.T, database string, agents []*agenttest.Agent) {
	ctx := t.Context()
	all, err := stores.Open(ctx, database)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = all.Close() }()
	for i, a := range agents {
		own, other := all.Tenant(tenants[i%2]), all.Tenant(tenants[1-i%2])
		sent, err := dialect.ReadDocument(a.Body(a.History[:len(a.History)-2]))
		if err != nil {
			t.Fatal(err)
		}
		var history ident.ID
		for _, m := range sent.Messages {
			history = history.Chain(m.ID)
		}
		_, ids, err := own.Transcript(ctx, history, 0)
		if err != nil {
			t.Fatalf("%s: %v", a.Name, err)
		}
		stored, err := own.Messages(ctx, ids)
		if err != nil || !slices.EqualFunc(stored, sent.Messages, func(s store.Message, m *message.Message) bool {
			read, err := dialect.Parse(s.Raw)
			return err == nil && read.ID == m.ID
		}) {
			t.Errorf("%s: %d messages stored for %d sent: %v", a.Name, len(stored), len(sent.Messages), err)
		}
		cut, err := ident.Parse(a.Header.Get(relay.CutHeader))
		if err == nil {
			_, err = own.Cut(ctx, cut)
		}
		_, crossed := other.Messages(ctx, ids[len(ids)-1:])
		if err != nil || !errors.Is(crossed, store.ErrNotFound) {
			t.Errorf("%s: its cut: %v; its last message under the other tenant: %v", a.Name, err, crossed)
		}
	}
}
