package dialect_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
)

func TestPromptNamesItsCapAsTheServerWants(t *testing.T) {
	for p, want := range map[api.Prompt]string{
		{Model: "qwen3", OutputCap: 9}:                                    "max_tokens",
		{Model: "gpt-oss", OutputCap: 9}:                                  "max_tokens",
		{Model: "gpt-6.1-sol", OutputCap: 9}:                              "max_completion_tokens",
		{Model: "alias", OutputCap: 9, CapField: "max_completion_tokens"}: "max_completion_tokens",
	} {
		got := dialect.ReadRequest(api.Route{Format: dialect.Chat}, document(t, dialect.Chat, string(dialect.Of(dialect.Chat).WritePrompt(p))))
		if got.OutputCap != 9 || got.CapField != want || got.Stream {
			t.Errorf("%+v: got %+v, want %s", p, got, want)
		}
	}
}

func TestReadAnswer(t *testing.T) {
	for body, want := range map[string]api.Answer{
		`{"content":[{"type":"thinking","thinking":"x"},{"type":"text","text":"a"},{"type":"text","text":"b "}],"stop_reason":"end_turn"}`:     {Text: "ab", Reasoned: true},
		`{"content":[{"type":"text","text":"a"}],"stop_reason":"max_tokens"}`:                                                                  {Text: "a", CutOff: true},
		`{"content":[],"stop_reason":"refusal"}`:                                                                                               {Refused: true},
		`{"choices":[{"message":{"content":"<think>x</think>\na"},"finish_reason":"stop"}]}`:                                                   {Text: "a", Reasoned: true},
		`{"choices":[{"message":{"content":null,"reasoning_content":"x"},"finish_reason":"length"}]}`:                                          {CutOff: true, Reasoned: true},
		`{"choices":[{"message":{"content":null,"refusal":"no"},"finish_reason":"stop"}]}`:                                                     {Refused: true},
		`{"text":{"format":{"type":"text"}},"status":"completed","output":[{"type":"message","content":[{"type":"output_text","text":"a"}]}]}`: {Text: "a"},
		`{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},"output":[{"type":"reasoning"}]}`:                          {CutOff: true, Reasoned: true},
		`{"status":"completed","output":[{"type":"message","content":[{"type":"refusal","refusal":"no"}]}]}`:                                   {Refused: true},
		`<html>`: {},
	} {
		format := dialect.Anthropic
		if strings.Contains(body, `"choices"`) {
			format = dialect.Chat
		} else if strings.Contains(body, `"output"`) {
			format = dialect.Responses
		}
		if got := dialect.Of(format).ReadAnswer([]byte(body)); got != want {
			t.Errorf("%s: got %+v, want %+v", body, got, want)
		}
	}
}

func TestProblemHasTheProvidersShape(t *testing.T) {
	p := api.Problem{Status: http.StatusServiceUnavailable, Code: "c", Message: `a "b"`}
	const openAI = `"error":{"type":"server_error","message":"pleat: a \"b\"","param":null,"code":"c"}}`
	for _, c := range [][2]string{
		{string(dialect.Of(dialect.Anthropic).WriteProblem(p)), `{"type":"error","error":{"type":"api_error","message":"pleat: a \"b\""}}`},
		{string(dialect.Of(dialect.Responses).WriteProblem(p)), "{" + openAI},
		{string(dialect.Of(dialect.Chat).WriteProblemEvent(p)), "data: {" + openAI + "\n\n"},
		{string(dialect.Of(dialect.Responses).WriteProblemEvent(p)), "event: error\n" + `data: {"type":"error","code":"c","message":"pleat: a \"b\"",` + openAI + "\n\n"},
	} {
		if c[0] != c[1] {
			t.Errorf("got  %s\nwant %s", c[0], c[1])
		}
	}
}
