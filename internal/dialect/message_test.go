package dialect_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
)

var (
	parse   = messagetest.Parse
	formats = []message.Format{dialect.Chat, dialect.Responses, dialect.Anthropic, dialect.Gemini}
)

// eachConversation runs check on seeded conversations of every format.
func eachConversation(t *testing.T, check func(t *testing.T, f message.Format, messages []*message.Message)) {
	for _, f := range formats {
		for seed := range uint64(12) {
			t.Run(fmt.Sprint(f, "/", seed), func(t *testing.T) {
				o := messagetest.Options{Tokens: 20, Aborts: true, Compactions: true}
				check(t, f, messagetest.Conversation(rand.New(rand.NewPCG(seed, 0)), f, o))
			})
		}
	}
}

func traits(m *message.Message) (all message.Trait) {
	for trait := message.Text; trait <= message.Passing; trait <<= 1 {
		if m.Has(trait) {
			all |= trait
		}
	}
	return all
}

// describe writes pieces as messagetest.Shapes does.
func describe(pieces []message.Piece) string {
	var lines []string
	for _, p := range pieces {
		line := []string{"text", "call", "result", "thinking", "media", "other"}[p.Kind]
		if label := strings.TrimSpace(p.CallID + " " + p.Name); label != "" {
			line += "(" + label + ")"
		}
		if p.Failed {
			line += "!"
		}
		if p.Fixed {
			line += "*"
		}
		lines = append(lines, line+":"+p.Text)
	}
	return strings.Join(lines, " | ")
}

func TestShapes(t *testing.T) {
	for _, want := range messagetest.Shapes {
		m := parse(want.Raw)
		if pieces := describe(m.Pieces()); m.Role != want.Role || m.Format != want.Format || traits(m) != want.Traits || pieces != want.Pieces {
			t.Errorf("%s\n got %s %q %b %q\nwant %s %q %b %q", want.Raw,
				m.Role, m.Format, traits(m), pieces, want.Role, want.Format, want.Traits, want.Pieces)
		}
	}
}

func TestIdentity(t *testing.T) {
	// The messages of a group are one; no two groups are.
	groups := [][]string{
		{
			`{"role":"user","content":"é/\n"}`,
			" {\n\"content\" : \"\\u00e9\\/\\u000a\", \"r\\u006fle\":\"user\"} ",
			`{"role":"user","content":[{"type":"text","text":"é/\n","cache_control":{"type":"ephemeral"}}]}`,
			`{"role":"user","content":[{"prompt_cache_breakpoint":{},"type":"input_text","text":"é/\n"}],"cache_control":null}`,
		},
		{`{"role":"assistant","content":"é/\n"}`},
		{`{"role":"user","content":"é/\n","name":"ann"}`},
		{`{"role":"user","content":[{"type":"text","text":"é/\n","citations":[1]}]}`},
		{`{"role":"user","content":[{"type":"text","text":"é"},{"type":"text","text":"/\n"}]}`},
		{`{"role":"user","content":"\ud800"}`},
		{`{"role":"user","content":"\ud801"}`},
		{`{"role":"user","content":"\ufffd"}`},
		{
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"x"}]}`,
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"x","cache_control":{}}],"cache_control":{}}]}`,
		},
		{
			`{"role":"assistant","content":[{"type":"tool_use","input":{"a":1,"b":"x"}}]}`,
			`{"role":"assistant","content":[{"cache_control":{},"input":{"b":"x","a":1},"type":"tool_use"}]}`,
		},
		{`{"role":"assistant","content":[{"type":"tool_use","input":{"a":1,"b":"x","cache_control":{}}}]}`},
		{`{"role":"assistant","content":[{"type":"tool_use","input":{"a":"1","b":"x"}}]}`},
		{`{"role":"assistant","content":[{"type":"tool_use","input":{"content":"x"}}]}`},
		{`{"role":"assistant","content":[{"type":"tool_use","input":{"content":[{"type":"text","text":"x"}]}}]}`},
		{`{"tools":[{"input_schema":{}}]}`, `{"tools":[{"input_schema":{},"cache_control":{}}]}`},
		{`{"tools":[{"input_schema":{"cache_control":{}}}]}`},
		{`{"system":"x"}`, `{"system":[{"type":"text","text":"x","cache_control":{}}]}`},
	}
	seen := map[string]string{}
	for _, group := range groups {
		first := parse(group[0])
		if other, ok := seen[first.ID.String()]; ok {
			t.Errorf("%s has the ID of %s", first.Raw, other)
		}
		seen[first.ID.String()] = group[0]
		for _, raw := range group[1:] {
			if m := parse(raw); m.ID != first.ID || m.Weight != first.Weight || m.Tokens() != first.Tokens() {
				t.Errorf("%s differs from %s in ID, weight or tokens", raw, first.Raw)
			}
		}
	}
}

func TestStoredValuesNeverChange(t *testing.T) {
	m := parse(`{"role":"assistant","content":[{"type":"text","text":"Reading it."},{"type":"tool_use","id":"a","name":"read","input":{"path":"go.mod","lines":[1,20],"all":null}}]}`)
	if got, want := fmt.Sprint(m.ID, " ", m.Weight), "pleat:xrci7ef3bhihtfdbufzm4avm 26"; got != want {
		t.Errorf("the ID and weight are %s, but stores hold %s", got, want)
	}
}

