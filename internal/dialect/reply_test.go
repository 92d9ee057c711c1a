package dialect_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/message"
)

func used(input, read, written, output int) api.Usage {
	return api.Usage{Input: input, CacheRead: read, CacheWrite: written, Output: output}
}

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

const anthropicStart = `{"type":"message_start","message":{"content":[],"usage":{"input_tokens":5,"cache_read_input_tokens":90,"cache_creation_input_tokens":5,"output_tokens":1}}}`

var replies = []struct {
	name    string
	format  message.Format
	body    string
	stages  []api.Stage
	usage   api.Usage
	unbound int
}{
	{"whole", dialect.Anthropic, `{"usage":{"input_tokens":5,"cache_read_input_tokens":90,"cache_creation_input_tokens":null,"output_tokens":7}}`, []api.Stage{api.Final}, used(95, 90, 0, 7), 0},
	{"later fields overwrite", dialect.Anthropic, events(`{"type":"ping"}`, anthropicStart, `{"type":"message_delta","usage":{"input_tokens":6,"output_tokens":7}}`, `{"type":"message_stop"}`),
		[]api.Stage{api.Idle, api.Opening, api.Content, api.Final}, used(101, 90, 5, 7), 0},
	{"server tools in a stream", dialect.Anthropic, events(anthropicStart, `{"type":"content_block_start","content_block":{"type":"server_tool_use"}}`, `{"type":"message_delta","usage":{"input_tokens":9000,"output_tokens":7}}`),
		[]api.Stage{api.Opening, api.Content, api.Content}, used(100, 90, 5, 7), 0},
	{"server tools", dialect.Anthropic, `{"usage":{"input_tokens":9000,"output_tokens":7,"server_tool_use":{"web_search_requests":1}}}`, []api.Stage{api.Final}, api.Usage{Output: 7}, 0},
	{"iterations", dialect.Anthropic, `{"usage":{"input_tokens":900,"output_tokens":7,"iterations":[{"type":"message","input_tokens":100},{"type":"message","input_tokens":800}]}}`, []api.Stage{api.Final}, used(100, 0, 0, 7), 0},
	{"compacted", dialect.Anthropic, `{"usage":{"input_tokens":9,"output_tokens":7,"iterations":[{"type":"compaction","input_tokens":900},{"type":"message","input_tokens":9}]}}`, []api.Stage{api.Final}, api.Usage{Output: 7}, 0},
	{"dropped thinking", dialect.Anthropic, events(`{"type":"message_start","message":{"input_transformations":[{"reason":"prefix_binding_mismatch"},{"reason":"model_binding_mismatch"}]}}`), []api.Stage{api.Opening}, api.Usage{}, 1},
	{"failure midway", dialect.Anthropic, events(anthropicStart) + "event: error\r\ndata: {\"error\":\r\ndata: {\"message\":\"Overloaded\"}}\r\n\r\n", []api.Stage{api.Opening, api.Failed}, used(100, 90, 5, 1), 0},

	{"usage chunk", dialect.Chat, ": keep-alive\n" + events(`{"choices":[{}],"usage":null}`, `{"usage":{"prompt_tokens":100,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":90,"cache_write_tokens":5}}}`, "[DONE]"),
		[]api.Stage{api.Idle, api.Content, api.Content, api.Final}, used(100, 90, 5, 7), 0},
	{"role alone", dialect.Chat, events(`{"choices":[{"delta":{"role":"assistant","content":"","refusal":null}}]}`, `{"choices":[{"delta":{"role":"assistant","content":"a"}}]}`, `{"choices":[{"delta":{"role":"assistant"}}]}`),
		[]api.Stage{api.Opening, api.Content, api.Content}, api.Usage{}, 0},
	{"DeepSeek", dialect.Chat, `{"usage":{"prompt_cache_hit_tokens":90,"prompt_cache_miss_tokens":10,"completion_tokens":7}}`, []api.Stage{api.Final}, used(100, 90, 0, 7), 0},
	{"llama.cpp", dialect.Chat, events(`{"timings":{"prompt_n":10,"cache_n":90,"predicted_n":7}}`), []api.Stage{api.Content}, used(100, 90, 0, 7), 0},
	{"more cached than sent", dialect.Chat, `{"usage":{"prompt_tokens":9,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":90}}}`, []api.Stage{api.Final}, api.Usage{Output: 7}, 0},
	{"-1 without its sign", dialect.Chat, `{"usage":{"prompt_tokens":4294967295,"completion_tokens":4294967295}}`, []api.Stage{api.Final}, api.Usage{}, 0},
	{"spaces within an event", dialect.Chat, " \ndata: {\"usage\":\n \ndata: {\"prompt_tokens\":9}}\n\n", []api.Stage{api.Idle, api.Content}, api.Usage{Input: 9}, 0},
	{"late error", dialect.Chat, "\n{\"error\":{\"message\":\"no\"}}", []api.Stage{api.Idle, api.Failed}, api.Usage{}, 0},

	{"completed", dialect.Responses, events(`{"type":"response.created","response":{"error":null,"usage":null}}`,
		`{"type":"response.completed","response":{"usage":{"input_tokens":100,"output_tokens":7,"input_tokens_details":{"cached_tokens":90}},"input_transformations":[{"reason":"prefix_mismatch"}]}}`),
		[]api.Stage{api.Opening, api.Final}, used(100, 90, 0, 7), 1},
	{"fields of other types", dialect.Responses, `{"context_management":[],"content":"x","usage":{"input_tokens_details":0,"input_tokens":9}}`, []api.Stage{api.Final}, api.Usage{Input: 9}, 0},
	{"hosted tool", dialect.Responses, `{"error":null,"output":[{"type":"web_search_call"}],"usage":{"input_tokens":9000,"output_tokens":7}}`, []api.Stage{api.Final}, api.Usage{Output: 7}, 0},
	{"failed", dialect.Responses, events(`{"type":"response.in_progress"}`, `{"type":"error","code":"x","message":"no"}`, `{"type":"response.failed","response":{"error":{"message":"no"}}}`),
		[]api.Stage{api.Opening, api.Failed, api.Failed}, api.Usage{}, 0},

	{"thoughts are output", dialect.Gemini, `{"usageMetadata":{"promptTokenCount":100,"cachedContentTokenCount":90,"candidatesTokenCount":3,"thoughtsTokenCount":4,"toolUsePromptTokenCount":9000}}`,
		[]api.Stage{api.Final}, used(100, 90, 0, 7), 0},
	{"usage in every chunk", dialect.Gemini, events(`{"candidates":[{"content":{"parts":[{"text":"a"}]}}],"usageMetadata":{"promptTokenCount":98}}`,
		`{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":100,"candidatesTokenCount":7}}`), []api.Stage{api.Content, api.Content}, used(100, 0, 0, 7), 0},
	{"a bare error midway", dialect.Gemini, events(`{"candidates":[]}`) + `{"error":{"code":503,"message":"no"}}`, []api.Stage{api.Content, api.Failed}, api.Usage{}, 0},
}

