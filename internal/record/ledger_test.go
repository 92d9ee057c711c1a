package record

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/token"
)

func TestScanNames(t *testing.T) {
	for text, want := range map[string]string{
		"Plain words, and/or HTTP. Nothing else in 2031 or 3.14159.": "",
		"ok 0.347s, 250ms, 12.75MiB at 3f2a9s and 4096d":             "3f2a9s 4096d",
		`print("\nDone\n\nTest") in C:\temp\tax_rules.py`:            `temp\tax_rules.py tax_rules`,
		"self.total_due = parseAmount(x) --dry-run `ledger`":         "total_due parseAmount dry-run ledger",
		"See src/tax_rules/vat.go:12 and setup.py.":                  "src/tax_rules/vat.go tax_rules setup.py",
		"GET https://example.com/v1/getUser?id=7":                    "https://example.com/v1/getUser getUser",
		`C:\work\app_main.cs`:                                        `work\app_main.cs app_main`,
		"order 8841023 on HAT084 for kim@example.com":                "8841023 HAT084 kim@example.com",
		"请修改config_file然后看docs/第1章.md的内容，和《红楼梦》":                     "config_file docs/第1章.md 第1章 《红楼梦》",
		"таблица список_заказов и имяКлиента, 用户_表":                  "список_заказов имяКлиента 用户_表",
		"x" + strings.Repeat("aB3", 100):                             "",
	} {
		var got []string
		scanNames(text, func(name string) { got = append(got, name) })
		if got := strings.Join(got, " "); got != want {
			t.Errorf("names in %q:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestLedgerRanking(t *testing.T) {
	filler := func(s *script) *script {
		for range 40 {
			s.agent("Working.")
		}
		return s
	}
	for name, play := range map[string]func(*script){
		"recent":   func(s *script) { filler(s.agent("first_name")).agent("right_name") },
		"frequent": func(s *script) { s.agent("right_name").agent("right_name").agent("first_name") },
		"written":  func(s *script) { s.shell("grep right_name", "first_name first_name first_name") },
		"unescaped": func(s *script) {
			s.shell("cat <<E\nright_name", "")
		},
	} {
		s := &script{format: dialect.Chat}
		play(s)
		if got := (Ledger{}).Add(s.messages, 100).Names; !strings.HasPrefix(got, "right_name") {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestLedgerShowsNothingTwice(t *testing.T) {
	s := (&script{format: dialect.Anthropic}).agent("tax_rules, vat.go, src/tax_rules/vat.go, in_view and in_thought")
	visible := messagetest.Reply{Thinking: "in_thought", Signature: "c2ln", Text: "in_view"}.Messages(dialect.Anthropic)
	if got, want := (Ledger{}).Add(s.messages, 100).Text(100, visible), "Other files that came up:\nsrc/tax_rules/vat.go\nNames that the agent or the user wrote: in_thought"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLedgerIsReadable(t *testing.T) {
	s := (&script{format: dialect.Chat}).
		shell("ls -l src; git log", "drwxr-xr-x src/tax/vat.go\n-rw-r--r-- src/tax/duty.go\n3f2a9c1e0b 2031-04-02T10 well-known\nfunc roundHalf() HAT084").
		agent("I will re-check `total` in sumLines.")
	want := lines("Other files that came up:", "src/tax/: duty.go, vat.go", "Names that the agent or the user wrote: sumLines", "Names seen in files and output: HAT084 roundHalf")
	if got := (Ledger{}).Add(s.messages, 200).Text(200, nil); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestAListingDoesNotFlushTheLedger(t *testing.T) {
	var listing strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&listing, "item_%d\n", i)
	}
	l := Ledger{}.Add((&script{format: dialect.Chat}).shell("grep reconcile_accounts", "").messages, 100)
	l = l.Add((&script{format: dialect.Chat}).shell("ls", listing.String()).messages, 100)
	if got := l.Text(100, nil); !strings.Contains(got, "reconcile_accounts") {
		t.Errorf("got %q", got)
	}
}

func TestLedgerProperties(t *testing.T) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 1))
		tokens := 1 + r.IntN(400)
		var l Ledger
		for _, span := range chunks(messagetest.Conversation(r, formats[seed%3], messagetest.Options{Messages: 120}), 3000) {
			state, err := json.Marshal(l)
			var stored Ledger
			if err != nil || json.Unmarshal(state, &stored) != nil {
				t.Fatalf("seed %d: state %s does not decode: %v", seed, state, err)
			}
			next := l.Add(span, tokens)
			if diff := cmp.Diff(stored, l) + cmp.Diff(stored.Add(span, tokens), next); diff != "" {
				t.Fatalf("seed %d: Add changed its receiver, or differs once stored:\n%s", seed, diff)
			}
			l = next
			text := l.Text(tokens, nil)
			names := slices.DeleteFunc(strings.Fields(text), func(name string) bool { return !isSymbol(name, false) || strings.Contains(name, ".") })
			slices.Sort(names)
			if count := len(names); token.Count(text) > tokens || len(slices.Compact(names)) != count {
				t.Fatalf("seed %d: %q repeats itself or is over %d tokens", seed, text, tokens)
			}
			if len(state) > 50*tokens+40 {
				t.Fatalf("seed %d: %d bytes of state for %d tokens", seed, len(state), tokens)
			}
		}
		if got := token.Count(l.Text(tokens, nil)); got < tokens*9/10-20 {
			t.Errorf("seed %d: only %d of %d tokens used", seed, got, tokens)
		}
	}
}