func TestLimits(t *testing.T) {
	for _, limit := range []struct {
		cause string
		at    int
		build func(n int) string
	}{
		{"levels deep", jsontree.MaxDepth, func(n int) string {
			return `{"role":"user","x":` + strings.Repeat("[", n-1) + strings.Repeat("]", n-1) + "}"
		}},
		{"JSON values", jsontree.MaxValues, func(n int) string { return `{"role":"user","x":[0` + strings.Repeat(",0", n-4) + "]}" }},
		{"64 MiB", message.MaxMessageBytes, func(n int) string { return `{"role":"user"}` + strings.Repeat(" ", n-15) }},
	} {
		if _, err := dialect.Parse([]byte(limit.build(limit.at))); err != nil {
			t.Errorf("at the limit: %v", err)
		}
		if _, err := dialect.Parse([]byte(limit.build(limit.at + 1))); err == nil || !strings.Contains(err.Error(), limit.cause) {
			t.Errorf("past the limit: got %v, want a word of %q", err, limit.cause)
		}
	}
}

func TestPricesOfWhatIsNotText(t *testing.T) {
	encode := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	file := func(data string) *message.Message {
		return parse(`{"role":"user","content":[{"type":"input_file","file_data":"data:application/pdf;base64,` + encode(data) + `"}]}`)
	}
	thinking := func(text string, signatureBytes int) *message.Message {
		return messagetest.Reply{Thinking: text, Signature: encode(strings.Repeat("s", signatureBytes))}.Messages(dialect.Anthropic)[0]
	}
	for name, c := range map[string]struct {
		m    *message.Message
		want int
	}{
		"Chat image":       {messagetest.Image(dialect.Chat, "", 280, 57), 10 * 3},
		"Responses image":  {messagetest.Image(dialect.Responses, "", 280, 57), 10 * 3},
		"Anthropic image":  {messagetest.Image(dialect.Anthropic, "", 280, 57), 10 * 3},
		"scaled down":      {messagetest.Image(dialect.Anthropic, "", 2*2576, 56), 92},
		"capped":           {messagetest.Image(dialect.Anthropic, "", 2000, 2000), 4784},
		"unreadable image": {parse(`{"role":"user","content":[{"type":"image","source":{"type":"base64","data":"AAAA"}}]}`), 1600},
		"two pages":        {file("%PDF-1.4 /Type /Pages /Type /Page /Type/Page>>"), 6000},
		"hidden pages":     {file("%PDF-1.7" + strings.Repeat("\x80", 120_000)), 9000},
		"linked file":      {parse(`{"role":"user","content":[{"type":"input_file","file_id":"f"}]}`), 9000},
		"hidden thinking":  {thinking("short", 4200), 1000},
		"visible thinking": {thinking("one two three four five", 30), 5},
	} {
		if got := c.m.Tokens() - 3; got != c.want {
			t.Errorf("%s costs %d, want %d", name, got, c.want)
		}
	}
}

func TestUnknownFieldsArePriced(t *testing.T) {
	bare := parse(`{"role":"user","content":"x"}`).Tokens()
	for _, words := range []int{20, 2000} {
		m := parse(`{"role":"user","content":"x","memo":"` + strings.Repeat(" word", words) + `"}`)
		if extra := m.Tokens() - bare; extra < words || extra > words*5/4 {
			t.Errorf("a field of %d words costs %d", words, extra)
		}
	}
}

func TestACallCostsTheSameInEveryFormat(t *testing.T) {
	reply := messagetest.Reply{Calls: []messagetest.Call{{ID: "a", Name: "write", Arguments: map[string]string{"text": "if \"a\" {\n\treturn\n}"}}}}
	for _, f := range formats[1:] {
		if got, want := reply.Messages(f)[0].Tokens(), reply.Messages(dialect.Chat)[0].Tokens(); got != want {
			t.Errorf("%s counts %d, and Chat %d", f, got, want)
		}
	}
}

func TestArguments(t *testing.T) {
	for text, want := range map[string][]message.Argument{
		`{"b":"x\ny","a":[{"old":1},true],"c":{}}`: {{Key: "b", Value: "x\ny"}, {Key: "a[0].old", Value: "1"}, {Key: "a[1]", Value: "true"}, {Key: "c", Value: "{}"}},
		`{"cut":`: {{Value: `{"cut":`}},
		`[1]`:     {{Value: `[1]`}},
		`{}`:      nil,
		``:        nil,
	} {
		if diff := cmp.Diff(want, message.Piece{Kind: message.CallPiece, Text: text}.Arguments()); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
	}
}

func TestFormatNames(t *testing.T) {
	for _, f := range append([]message.Format{message.Unknown}, formats...) {
		if got, err := dialect.ParseFormat(f.String()); got != f || err != nil {
			t.Errorf("%q reads back as %q, %v", f, got, err)
		}
	}
	if _, err := dialect.ParseFormat("cohere"); err == nil {
		t.Error("an unknown name was accepted")
	}
}
