package compare

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/replay"
	"github.com/pleat/pleat/internal/tiered"
	"github.com/pleat/pleat/internal/token"
)

var formats = []message.Format{dialect.Chat, dialect.Responses, dialect.Anthropic, dialect.Gemini}

func config(budget int) Config {
	return Config{
		Budgets: []int{budget}, Policies: []Policy{Pleat, PleatDigests, Tiered, Window, WindowHalved, Summary},
		Prices: replay.Prices{Input: 3, CacheWrite: 1.25, CacheRead: 0.1}, OutputPrice: 5, StepSeconds: 10, SummarySpeed: 50,
	}
}

func generated(seed uint64) Conversation {
	f := formats[seed%4]
	messages := messagetest.Conversation(rand.New(rand.NewPCG(seed, 0)), f, messagetest.Options{Messages: 120, NoLasting: true})
	return Conversation{f.String(), &api.Document{Format: f, Messages: messages}}
}

func totals(t *testing.T, c Config, conversations ...Conversation) map[Policy]Figures {
	t.Helper()
	report, err := Run(t.Context(), c, conversations, func() {})
	if err != nil {
		t.Fatal(err)
	}
	figures := map[Policy]Figures{}
	for _, row := range report.Rows {
		figures[row.Policy] = row.Total
	}
	return figures
}

func TestEachPolicyShowsItsNature(t *testing.T) {
	all := []Conversation{generated(0), generated(1), generated(2)}
	got := totals(t, config(3000), all...)
	if again := totals(t, config(3000), all...); !reflect.DeepEqual(got, again) {
		t.Errorf("two runs differ:\n%+v\n%+v", got, again)
	}
	for policy, f := range got {
		if (f.Failed > 0) != (policy == Tiered) || (f.Stalls > 0) != (policy == Summary) || (f.SummaryCost > 0) != (policy == Pleat || policy == Summary) {
			t.Errorf("%s: %+v", policy, f)
		}
	}
	if window, halved := got[Window], got[WindowHalved]; window.Fill <= halved.Fill || window.Amplification < 2*halved.Amplification {
		t.Errorf("window: %+v\nhalved: %+v", window, halved)
	}
	waiting := config(3000)
	waiting.Policies, waiting.Wait = []Policy{Pleat}, true
	if f := totals(t, waiting, all...)[Pleat]; f.Stalls == 0 {
		t.Errorf("waiting for summaries is no stall: %+v", f)
	}
}

func TestAHistoryThatFitsCostsTheSameUnderEveryPolicy(t *testing.T) {
	got := totals(t, config(1_000_000), generated(2))
	for policy, f := range got {
		if f != got[Window] || f.Amplification != 1 || f.NamesMissed > 0 || f.Cost == 0 {
			t.Errorf("%s: %+v", policy, f)
		}
	}
}

func TestBaselinesSendValidViewsThatFitAndKeepTheTask(t *testing.T) {
	for seed := range uint64(9) {
		for _, policy := range []Policy{Window, WindowHalved, Summary} {
			r := &run{Config: config(0), Conversation: generated(seed), budget: 3000, clock: produce.NewManual(time.Time{})}
			v, _ := r.start(policy)
			points := replay.Points(r.Messages)
			for _, at := range points {
				view, _ := v.view(t.Context(), r.Messages[:at])
				kept := message.Tokens(r.Messages[:points[0]]) > r.budget || slices.Equal(view[:points[0]], r.Messages[:points[0]])
				if faults := message.Faults(view); len(faults) > 0 || !r.fits(view) || !kept {
					t.Fatalf("seed %d, %s, at %d: %d tokens, faults %v, task kept %t", seed, policy, at, message.Tokens(view), faults, kept)
				}
			}
		}
	}
}

func TestLastResortIsThePolicysOwn(t *testing.T) {
	for seed := range uint64(3) {
		f, messages := &folder{}, generated(seed).Messages
		for _, at := range replay.Points(messages) {
			want := tiered.Decision{Tier: tiered.Emergency, Keep: tiered.LastResortKeep}.Apply(messages[:at])
			if !slices.EqualFunc(f.lastResort(messages[:at]), want, func(a, b *message.Message) bool { return a.ID == b.ID }) {
				t.Fatalf("seed %d, at %d", seed, at)
			}
		}
	}
}

func TestANameIsMissedIfOnlyTheHistoryHadIt(t *testing.T) {
	f := dialect.Anthropic
	call := messagetest.Call{ID: "a", Name: "shell", Arguments: map[string]string{"command": "grep\nmax_depth src/old.go src/new.go plainly"}}
	messages := append([]*message.Message{messagetest.User(f, "See src/old.go, plainly."), messagetest.User(f, "Fix max_depth.")}, messagetest.Reply{Calls: []messagetest.Call{call}}.Messages(f)...)
	if needed, missed := newNameCheck().check(messages, 2, messages[1:2]); needed != 2 || missed != 1 {
		t.Errorf("%d needed and %d missed", needed, missed)
	}
}

func TestASummaryIsScriptedAndPriced(t *testing.T) {
	r := &run{Config: config(0)}
	request := produce.Request{Level: 1, Text: "rare_name often_named often_named last_name" + strings.Repeat(" word", 1000), MaxTokens: 200}
	summary, took := r.summarize(request, 1000, 50_000)
	if !strings.HasPrefix(summary, "Notes often_named last_name rare_name done") || token.Count(summary) != 150 || took != 5*time.Second {
		t.Errorf("%q took %v", summary, took)
	}
	fresh := float64(r.figures.SummaryInput - 50_000)
	if want := 3 * (fresh + 5000 + 750) / 1e6; fresh < 1200 || math.Abs(r.figures.SummaryCost-want) > 1e-12 {
		t.Errorf("got %+v; want a cost of %v", r.figures, want)
	}
}
