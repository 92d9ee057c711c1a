package produce_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/token"
)

func TestLookupsGoMemoThenMemoryThenStore(t *testing.T) {
	w := newWorld(t)
	p, a, b := w.producer(produce.Config{MemoryNodes: 1}), w.chunk("a"), w.chunk("b")
	queries := 0
	w.store.before = func(string) error { queries++; return nil }
	look := func(c *produce.Call, id ident.ID, wantSummary string, wantQueries int) {
		t.Helper()
		queries = 0
		equal(t, "summary", w.summary(c, id), wantSummary)
		equal(t, "queries", queries, wantQueries)
	}
	early := p.Begin(nil)
	look(early, a, "", 1)
	w.wait(w.demand(p, good, a))
	look(early, a, "", 0)
	look(p.Begin(nil), a, "about [a]", 0)
	w.wait(early)
	look(early, a, "about [a]", 0)
	w.wait(w.demand(p, good, b))
	look(p.Begin(nil), a, "about [a]", 1) // b displaced it
	p.Invalidate()
	look(early, a, "about [a]", 1)
}

func TestNodesSeesWhatIsStoredLater(t *testing.T) {
	w := newWorld(t)
	c := w.producer(produce.Config{}).Begin(nil)
	nodes, err := c.Nodes(t.Context(), []ident.ID{ident.Sum("node", []byte("a"))})
	if len(nodes) != 0 || err != nil {
		t.Fatalf("got %v, %v for a missing node", nodes, err)
	}
	equal(t, "summary", w.summary(c, w.chunk("a")), "")
}

func TestAQueryAcrossTheFenceIsNotRemembered(t *testing.T) {
	w := newWorld(t)
	a := w.chunk("a")
	w.wait(w.demand(w.producer(produce.Config{}), good, a))
	p, queries := w.producer(produce.Config{}), 0
	w.store.before = func(string) error {
		if queries++; queries == 1 {
			p.Invalidate()
		}
		return nil
	}
	c := p.Begin(nil)
	w.summary(c, a)
	w.summary(c, a)
	equal(t, "queries", queries, 2)
}

func TestCallersAndInstancesShareOneSummary(t *testing.T) {
	w := newWorld(t)
	p, q, a := w.producer(produce.Config{}), w.producer(produce.Config{}), w.chunk("a")
	slow := w.slow(time.Minute, good)
	w.demand(p, slow, a).Close()
	joiner, neighbour := w.demand(p, slow, a, a), w.demand(q, slow, a)
	equal(t, "pending", p.Pending(), 1)
	w.wait(neighbour)
	equal(t, "neighbour's summary", w.summary(neighbour, a), "about [a]")
	equal(t, "joiner's summary", w.summary(joiner, a), "about [a]")
	equal(t, "requests", w.order(), "a")
	equal(t, "outcomes", w.outcomes(a), "published found")
	equal(t, "event", w.events[0], produce.Event{
		Node: a, Level: 1, Outcome: produce.Published, Attempts: 1, Took: time.Minute,
		InputTokens: token.Count(w.requests[0].Text), OutputTokens: token.Count("about [a]"),
	})
}

func TestWaitCoversAnotherInstancesRetry(t *testing.T) {
	w := newWorld(t)
	p, a := w.producer(produce.Config{}), w.chunk("a")
	w.wait(w.demand(p, failing(produce.ErrRefused), a))
	w.Advance(produce.DefaultBackoff)
	w.demand(p, w.slow(time.Minute, good), a)
	w.Advance(time.Second)
	w.wait(w.demand(w.producer(produce.Config{}), good, a))
	equal(t, "outcomes", w.outcomes(a), "rejected published found")
}

func TestADeadInstancesLeaseIsTakenOver(t *testing.T) {
	w := newWorld(t)
	a, start := w.chunk("a"), w.Now()
	driver, kill := w.Process()
	w.demand(w.live(produce.Config{Driver: driver}), w.slow(time.Minute, good), a)
	w.Advance(time.Second)
	kill()
	w.wait(w.demand(w.producer(produce.Config{}), good, a))
	equal(t, "outcomes", w.outcomes(a), "published")
	if took := w.Now().Sub(start); took < produce.DefaultDeadline+produce.LeaseGrace {
		t.Errorf("taken over after %v, within the lease", took)
	}
}

