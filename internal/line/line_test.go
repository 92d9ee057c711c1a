package line

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
)

// parse reads Anthropic messages such as "U:text|A:text|R:result". A plus sign starts a text block, or a PICTURE.
func parse(t *testing.T, script string) []*message.Message {
	var messages []*message.Message
	for entry := range strings.SplitSeq(script, "|") {
		kind, text, _ := strings.Cut(entry, ":")
		var blocks []string
		for part := range strings.SplitSeq(text, "+") {
			quoted := jsontree.AppendString(nil, part)
			block := fmt.Sprintf(`{"type":"text","text":%s}`, quoted)
			if kind == "R" && blocks == nil {
				block = fmt.Sprintf(`{"type":"tool_result","tool_use_id":"call","content":%s}`, quoted)
			}
			if part == "PICTURE" {
				block = `{"type":"image","source":{"type":"url","url":"https://example.com/a.png"}}`
			}
			blocks = append(blocks, block)
		}
		role := cmp.Or(map[string]string{"A": "assistant", "S": "system"}[kind], "user")
		m, err := dialect.Parse(fmt.Appendf(nil, `{"role":%q,"content":[%s]}`, role, strings.Join(blocks, ",")))
		if err != nil {
			t.Fatal(err)
		}
		messages = append(messages, m)
	}
	return messages
}

func historyOf(messages []*message.Message) History {
	byID := map[ident.ID]*message.Message{}
	var ids []ident.ID
	for _, m := range messages {
		byID[m.ID] = m
		ids = append(ids, m.ID)
	}
	return Stored(ids, func(ids []ident.ID) (loaded []*message.Message, _ error) {
		for _, id := range ids {
			loaded = append(loaded, byID[id])
		}
		return loaded, nil
	})
}

