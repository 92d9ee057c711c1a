package splice_test

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/splice"
)

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func chunk(id, delta, finish string) string {
	return `{"choices":[{"delta":` + delta + `,"finish_reason":` + finish + `}],"id":"` + id + `"}`
}

// play splices parts, and returns what the agent gets and what the model is shown of the first.
func play(format message.Format, streamed bool, parts ...string) (agent, model string) {
	d := dialect.Of(format)
	r := splice.New(d, []string{"look"}, streamed)
	var out []byte
	for i, body := range parts {
		reply := api.NewReply(d, &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(body))}, streamed)
		for err := error(nil); err == nil; {
			var f api.Frame
			f, err = reply.Next()
			out = append(out, r.Take(f)...)
		}
		if i == 0 {
			model = string(bytes.Join(d.WriteSaid(r.Part().Blocks), []byte("\n")))
		}
		switch {
		case !r.Altered():
			return string(append(out, r.Release()...)), model
		case i < len(parts)-1:
			out = append(out, r.Continue(r.Part(), reply.Usage())...)
		default:
			out = append(out, r.End(r.Part(), reply.Usage(), api.Remark{})...)
		}
	}
	return string(out), model
}

var cases = []struct {
	name         string
	format       message.Format
	parts        []string
	agent, model string
}{
	{
		"a name in pieces, and reasoning in fragments", dialect.Chat,
		[]string{
			events(chunk("a", `{"role":"assistant","content":"So.","reasoning_details":[{"type":"t","text":"x"}]}`, "null"),
				chunk("a", `{"reasoning_details":[{"type":"t","text":"y","signature":"s"}]}`, "null"),
				chunk("a", `{"tool_calls":[{"index":0,"id":"1","function":{"name":"lo"}}]}`, "null"),
				chunk("a", `{"tool_calls":[{"index":0,"function":{"name":"ok","arguments":"{oops"}}]}`, `"tool_calls"`), "[DONE]"),
			events(chunk("b", `{"role":"assistant","content":"Yes."}`, `"stop"`), "[DONE]"),
		},
		events(chunk("a", `{"role":"assistant","content":"So.","reasoning_details":[{"type":"t","text":"x"}]}`, "null"),
			chunk("a", `{"reasoning_details":[{"type":"t","text":"y","signature":"s"}]}`, "null"),
			chunk("a", `{"content":"\n\nYes."}`, "null"), chunk("a", "{}", `"stop"`), "[DONE]"),
		`{"content":"So.","reasoning_details":[{"signature":"s","text":"xy","type":"t"}],"role":"assistant",` +
			`"tool_calls":[{"function":{"name":"look","arguments":"{}"},"id":"1","type":"function"}]}`,
	},
	{
		"two calls under one index in one chunk, with no end", dialect.Chat,
		[]string{events(chunk("a", `{"role":"assistant","tool_calls":[{"id":"1","function":{"name":"look"},"extra_content":1},{"id":"2","function":{"name":"lo"}}]}`, `"tool_calls"`))},
		events(chunk("a", `{"role":"assistant","tool_calls":[{"id":"2","function":{"name":"lo"},"index":0,"extra_content":1}]}`, "null"), chunk("a", "{}", `"tool_calls"`)),
		`{"content":null,"role":"assistant","tool_calls":[{"extra_content":1,"function":{"name":"look","arguments":"{}"},"id":"1","type":"function"},` +
			`{"function":{"name":"lo","arguments":"{}"},"id":"2","type":"function"}]}`,
	},
	{
		"no call of pleat's", dialect.Chat,
		[]string{": wait\n" + events(chunk("a", `{"tool_calls":[{"index":1, "id":"1","function":{"name":"read"}}]}`, `"tool_calls"`), "[DONE]")},
		": wait\n" + events(chunk("a", `{"tool_calls":[{"index":1, "id":"1","function":{"name":"read"}}]}`, `"tool_calls"`), "[DONE]"),
		`{"content":null,"role":"assistant","tool_calls":[{"function":{"name":"read","arguments":"{}"},"id":"1","type":"function"}]}`,
	},
	{
		"reasoning that the server kept, and tools that it repeats", dialect.Responses,
		[]string{
			events(`{"type":"response.created","sequence_number":0,"response":{"id":"a","tools":[{"name":"read"},{"name":"look"}]}}`,
				`{"type":"response.output_item.added","output_index":0,"item":{"type":"reasoning"}}`,
				`{"type":"response.output_item.done","output_index":0,"item":{"type":"reasoning","id":"rs"}}`,
				`{"type":"response.output_item.added","output_index":1,"item":{"type":"function_call","name":"look"}}`,
				`{"type":"response.output_item.done","output_index":1,"item":{"type":"function_call","id":"fc","call_id":"1","name":"look"}}`,
				`{"type":"response.completed","response":{"id":"a","usage":{"input_tokens":5,"output_tokens":2}}}`),
			events(`{"type":"response.created","response":{"id":"b"}}`,
				`{"type":"response.completed","response":{"id":"b","usage":{"input_tokens":9,"output_tokens":3}}}`),
		},
		"event: response.created\n" + events(`{"type":"response.created","sequence_number":0,"response":{"id":"a","tools":[{"name":"read"}]}}`) +
			"event: response.completed\n" +
			events(`{"type":"response.completed","response":{"id":"a","usage":{"input_tokens":9,"output_tokens":5,"total_tokens":14},"output":[]},"sequence_number":1}`),
		`{"type":"function_call","call_id":"1","name":"look"}`,
	},
	{
		"a blank text, and arguments that were cut off", dialect.Anthropic,
		[]string{events(`{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"1","name":"look","input":{}}}`,
			`{"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"{\"q"}}`,
			`{"type":"content_block_start","index":1,"content_block":{"type":"text","text":""}}`)},
		"event: content_block_start\n" + events(`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`),
		`{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"look","input":{}}]}`,
	},
	{
		"the signed call in a chunk of its own", dialect.Gemini,
		[]string{events(`{"candidates":[{"content":{"parts":[{"functionCall":{"name":"look"},"thoughtSignature":"c2ln"}]}}],"responseId":"a"}`,
			`{"candidates":[{"content":{"parts":[{"functionCall":{"name":"ls"}}]},"finishReason":"STOP"}],"responseId":"a"}`)},
		`data: {"candidates":[{"content":{"role":"model","parts":[{"functionCall":{"name":"ls"},"thoughtSignature":"c2ln"}]}}],"responseId":"a"}` + "\r\n\r\n" +
			`data: {"candidates":[{"content":{"role":"model","parts":[{"text":""}]},"finishReason":"STOP"}],"responseId":"a"}` + "\r\n\r\n",
		`{"role":"model","parts":[{"functionCall":{"name":"look"},"thoughtSignature":"c2ln"},{"functionCall":{"name":"ls"}}]}`,
	},
}

