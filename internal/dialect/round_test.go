package dialect_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/message"
)

// sketches are messages by name. In a script, what follows a colon stands for ID.
var sketches = map[string]string{
	"user":   `{"role":"user","content":"x"}`,
	"says":   `{"role":"assistant","content":"x"}`,
	"system": `{"role":"system","content":"x"}`,

	"calls":    `{"role":"assistant","tool_calls":[{"id":"ID1"},{"id":"ID2"}]}`,
	"twins":    `{"role":"assistant","tool_calls":[{"id":"ID"},{"id":"ID"}]}`,
	"tool":     `{"role":"tool","tool_call_id":"ID","content":"x"}`,
	"picture":  `{"role":"user","content":[{"type":"text","text":"x"},{"type":"image_url","image_url":{"url":"u"}}]}`,
	"legacy":   `{"role":"assistant","function_call":{"name":"ID"}}`,
	"function": `{"role":"function","name":"ID","content":"x"}`,

	"thinks":      `{"role":"assistant","content":[{"type":"redacted_thinking","data":"x"}]}`,
	"thoughtful":  `{"role":"assistant","content":[{"type":"redacted_thinking","data":"x"},{"type":"text","text":"x"}]}`,
	"use":         `{"role":"assistant","content":[{"type":"tool_use","id":"ID"}]}`,
	"result":      `{"role":"user","content":[{"type":"tool_result","tool_use_id":"ID"}]}`,
	"result+text": `{"role":"user","content":[{"type":"tool_result","tool_use_id":"ID"},{"type":"text","text":"x"}]}`,
	"text+result": `{"role":"user","content":[{"type":"text","text":"x"},{"type":"tool_result","tool_use_id":"ID"}]}`,
	"search":      `{"role":"assistant","content":[{"type":"server_tool_use","id":"ID"}]}`,
	"found":       `{"role":"assistant","content":[{"type":"web_search_tool_result","tool_use_id":"ID"}]}`,
	"effort":      `{"role":"system","content":[],"output_config":{"effort":"low"}}`,

	"reasoning": `{"type":"reasoning","summary":[]}`,
	"message":   `{"role":"assistant","content":[{"type":"output_text","text":"x"}]}`,
	"call":      `{"type":"function_call","call_id":"ID"}`,
	"output":    `{"type":"function_call_output","call_id":"ID","output":"x"}`,
	"novel":     `{"type":"teleport_call","call_id":"ID"}`,
	"arrived":   `{"type":"teleport_call_output","call_id":"ID"}`,
	"request":   `{"type":"mcp_approval_request","id":"ID"}`,
	"approval":  `{"type":"mcp_approval_response","approval_request_id":"ID","approve":true}`,
	"mcp":       `{"type":"mcp_call","approval_request_id":"ID"}`,
	"compacted": `{"type":"compaction","encrypted_content":"x"}`,
}

// sketch reads a script of messages, with "|" ahead of each round but the first.
func sketch(script string) (messages []*message.Message, starts []int) {
	for round := range strings.SplitSeq(script, "|") {
		starts = append(starts, len(messages))
		for word := range strings.FieldsSeq(round) {
			name, id, _ := strings.Cut(word, ":")
			messages = append(messages, parse(strings.ReplaceAll(sketches[name], "ID", id)))
		}
	}
	return messages, starts
}

