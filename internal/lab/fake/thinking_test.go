package fake

import (
	"net/http"
	"slices"
	"strings"
	"testing"
)

// edited returns a copy of history after edit.
func edited(history []Message, edit func(h []Message)) []Message {
	history = slices.Clone(history)
	for i := range history {
		history[i].Blocks = slices.Clone(history[i].Blocks)
	}
	edit(history)
	return history
}

// unthink removes the thinking of some replies, and the item ids that refer to it.
func unthink(indexes ...int) func([]Message) {
	return func(h []Message) {
		for _, i := range indexes {
			h[i].Blocks = h[i].Blocks[1:]
			for j := range h[i].Blocks {
				h[i].Blocks[j].ItemID = ""
			}
		}
	}
}

func TestThinkingIsBoundToItsHistory(t *testing.T) {
	unchanged := func([]Message) {}
	for _, tc := range []struct {
		name   string
		edit   func(h []Message) // of a task and three rounds: replies are at 1, 3 and 5
		client func(*Client)
		want   Verdict
	}{
		{"unchanged", unchanged, nil, Accepted},
		{"visible text", func(h []Message) { h[1].Blocks[0].Text = "other" }, nil, Accepted},
		{"layout of arguments", func(h []Message) { h[1].Blocks[3].Text = `{ "command" : "ls" }` }, nil, Accepted},
		{"cache mark", func(h []Message) { h[0].Blocks[0].Cache = "5m" }, nil, Accepted},
		{"after the last thinking", func(h []Message) { h[6].Blocks[0].Text = "short" }, nil, Accepted},
		{"oldest dropped", unthink(1), nil, Accepted},
		{"newest dropped", unthink(5), nil, Accepted},
		{"edit, and all after it dropped", func(h []Message) { h[2].Blocks[0].Text = "short"; unthink(3, 5)(h) }, nil, Accepted},
		{"hole", unthink(3), nil, StaleThinking},
		{"result", func(h []Message) { h[2].Blocks[0].Text = "short" }, nil, StaleThinking},
		{"system", unchanged, func(c *Client) { c.System = "Other." }, StaleThinking},
		{"tools", unchanged, func(c *Client) { c.Tools = nil }, StaleThinking},
		{"signature", func(h []Message) { h[5].Blocks[0].Signature = h[5].Blocks[0].Signature[4:] }, nil, BadThinking},
	} {
		for _, api := range []API{Anthropic, Responses} {
			c := newClient(api, New(Config{Model: worker}))
			history := edited(converse(t, c, 3), tc.edit)
			if tc.client != nil {
				tc.client(c)
			}
			restarted := New(Config{})
			c.Transport = restarted
			_, _, err := c.Send(t.Context(), history)
			call, got := lastCall(restarted), Accepted
			if len(call.Problems) > 0 {
				got = call.Problems[0].Verdict
			}
			if silent := api == Responses && got == StaleThinking; got != tc.want || (err == nil) != (got == Accepted || silent) {
				t.Errorf("%s, %s: %s with error %v, want %s", api, tc.name, got, err, tc.want)
			}
		}
	}
}

func TestDroppedThinkingMustStayDropped(t *testing.T) {
	p := New(Config{Model: worker})
	c := newClient(Anthropic, p)
	whole := converse(t, c, 1)
	later := resume(t, c, edited(whole, unthink(1)), 1)
	if _, _, err := c.Send(t.Context(), append(whole, later[3:]...)); lastCall(p).Verdict != StaleThinking {
		t.Errorf("with the dropped block restored: %v", err)
	}
}

func TestItemsNeedTheirReasoning(t *testing.T) {
	c := newClient(Responses, New(Config{Model: worker}))
	history := edited(converse(t, c, 1), func(h []Message) { h[1].Blocks = h[1].Blocks[1:] })
	if _, _, err := c.Send(t.Context(), history); err == nil || !strings.Contains(err.Error(), "without its required 'reasoning' item") {
		t.Errorf("got %v", err)
	}
}

func TestToleratedThinkingIsReported(t *testing.T) {
	const dropBlock = `"thinking":{"type":"adaptive","block_binding":{"prefix_mismatch_behavior":"drop_block"}},`
	for _, tc := range []struct {
		api           API
		model, fields string
		want          string
		billed        bool
	}{
		{Anthropic, "", "", `"type":"thinking_mismatch_allowed","path":"messages.1.content.0","reason":"prefix_binding_mismatch"`, true},
		{Anthropic, "", dropBlock, `"type":"thinking_dropped"`, false},
		{Anthropic, "other", "", `"reason":"model_binding_mismatch"`, false},
		{Responses, "", "", `"reason":"prefix_mismatch"`, false},
	} {
		p := New(Config{Model: worker, AllowStale: true})
		c := newClient(tc.api, p)
		history := converse(t, c, 1)
		c.System, c.Model = "Other.", tc.model
		_, bare, _ := c.Send(t.Context(), edited(history, unthink(1)))
		status, body := exchange(p, http.MethodPost, tc.api.Path(), "{"+tc.fields+string(c.Body(history)[1:]), "Anthropic-Beta", bindingBeta)
		call := lastCall(p)
		if status != http.StatusOK || !strings.Contains(body, tc.want) || call.Problem(StaleThinking) == nil || call.Usage.Input > bare.Input != tc.billed {
			t.Errorf("want %s: status %d, problem %v, %d tokens against %d without thinking", tc.want, status, call.Err(), call.Usage.Input, bare.Input)
		}
	}
}

func TestForeignThinkingIsBoundWhereFirstSeen(t *testing.T) {
	p := New(Config{Foreign: true})
	c := newClient(Anthropic, p)
	history := []Message{Say(User, "Go."), {Assistant, []Block{{Kind: Thinking, Signature: "AAAA"}, {Text: "Done."}}}, Say(User, "More.")}
	for _, want := range []Verdict{Accepted, Accepted, StaleThinking} {
		if want == StaleThinking {
			history[0] = Say(User, "Other.")
		}
		if _, _, err := c.Send(t.Context(), history); lastCall(p).Verdict != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestDialectsAcceptTheirOwnReplies(t *testing.T) {
	for _, dialect := range Dialects {
		eachMode(t, func(t *testing.T, api API, stream bool) {
			p := New(Config{Dialect: dialect, Model: func(*Request) Reply { return Reply{Calls: []Invocation{{Name: "bash"}}} }})
			c := newClient(api, p)
			c.Stream = stream
			if converse(t, c, 3); lastCall(p).Err() != nil {
				t.Errorf("%s: %v", dialect, lastCall(p).Err())
			}
		})
	}
}
