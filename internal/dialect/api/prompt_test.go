package api

import (
	"testing"

	"github.com/pleat/pleat/internal/message"
)

func TestPromptNamesItsCapAsTheServerWants(t *testing.T) {
	for p, want := range map[Prompt]string{
		{Model: "qwen3", OutputCap: 9}:                                     maxTokensField,
		{Model: "gpt-oss", OutputCap: 9}:                                   maxTokensField,
		{Model: "gpt-6.1-sol", OutputCap: 9}:                               maxCompletionTokensField,
		{Model: "alias", OutputCap: 9, CapField: maxCompletionTokensField}: maxCompletionTokensField,
	} {
		got := ReadRequest(Route{Format: message.Chat}, document(t, message.Chat, string(p.Body(message.Chat))))
		if got != (Request{OutputCap: 9, CapField: want}) {
			t.Errorf("%+v: got %+v, want %s", p, got, want)
		}
	}
}

func TestReadAnswer(t *testing.T) {
	for body, want := range map[string]Answer{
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
		if got := ReadAnswer([]byte(body)); got != want {
			t.Errorf("%s: got %+v, want %+v", body, got, want)
		}
	}
}
