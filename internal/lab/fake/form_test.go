package fake

import (
	"bytes"
	"io"
	"slices"
	"testing"
)

// interleaved thinks and speaks on both sides of a call.
func interleaved(*Request) Reply {
	return Reply{Thinking: "First.", Text: "One.", Calls: []Invocation{{Name: "a"}}, Then: &Reply{
		Thinking: "Second.", Text: "Two.", Calls: []Invocation{{Name: "b"}},
	}}
}

func TestThinkingIsBoundWithinAReply(t *testing.T) {
	for _, api := range []API{Anthropic, Responses} {
		p := New(Config{Model: interleaved})
		c := Client{API: api, Transport: p, Tools: []Tool{{Name: "a"}, {Name: "b"}}, ToolsAsItem: api == Responses}
		history := []Message{Say(User, "Go.")}
		reply, _, err := c.Send(t.Context(), history)
		if err != nil || len(reply.Blocks) != 6 {
			t.Fatalf("%s: got %v, %v", api, reply, err)
		}
		for _, hole := range []bool{false, true} {
			if hole {
				reply.Blocks = slices.Delete(reply.Blocks, 2, 3)
			}
			_, _, _ = c.Send(t.Context(), append(history, reply, Results(reply, func(Block) string { return "ok" })))
			call := p.Calls()[len(p.Calls())-1]
			if stale := call.Problem(StaleThinking) != nil; stale != hole || !hole && call.Err() != nil || len(call.Tools) != 2 {
				t.Errorf("%s, without the first call %t: got %v", api, hole, call.Err())
			}
		}
	}
}

func TestMaxTools(t *testing.T) {
	p := New(Config{MaxTools: 1})
	for n, want := range []Verdict{Accepted, TooManyTools} {
		c := Client{API: Chat, Transport: p, Tools: []Tool{{Name: "a"}, {Name: "b"}}[:n+1]}
		_, _, _ = c.Send(t.Context(), []Message{Say(User, "Go.")})
		if got := p.Calls()[n].Verdict; got != want {
			t.Errorf("%d tools: got %s", n+1, got)
		}
	}
}

func replyBody(t testing.TB, api API, stream bool) []byte {
	t.Helper()
	c := Client{API: api, Stream: stream}
	request, _ := c.NewRequest(t.Context(), []Message{Say(User, "Go.")})
	response, err := New(Config{Model: interleaved}).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	return body
}

func TestCheckForm(t *testing.T) {
	for api, edits := range map[API][][2]string{
		Anthropic: {{`"index":5`, `"index":6`}, {`"stop_reason":"tool_use"`, `"stop_reason":"end_turn"`}, {`"ping"`, `"message_start"`}},
		Chat:      {{`"index":1`, `"index":2`}, {`"finish_reason":"tool_calls"`, `"finish_reason":"stop"`}, {`"chatcmpl-`, `"other-`}},
		Responses: {{`"output_index":5`, `"output_index":6`}, {`"sequence_number":3`, `"sequence_number":0`}, {`"status":"completed"`, `"status":"other"`}},
	} {
		if err := api.CheckForm(replyBody(t, api, false), false); err != nil {
			t.Errorf("%s: %v", api, err)
		}
		body := replyBody(t, api, true)
		if err := api.CheckForm(body, true); err != nil {
			t.Errorf("%s: %v", api, err)
		}
		if api.CheckForm(slices.Concat(body, body), true) == nil {
			t.Errorf("%s: two replies pass for one", api)
		}
		for _, edit := range edits {
			if api.CheckForm(bytes.Replace(body, []byte(edit[0]), []byte(edit[1]), 1), true) == nil {
				t.Errorf("%s passes with %s", api, edit[1])
			}
		}
	}
}

func FuzzCheckForm(f *testing.F) {
	for _, api := range APIs {
		f.Add(replyBody(f, api, true))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, api := range APIs {
			if api.CheckForm(body, true) == nil && api.CheckForm(slices.Concat(body, []byte("\n"), body), true) == nil {
				t.Errorf("%s: two replies pass for one", api)
			}
		}
	})
}
