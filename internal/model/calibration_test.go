package model

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/memory"
)

const testBudget = 100_000

var start = time.Unix(1e9, 0)

// A process is one replica's dealings with a model at an upstream.
type process struct {
	t        *testing.T
	store    store.Store
	upstream Upstream
	counter  *Counter
}

func newProcess(t *testing.T, s store.Store, upstream string) *process {
	t.Helper()
	p := &process{t: t, store: s, upstream: Upstream{ID: upstream}}
	var err error
	if p.counter, err = NewCalibrations(s).Counter(t.Context(), p.upstream, "m"); err != nil {
		t.Fatal(err)
	}
	return p
}

func settle(t *testing.T, s store.Store, c *store.Calibrate) {
	t.Helper()
	if err := s.Settle(t.Context(), store.Settlement{Calibrate: c}); err != nil {
		t.Fatal(err)
	}
}

func (p *process) report(before, now Reading) {
	call := Call{Counted: now.Counted, Outcome: store.Outcome{Input: now.Reported}, At: start, Extends: before}
	settle(p.t, p.store, p.counter.Learn(p.upstream, call))
}

func (p *process) overflow(limit int) {
	call := Call{Counted: 9000, Outcome: store.Outcome{Refusal: store.TooLong}, Limit: limit, At: start}
	settle(p.t, p.store, p.counter.Learn(p.upstream, call))
}

func (p *process) sizing() Sizing { return p.counter.Sizing(p.upstream, testBudget, Call{}, start) }

func TestAWindowStaysWithItsUpstream(t *testing.T) {
	for _, limit := range []int{4096, 0} {
		s := memory.New()
		newProcess(t, s, "small").overflow(limit)
		if got := newProcess(t, s, "small").sizing(); got.Learned > 9000 || got.Cap.Tokens == 0 {
			t.Errorf("after a restart: %+v", got)
		}
		if got := newProcess(t, s, "large").sizing(); got.Learned != testBudget || got.Cap != (Cap{}) {
			t.Errorf("at another upstream: %+v", got)
		}
	}
}

