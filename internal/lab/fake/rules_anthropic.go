package fake

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	maxAnthropicMessages = 100_000
	bindingBeta          = "thinking-binding-controls-2026-08-01"
	// samplingRemoved is the API version from which the sampling parameters are errors.
	samplingRemoved = "2026-10-21"

	// Claude generations, as ten times the version, at which rules changed.
	firstWithoutPrefill     = 46
	firstWithSystemMessages = 48
	firstThinkingUnasked    = 51
	newestGeneration        = 99
)

var (
	anthropicFields = strings.Fields(`cache_control compaction container context_management diagnostics
		fallback_credit_token fallbacks inference_geo max_tokens mcp_servers metadata model output_config
		output_format safeguards service_tier speed stop_sequences stream temperature thinking thread tool_choice top_k top_p`)
	notWhenCounting = []string{"max_tokens", "stream", "metadata", "stop_sequences"}
	samplingFields  = []string{"temperature", "top_p", "top_k"}

	claudeVersion = regexp.MustCompile(`claude-(?:[a-z]+-)?(\d)(?:[-.](\d)\b)?`)
)

// claudeGeneration reads the version in a model's name. Any other model follows the newest rules.
func claudeGeneration(model string) int {
	match := claudeVersion.FindStringSubmatch(model)
	if match == nil {
		return newestGeneration
	}
	generation, _ := strconv.Atoi(match[1] + cmp.Or(match[2], "0")) // Both are digits.
	return generation
}

func checkAnthropic(c *Call) {
	c.note(checkAnthropicParams(c.Request))
	c.note(checkAnthropicPairs(c.Request))
	c.note(checkServerCalls(c.Request))
	c.note(checkAnthropicContent(c.Request, c.dialect))
	c.note(checkSystemMessages(c.Request))
	c.note(checkPrefill(c.Request))
}

func hasBindingBeta(r *Request) bool {
	return slices.ContainsFunc(r.Header.Values("Anthropic-Beta"), func(betas string) bool { return strings.Contains(betas, bindingBeta) })
}

func checkAnthropicParams(r *Request) *Problem {
	newVersion := r.Header.Get("Anthropic-Version") >= samplingRemoved
	for _, name := range r.params.names {
		if !slices.Contains(anthropicFields, name) || r.Counting && slices.Contains(notWhenCounting, name) ||
			newVersion && slices.Contains(samplingFields, name) {
			return refuse(Malformed, "%s: Extra inputs are not permitted", name)
		}
	}
	thinking := r.params.Thinking
	switch {
	case r.Model == "":
		return refuse(Malformed, "model: Field required")
	case r.params.MaxTokens == nil && !r.Counting:
		return refuse(Malformed, "max_tokens: Field required")
	case thinking.Binding != nil && (!hasBindingBeta(r) || thinking.Type == "disabled" || thinking.Type == "between_tools"):
		return refuse(Malformed, "thinking.%s.block_binding: Extra inputs are not permitted", thinking.Type)
	case len(r.Messages) == 0:
		return refuse(Malformed, "messages: at least one message is required")
	case len(r.Messages) > maxAnthropicMessages:
		return refuse(Malformed, "messages: List should have at most %d items", maxAnthropicMessages)
	}
	return nil
}

// settingsOnly reports whether m is a system message without content, which may sit anywhere.
func settingsOnly(m Message) bool { return m.Role == System && len(m.Blocks) == 0 }

// checkAnthropicPairs reads neighbours of one role as one message, as Anthropic does.
func checkAnthropicPairs(r *Request) *Problem {
	var (
		open     []string // calls of the last assistant turn that lack a result
		openAt   int
		answered = make(map[string]bool, len(r.Messages)/2)
		previous Role
	)
	unanswered := func() *Problem {
		return refuse(BrokenPair, "messages.%d: `tool_use` ids were found without `tool_result` blocks immediately after: %s. "+
			"Each `tool_use` block must have a corresponding `tool_result` block in the next message.", openAt, strings.Join(open, ", "))
	}
	turn := 0                                           // counts assistant turns
	calledIn := make(map[string]int, len(r.Messages)/2) // the turn of each call
	for n, m := range r.Messages {
		if settingsOnly(m) {
			continue
		}
		if m.Role != User && previous != m.Role {
			if len(open) > 0 {
				return unanswered()
			}
			turn++
		}
		previous = m.Role
		for i := range m.Blocks {
			switch b := &m.Blocks[i]; {
			case b.Kind == ToolCall && m.Role == Assistant:
				if calledIn[b.ID] != 0 {
					return refuse(BrokenPair, "messages.%d.content.%d: `tool_use` ids must be unique", n, i)
				}
				calledIn[b.ID], open, openAt = turn, append(open, b.ID), n
			case b.Kind == ToolCall:
				return refuse(BrokenPair, "messages.%d.content.%d: `tool_use` blocks can only be in `assistant` messages", n, i)
			case b.Kind == ToolResult && (m.Role != User || turn == 0 || calledIn[b.ID] != turn):
				return refuse(BrokenPair, "messages.%d.content.%d: unexpected `tool_use_id` found in `tool_result` blocks: %s. "+
					"Each `tool_result` block must have a corresponding `tool_use` block in the previous message.", n, i, b.ID)
			case b.Kind == ToolResult && answered[b.ID]:
				return refuse(BrokenPair, "messages.%d.content.%d: each tool_use must have a single result. "+
					"Found multiple `tool_result` blocks with id: %s", n, i, b.ID)
			case b.Kind == ToolResult:
				answered[b.ID], open = true, without(open, b.ID)
			case m.Role == User && len(open) > 0:
				return unanswered()
			}
		}
	}
	if len(open) > 0 {
		return unanswered()
	}
	return nil
}