func TestBadRepliesAreNeverPublished(t *testing.T) {
	saying := func(text string) script {
		return func(context.Context, produce.Request) (string, error) { return text, nil }
	}
	for name, tc := range map[string]struct {
		reply    script
		outcome  produce.Outcome
		cause    error
		attempts int
	}{
		"empty":     {saying(" \n"), produce.Rejected, produce.ErrEmpty, 3},
		"far over":  {saying(strings.Repeat(" go", maxTokens*3/2+1)), produce.Rejected, produce.ErrOversized, 3},
		"headings":  {saying("Goals: none\nState: none"), produce.Rejected, produce.ErrEmpty, 3},
		"apology":   {saying("Sorry, I can't do that."), produce.Rejected, produce.ErrRefused, 3},
		"called":    {failing(produce.ErrCalled), produce.Rejected, produce.ErrCalled, 3},
		"enormous":  {saying(strings.Repeat("x", 1<<24)), produce.Rejected, produce.ErrOversized, 3},
		"cut off":   {failing(fmt.Errorf("reply: %w", produce.ErrCutOff)), produce.Rejected, produce.ErrCutOff, 3},
		"refused":   {failing(fmt.Errorf("reply: %w", produce.ErrRefused)), produce.Rejected, produce.ErrRefused, 1},
		"error":     {failing(httpError{}), produce.Failed, httpError{}, 3},
		"permanent": {failing(httpError{permanent: true}), produce.Failed, httpError{permanent: true}, 1},
		"panic":     {func(context.Context, produce.Request) (string, error) { panic("oops") }, produce.Failed, nil, 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			a := w.chunk("a")
			w.wait(w.demand(w.producer(produce.Config{}), tc.reply, a))
			e, n := w.events[0], w.node(a)
			equal(t, "outcome", e.Outcome, tc.outcome)
			equal(t, "attempts", len(w.requests), tc.attempts)
			equal(t, "summary", n.Summary, "")
			equal(t, "back-off", n.Busy.Sub(w.Now()), produce.DefaultBackoff)
			if e.Err == nil || tc.cause != nil && !errors.Is(e.Err, tc.cause) {
				t.Errorf("error = %v, want %v", e.Err, tc.cause)
			}
		})
	}
}

func TestASummaryMayRunALittleOverButNotExceedItsSource(t *testing.T) {
	w := newWorld(t)
	a, b := w.chunk("a"), w.chunk("b")
	p, merge := w.producer(produce.Config{}), w.merge(a, b)
	w.wait(w.demand(p, good, a, b))
	full := func(context.Context, produce.Request) (string, error) {
		return strings.Repeat(" go", maxTokens*3/2), nil
	}
	c := w.chunk("c")
	w.wait(w.demand(p, full, merge, c))
	equal(t, "chunk", w.outcomes(c), "published")
	equal(t, "trimmed", token.Count(w.node(c).Summary) <= maxTokens, true)
	equal(t, "merge", w.outcomes(merge), "rejected")
}

func TestASmallChunkIsItsOwnSummary(t *testing.T) {
	w := newWorld(t)
	a := w.chunkOf("a", "Use tabs.")
	w.wait(w.demand(w.producer(produce.Config{}), good, a))
	equal(t, "requests", w.order(), "")
	if got := w.node(a).Summary; !strings.Contains(got, "Use tabs.") {
		t.Errorf("summary = %q", got)
	}
}

func TestTheDeadline(t *testing.T) {
	for took, want := range map[time.Duration]string{time.Minute - 1: "published", time.Minute: "timed_out", time.Hour: "timed_out"} {
		w := newWorld(t)
		a, start := w.chunk("a"), w.Now()
		w.wait(w.demand(w.producer(produce.Config{Deadline: time.Minute}), w.slow(took, good), a))
		equal(t, "waited", w.Now().Sub(start), min(took, time.Minute))
		w.Drain()
		equal(t, "outcome", w.outcomes(a), want)
		equal(t, "stored", w.node(a).Summary != "", want == "published")
	}
}

func TestBackOffGrowsAndOutlivesTheProcess(t *testing.T) {
	w := newWorld(t)
	a := w.chunk("a")
	for failures, backoff := range []time.Duration{1, 2, 4, 8, 16, 32, 60, 60} {
		for _, wait := range []time.Duration{backoff*time.Minute - 1, 1} {
			w.wait(w.demand(w.producer(produce.Config{Attempts: 1}), failing(httpError{}), a))
			equal(t, "requests", len(w.requests), failures+1)
			w.Advance(wait)
		}
	}
}

func TestADeadSummarizerIsProbedUntilItIsBack(t *testing.T) {
	for name, tc := range map[string]struct {
		dead    script
		flights int
	}{
		"unreachable": {failing(httpError{}), produce.DefaultPatience},
		"refusing":    {failing(produce.ErrRefused), 4 * produce.DefaultPatience},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			p, ids := w.producer(produce.Config{Concurrency: 1}), w.chunks("a", 200)
			w.wait(w.demand(p, tc.dead, ids...))
			equal(t, "last flight run", w.node(ids[tc.flights-1]).Failures-w.node(ids[tc.flights]).Failures, 1)
			w.requests = nil
			for range 600 {
				w.demand(p, tc.dead, ids...).Close()
				w.Advance(time.Second)
			}
			equal(t, "probes in ten minutes", len(w.requests), 5) // after 10, 30, 70, 150 and 310 s
			w.Advance(time.Hour)
			w.wait(w.demand(p, good, ids...))
			for _, id := range ids {
				equal(t, "summarized", w.node(id).Summary != "", true)
			}
		})
	}
}