func TestCompare(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	long, unlike := messagetest.Prose(random, 600), messagetest.Prose(random, 300)
	barelyTrimmed := long[:len(long)/2] + "\n... [9 characters omitted] ...\n" + long[len(long)/2+9:]
	collapsed := func(count string) string {
		return long + "\n... [Tool output collapsed: " + count + " bytes omitted to conserve memory] ..."
	}
	preview := "<tool_output_masked>\n" + strings.ReplaceAll(long[:500], " ", `\n`) + "\nFull output available at: a.txt\n</tool_output_masked>"
	const branch, noted = "branch", true
	for _, c := range []struct {
		name, old, next string
		noted           bool
		want            string
	}{
		{"appended", "U:go|A:a|R:r", "U:go|A:a|R:r|A:b|R:s", false, "reply at 3"},
		{"a note", "U:go|A:a|R:r|U:at 1", "U:go|A:a|R:r|A:b|R:s|U:at 2", false, "reply at 3, noted"},
		{"a note ahead of the request", "U:go|A:a|S:at 1|U:more", "U:go|A:a|U:more|A:b|S:at 2|U:on", false, "reply at 3, noted"},
		{"a note on the first request", "U:go+at 1", "U:go|A:a|R:r+at 2", false, "reply at 1, noted, shortened [0]"},
		{"a block beside the result", "U:go|A:a|R:r+at 1", "U:go|A:a|R:r|A:b|R:s+at 2", false, "reply at 3, noted, shortened [2]"},
		{"a note before the words", "U:go|A:a|U:at 1+more", "U:go|A:a|U:more|A:b|U:at 2+on", false, "reply at 3, noted, shortened [2]"},
		{"sent again", "U:go|A:a|R:r|U:it is 1", "U:go|A:a|R:r|U:it is 2", noted, "reply at 4, noted"},
		{"interrupted", "U:go|A:a|R:r|U:it is 1", "U:go|A:a|R:r|U:stop|U:it is 2", noted, "reply at 3, noted"},
		{"a prefill", "U:go|A:a|R:r|A:Bot", "U:go|A:a|R:r|A:Bot b|R:s|A:Bot", false, "reply at 3, noted"},
		{"a prefill behind a note", "U:go|A:a|R:r|U:at 1|A:Bot", "U:go|A:a|R:r|A:b|R:s|U:at 2|A:Bot", false, "reply at 3, noted"},
		{"cleared", "U:go|A:a|R:ok|A:b|R:s", "U:go|A:a|R:[cleared]|A:b|R:s|A:c|R:t", false, "reply at 5, shortened [2]"},
		{"barely trimmed", "U:go|A:a|R:" + long, "U:go|A:a|R:" + barelyTrimmed + "|A:b|R:s", false, "reply at 3, shortened [2]"},
		{"trimmed again", "U:go|A:a|R:" + collapsed("15237") + "|A:b|R:s", "U:go|A:a|R:" + collapsed("91") + "|A:b|R:s", false, "reply at 5, shortened [2]"},
		{"trimmed again and edited", "U:go|A:a|R:key " + collapsed("91") + "|A:b|R:s", "U:go|A:a|R:*** " + collapsed("88") + "|A:b|R:s", false, "reply at 5, 1 edits"},
		{"a preview", "U:go|A:a|R:" + long + "|A:b|R:s", "U:go|A:a|R:" + preview + "|A:b|R:s", false, "reply at 5, shortened [2]"},
		{"a picture cleared", "U:go|A:a|U:see+PICTURE+here|A:b|R:s", "U:go|A:a|U:see+[Binary content omitted]+here|A:b|R:s", false, "reply at 5, shortened [2]"},
		{"a picture replaced by words", "U:go|A:a|U:see+PICTURE|A:b|R:s", "U:go|A:a|U:see+the other plan|A:b|R:s", false, "reply at 5, 1 edits"},
		{"an observation elided", "U:go|A:a|U:" + long + "|A:b|U:s", "U:go|A:a|U:Old output: 40 lines|A:b|U:s|A:c|U:t", false, "reply at 5, shortened [2]"},
		{"an old result edited", "U:go|A:a|R:one|A:b|R:s", "U:go|A:a|R:two|A:b|R:s|A:c|R:t", false, "reply at 5, 1 edits"},
		{"an old word replaced", "U:go|A:a|R:" + long + " key|A:b|R:s", "U:go|A:a|R:" + long + " ***|A:b|R:s", false, "reply at 5, 1 edits"},
		{"another task", "U:do task 1|A:a|R:r", "U:do task 2|A:a|R:r|A:b|R:s", false, "reply at 3, 1 edits"},

		{"the request reworded", "U:go|A:a|U:try plan 1", "U:go|A:a|U:try plan 2", false, branch},
		{"the request cut short", "U:go|A:a|U:fix it and push", "U:go|A:a|U:fix it", false, branch},
		{"the request replaced", "U:go|A:a|U:this|U:it is 1", "U:go|A:a|U:that|U:it is 2", noted, branch},
		{"another request answered", "U:go|A:a|U:this", "U:go|A:a|U:that|A:b|U:on", false, branch},
		{"another result", "U:go|A:a|R:" + long, "U:go|A:a|R:" + unlike + "|A:b|R:s", noted, branch},
		{"another reply", "U:go|A:a|R:r|A:yes", "U:go|A:a|R:r|A:no|U:why|A:because", noted, branch},
		{"a rewind", "U:go|A:a|R:r|U:stop", "U:go|A:a|R:r", noted, branch},
	} {
		old := parse(t, c.old)
		change, err := Compare(historyOf(old), historyOf(parse(t, c.next)), OpenEnd(WithoutPrefill(old)), c.noted)
		if got := describe(change); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}

func FuzzCompare(f *testing.F) {
	f.Add("U:go|A:a|", "R:r|U:at 1|A:Bot", "R:r|A:b|R:s|U:at 2|A:Bot", true)
	f.Add("U:go|A:a|", "R:"+strings.Repeat("output ", 60), "R:"+strings.Repeat("output ", 6)+"…|A:b", false)
	f.Add("", "U:go\n<t>1</t>", "U:go\n<t>2</t>|A:a|U:on", false)
	f.Fuzz(func(t *testing.T, start, oldEnd, nextEnd string, noted bool) {
		old, next := parse(t, start+oldEnd), parse(t, start+nextEnd)
		end := OpenEnd(WithoutPrefill(old))
		if !slices.Contains(slices.Collect(OpenEnds(next)), end) {
			return
		}
		c, err := Compare(historyOf(old), historyOf(next), end, noted)
		if err != nil || c == nil {
			return
		}
		unchanged := func(i int) bool { return !slices.Contains(c.Rewritten, i) }
		if c.ReplyAt < end || c.ReplyAt > len(next) || !slices.IsSorted(c.Shortened) || c.Notes == 0 && slices.ContainsFunc(c.Shortened, unchanged) {
			t.Fatalf("%+v does not fit the histories", c)
		}
	})
}

func describe(c *Change) string {
	if c == nil {
		return "branch"
	}
	text := fmt.Sprint("reply at ", c.ReplyAt)
	if c.Noted {
		text += ", noted"
	}
	if len(c.Shortened) > 0 {
		text += fmt.Sprint(", shortened ", c.Shortened)
	}
	if c.Edits > 0 {
		text += fmt.Sprint(", ", c.Edits, " edits")
	}
	return text
}

func TestKeysNeverChange(t *testing.T) {
	for _, script := range []string{"U:go|A:a|R:r", "U:go+at 1|A:a|U:other"} {
		messages := parse(t, script)
		if got := Key(Opening(messages[0]), messages, 2).String(); got != "pleat:a5jz3azwqu3zoniadwxl5rj6" {
			t.Errorf("%s has the key %s", script, got)
		}
	}
}

// Gemini CLI resumes a session with a stand-in for its latest signatures.
func TestAReplyThatLostItsSignatureIsNoEdit(t *testing.T) {
	history := func(signature string) History {
		call := messagetest.Call{ID: "a", Name: "ls"}
		reply := messagetest.Reply{Signature: signature, Calls: []messagetest.Call{call}}.Messages(dialect.Gemini)[0]
		result := messagetest.Results(dialect.Gemini, messagetest.Result{ID: call.ID, Tool: call.Name})[0]
		return historyOf([]*message.Message{messagetest.User(dialect.Gemini, "Go."), reply, result})
	}
	change, err := Compare(history(strings.Repeat("c2ln", 50)), history("skip_thought_signature_validator"), 2, false)
	if got := describe(change); err != nil || got != "reply at 3, shortened [1]" {
		t.Errorf("got %q, %v", got, err)
	}
}
