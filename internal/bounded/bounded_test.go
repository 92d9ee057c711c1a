package bounded

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
)

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func TestRead(t *testing.T) {
	const limit = 5 * minPieceBytes
	input, _ := io.ReadAll(io.LimitReader(rand.NewChaCha8([32]byte{}), limit+1))
	for _, capacity := range []int{0, 10, limit, 2 * limit} {
		for _, size := range []int{0, 1, 10, minPieceBytes, limit} {
			got, err := Read(make([]byte, 0, capacity), iotest.HalfReader(bytes.NewReader(input[:size])), limit)
			if err != nil || !bytes.Equal(got, input[:size]) {
				t.Errorf("%d bytes into %d: got %d, %v", size, capacity, len(got), err)
			}
		}
		_, err := Read(make([]byte, 0, capacity), iotest.DataErrReader(bytes.NewReader(input)), limit)
		wantError(t, err, ErrTooLarge)
	}
	_, err := Read(nil, iotest.ErrReader(io.ErrUnexpectedEOF), limit)
	wantError(t, err, io.ErrUnexpectedEOF)
}

func TestARefusalAllocatesLittleMoreThanTheLimit(t *testing.T) {
	const limit = 32 << 20
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Read(nil, rand.NewChaCha8([32]byte{}), limit)
	runtime.ReadMemStats(&after)
	wantError(t, err, ErrTooLarge)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > limit*5/4 {
		t.Errorf("allocated %d bytes under a limit of %d", allocated, limit)
	}
}

// grow starts to grow a claim, and returns once that is decided or has to wait.
func grow(c *Claim, n int64) chan error {
	outcome := make(chan error, 1)
	go func() { outcome <- c.Grow(n) }()
	synctest.Wait()
	return outcome
}

func TestLargeClaimsQueueAndSmallOnesPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewGate(3200)
		ctx, hangUp := context.WithCancel(t.Context())
		wantError(t, g.Claim(ctx).Grow(3201), ErrTooLarge)
		wantError(t, g.Claim(ctx).Grow(3200), nil)

		second := g.Claim(t.Context())
		queued := grow(second, 101)
		wantError(t, g.Claim(ctx).Grow(100), nil)
		if len(queued) > 0 {
			t.Fatal("a large claim went over the limit")
		}
		hangUp()
		wantError(t, <-queued, nil)

		start := time.Now()
		wantError(t, g.Claim(t.Context()).Grow(3200), ErrBusy)
		if waited := time.Since(start); waited != maxWait {
			t.Errorf("gave up after %v", waited)
		}
		second.Release()
		second.Release()
		wantError(t, g.Claim(t.Context()).Grow(3200), nil)
		wantError(t, g.Claim(t.Context()).Grow(101), ErrBusy)
	})
}

func TestClaimsThatWaitForEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, start := NewGate(3200), time.Now()
		first, second := g.Claim(t.Context()), g.Claim(t.Context())
		wantError(t, errors.Join(first.Grow(1600), second.Grow(1600)), nil)
		queued := grow(first, 1)
		_, err := io.ReadAll(second.Reader(bytes.NewReader([]byte("more"))))
		wantError(t, err, ErrBusy)
		second.Release()
		wantError(t, <-queued, nil)
		if waited := time.Since(start); waited > 0 {
			t.Errorf("the tie took %v to break", waited)
		}
	})
}