func TestRetryAfterHoldsAllWork(t *testing.T) {
	w := newWorld(t)
	p, a, b, start := w.producer(produce.Config{}), w.chunk("a"), w.chunk("b"), w.Now()
	limited := func(ctx context.Context, r produce.Request) (string, error) {
		if w.Now().Sub(start) < 20*time.Second {
			return "", httpError{after: 20 * time.Second}
		}
		return good(ctx, r)
	}
	first := w.demand(p, limited, a)
	w.Advance(time.Second)
	w.wait(w.demand(p, limited, b))
	w.wait(first)
	equal(t, "requests", w.order(), "a a b")
	equal(t, "waited", w.Now().Sub(start), 20*time.Second)
}

func TestNobodyWaitsThroughALongRetryAfter(t *testing.T) {
	w := newWorld(t)
	ids, start := w.chunks("a", 3), w.Now()
	w.wait(w.demand(w.producer(produce.Config{Concurrency: 1}), failing(httpError{after: 10 * time.Minute}), ids...))
	equal(t, "requests", w.order(), "a0")
	equal(t, "waited", w.Now().Sub(start), 0)
	equal(t, "back-off", w.node(ids[0]).Busy.Sub(start), 10*time.Minute)
}

func TestAbandonedCallsAreBounded(t *testing.T) {
	w := newWorld(t)
	p, ids := w.producer(produce.Config{Patience: 1000}), w.chunks("a", 100)
	w.wait(w.demand(p, w.slow(24*time.Hour, good), ids...))
	equal(t, "hung calls", len(w.requests), 16)
	w.Drain()
	w.wait(w.demand(p, good, ids[99]))
	equal(t, "outcomes", w.outcomes(ids[99]), "dropped published")
}

func TestTheFenceAndCloseStopEveryPhase(t *testing.T) {
	for name, stop := range map[string]func(*produce.Producer){
		"fenced": (*produce.Producer).Invalidate, "dropped": (*produce.Producer).Close,
	} {
		// The survey, the claim and a failed attempt take a second each, as does the wait after it.
		for after := time.Second / 2; after < 5*time.Second; after += time.Second {
			t.Run(fmt.Sprint(name, " after ", after), func(t *testing.T) {
				w := newWorld(t)
				p, a := w.producer(produce.Config{}), w.chunk("a")
				w.store.before = func(op string) error {
					if op != "messages" {
						w.Spend(time.Second)
					}
					return nil
				}
				c := w.demand(p, w.slow(time.Second, func(ctx context.Context, r produce.Request) (string, error) {
					if len(w.requests) == 1 {
						return "", httpError{}
					}
					return good(ctx, r)
				}), a)
				w.Advance(after)
				stop(p)
				w.wait(c)
				w.Drain()
				n := w.node(a)
				equal(t, "outcomes", w.outcomes(a), name)
				equal(t, "summary", n.Summary, "")
				equal(t, "free to claim", n.Busy.IsZero() && n.Failures == 0, true)
			})
		}
	}
}

func TestStoreErrorsFailTheFlight(t *testing.T) {
	for op, failures := range map[string]int{"nodes": 0, "claim": 0, "messages": 1, "publish": 1} {
		w := newWorld(t)
		a, full := w.chunk("a"), errors.New("disk full")
		w.store.before = func(this string) error {
			if this == op {
				return full
			}
			return nil
		}
		w.wait(w.demand(w.producer(produce.Config{}), good, a))
		equal(t, op+": outcome", w.outcomes(a), "failed")
		equal(t, op+": cause", errors.Is(w.events[0].Err, full), true)
		equal(t, op+": failures", w.node(a).Failures, failures)
	}
}

func TestDemandsThatNeedNoFlight(t *testing.T) {
	w := newWorld(t)
	p, done, failed := w.producer(produce.Config{}), w.chunk("done"), w.chunk("failed")
	w.wait(w.demand(p, good, done))
	w.wait(w.demand(p, failing(produce.ErrRefused), failed))
	c := p.Begin(script(good))
	w.summary(c, failed)
	c.Demand([]ident.ID{done, failed}, maxTokens)
	p.Begin(nil).Demand(w.chunks("no summarizer", 1), maxTokens)
	equal(t, "pending", p.Pending(), 0)

	missing := ident.Sum("never stored")
	w.wait(w.demand(p, good, missing))
	equal(t, "a missing node", w.outcomes(missing), "fenced")
	p.Close()
	w.demand(p, good, w.chunk("closed"))
	equal(t, "pending when closed", p.Pending(), 0)
}
