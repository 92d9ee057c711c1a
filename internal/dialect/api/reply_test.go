package api

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/pleat/pleat/internal/message"
)

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

const anthropicStart = `{"type":"message_start","message":{"content":[],"usage":{"input_tokens":5,"cache_read_input_tokens":90,"cache_creation_input_tokens":5,"output_tokens":1}}}`

var replies = []struct {
	name    string
	format  message.Format
	body    string
	stages  []Stage
	usage   Usage
	unbound int
}{
	{"whole", message.Anthropic, `{"usage":{"input_tokens":5,"cache_read_input_tokens":90,"cache_creation_input_tokens":null,"output_tokens":7}}`, []Stage{Final}, Usage{95, 90, 0, 7}, 0},
	{"later fields overwrite", message.Anthropic, events(`{"type":"ping"}`, anthropicStart, `{"type":"message_delta","usage":{"input_tokens":6,"output_tokens":7}}`, `{"type":"message_stop"}`),
		[]Stage{Idle, Opening, Content, Final}, Usage{101, 90, 5, 7}, 0},
	{"server tools in a stream", message.Anthropic, events(anthropicStart, `{"type":"content_block_start","content_block":{"type":"server_tool_use"}}`, `{"type":"message_delta","usage":{"input_tokens":9000,"output_tokens":7}}`),
		[]Stage{Opening, Content, Content}, Usage{100, 90, 5, 7}, 0},
	{"server tools", message.Anthropic, `{"usage":{"input_tokens":9000,"output_tokens":7,"server_tool_use":{"web_search_requests":1}}}`, []Stage{Final}, Usage{Output: 7}, 0},
	{"iterations", message.Anthropic, `{"usage":{"input_tokens":900,"output_tokens":7,"iterations":[{"type":"message","input_tokens":100},{"type":"message","input_tokens":800}]}}`, []Stage{Final}, Usage{100, 0, 0, 7}, 0},
	{"compacted", message.Anthropic, `{"usage":{"input_tokens":9,"output_tokens":7,"iterations":[{"type":"compaction","input_tokens":900},{"type":"message","input_tokens":9}]}}`, []Stage{Final}, Usage{Output: 7}, 0},
	{"dropped thinking", message.Anthropic, events(`{"type":"message_start","message":{"input_transformations":[{"reason":"prefix_binding_mismatch"},{"reason":"model_binding_mismatch"}]}}`), []Stage{Opening}, Usage{}, 1},
	{"failure midway", message.Anthropic, events(anthropicStart) + "event: error\r\ndata: {\"error\":\r\ndata: {\"message\":\"Overloaded\"}}\r\n\r\n", []Stage{Opening, Failed}, Usage{100, 90, 5, 1}, 0},

	{"usage chunk", message.Chat, ": keep-alive\n" + events(`{"choices":[{}],"usage":null}`, `{"usage":{"prompt_tokens":100,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":90,"cache_write_tokens":5}}}`, "[DONE]"),
		[]Stage{Idle, Content, Content, Final}, Usage{100, 90, 5, 7}, 0},
	{"role alone", message.Chat, events(`{"choices":[{"delta":{"role":"assistant","content":"","refusal":null}}]}`, `{"choices":[{"delta":{"role":"assistant","content":"a"}}]}`, `{"choices":[{"delta":{"role":"assistant"}}]}`),
		[]Stage{Opening, Content, Content}, Usage{}, 0},
	{"DeepSeek", message.Chat, `{"usage":{"prompt_cache_hit_tokens":90,"prompt_cache_miss_tokens":10,"completion_tokens":7}}`, []Stage{Final}, Usage{100, 90, 0, 7}, 0},
	{"llama.cpp", message.Chat, events(`{"timings":{"prompt_n":10,"cache_n":90,"predicted_n":7}}`), []Stage{Content}, Usage{100, 90, 0, 7}, 0},
	{"more cached than sent", message.Chat, `{"usage":{"prompt_tokens":9,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":90}}}`, []Stage{Final}, Usage{Output: 7}, 0},
	{"-1 without its sign", message.Chat, `{"usage":{"prompt_tokens":4294967295,"completion_tokens":4294967295}}`, []Stage{Final}, Usage{}, 0},
	{"spaces within an event", message.Chat, " \ndata: {\"usage\":\n \ndata: {\"prompt_tokens\":9}}\n\n", []Stage{Idle, Content}, Usage{Input: 9}, 0},
	{"late error", message.Chat, "\n{\"error\":{\"message\":\"no\"}}", []Stage{Idle, Failed}, Usage{}, 0},

	{"completed", message.Responses, events(`{"type":"response.created","response":{"error":null,"usage":null}}`,
		`{"type":"response.completed","response":{"usage":{"input_tokens":100,"output_tokens":7,"input_tokens_details":{"cached_tokens":90}},"input_transformations":[{"reason":"prefix_mismatch"}]}}`),
		[]Stage{Opening, Final}, Usage{100, 90, 0, 7}, 1},
	{"fields of other types", message.Responses, `{"context_management":[],"content":"x","usage":{"input_tokens_details":0,"input_tokens":9}}`, []Stage{Final}, Usage{Input: 9}, 0},
	{"hosted tool", message.Responses, `{"error":null,"output":[{"type":"web_search_call"}],"usage":{"input_tokens":9000,"output_tokens":7}}`, []Stage{Final}, Usage{Output: 7}, 0},
	{"failed", message.Responses, events(`{"type":"response.in_progress"}`, `{"type":"error","code":"x","message":"no"}`, `{"type":"response.failed","response":{"error":{"message":"no"}}}`),
		[]Stage{Opening, Failed, Failed}, Usage{}, 0},
}

// drain reads a reply to its end, and checks that its frames are its bytes.
func drain(t *testing.T, format message.Format, body []byte, r io.Reader, streamed bool) (*Reply, []Stage) {
	t.Helper()
	reply := NewReply(format, &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(r)}, streamed)
	var joined []byte
	var stages []Stage
	for {
		frame, err := reply.Next()
		if joined = append(joined, frame.Raw...); len(frame.Raw) > 0 {
			stages = append(stages, frame.Stage)
		}
		if (frame.Stage == Failed) != (frame.Failure != nil) {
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
	reply, stages := drain(t, message.Chat, body, bytes.NewReader(body), true)
	if len(stages) != 3 || reply.Usage().Input != 3 {
		t.Errorf("got %v and %+v", stages, reply.Usage())
	}
}
