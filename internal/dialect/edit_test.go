package dialect_test

import (
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/message"
)

// In each of these, BIG stands for a long text, and every piece is given the text "T".
var replacements = []struct{ raw, want string }{
	{`{ "role": "user", "content": "BIG", "x": [1, 2] }`, `{ "role": "user", "content": "T", "x": [1, 2] }`},
	{`{"role":"user","content":"a","memo":{"note":"BIG"}}`, `{"role":"user","content":"T","memo":"T"}`},
	{
		`{"role":"assistant","content":[{"citations":[{"x":1}],"type":"text","text":"BIG","cache_control":{"ttl":"1h"}}]}`,
		`{"role":"assistant","content":[{"type":"text","text":"T","cache_control":{"ttl":"1h"}}]}`,
	},
	{
		`{"role":"assistant","content":[{"type":"output_text","text":"BIG","annotations":[{"start_index":900}]}]}`,
		`{"role":"assistant","content":[{"type":"output_text","text":"T","annotations":[]}]}`,
	},
	{
		`{"role":"assistant","content":[{"type":"thinking","thinking":"hm","signature":"c2ln"},{"type":"tool_use","id":"a","name":"w","input":{"text":"BIG"}}]}`,
		`{"role":"assistant","content":[{"type":"thinking","thinking":"hm","signature":"c2ln"},{"type":"tool_use","id":"a","name":"w","input":{"clipped":"T"}}]}`,
	},
	{
		`{"role":"assistant","reasoning_content":"BIG","tool_calls":[{"id":"a","function":{"name":"w","arguments":"BIG"},"extra_content":{"google":{"thought_signature":"c2ln"}}}]}`,
		`{"role":"assistant","reasoning_content":"T","tool_calls":[{"id":"a","function":{"name":"w","arguments":"{\"clipped\":\"T\"}"},"extra_content":{"google":{"thought_signature":"c2ln"}}}]}`,
	},
	{`{"type":"custom_tool_call","call_id":"a","name":"w","input":"BIG"}`, `{"type":"custom_tool_call","call_id":"a","name":"w","input":"T"}`},
	{
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"BIG"},{"type":"image","source":{"type":"url","url":"u"},"cache_control":{}}]},{"type":"hologram","x":"BIG"}]}`,
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"T"},{"type":"text","text":"T","cache_control":{}}]},{"type":"text","text":"T"}]}`,
	},
	{
		`{"type":"function_call_output","call_id":"a","output":[{"type":"input_image","file_id":"f"}]}`,
		`{"type":"function_call_output","call_id":"a","output":[{"type":"input_text","text":"T"}]}`,
	},
	{
		`{"type":"shell_call","call_id":"a","action":{"commands":["ls","BIG","pwd"],"timeout_ms":5}}`,
		`{"type":"shell_call","call_id":"a","action":{"commands":["T"],"timeout_ms":5}}`,
	},
	{
		`{"type":"apply_patch_call","call_id":"a","operation":{"type":"update_file","path":"a.go","diff":"BIG"}}`,
		`{"type":"apply_patch_call","call_id":"a","operation":{"type":"update_file","path":"a.go","diff":"T"}}`,
	},
	{
		`{"type":"mcp_call","id":"m","name":"get","arguments":"BIG","output":"BIG BIG"}`,
		`{"type":"mcp_call","id":"m","name":"get","arguments":"{\"clipped\":\"…\"}","output":"T"}`,
	},
	{
		`{"role":"assistant","content":[{"type":"mcp_tool_use","id":"s","name":"get","input":{"q":"BIG"}},{"type":"mcp_tool_result","tool_use_id":"s","content":[{"type":"text","text":"a"},{"type":"text","text":"BIG"}]}]}`,
		`{"role":"assistant","content":[{"type":"mcp_tool_use","id":"s","name":"get","input":{"clipped":"T"}},{"type":"mcp_tool_result","tool_use_id":"s","content":[{"type":"text","text":"T"}]}]}`,
	},
}

func TestReplace(t *testing.T) {
	for _, c := range replacements {
		m := parse(strings.ReplaceAll(c.raw, "BIG", strings.Repeat("many words ", 200)))
		texts := map[int]string{-1: "out of range", 99: "out of range"}
		for i := range m.Pieces() {
			texts[i] = "T"
		}
		if got := m.Replace(texts); string(got.Raw) != c.want || got.Tokens() > 40 {
			t.Errorf("got %d tokens in\n%s, want\n%s", got.Tokens(), got.Raw, c.want)
		}
	}
}

func TestReplaceLeavesNoBlankBlock(t *testing.T) {
	got := parse(`{"role":"user","content":[{"type":"text","text":"a"},{"type":"text","text":"\u0062"}]}`).Replace(map[int]string{0: " "})
	if want := `{"role":"user","content":[{"type":"text","text":"…"},{"type":"text","text":"\u0062"}]}`; string(got.Raw) != want {
		t.Errorf("got %s, want %s", got.Raw, want)
	}
}

