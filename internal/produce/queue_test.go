package produce_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/token"
)

func TestAMergeReadsItsMembersInOrder(t *testing.T) {
	w := newWorld(t)
	a, b := w.chunk("a"), w.chunk("b")
	c := w.demand(w.producer(produce.Config{}), good, w.merge(b, a, b))
	w.wait(c)
	equal(t, "requests", w.order(), "b a b+")
	equal(t, "request", w.requests[2], produce.Request{Level: 2, Text: "Part 1 of 3:\nabout [b]\n\nPart 2 of 3:\nabout [a]\n\nPart 3 of 3:\nabout [b]", MaxTokens: maxTokens})
	equal(t, "member", w.summary(c, a), "about [a]")
}

func TestAColdPyramidIsWalkedInBoundedMemory(t *testing.T) {
	for name, build := range map[string]func(*world, []ident.ID) ident.ID{
		"deep": (*world).pyramid,
		"flat": func(w *world, ids []ident.ID) ident.ID { return w.merge(ids...) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			p, chunks, most, start := w.producer(produce.Config{}), w.chunks("a", 1296), 0, w.Now()
			top := build(w, chunks)
			w.wait(w.demand(p, w.slow(time.Second, func(context.Context, produce.Request) (string, error) {
				most = max(most, p.Pending())
				return "ok", nil
			}), top))
			equal(t, "top", w.outcomes(top), "published")
			equal(t, "requests", len(w.requests), len(w.events))
			if most > 40 {
				t.Errorf("%d flights at once", most)
			}
			// All four slots stay in use, but for the last few merges.
			if rounds := int(w.Now().Sub(start) / time.Second); rounds < len(w.requests)/4 || rounds > len(w.requests)/4+5 {
				t.Errorf("%d requests took %d rounds", len(w.requests), rounds)
			}
		})
	}
}

func TestReadyMergesGoFirst(t *testing.T) {
	w := newWorld(t)
	p, a := w.producer(produce.Config{Concurrency: 1}), w.chunks("a", 6)
	w.wait(w.demand(p, good, a[0], a[1]))
	w.wait(w.demand(p, good, a[2], a[3], a[4], a[5], w.merge(a[2], a[3]), w.merge(a[0], a[1])))
	equal(t, "requests", w.order(), "a0 a1 a0+ a2 a3 a2+ a4 a5")
}

func TestConversationsTakeTurns(t *testing.T) {
	w := newWorld(t)
	p, a, b := w.producer(produce.Config{Concurrency: 1}), w.chunks("a", 5), w.chunks("b", 2)
	for n := range a {
		w.demand(p, good, a[:n+1]...).Close() // more requests earn no more turns
	}
	w.demand(p, good, b...)
	w.Drain()
	equal(t, "requests", w.order(), "a0 b0 a1 b1 a2 a3 a4")
}

func TestAFullQueueIsShared(t *testing.T) {
	w := newWorld(t)
	p := w.producer(produce.Config{Concurrency: 1, QueueNodes: 4})
	greedy := w.demand(p, good, w.chunks("a", 100)...)
	w.demand(p, good, w.chunks("b", 100)...)
	equal(t, "pending", p.Pending(), 4)
	w.wait(greedy)
	w.Drain()
	equal(t, "requests", w.order(), "a0 b0 a1 b1")
}

func TestASummarizerSeesOnlyWhatItsCallDemanded(t *testing.T) {
	w := newWorld(t)
	p, shared := w.producer(produce.Config{Concurrency: 1}), w.chunk("shared")
	private := w.merge(shared, w.chunk("private"))
	w.demand(p, good, shared, private)
	var seen []string
	w.demand(p, func(ctx context.Context, r produce.Request) (string, error) {
		seen = append(seen, subject(r))
		return good(ctx, r)
	}, shared, w.chunk("own"))
	w.Drain()
	equal(t, "seen", strings.Join(seen, " "), "own")
}

func TestADigestStandsInForAFailingMember(t *testing.T) {
	for cause, want := range map[error]string{
		produce.ErrRefused:         "published",
		httpError{permanent: true}: "deferred deferred published", // it might have been an outage
	} {
		w := newWorld(t)
		p, merge := w.producer(produce.Config{}), w.merge(w.chunk("a"), w.chunk("bad"))
		for range 3 {
			w.wait(w.demand(p, func(ctx context.Context, r produce.Request) (string, error) {
				if subject(r) == "bad" {
					return "", cause
				}
				return good(ctx, r)
			}, merge))
			w.Advance(produce.DefaultBackoff / 2)
		}
		equal(t, "outcomes", w.outcomes(merge), want)
		equal(t, "source", w.requests[len(w.requests)-1].Text, "Part 1 of 2:\nabout [a]\n\nPart 2 of 2:\ndigest of [bad]")
	}
}

