package dialect_test

import (
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/message"
)

func TestMarkStable(t *testing.T) {
	expand := strings.NewReplacer(
		"5M", `"cache_control":{"type":"ephemeral"}`, "1H", `"cache_control":{"type":"ephemeral","ttl":"1h"}`,
		"OPENAI", `"prompt_cache_breakpoint":{"mode":"explicit"}`, "TEXT", `"type":"text","text":"t"`,
	).Replace
	for _, c := range []struct {
		name   string
		format message.Format
		// fields are the request's, and first and last are its messages' content.
		fields, first, last string
		// want is the first message's content after its block 1 is marked, or "" for no change.
		want string
	}{
		{"no caching", dialect.Anthropic, `"tools":[{"input_schema":{"properties":{5M}}}]`, `[{TEXT},{TEXT}]`, `"cache_control"`, ""},
		{"a free slot", dialect.Anthropic, `"tools":[{5M}],"system":[{TEXT,5M}]`, `[{TEXT}, {TEXT} ,{TEXT}]`, `[{TEXT,5M}]`, `[{TEXT}, {TEXT,5M} ,{TEXT}]`},
		{"no free slot", dialect.Anthropic, `"tools":[{5M}],"system":[{TEXT,5M}]`, `[{TEXT},{TEXT}]`, `[{"type":"tool_result","tool_use_id":"a","content":[{TEXT,5M}]},{TEXT,5M}]`, ""},
		{"automatic takes a slot", dialect.Anthropic, `5M,"tools":[{5M}],"system":[{TEXT,5M},{TEXT,5M}]`, `[{TEXT},{TEXT}]`, `"u"`, ""},
		{"automatic for an hour", dialect.Anthropic, `1H`, `[{TEXT},{TEXT}]`, `"u"`, `[{TEXT},{TEXT,1H}]`},
		{"an hour follows", dialect.Anthropic, `"system":"s"`, `[{TEXT},{TEXT},{TEXT,1H}]`, `[{TEXT,5M}]`, `[{TEXT},{TEXT,1H},{TEXT,1H}]`},
		{"an hour precedes", dialect.Anthropic, `"system":[{TEXT,1H}]`, `[{TEXT},{TEXT}]`, `[{TEXT,5M}]`, `[{TEXT},{TEXT,5M}]`},
		{"already marked", dialect.Anthropic, `5M`, `[{TEXT},{TEXT,5M}]`, `"u"`, ""},
		{"empty text", dialect.Anthropic, `5M`, `[{TEXT},{"type":"text","text":""}]`, `"u"`, ""},
		{"a string among blocks", dialect.Anthropic, `5M`, `[{TEXT},"t"]`, `"u"`, ""},
		{"content twice", dialect.Anthropic, `5M`, `"t","content":[{TEXT},{TEXT}]`, `"u"`, `"t","content":[{TEXT},{TEXT,5M}]`},
		{"no such block", dialect.Anthropic, `5M`, `[{TEXT}]`, `"u"`, ""},
		{"a string, through a router", dialect.Chat, `"n":1`, `"t"`, `[{TEXT,5M}]`, `[{TEXT,5M}]`},
		{"implicit", dialect.Responses, `"prompt_cache_options":{"ttl":"12h"}`, `"t"`, `"u"`, `[{"type":"input_text","text":"t",OPENAI}]`},
		{"implicit takes a slot", dialect.Chat, `"n":1`, `"t"`, `[{TEXT,OPENAI},{TEXT,OPENAI},{TEXT,OPENAI}]`, ""},
		{"explicit", dialect.Chat, `"prompt_cache_options":{"mode":"explicit"}`, `"t"`, `[{TEXT,OPENAI},{TEXT,OPENAI},{TEXT,OPENAI}]`, `[{TEXT,OPENAI}]`},
		{"explicitly none", dialect.Chat, `"prompt_cache_options":{"mode":"explicit"}`, `"t"`, `"u"`, ""},
	} {
		field := "messages"
		if c.format == dialect.Responses {
			field = "input"
		}
		user := func(content string) string { return expand(`{"role":"user","content":` + content + `}`) }
		d := document(t, c.format, expand("{"+c.fields+`,"`+field+`":[`+user(c.first)+","+user(c.last)+"]}"))
		got := dialect.MarkStable(d, d.Messages, 0, 1)
		if c.want == "" {
			c.want = c.first
		}
		if string(got[0].Raw) != user(c.want) || got[0].ID != d.Messages[0].ID || string(d.Messages[0].Raw) != user(c.first) {
			t.Errorf("%s:\ngot  %s\nwant %s", c.name, got[0].Raw, user(c.want))
		}
	}
}