// checkEdit maps messages to what edit makes of them: "same" for the message itself, "" for nil.
func checkEdit(t *testing.T, edit func(*message.Message) *message.Message, cases map[string]string) {
	t.Helper()
	for raw, want := range cases {
		m, got := parse(raw), ""
		if edited := edit(m); edited == m {
			got = "same"
		} else if edited != nil {
			got = string(edited.Raw)
		}
		if got != want {
			t.Errorf("%s\n got %s\nwant %s", raw, got, want)
		}
	}
}

func TestWithoutThinking(t *testing.T) {
	const thinking = `{"type":"thinking","thinking":"","signature":"c2ln"}`
	twice := func(m *message.Message) *message.Message {
		first := m.WithoutThinking()
		if m.WithoutThinking() != first {
			t.Errorf("%s was stripped twice", m.Raw)
		}
		return first
	}
	checkEdit(t, twice, map[string]string{
		`{"role":"assistant","content":[` + thinking + `, {"type":"text","text":"a"}, {"type":"redacted_thinking","data":"x"}]}`: `{"role":"assistant","content":[ {"type":"text","text":"a"}]}`,
		`{"role":"assistant","content":[` + thinking + `]}`:                                                                      "",
		`{"role":"assistant","content":"a","reasoning_details":[{"data":"x"}]}`:                                                  `{"role":"assistant","content":"a"}`,
		`{"role":"assistant","content":"","reasoning_details":[{"data":"x"}]}`:                                                   "",
		`{"role":"assistant","content":"a","reasoning_content":"plain"}`:                                                         "same",
		`{"type":"reasoning","id":"rs","summary":[]}`:                                                                            "",
		`{"id":"fc","type":"function_call","call_id":"a","arguments":"{}"}`:                                                      `{"type":"function_call","call_id":"a","arguments":"{}"}`,
		`{"type":"message","id":"m","role":"assistant","content":[],"phase":"last"}`:                                             `{"type":"message","role":"assistant","content":[],"phase":"last"}`,
		`{"type":"mcp_approval_request","id":"a","arguments":"{}"}`:                                                              "same",
		`{"type":"item_reference","id":"rs"}`:                                                                                    "same",
	})
}

func TestUnmarked(t *testing.T) {
	checkEdit(t, (*message.Message).Unmarked, map[string]string{
		`{"cache_control":{},"role":"user","content":[{"type":"text","cache_control":{},"text":"a"}]}`: `{"role":"user","content":[{"type":"text","text":"a"}]}`,
		`{"role":"assistant","content":[{"type":"tool_use","input":{"cache_control":{}}}]}`:            "same",
	})
}

func TestUserWords(t *testing.T) {
	const result = `{"type":"tool_result","tool_use_id":"a"}`
	checkEdit(t, (*message.Message).UserWords, map[string]string{
		`{"role":"user","content":"a"}`:                                                        "same",
		`{"role":"user","content":[` + result + `]}`:                                           "",
		`{"role":"tool","content":"a"}`:                                                        "",
		`{"role":"user","content":[` + result + `,` + result + `,{"type":"text","text":"a"}]}`: `{"role":"user","content":[{"type":"text","text":"a"}]}`,
	})
}

func TestJoin(t *testing.T) {
	hello := parse(`{"content":"h\u0069","role":"user","name":"ann"}`)
	results := parse(`{"role":"user","content":[ {"type":"tool_result", "tool_use_id":"a", "cache_control":{}} ]}`)
	for _, c := range []struct {
		format message.Format
		users  []*message.Message
		want   string
	}{
		{dialect.Chat, []*message.Message{hello, message.UserText(dialect.Chat, "a", "b")}, `{"content":"h\u0069\n\na\n\nb","role":"user","name":"ann"}`},
		{dialect.Chat, []*message.Message{message.UserText(dialect.Chat), hello}, string(hello.Raw)},
		{
			dialect.Responses, []*message.Message{message.UserText(dialect.Responses, "a", "", "b"), hello},
			`{"role":"user","content":[{"type":"input_text","text":"a"},{"type":"input_text","text":"b"},{"type":"input_text","text":"h\u0069"}]}`,
		},
		{
			dialect.Anthropic, []*message.Message{results, parse(`{"role":"user","content":[]}`), message.UserText(dialect.Anthropic, "a")},
			`{"role":"user","content":[{"type":"tool_result", "tool_use_id":"a", "cache_control":{}},{"type":"text","text":"a"}]}`,
		},
	} {
		got := message.Join(c.format, c.users...)
		if string(got.Raw) != c.want {
			t.Fatalf("got %s, want %s", got.Raw, c.want)
		}
		fresh := parse(c.want)
		if over := got.Tokens() - fresh.Tokens(); over < 0 || over > 2 || traits(got) != traits(fresh) || got.Blocks() != fresh.Blocks() {
			t.Errorf("%s differs from its own bytes in tokens (by %d), traits or blocks", got.Raw, over)
		}
		if again, want := message.Join(c.format, got, hello), message.Join(c.format, fresh, hello); string(again.Raw) != string(want.Raw) {
			t.Errorf("joined again it is %s, want %s", again.Raw, want.Raw)
		}
	}
}