func TestAWindowThatIsToldReplacesALearnedOne(t *testing.T) {
	for _, c := range []struct{ then, now, want int }{
		{0, 0, 4096}, {0, 200_000, testBudget}, {4096, 200_000, testBudget},
		{200_000, 200_000, 4096}, // it told that when it refused less
		{200_000, 0, 4096},
	} {
		p := newProcess(t, memory.New(), "host")
		p.upstream.Told = c.then
		p.overflow(4096)
		p.upstream.Told = c.now
		if got := p.sizing().Budget; got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestReplicasAddToEachOthersCalibration(t *testing.T) {
	s := memory.New()
	a, b := newProcess(t, s, "host"), newProcess(t, s, "host")
	a.overflow(4096)
	a.report(Reading{}, Reading{2000, 4000})
	b.report(Reading{}, Reading{10, 10})
	for _, p := range []*process{b, newProcess(t, s, "host")} {
		if got := p.sizing(); got.Budget != 4096 || got.Scaled(100) < 140 {
			t.Errorf("got %+v", got)
		}
	}
}

func TestACalibrationUnderANameAloneSeedsOnlyTheScale(t *testing.T) {
	for stored, scale := range map[string]float64{
		`{"reported":28000,"counted":18000,"window":4096,"window_at":"2001-09-09T01:46:40Z","guess":9,"guess_at":"2001-09-09T01:46:40Z"}`: 1.5,
		`{"reported":28`: 1,
	} {
		s := memory.New()
		settle(t, s, &store.Calibrate{Model: "m", Update: func([]byte) ([]byte, error) { return []byte(stored), nil }})
		newProcess(t, s, "host").report(Reading{}, Reading{Counted: 10})
		if got := newProcess(t, s, "host").sizing(); got.Scaled(1) != scale || got.Cap != (Cap{}) {
			t.Errorf("%s: got %+v", stored, got)
		}
	}
}

// A usage is what a server reports for a conversation whose rounds have these sizes.
type usage func(r *rand.Rand, rounds []int) int

func sum(rounds []int) (total int) {
	for _, tokens := range rounds {
		total += tokens
	}
	return total
}

// converse plays two conversations in turn, until a cap is learned, and returns the steps that each took.
func converse(p *process, seed uint64, roundTokens int, reported usage) (steps int) {
	r := rand.New(rand.NewPCG(seed, 0))
	var rounds [2][]int
	var last [2]Reading
	for ; steps < 150 && p.sizing().Cap == (Cap{}); steps++ {
		for i := range rounds {
			rounds[i] = append(rounds[i], roundTokens/4+r.IntN(roundTokens*3/2))
			now := Reading{sum(rounds[i]), reported(r, rounds[i])}
			p.report(last[i], now)
			last[i] = now
		}
	}
	return steps
}

func TestUsageThatLevelsOffIsTruncation(t *testing.T) {
	for _, c := range []struct{ window, round int }{{2048, 200}, {4096, 100}, {4096, 300}, {4096, 1000}, {32768, 1000}} {
		for seed := range uint64(10) {
			p := newProcess(t, memory.New(), "host")
			steps := converse(p, seed, c.round, func(_ *rand.Rand, rounds []int) int {
				for sum(rounds)*12/10 > c.window {
					rounds = rounds[1:]
				}
				return sum(rounds) * 12 / 10
			})
			got, truncated := p.sizing(), steps-c.window*10/12/c.round
			if !got.Cap.Truncates || got.Learned*12/10 > c.window || got.Budget < c.window/2 || truncated > 15 {
				t.Errorf("%+v, seed %d: after %d truncated steps, %+v", c, seed, truncated, got)
			}
		}
	}
}

func TestOtherUsageIsNotTruncation(t *testing.T) {
	for name, reported := range map[string]usage{
		"leaves out the cache":       func(_ *rand.Rand, rounds []int) int { return rounds[len(rounds)-1] },
		"leaves out cached blocks":   func(_ *rand.Rand, rounds []int) int { return sum(rounds) - sum(rounds[:len(rounds)-1])/128*128 },
		"leaves out what it caches":  func(*rand.Rand, []int) int { return 3 },
		"ignores most of each round": func(_ *rand.Rand, rounds []int) int { return 5000 + sum(rounds)/20 },
		"routes among tokenizers":    func(r *rand.Rand, rounds []int) int { return sum(rounds) * (95 + r.IntN(10)) / 100 },
		"ignores earlier thinking": func(_ *rand.Rand, rounds []int) int {
			turn := len(rounds) / 4 * 4
			return 20_000 + sum(rounds[:turn])/10 + sum(rounds[turn:])
		},
	} {
		for _, round := range []int{100, 600, 2500} {
			for seed := range uint64(5) {
				p := newProcess(t, memory.New(), "host")
				if converse(p, seed, round, reported); p.sizing().Cap != (Cap{}) {
					t.Errorf("a server that %s, rounds of %d, seed %d: %+v", name, round, seed, p.sizing().Cap)
				}
			}
		}
	}
}

func TestATruncatedCountIsForgottenOnceTheWindowIsTold(t *testing.T) {
	p := newProcess(t, memory.New(), "host")
	p.report(Reading{}, Reading{7000, 3900})
	p.upstream = Upstream{ID: "host", Told: 4096, Room: 4000}
	last := Call{Counted: 7000, Outcome: store.Outcome{Input: 3900}, At: start}
	if got := p.counter.Sizing(p.upstream, testBudget, last, start); got.Budget != 4000 || got.Learned > 4000 {
		t.Errorf("got %+v", got)
	}
}

func TestUsageWithoutCachedTokensLeavesTheScaleAlone(t *testing.T) {
	p := newProcess(t, memory.New(), "host")
	last := Reading{6000, 10_000}
	p.report(Reading{}, last)
	for range 30 {
		now := Reading{last.Counted + 100, 150}
		p.report(last, now)
		last = now
	}
	if got := p.sizing().Scaled(1); got != 1.5 {
		t.Errorf("a scale of 1.5 became %.2f", got)
	}
}

// A calibration has no checksum, so any numbers may come out of the store.
func FuzzStoredCalibration(f *testing.F) {
	f.Add(`{"reported":9e3,"counted":8e3,"told":4096,"guess":3000,"guess_at":"2001-09-09T01:46:40Z","plateaus":[{"last":{"counted":1,"reported":1}}]}`, uint16(5000), uint16(4000))
	f.Add(`{"reported":-2000,"counted":-2000}`, uint16(0), uint16(0))
	f.Add(`{"reported":1,"counted":1,"window":1,"window_at":"2001-09-09T01:46:40Z"}`, uint16(1), uint16(60000))
	f.Fuzz(func(t *testing.T, stored string, counted, reported uint16) {
		s := memory.New()
		settle(t, s, &store.Calibrate{Model: "m@a", Update: func([]byte) ([]byte, error) { return []byte(stored), nil }})
		p := newProcess(t, s, "a")
		p.report(Reading{1, 1}, Reading{int(counted), int(reported)})
		sizing := p.counter.Sizing(p.upstream, testBudget, Call{}, start)
		if sizing.Stated < testBudget/(maxScale+1) || sizing.Stated > testBudget/minScale || sizing.Learned > sizing.Stated {
			t.Fatalf("a budget of %d became %+v", testBudget, sizing)
		}
	})
}
