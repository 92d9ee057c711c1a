package record

import (
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/token"
)

func TestReadNote(t *testing.T) {
	for reply, want := range map[string]Note{
		"Plain prose.": {Notes: "Plain prose."},
		"Here:\n<notes>\na\n</notes>\n<merged>b</merged><STATE>c</STATE>\nBye.": {"a", "b", "c"},
		"<notes>a\n<state>c":                        {Notes: "a", State: "c"},
		"a\n<state>c</state>":                       {Notes: "a", State: "c"},
		"<notes>it has a <state>x</state></notes>":  {Notes: "it has a <state>x</state>"},
		"```\n<notes>a</notes>\n```":                {Notes: "a"},
		"<notes></notes><merged>b</merged></notes>": {Notes: "</notes>", Merged: "b"},
	} {
		if got := ReadNote(reply); got != want {
			t.Errorf("%q: got %+v", reply, got)
		}
	}
}

func TestJudge(t *testing.T) {
	for text, want := range map[string]Flaw{
		"I'm sorry, but I can't help with that request.":        Declined,
		"I cannot summarize this.":                              Declined,
		"Let me run the tests again.":                           Declined,
		"抱歉，我无法完成这个请求。":                                         Declined,
		"Thank you. However, I cannot assist with this.":        Declined,
		"This content violates our usage policies.":             Declined,
		"There is no conversation to summarize.":                Declined,
		"Understood. How can I help?":                           Declined,
		"Sure! Here is the summary:":                            Declined,
		`<tool_call>{"name":"read"}</tool_call>`:                Declined,
		"The agent said that it cannot help with refunds.":      Sound,
		"Goals: none\nRules: N/A\n- **Decisions:** -\n## State": Hollow,
		"<notes>…</notes>":                                      Hollow,
		" ":                                                     Hollow,
		NoteRequest{}.Prompt():                                  Echoed,
		"Findings: the user said \"I can't log in\".":           Sound,
		"Goals: none\nState: 3 tests failed":                    Sound,
		"Sorrywall.go was changed.":                             Sound,
		"用户问了票价。":                                               Sound,
	} {
		if got := JudgeNote(text); got != want {
			t.Errorf("%.60q: got %d, want %d", text, got, want)
		}
	}
	if system, _ := SummaryPrompt(2, "", 100); JudgeSummary(system) != Echoed {
		t.Error("a summary's instruction passes for a summary")
	}
}

func TestTheInstructionKeepsToItsSize(t *testing.T) {
	r := NoteRequest{Tokens: 4500, HasRecord: true, Staying: strings.Repeat("a_1 ", landmarkBytes/4), Members: make([]Member, 6), MergeTokens: 7500, StateTokens: 600}
	if got := token.Count(r.Prompt()); got > NotePromptTokens {
		t.Errorf("it has %d tokens", got)
	}
}

func FuzzReadNote(f *testing.F) {
	f.Add("<notes>One. Two.\nThree</notes>\n<merged>é\n<state>", 5)
	f.Fuzz(func(t *testing.T, reply string, tokens int) {
		note := ReadNote(strings.ToValidUTF8(reply, ""))
		JudgeNote(note.Notes)
		tokens = 8 + tokens&63
		if got := token.Count(Trim(note.Notes, tokens)); got > tokens {
			t.Errorf("trimmed to %d tokens, not %d", got, tokens)
		}
	})
}
