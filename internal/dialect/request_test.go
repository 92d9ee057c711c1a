package dialect_test

import (
	"reflect"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/message"
)

func document(t *testing.T, format message.Format, body string) *api.Document {
	t.Helper()
	d, err := dialect.NewReader(1<<20).Request(format, []byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestReadRequest(t *testing.T) {
	const hello = `[{"role":"user","content":"compaction_trigger"}]`
	for _, c := range []struct {
		format message.Format
		fields string
		want   api.Request
	}{
		{dialect.Chat, `"messages":` + hello + `,"stream":true,"max_tokens":null,"max_completion_tokens":9`, api.Request{Stream: true, OutputCap: 9, CapField: "max_completion_tokens"}},
		{dialect.Chat, `"messages":` + hello + `,"stream":"yes","max_tokens":-1,"conversation":"c"`, api.Request{}},
		{dialect.Anthropic, `"messages":` + hello + `,"thread":{"type":"continue"}`, api.Request{HeldBy: "thread"}},
		{dialect.Anthropic, `"messages":` + hello + `,"compaction":{"type":"summarize"}`, api.Request{Compacts: true}},
		{dialect.Anthropic, `"messages":` + hello + `,"context_management":{"edits":[{"type":"clear_thinking_20251015"}]}`, api.Request{}},
		{dialect.Anthropic, `"messages":` + hello + `,"context_management":{"edits":[{"type":"compact_20260112"}]}`, api.Request{Compacts: true}},
		{dialect.Responses, `"input":` + hello + `,"previous_response_id":null,"conversation":null`, api.Request{}},
		{dialect.Responses, `"input":` + hello + `,"previous_response_id":"resp_1"`, api.Request{HeldBy: "previous_response_id"}},
		{dialect.Responses, `"input":` + hello + `,"conversation":{"id":"c"}`, api.Request{HeldBy: "conversation"}},
		{dialect.Responses, `"input":[{"type":"item_reference","id":"rs_1"}]`, api.Request{HeldBy: "item_reference"}},
		{dialect.Responses, `"input":[{"type":"compaction_trigger"}]`, api.Request{Compacts: true}},
		{dialect.Responses, `"input":` + hello + `,"context_management":[{"type":"compaction"}]`, api.Request{Compacts: true}},
	} {
		got := dialect.ReadRequest(api.Route{Format: c.format}, document(t, c.format, "{"+c.fields+"}"))
		got.ToolUse, got.MinOutputCap, got.Repeatable = 0, 0, false // the relay's tests have those
		if !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", c.fields, got, c.want)
		}
	}
}

func TestKeepsThinking(t *testing.T) {
	for c, want := range map[[2]string]bool{
		{"api.anthropic.com", "claude-opus-5-5"}:       false,
		{"api.openai.com", "gpt-6.2-sol"}:              false,
		{"localhost", "unheard-of"}:                    false,
		{"gateway", "gemini-claude-opus-5-5"}:          false,
		{"api.deepseek.com", "claude-opus-5-5"}:        true,
		{"openrouter.ai", "google/gemini-3-pro"}:       true,
		{"localhost", "deepseek-ai/DeepSeek-V4"}:       true,
		{"generativelanguage.googleapis.com", "tuned"}: true,
	} {
		if got := api.KeepsThinking(c[0], c[1]); got != want {
			t.Errorf("KeepsThinking%q = %t", c, got)
		}
	}
}
