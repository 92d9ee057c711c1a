package tiered

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
)

var formats = []message.Format{dialect.Chat, dialect.Responses, dialect.Anthropic, dialect.Gemini}

// work returns a task and one round, of as many calls, for each list of results.
func work(f message.Format, rounds ...[]string) []*message.Message {
	history := []*message.Message{messagetest.User(f, "Go.")}
	for n, texts := range rounds {
		var reply messagetest.Reply
		var results []messagetest.Result
		for i, text := range texts {
			id := fmt.Sprintf("call_%d_%d", n, i)
			reply.Calls, results = append(reply.Calls, messagetest.Call{ID: id, Name: "read"}), append(results, messagetest.Result{ID: id, Tool: "read", Text: text})
		}
		history = slices.Concat(history, reply.Messages(f), messagetest.Results(f, results...))
	}
	return history
}

func textOf(tokens int) string { return strings.Repeat("x", tokens*7) }

func resultTexts(messages []*message.Message) (texts []string) {
	for _, m := range messages {
		for _, p := range m.Pieces() {
			if p.Kind == message.ResultPiece {
				texts = append(texts, p.Text)
			}
		}
	}
	return texts
}

// The figures are written out, so that a change to a constant fails here.
func TestEachTierStartsAtItsThreshold(t *testing.T) {
	for _, c := range []struct {
		basis        Basis
		tokens, keep int
		tier         Tier
	}{
		{ByActual, 599, 0, None}, {ByActual, 600, 10, Light}, {ByActual, 749, 10, Light}, {ByActual, 750, 5, Heavy},
		{ByActual, 849, 5, Heavy}, {ByActual, 850, 3, Emergency}, {ByActual, math.MaxInt, 3, Emergency},
		{ByEstimate, 699, 0, None}, {ByEstimate, 700, 10, Light}, {ByEstimate, 849, 10, Light}, {ByEstimate, 850, 5, Heavy},
		{ByEstimate, 949, 5, Heavy}, {ByEstimate, 950, 1, Emergency},
	} {
		in := Input{Effective: Effective(76_000), Actual: c.tokens}
		if c.basis == ByEstimate {
			in.Actual, in.Messages = 0, []*message.Message{messagetest.User(dialect.Chat, textOf(c.tokens))}
		}
		got, err := Decide(in)
		want := Decision{Tier: c.tier, Basis: c.basis, Tokens: c.tokens, Effective: 1000, Keep: c.keep}
		if got != want || (err != nil) != (c.keep == 1) {
			t.Errorf("got %v and error %v; want %v", got, err, want)
		}
	}
}

func TestWithoutAnEffectiveWindowItFailsOpen(t *testing.T) {
	history := work(dialect.Chat, slices.Repeat([]string{textOf(100)}, 12))
	for window, open := range map[int]bool{0: true, 32_000: true, 75_000: true, 75_001: false} {
		d, err := Decide(Input{Messages: history, Effective: Effective(window), Actual: 1 << 20})
		if d.FailOpen != open || (err == nil) != open || slices.Equal(d.Apply(history), history) != open {
			t.Errorf("window %d: %v, %v", window, d, err)
		}
	}
}

func TestEmergencyTriesThreeThenOne(t *testing.T) {
	for _, c := range []struct {
		resultTokens int
		refused      *Decision
		keep         int
		want         string
	}{
		{200, nil, 3, ""},
		{400, nil, 1, ""},
		{950, nil, 1, "not under 95%"},
		{200, &Decision{}, 3, ""},
		{200, &Decision{Tier: Emergency, Keep: 3}, 1, ""},
		{200, &Decision{Tier: Emergency, Keep: 1}, 1, "too long for the provider"},
		{5, &Decision{}, 1, "too long for the provider"}, // nothing can be shortened, so a retry would be the same request
	} {
		history := work(dialect.Anthropic, slices.Repeat([]string{textOf(c.resultTokens)}, 6))
		d, err := Decide(Input{Messages: history, Effective: 1000, Actual: 900, Refused: c.refused})
		exhausted, ok := errors.AsType[*ExhaustedError](err)
		if d.Keep != c.keep || ok != (c.want != "") || ok && (!strings.Contains(err.Error(), c.want) || exhausted.Estimate != Estimate(d.Apply(history))) {
			t.Errorf("%+v: got %v, %v", c, d, err)
		}
	}
}

func TestOlderResultsKeepEightyCharactersWhereThatIsShorter(t *testing.T) {
	long, barely, short := strings.Repeat("é", 500), strings.Repeat("a", 103), strings.Repeat("a", 102)
	want := []string{strings.Repeat("é", 80) + "… [420 more characters]", barely[:80] + "… [23 more characters]", short, "ok"}
	want = append(want, want[0], long, long)
	for _, f := range formats {
		history := work(f, []string{long, barely}, []string{short, "ok"}, []string{long, long}, []string{long})
		if got := resultTexts(Decision{Tier: Heavy, Keep: 2}.Apply(history)); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", f, got)
		}
	}
}

func TestAnOlderResultLosesItsImage(t *testing.T) {
	for _, f := range []message.Format{dialect.Responses, dialect.Anthropic} {
		history := messagetest.Results(f, messagetest.Result{ID: "a", Text: "ok", Image: true})
		if got := (Decision{Tier: Heavy}).Apply(history); got[0].Has(message.Image) || !strings.HasSuffix(resultTexts(got)[0], "ok\nimage 56x56") {
			t.Errorf("%s: got %s", f, got[0].Raw)
		}
	}
}

func TestTheEstimateCountsCalls(t *testing.T) {
	for _, f := range formats {
		call := messagetest.Reply{Calls: []messagetest.Call{{ID: "a", Name: "write", Arguments: map[string]string{"t": textOf(100) + "x"}}}}
		if got := Estimate(call.Messages(f)); got != 102 {
			t.Errorf("%s: got %d", f, got)
		}
	}
}

func TestOnlyResultsChange(t *testing.T) {
	for seed := range uint64(30) {
		history := messagetest.Conversation(rand.New(rand.NewPCG(seed, 0)), formats[seed%4], messagetest.Options{Aborts: true})
		d, memo := Decision{Tier: Light, Keep: int(seed % 7)}, Memo{}
		payload := d.Apply(history)
		if !slices.Equal(message.Faults(payload), message.Faults(history)) || !slices.Equal(message.Rounds(payload), message.Rounds(history)) {
			t.Fatalf("seed %d: the structure changed", seed)
		}
		for i, m := range payload {
			if m != history[i] && !m.Has(message.Result) {
				t.Fatalf("seed %d: message %d changed", seed, i)
			}
		}
		for range 2 {
			if estimate, _ := d.measure(history, memo); estimate != Estimate(payload) || estimate >= Estimate(history) {
				t.Fatalf("seed %d: measured %d of %d; the payload has %d", seed, estimate, Estimate(history), Estimate(payload))
			}
		}
	}
}
