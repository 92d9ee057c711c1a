package produce_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/pleat/pleat/internal/produce"
)

func TestAFleetOnGoroutinesPaysOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		top := w.pyramid(w.chunks("a", 36))
		var callers sync.WaitGroup
		for range 3 {
			p := w.live(produce.Config{Concurrency: 2})
			defer p.Close()
			var running atomic.Int32
			for range 4 {
				callers.Go(func() {
					c := w.demand(p, func(ctx context.Context, r produce.Request) (string, error) {
						defer running.Add(-1)
						if n := running.Add(1); n > 2 {
							t.Errorf("%d calls at once", n)
						}
						time.Sleep(time.Second)
						return good(ctx, r)
					}, top)
					defer c.Close()
					w.wait(c)
					equal(t, "summary", w.summary(c, top), "about [a0]")
				})
			}
		}
		callers.Wait()
		equal(t, "requests", len(w.requests), 36+6+1)
	})
}

func TestASummarizerThatIgnoresItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		p, a, start := w.live(produce.Config{}), w.chunk("a"), time.Now()
		c := w.demand(p, func(ctx context.Context, r produce.Request) (string, error) {
			time.Sleep(produce.DefaultDeadline + time.Second)
			equal(t, "cancelled", ctx.Err() != nil, true)
			return good(ctx, r)
		}, a)
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		equal(t, "Wait ended with its context", errors.Is(c.Wait(impatient), context.DeadlineExceeded), true)
		w.wait(c)
		p.Close()
		equal(t, "waited", time.Since(start), produce.DefaultDeadline)
		time.Sleep(time.Hour)
		equal(t, "summary", w.node(a).Summary, "")
	})
}

func TestCloseCancelsAndReleases(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		p, ids := w.live(produce.Config{}), w.chunks("a", 10)
		c := w.demand(p, func(ctx context.Context, _ produce.Request) (string, error) {
			<-ctx.Done()
			return "", ctx.Err()
		}, ids...)
		synctest.Wait()
		equal(t, "leased", w.node(ids[0]).Busy.IsZero(), false)
		p.Close()
		for _, id := range ids {
			equal(t, "released", w.node(id).Busy.IsZero(), true)
		}
		w.wait(c)
		p.Close()
	})
}

type credentialed struct{ key string }

func (*credentialed) Summarize(ctx context.Context, r produce.Request) (string, error) {
	return good(ctx, r)
}

func TestCredentialsAreDroppedWithTheWork(t *testing.T) {
	w := newWorld(t)
	p, s := w.producer(produce.Config{}), &credentialed{"secret"}
	held, c := weak.Make(s), p.Begin(s)
	c.Demand(w.chunks("a", 10), maxTokens)
	c.Close()
	w.Drain()
	runtime.GC()
	equal(t, "still held", held.Value() != nil, false)
	runtime.KeepAlive(c)
}
