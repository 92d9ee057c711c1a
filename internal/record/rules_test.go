package record

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
)

// phrasings are sets of 20 rules.
var phrasings = map[string][]string{
	"commanding": numbered("Never touch the table orders_%d."),
	"templated":  numbered("Service %[1]d listens on port 80%[1]d."),
	"paired":     numbered("Do not edit module_%d.py. It is generated."),
	"plain": strings.Split(`Tabs, not spaces.|Prices are in euros.|British spelling, please.|Commit subjects fit in 50 characters.|`+
		`The vendor folder is off limits.|Timestamps go out as UTC.|Ask me about any new dependency.|Errors get wrapped with context.|`+
		`Our minimum is Python 3.9.|Logs go to standard error.|Call the product Acme Cloud.|Migrations are reversible here.|`+
		`Secrets live in the vault.|Friday deploys make me nervous.|Public functions carry a docstring.|Branch names start with a ticket.|`+
		`Write dates day first.|Mocks belong in testdata.|Squash when merging.|Distances are metric.`, "|"),
	"multilingual": strings.Split(`不要修改数据库结构。|金额单位是人民币。|日志写到标准错误。|コミットは日本語で書いてください。|本番環境には触らないで。|`+
		`日付は和暦で表示。|커밋 메시지는 한국어로 씁니다.|Никогда не удаляй ветки.|Отступы делаем табами.|Preise stehen in Euro.|`+
		`Les dates sont en UTC.|Nunca subas claves al repositorio.|Älä muuta tietokantaa.|Árak forintban értendők.|Kurallar Türkçe yazılır.|`+
		`Οι τιμές είναι σε ευρώ.|الأسعار بالدرهم.|कीमतें रुपये में हैं।|Bei ziko kwa shilingi.|Ceny podajemy w złotych.`, "|"),
}

func numbered(format string) (rules []string) {
	for i := range 20 {
		rules = append(rules, fmt.Sprintf(format, 10+i))
	}
	return rules
}

func pastedLog(r *rand.Rand) string {
	var b strings.Builder
	for range 25 {
		fmt.Fprintf(&b, "2031-04-%02d 10:%02d:07 INFO worker[%d] finished %s\n", 1+r.IntN(28), r.IntN(60), r.IntN(999), messagetest.Name(r))
	}
	return b.String()
}

// placements are the ways in which a user states a rule.
var placements = map[string]func(s *script, r *rand.Rand, rule string){
	"alone": func(s *script, _ *rand.Rand, rule string) { s.user(rule) },
	"inside": func(s *script, r *rand.Rand, rule string) {
		s.user(fmt.Sprintf("Thanks, I have looked through batch %d of the results. %s Carry on with the remaining files when you are ready.", r.IntN(99), rule))
	},
	"inside a long message": func(s *script, r *rand.Rand, rule string) {
		s.user(messagetest.Prose(r, 120) + " " + rule + " " + messagetest.Prose(r, 120))
	},
	"ahead of a paste": func(s *script, r *rand.Rand, rule string) { s.user(rule + "\n\n" + messagetest.Prose(r, 400)) },
	"between pastes":   func(s *script, r *rand.Rand, rule string) { s.user(pastedLog(r) + rule + "\n" + pastedLog(r)) },
	"beside a result": func(s *script, r *rand.Rand, rule string) {
		s.abort("", "bash", arguments{"command": "make"})
		s.messages = append(s.messages, messagetest.ResultsAndText(s.format, rule, messagetest.Result{ID: "c", Text: pastedLog(r)})...)
	},
}

func chatter(r *rand.Rand) string {
	stock := []string{"ok", "go on", "Looks good, thanks!", "yes please continue", "好的，继续", "What is left?"}
	switch r.IntN(8) {
	case 0:
		return "Here is the log:\n" + pastedLog(r)
	case 1:
		return messagetest.Prose(r, 300)
	case 2:
		return fmt.Sprintf("Now take a look at part %d of the job.", r.IntN(500))
	}
	return stock[r.IntN(len(stock))]
}

func TestRulesOutliveTenBudgets(t *testing.T) {
	const budget = 16000
	size := DigestSize(budget/40, 1)
	for phrasing, rules := range phrasings {
		for placement, state := range placements {
			t.Run(phrasing+"/"+placement, func(t *testing.T) {
				r := rand.New(rand.NewPCG(uint64(len(phrasing)), uint64(len(placement))))
				s := &script{format: formats[r.IntN(len(formats))]}
				for _, rule := range rules {
					state(s, r, rule)
					for range 10 {
						s.call(messagetest.Prose(r, 20), "edit", arguments{"path": messagetest.Name(r)}, "ok")
						s.shell("check "+messagetest.Name(r), "error: you must never do that\n"+messagetest.Prose(r, budget/20))
						if r.IntN(2) == 0 {
							s.agent(messagetest.Prose(r, 30)).user(chatter(r))
						}
					}
				}
				top := pyramidTop(s.messages, budget/10, 2+r.IntN(5), size)
				lost := slices.DeleteFunc(slices.Clone(rules), func(rule string) bool { return strings.Contains(top, rule) })
				if len(lost) > 2 {
					t.Errorf("lost %d: %q from:\n%s", len(lost), lost, top)
				}
			})
		}
	}
}

// pyramidTop merges the digests of messages, level upon level, into one.
func pyramidTop(messages []*message.Message, chunkTokens, fanIn int, size Size) string {
	var level []Digest
	for _, chunk := range chunks(messages, chunkTokens) {
		level = append(level, extract(chunk, Size{Tokens: size.Tokens}))
	}
	for len(level) > 1 {
		var next []Digest
		for members := range slices.Chunk(level, fanIn) {
			next = append(next, Merge(members, size))
		}
		level = next
	}
	return level[0].String()
}

func TestTypedRulesOutrankPastedAdvice(t *testing.T) {
	r, s := rand.New(rand.NewPCG(1, 0)), &script{format: dialect.Chat}
	word := func() string { return string(rune('a'+r.IntN(26))) + string(rune('a'+r.IntN(26))) + "ly" }
	for _, rule := range phrasings["plain"] {
		s.user(rule).agent("Noted.")
		var article strings.Builder
		for range 10 {
			fmt.Fprintf(&article, "Remember to water the %s %s. A %s grower of %s must prune %s. ", word(), word(), word(), word(), word())
			article.WriteString(messagetest.Prose(r, 20) + "\n")
		}
		s.user(article.String()).agent("Read.")
	}
	top := pyramidTop(s.messages, 1600, 6, Size{Tokens: 400, UserTokens: 800})
	for _, rule := range phrasings["plain"] {
		if !strings.Contains(top, rule) {
			t.Errorf("lost %q", rule)
		}
	}
}

func TestARuleIsTheLastThingLeft(t *testing.T) {
	digest := lines("User: ok", "User: Never commit to main.", "Changed: a.go", "User: What does the parser do with comments?", "Agent: It drops them.")
	if got, want := remerge(Size{Tokens: 9}, digest), "User: Never commit to main."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