func TestStreamsAsServersWriteThem(t *testing.T) {
	for _, c := range cases {
		if agent, model := play(c.format, true, c.parts...); agent != c.agent || model != c.model {
			t.Errorf("%s: the agent got\n%s\nnot\n%s\nand the model\n%s\nnot\n%s", c.name, agent, c.agent, model, c.model)
		}
	}
}

// Claude Code's auto mode refuses a call whose verdict is missing from the reply.
func TestVerdictsOnTheAgentsCallsSurvive(t *testing.T) {
	const verdicts = `"safeguard_results":[{"tool_use_id":"2"}]`
	call := func(id, name string) string {
		return `{"type":"tool_use","id":"` + id + `","name":"` + name + `","input":{}}`
	}
	stream := func(block, more string) string {
		return events(`{"type":"message_start","message":{}}`, `{"type":"content_block_start","index":0,"content_block":`+block+`}`,
			`{"type":"content_block_stop","index":0}`, `{"type":"message_delta","delta":{"stop_reason":"tool_use"`+more+`}}`, `{"type":"message_stop"}`)
	}
	whole := func(block, more string) string {
		return `{"content":[` + block + `],"stop_reason":"tool_use"` + more + `}`
	}
	for streamed, part := range map[bool]func(block, more string) string{true: stream, false: whole} {
		agent, _ := play(dialect.Anthropic, streamed, part(call("1", "look"), ""), part(call("2", "read"), ","+verdicts))
		if !strings.Contains(agent, verdicts) || strings.Contains(agent, "look") {
			t.Errorf("the agent got\n%s", agent)
		}
	}
}

// FuzzSplice wants no panic, and a stream that names no tool of pleat's to keep its events.
func FuzzSplice(f *testing.F) {
	for i, c := range cases {
		f.Add(uint8(i), true, c.parts[0], c.parts[len(c.parts)-1])
	}
	f.Add(uint8(0), false, `{"choices":[{"message":{"tool_calls":[{"function":{"name":"look"}}]}}]}`, `{"choices":[]}`)
	f.Fuzz(func(t *testing.T, n uint8, streamed bool, first, second string) {
		agent, _ := play(cases[int(n)%len(cases)].format, streamed, first, second)
		if streamed && !strings.ContainsAny(first, `k\`) && len(agent) != len(first) {
			t.Fatalf("%q became %q", first, agent)
		}
	})
}
