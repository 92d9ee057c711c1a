package tools

import (
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/token"
)

func TestPassagesComeOnlyForAGoodMatch(t *testing.T) {
	advice := "For the orchard, plant the quince by the north wall."
	m := newModel(t,
		user("Thanks."), assistant(lines("Step %d is to dig.", 0, 100)+advice+"\n"+lines("Step %d is to water.", 0, 100)), filler("a", 20),
		user("白云观的门票是十元。"), filler("b", 20), assistant("The medlar goes by the gate."))
	folded := recall.Range{End: m.tip.Length - 1}
	passages := func(question string) string {
		text, err := Passages(t.Context(), m.recall, m.Scope, question, folded)
		m.OK(err)
		return text
	}
	for _, m.Tokens = range []int{100, 250, 1000} {
		for question, want := range map[string]string{
			"Where in the orchard did you say to plant the quince?":                            advice,
			"<system-reminder>It is Tuesday, and raining.</system-reminder>Which wall, again?": advice,
			"你之前说白云观的门票是多少？":                                                                   "十元",
		} {
			got := passages(question)
			m.holds(got, "<pleat-recalled>", record.Unasked, want)
			if token.Count(got) > m.Tokens {
				t.Errorf("%d tokens in a room of %d", token.Count(got), m.Tokens)
			}
		}
	}
	for _, question := range []string{
		"", "Thanks.", "?", "(", "What is the next item?", "How do I file a tax return for an orchard business?",
		"Where does the medlar go?", strings.Repeat(advice, 100),
	} {
		m.Equal(passages(question), "")
	}
	m.Tokens = 20
	m.Equal(passages("Where do I plant the quince?"), "")
}

func TestAStockQuestionGetsNoPassages(t *testing.T) {
	m := newModel(t, filler("a", 50),
		user("门票是多少钱？"), assistant("十元。"), user("哦，门票多少钱呀？"), assistant("免费。"),
		user("How deep is the pond?"), assistant("Two metres."))
	for question, want := range map[string]bool{"那门票是多少钱？": false, "How deep is the pond?": true} {
		text, err := Passages(t.Context(), m.recall, m.Scope, question, recall.Range{End: m.tip.Length})
		m.OK(err)
		m.Equal(text != "", want)
	}
}