func without(ids []string, id string) []string {
	if i := slices.Index(ids, id); i >= 0 {
		return slices.Delete(ids, i, i+1)
	}
	return ids
}

// checkServerCalls refuses anything but tool results from the user while a call to a server tool is open.
func checkServerCalls(r *Request) *Problem {
	var open []*Block
	for n, m := range r.Messages {
		for i := range m.Blocks {
			switch b := &m.Blocks[i]; {
			case b.Type == "server_tool_use":
				open = append(open, b)
			case len(open) == 0:
			case b.Kind == Opaque && strings.HasSuffix(b.Type, "_tool_result"):
				open = slices.DeleteFunc(open, func(call *Block) bool { return call.ID == b.ID })
			case m.Role == User && b.Kind != ToolResult:
				return refuse(BrokenPair, "messages.%d: `%s` tool use with id `%s` was found without a corresponding `%[2]s_tool_result` block",
					n, open[0].Name, open[0].ID)
			}
		}
	}
	return nil
}

func checkAnthropicContent(r *Request, d Dialect) *Problem {
	for n, m := range r.Messages {
		if m.Role == User && len(m.Blocks) == 0 {
			return refuse(Malformed, "messages.%d: user messages must have non-empty content", n)
		}
		for i := range m.Blocks {
			switch b := &m.Blocks[i]; {
			case b.Kind == Text && b.Text == "" && m.Role == Assistant && d == LiteLLM:
				// It takes back the empty block that it streams.
			case b.Kind == Text && b.Text == "":
				return refuse(Malformed, "messages: text content blocks must be non-empty")
			case b.Kind == Text && strings.TrimSpace(b.Text) == "":
				return refuse(Malformed, "messages: text content blocks must contain non-whitespace text")
			case b.Kind == ToolCall && !validCallID(b.ID):
				return refuse(Malformed, "messages.%d.content.%d.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'", n, i)
			case b.Kind == Thinking && m.Role != Assistant:
				return refuse(BadThinking, "messages.%d.content.%d: thinking blocks may only be in `assistant` messages", n, i)
			case b.Kind == Thinking && b.Cache != "":
				return refuse(Malformed, "messages.%d.content.%d.%s.cache_control: Extra inputs are not permitted", n, i, b.Type)
			}
		}
	}
	return nil
}

func validCallID(id string) bool {
	for i := range len(id) {
		if class := classes[id[i]]; class != lower && class != upper && class != digit && id[i] != '_' && id[i] != '-' {
			return false
		}
	}
	return id != ""
}

func checkSystemMessages(r *Request) *Problem {
	var previous Message
	found := false
	for n, m := range r.Messages {
		switch {
		case m.Role != System:
			if previous.Role == System && m.Role != Assistant {
				return refuse(Malformed, "messages.%d: role 'system' must precede an 'assistant' message or end the array", n-1)
			}
			previous = m
		case settingsOnly(m):
		case previous.Role == User, previous.Role == System, endsInServerResult(previous):
			previous, found = m, true
		default:
			return refuse(Malformed, "messages.%d: role 'system' must follow a 'user' message or an 'assistant' message ending in a server tool result", n)
		}
	}
	if found && r.params.generation < firstWithSystemMessages {
		return refuse(Malformed, "role 'system' is not supported on this model")
	}
	return nil
}

func endsInServerResult(m Message) bool {
	return len(m.Blocks) > 0 && strings.HasSuffix(m.Blocks[len(m.Blocks)-1].Type, "_tool_result")
}

func checkPrefill(r *Request) *Problem {
	if len(r.Messages) == 0 || r.Counting || slices.Contains(r.params.names, "compaction") {
		return nil
	}
	last := r.Messages[len(r.Messages)-1]
	if last.Role != Assistant || len(last.Blocks) == 0 {
		return nil
	}
	switch end := &last.Blocks[len(last.Blocks)-1]; {
	case end.Kind != Text:
		return nil
	case r.params.generation >= firstWithoutPrefill:
		return refuse(Malformed, "This model does not support assistant message prefill. The conversation must end with a user message.")
	case strings.TrimRight(end.Text, " \t\r\n") != end.Text:
		return refuse(Malformed, "messages: final assistant content cannot end with trailing whitespace")
	}
	return nil
}