// drain reads a reply to its end, and checks that its frames are its bytes.
func drain(t *testing.T, format message.Format, body []byte, r io.Reader, streamed bool) (*api.Reply, []api.Stage) {
	t.Helper()
	reply := api.NewReply(dialect.Of(format), &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(r)}, streamed)
	var joined []byte
	var stages []api.Stage
	for {
		frame, err := reply.Next()
		if joined = append(joined, frame.Raw...); len(frame.Raw) > 0 {
			stages = append(stages, frame.Stage)
		}
		if (frame.Stage == api.Failed) != (frame.Failure != nil) {
			t.Errorf("stage %d has the failure %v", frame.Stage, frame.Failure)
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(joined, body) {
		t.Errorf("the frames join to %.200q, not %.200q", joined, body)
	}
	return reply, stages
}

func TestReply(t *testing.T) {
	for _, c := range replies {
		reply, stages := drain(t, c.format, []byte(c.body), iotest.OneByteReader(strings.NewReader(c.body)), strings.Contains(c.body, "data:"))
		if !slices.Equal(stages, c.stages) || reply.Usage() != c.usage || reply.Unbound() != c.unbound {
			t.Errorf("%s, %s: got %v, %+v and %d, want %v, %+v and %d", c.format, c.name, stages, reply.Usage(), reply.Unbound(), c.stages, c.usage, c.unbound)
		}
	}
}

func TestReplyReadsOnAfterAnOverlongEvent(t *testing.T) {
	body := []byte(events(strings.Repeat("x", maxFrameBytes+9999), `{"usage":{"prompt_tokens":3}}`))
	reply, stages := drain(t, dialect.Chat, body, bytes.NewReader(body), true)
	if len(stages) != 3 || reply.Usage().Input != 3 {
		t.Errorf("got %v and %+v", stages, reply.Usage())
	}
}
