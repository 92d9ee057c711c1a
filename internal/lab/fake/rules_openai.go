package fake

import (
	"fmt"
	"slices"
	"strings"
)

func checkChat(c *Call) {
	c.note(checkOpenAIParams(c.Request))
	c.note(checkChatPairs(c.Request))
}

func checkResponses(c *Call) {
	c.note(checkOpenAIParams(c.Request))
	c.note(checkResponsesPairs(c.Request))
	c.note(checkReasoningItems(c.Request))
}

func checkOpenAIParams(r *Request) *Problem {
	switch field := r.API.messagesField(); {
	case r.Model == "" && !r.Counting:
		return refuse(Malformed, "you must provide a model parameter")
	case len(r.Messages) == 0 && !r.Partial:
		return refuse(Malformed, "Invalid '%s': empty array. Expected an array with minimum length 1.", field).at(field)
	}
	return nil
}

func checkChatPairs(r *Request) *Problem {
	var open []string
	unanswered := func(n int) *Problem {
		return refuse(BrokenPair, "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. "+
			"The following tool_call_ids did not have response messages: %s", strings.Join(open, ", ")).at(fmt.Sprintf("messages.[%d].role", n))
	}
	for n, m := range r.Messages {
		if m.Role != ToolRole && len(open) > 0 {
			return unanswered(n)
		}
		for i := range m.Blocks {
			switch b := &m.Blocks[i]; {
			case b.Kind == ToolCall:
				open = append(open, b.ID)
			case b.Kind == ToolResult && slices.Contains(open, b.ID):
				open = without(open, b.ID)
			case b.Kind == ToolResult:
				//nolint:misspell // OpenAI's spelling.
				return refuse(BrokenPair, "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'.").
					at(fmt.Sprintf("messages.[%d].role", n))
			}
		}
	}
	if len(open) > 0 {
		return unanswered(len(r.Messages))
	}
	return nil
}

func checkResponsesPairs(r *Request) *Problem {
	var open []*Block
	called := make(map[string]bool, len(r.Messages)/2)
	for _, m := range r.Messages {
		for i := range m.Blocks {
			switch b := &m.Blocks[i]; {
			case b.Kind == ToolCall:
				called[b.ID], open = true, append(open, b)
			case b.Kind == ToolResult && !called[b.ID] && !r.Partial:
				return refuse(BrokenPair, "No tool call found for %s with call_id %s.", spaced(b.Type), b.ID).at("input")
			case b.Kind == ToolResult:
				open = slices.DeleteFunc(open, func(call *Block) bool { return call.ID == b.ID })
			}
		}
	}
	if len(open) > 0 {
		return refuse(BrokenPair, "No tool output found for %s %s.", spaced(open[0].Type), open[0].ID).at("input")
	}
	return nil
}

func spaced(wireType string) string { return strings.ReplaceAll(wireType, "_", " ") }

// reasonedMark is in the id of an item whose reply began with reasoning, ahead
// of that reply's id. It lets the provider check the pair without state.
const reasonedMark = "_rs_"

// checkReasoningItems refuses reasoning without the item that followed it, and the reverse.
func checkReasoningItems(r *Request) *Problem {
	var reasoning string // the id of the latest reasoning item
	for n, m := range r.Messages {
		if len(m.Blocks) == 0 {
			continue
		}
		b := &m.Blocks[0]
		if b.Kind == Thinking {
			reasoning = b.ItemID
			if n+1 == len(r.Messages) || r.Messages[n+1].Role != Assistant {
				return refuse(BadThinking, "Item '%s' of type 'reasoning' was provided without its required following item.", b.ItemID).at("input")
			}
		} else if _, reply, ok := strings.Cut(b.ItemID, reasonedMark); ok && reply != strings.TrimPrefix(reasoning, "rs_") {
			wireType := "message"
			if b.Kind == ToolCall {
				wireType = b.Type
			}
			return refuse(BadThinking, "Item '%s' of type '%s' was provided without its required 'reasoning' item: 'rs_%s'.", b.ItemID, wireType, reply).at("input")
		}
	}
	return nil
}