func TestRoundsAndFaults(t *testing.T) {
	for script, faults := range map[string]string{
		"system | user | says | says | user | user":                    "",
		"user | calls:a tool:a2 tool:a1 picture | picture | says":      "",
		"user | calls:a tool:a1 tool:a2 | calls:a tool:a1 tool:a2":     "",
		"user | twins:a tool:a tool:a | legacy:ls function:ls":         "",
		"user | calls:a tool:a1 | user | calls:a tool:a1 tool:a2":      "unanswered call a2",
		"user | twins:a | says | user | tool:a":                        "orphan result a, unanswered call a, unanswered call a",
		"user | calls:a tool:a1 user tool:a2":                          "orphan result a2, unanswered call a2",
		"user | calls:a tool:a1 tool:a2 tool:a2":                       "duplicate result a2",
		"user | thinks says use:a use:b result:b result+text:a | says": "",
		"user | thoughtful | thoughtful | says":                        "",
		"user | use:a use:b result+text:a result:b":                    "orphan result b, unanswered call b",
		"user | use:a text+result:a":                                   "orphan result a, unanswered call a",
		"user | search:s use:a result:a found:s | system | says":       "",
		"user | search:s":                  "",
		"user | search:s | user | found:t": "orphan result t, unanswered call s",
		"user | system | system | thoughtful | effort | user | system":    "",
		"user | thoughtful | effort | system | says":                      "misplaced system message",
		"user | thoughtful | user | system | user":                        "misplaced system message",
		"user | reasoning message call:a call:b output:b output:a | user": "",
		"user | reasoning message | reasoning reasoning says call:a":      "unanswered call a",
		"user | call:a user message output:a | message | message":         "",
		"user | call:a | user | message | user | output:a | message":      "",
		"user | call:a | user | call:a output:a":                          "unanswered call a",
		"user | novel:a arrived:a | request:r approval:r mcp:r | message": "",
		"user | reasoning | user | output:a":                              "reasoning without its successor, orphan result a",
		"user | message | compacted | call:a output:a":                    "",
	} {
		messages, starts := sketch(script)
		if got := message.Rounds(messages); !slices.Equal(got, starts) {
			t.Errorf("%s: rounds start at %v", script, got)
		}
		var got []string
		for _, f := range message.Faults(messages) {
			got = append(got, f.String())
		}
		if strings.Join(got, ", ") != faults {
			t.Errorf("%s: got faults %q, want %q", script, got, faults)
		}
	}
}

// checkCuts checks that a cut at any round leaves no new fault on either side,
// once the Responses calls that are answered across it have moved over.
func checkCuts(t *testing.T, name string, messages []*message.Message) {
	t.Helper()
	inherited, folded := message.Faults(messages), parse(sketches["user"])
	for _, start := range message.Rounds(messages) {
		before, after := []*message.Message{}, []*message.Message{folded}
		for i, answer := range message.AnsweredBy(messages)[:start] {
			if answer >= start && messages[i].Format == dialect.Responses {
				after = append(after, messages[i])
			} else {
				before = append(before, messages[i])
			}
		}
		for _, side := range [][]*message.Message{before, append(after, messages[start:]...)} {
			for _, fault := range message.Faults(side) {
				if !slices.Contains(inherited, fault) {
					t.Fatalf("%s: a cut at %d adds the fault %v", name, start, fault)
				}
			}
		}
	}
}

func TestRoundsOfAgents(t *testing.T) {
	eachConversation(t, func(t *testing.T, f message.Format, messages []*message.Message) {
		checkCuts(t, f.String(), messages)
		starts := message.Rounds(messages)
		for i, start := range starts {
			if got := message.Rounds(messages[:start]); !slices.Equal(got, starts[:i]) {
				t.Fatalf("the first %d messages have rounds %v, but later %v", start, got, starts[:i])
			}
			if got := message.Rounds(messages[start:]); len(got) != len(starts)-i {
				t.Fatalf("the messages from %d have %d rounds by themselves, but %d in place", start, len(got), len(starts)-i)
			}
		}
	})
}

func TestRoundsOfFaultyHistories(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for _, vocabulary := range []string{
		"user says system calls:a twins:a1 tool:a1 tool:a2 picture",
		"user says thinks thoughtful use:a use:b result:a result:b result+text:a text+result:b search:s found:s",
		"user says reasoning message call:a call:b output:a output:b request:r approval:r mcp:r compacted",
	} {
		words := strings.Fields(vocabulary)
		for range 1000 {
			drawn := []string{"user"}
			for range 7 {
				drawn = append(drawn, words[r.IntN(len(words))])
			}
			script := strings.Join(drawn, " ")
			messages, _ := sketch(script)
			checkCuts(t, script, messages)
		}
	}
}

func TestTyped(t *testing.T) {
	messages, _ := sketch("user says tool picture picture result result+text system output picture")
	var (
		typed    []int
		previous *message.Message
	)
	for i, m := range messages {
		if message.Typed(previous, m) {
			typed = append(typed, i)
		}
		previous = m
	}
	if got, want := fmt.Sprint(typed), "[0 4 6 9]"; got != want {
		t.Errorf("the user typed %s, want %s", got, want)
	}
}
