package message

import "strings"

// item reads a Responses item that is not a message.
func (s *shape) item(m value, itemType string) {
	s.role, s.format = Assistant, Responses
	s.marks(m)
	switch itemType {
	case "reasoning":
		s.boundThinking(m)
		s.traits |= unfinished
	case "item_reference":
		s.traits |= Opaque
	case "compaction", "compaction_summary":
		s.traits |= Compaction
		s.other(m, inRecord, true)
	case "compaction_trigger":
		s.role = System
	case "additional_tools", "configuration_update":
		s.role = System
		s.lasting(m)
	case "mcp_list_tools":
		s.lasting(m)
	case "tool_search_output":
		if id := m.get("call_id"); id != nil {
			s.role = Tool
			s.add(part{kind: ResultPiece, callID: id})
			s.link(answers, id)
		}
		s.lasting(m)
	case "mcp_approval_request":
		s.call(m, m.get("id"))
		s.link(asks, m.get("id"))
	case "mcp_approval_response":
		id := m.get("approval_request_id")
		s.role = Tool
		s.result(m.get("reason"), part{kind: ResultPiece, callID: id, failed: m.get("approve").kind() == 'f'})
		s.link(answers, id)
		s.link(serverAsks, id) // the call that follows names the request too
	case "image_generation_call":
		s.media(m, part{}, true)
	case "local_shell_call_output":
		s.output(m, m.first("call_id", "id"))
	default:
		s.otherItem(m, itemType)
	}
}

// otherItem pairs items by their call_id, whatever their kind.
func (s *shape) otherItem(m value, itemType string) {
	switch id := m.get("call_id"); {
	case id == nil:
		s.other(m, inRecord, false)
		if request := m.get("approval_request_id"); request != nil {
			s.link(serverAnswers, request)
		}
		if !strings.HasSuffix(itemType, "_call") {
			s.traits |= unrecognized
		}
	case strings.HasSuffix(itemType, "_output"), strings.HasSuffix(itemType, "_result"), strings.HasSuffix(itemType, "_response"):
		s.output(m, id)
	default:
		s.call(m, id)
		s.link(asks, id)
		s.rest(m)
		if m.get("id") != nil {
			s.traits |= boundID
		}
	}
}

func (s *shape) lasting(m value) {
	s.traits |= Lasting
	s.add(part{kind: OtherPiece, form: inDefinitions, body: m, name: m.get("type"), fixed: true})
}

// Subject names what a lasting item describes in full, so that a later one with
// the same subject takes its place. It is empty for all that only add or change.
func (m *Message) Subject() string {
	if !m.Has(Lasting) {
		return ""
	}
	s := m.shape()
	defer s.release()
	if s.root.get("type").str() != "mcp_list_tools" {
		return ""
	}
	return "the tools of " + s.root.get("server_label").str()
}

// output reads an item that answers a call.
func (s *shape) output(m, id value) {
	s.role = Tool
	like := part{kind: ResultPiece, callID: id, failed: m.get("status").str() == "failed"}
	switch output := m.first("output", "result"); {
	case output.get("type").str() == "computer_screenshot":
		s.media(output, like, true)
		s.add(like)
	case m.get("type").str() == "shell_call_output" && output.kind() == '[' && !output.empty():
		for command := range output.children() {
			outcome := command.get("outcome")
			code := outcome.get("exit_code")
			like.failed = outcome.get("type").str() == "timeout" || code != nil && code.kind() != '0'
			s.result(command.get("stdout"), like)
			if stderr := command.get("stderr"); !stderr.empty() {
				s.text(stderr, nil, like)
			}
		}
	default:
		s.result(output, like)
	}
	s.link(answers, id)
	s.rest(m)
}