func TestRequestsAreBounded(t *testing.T) {
	const inputTokens = 150
	w := newWorld(t)
	p, huge := w.producer(produce.Config{InputTokens: inputTokens}), w.chunkOf("huge", strings.Repeat("很长的句子。", 5000))
	members := make([]ident.ID, 3)
	wordy := p.Begin(script(func(_ context.Context, r produce.Request) (string, error) {
		return "[" + subject(r) + "]" + strings.Repeat("𓀀", 20), nil
	}))
	for i := range members {
		members[i] = w.chunkOf(string(rune('x'+i)), "["+string(rune('x'+i))+"]"+strings.Repeat(" and more", 60))
	}
	wordy.Demand(members, 100)
	w.wait(wordy)
	for _, id := range []ident.ID{huge, w.merge(w.chunks("b", 50)...), w.merge(members...)} {
		w.wait(w.demand(p, good, id))
		equal(t, "outcome", w.outcomes(id), "published")
	}
	for _, r := range w.requests {
		if n := token.Count(r.Text); n > inputTokens || !utf8.ValidString(r.Text) {
			t.Errorf("a request of %d tokens: %q", n, r.Text)
		}
	}
	last := w.requests[len(w.requests)-1].Text
	equal(t, "members in a shortened merge", strings.Count(last, "["), len(members))
}

// Whatever happens first, every Wait returns, a run repeats exactly, and once
// the faults stop everything is summarized.
func TestAnyHistoryRecovers(t *testing.T) {
	type input struct{ Kind, Instance, Node, Amount int }
	run := func(rt *rapid.T, config produce.Config, inputs []input) []produce.Event {
		w := newWorld(t)
		ids := w.chunks("a", 12)
		ids = append(ids, w.merge(ids[:3]...), w.merge(ids[2:12]...))
		top := w.merge(ids[12], ids[13])
		ids = append(ids, top)
		producers := []*produce.Producer{w.producer(config), w.producer(config)}
		replies := []script{good, good, failing(httpError{}), failing(produce.ErrCutOff), failing(httpError{after: time.Minute})}
		for _, in := range inputs {
			p, span := producers[in.Instance%2], time.Duration(in.Amount)*time.Second
			switch in.Kind % 8 {
			case 0:
				p.Invalidate()
			case 1, 2:
				w.Advance(span)
			case 3:
				w.wait(w.demand(p, w.slow(span, replies[in.Amount%len(replies)]), ids[in.Node%len(ids)]))
			default:
				w.demand(p, w.slow(span, replies[in.Amount%len(replies)]), ids[in.Node%len(ids):]...).Close()
			}
		}
		w.Drain()
		w.Advance(time.Hour)
		w.wait(w.demand(producers[0], good, top))
		if w.node(top).Summary == "" || producers[0].Pending()+producers[1].Pending() > 0 {
			rt.Fatalf("no recovery: the top node was %s", w.outcomes(top))
		}
		for _, id := range ids {
			if strings.Count(w.outcomes(id), "published") > 1 {
				rt.Fatalf("a node was %s", w.outcomes(id))
			}
		}
		return w.events
	}
	rapid.Check(t, func(rt *rapid.T) {
		config := produce.Config{Concurrency: rapid.IntRange(1, 4).Draw(rt, "slots"), QueueNodes: rapid.IntRange(1, 20).Draw(rt, "queue")}
		small := rapid.IntRange(0, 200)
		inputs := rapid.SliceOfN(rapid.Custom(func(rt *rapid.T) input {
			return input{small.Draw(rt, "kind"), small.Draw(rt, "instance"), small.Draw(rt, "node"), small.Draw(rt, "amount")}
		}), 5, 40).Draw(rt, "inputs")
		same := func(a, b produce.Event) bool { a.Err, b.Err = nil, nil; return a == b }
		if !slices.EqualFunc(run(rt, config, inputs), run(rt, config, inputs), same) {
			rt.Fatal("two runs differ")
		}
	})
}

func BenchmarkRepeatedDemand(b *testing.B) {
	p := produce.New(nil, produce.Config{Driver: produce.NewManual(time.Unix(1e9, 0))})
	ids := make([]ident.ID, 32)
	for i := range ids {
		ids[i] = ident.Sum("node", []byte{byte(i)})
	}
	b.ReportAllocs()
	for b.Loop() {
		c := p.Begin(script(good))
		c.Demand(ids, maxTokens)
		c.Close()
	}
}
