package message

import (
	"errors"
	"fmt"
	"sync"
)

// A shape is what a message's JSON means. Every question about a message and
// every edit starts from it, so that they all agree.
type shape struct {
	*tree
	role   Role
	format Format
	traits Trait
	blocks int    // in the message's own content
	parts  []part // one for each piece
	links  []link
	minor  int // estimated tokens in unknown fields too small to be pieces
}

// A part is a piece that has not been decoded, and the place where it lies.
type part struct {
	kind Kind
	form form
	body value // what the text is read from, and what a replacement changes
	// holder is the block or field that goes when thinking is dropped, or whose
	// citations go when text is replaced.
	holder       value
	callID, name value
	label        string // describes media
	unseen       int    // tokens that the text does not show
	failed       bool
	fixed        bool
	bound        bool // thinking that is signed or encrypted
}

// A form says how a part's body holds its text.
type form uint8

const (
	inString       form = iota // a string, or nothing
	inJSONString               // a string that holds a JSON object
	inObject                   // an object that may have any members
	inRecord                   // JSON that must keep its structure
	inBlock                    // a block that a text block may stand in for
	inUnknownField             // any JSON
	inDefinitions              // tools or a schema, which the model reads as JSON
)

var shapes = sync.Pool{New: func() any { return new(shape) }}

func readShape(raw []byte, from source) (*shape, error) {
	t, err := scan(raw, from)
	if err != nil {
		return nil, err
	}
	s := shapes.Get().(*shape)
	s.tree = t
	if err := s.read(t.root); err != nil {
		s.release()
		return nil, err
	}
	return s, nil
}

func (s *shape) release() {
	s.tree.release()
	clear(s.parts)
	clear(s.links)
	*s = shape{parts: s.parts[:0], links: s.links[:0]}
	shapes.Put(s)
}

var errNoMessage = errors.New(`not a message: want an object with a "role", or a Responses item with a "type"`)

func (s *shape) read(m value) error {
	if m.kind() != '{' {
		return errNoMessage
	}
	role, itemType := m.get("role"), m.get("type").str()
	// Some items have a role too.
	isItem := itemType == "additional_tools" || itemType == "reasoning" || itemType != "" && m.get("call_id") != nil
	switch {
	case role != nil && !isItem:
		return s.message(m, role)
	case itemType != "" && itemType != "message":
		s.item(m, itemType)
	case len(m) == 2 && m.get("id") != nil:
		s.item(m, "item_reference") // its type is optional
	case len(m) > 1 && int(m[1].size) == len(m)-1 && isPreamble(string(m[1].name)):
		s.preamble(m[1:])
	default:
		return errNoMessage
	}
	return nil
}

// message reads anything that has a role.
func (s *shape) message(m, role value) error {
	var answer part
	switch string(role.bytes()) {
	case "system", "developer":
		s.role = System
		if m.get("output_config") != nil {
			s.traits |= Lasting
			s.prove(Anthropic)
		}
		if m.get("clear_at").str() == "next_user_message" {
			s.traits |= Passing
			s.prove(Anthropic)
		}
	case "user":
		s.role = User
	case "assistant":
		s.role = Assistant
	case "tool", "function":
		s.role = Tool
		s.prove(Chat)
		answer = part{kind: ResultPiece, callID: m.get("tool_call_id"), name: m.get("name")}
		s.link(answers, m.first("tool_call_id", "name"))
	default:
		return fmt.Errorf("unknown role %.40s: want system, developer, user, assistant or tool", role[0].raw)
	}

	s.chatThinking(m)
	switch content := m.get("content"); {
	case s.role == Tool:
		s.result(content, answer)
	case content != nil && content.kind() != '"' && content.kind() != '[':
		return errors.New(`"content" must be a string or a list of blocks`)
	default:
		s.content(content, part{})
		if name := m.get("name"); !name.empty() {
			s.minor += weighStrings(name)
			s.traits |= Named
		}
	}
	s.chatCalls(m)
	if n := len(s.parts); n > 0 && s.parts[n-1].bound && s.format == Anthropic {
		s.traits |= unfinished
	}
	// An Anthropic reply saved whole has this type too, but other blocks.
	if s.format == Unknown && m.get("type").str() == "message" && (s.blocks == 0 || m.get("content").kind() != '[') {
		s.prove(Responses)
	}
	if s.role == Assistant && s.format == Responses && m.get("id") != nil {
		s.traits |= boundID
	}
	s.rest(m)
	return nil
}

// chatThinking reads the fields in which compatible servers return reasoning.
func (s *shape) chatThinking(m value) {
	for _, name := range [...]string{"reasoning_content", "reasoning"} {
		if text := m.get(name); len(text.bytes()) > 0 {
			s.prove(Chat)
			s.add(part{kind: ThinkingPiece, body: text})
		}
	}
	for _, name := range [...]string{"reasoning_details", "thinking_blocks"} {
		if details := m.get(name); !details.empty() {
			s.prove(Chat)
			s.boundThinking(details)
		}
	}
}

func (s *shape) chatCalls(m value) {
	if refusal := m.get("refusal"); len(refusal.bytes()) > 0 {
		s.add(part{body: refusal})
	}
	for call := range m.get("tool_calls").children() {
		s.prove(Chat)
		s.call(call.first("function", "custom"), call.get("id"))
		s.link(asks, call.get("id"))
		s.rest(call)
	}
	if legacy := m.get("function_call"); legacy != nil {
		s.prove(Chat)
		s.call(legacy, nil)
		s.link(asks, legacy.get("name"))
	}
}

// call reads the name and arguments of a call in any format.
func (s *shape) call(v, id value) {
	p := part{kind: CallPiece, callID: id, name: v.first("name", "type"), form: inRecord}
	arguments, input := v.get("arguments"), v.get("input")
	switch {
	case arguments.kind() == '"':
		p.body, p.form = arguments, inJSONString
	case arguments != nil:
		p.body, p.form = arguments, inObject
	case input.kind() == '"':
		p.body, p.form = input, inString
	case input != nil:
		p.body, p.form = input, inObject
	default:
		p.body = v.first("action", "actions", "operation", "code")
	}
	s.add(p)
}

// boundThinking reads signed or encrypted thinking, which can only go whole.
func (s *shape) boundThinking(v value) {
	s.add(part{kind: ThinkingPiece, form: inRecord, body: v, holder: v, unseen: unseenTokens(v), fixed: true, bound: true})
	s.traits |= Thinking
}

// other reads something that is neither prose, a call nor a result.
func (s *shape) other(v value, f form, fixed bool) {
	unseen := unseenTokens(v)
	s.add(part{kind: OtherPiece, form: f, body: v, name: v.first("name", "type"), unseen: unseen, fixed: fixed || f == inRecord && unseen > 0})
}

// preamble reads a request's field that the model sees ahead of the messages.
func (s *shape) preamble(v value) {
	s.role, s.traits = System, preamble
	if name := string(v[0].name); name == "system" || name == "instructions" {
		s.content(v, part{})
		return
	}
	if v.kind() == '[' {
		for tool := range v.children() {
			s.marks(tool)
		}
	}
	s.add(part{kind: OtherPiece, form: inDefinitions, body: v, fixed: true})
}

func (s *shape) add(p part) {
	if p.body == nil || p.form == inRecord && !p.body.shrinkable() {
		p.fixed = true
	}
	if p.kind == TextPiece && !p.body.empty() {
		s.traits |= Text
	}
	s.parts = append(s.parts, p)
}

// prove notes evidence of a format. Chat's fields outrank blocks, because
// compatible servers borrow the blocks of other APIs.
func (s *shape) prove(f Format) {
	if s.format == Unknown || f == Chat {
		s.format = f
	}
}

// marks flags the cache marks on a message, a block or a tool.
func (s *shape) marks(v value) {
	for member := range v.children() {
		if name := member[0].name; string(name) == "cache_control" || string(name) == "prompt_cache_breakpoint" {
			member[0].mark = true
			if member.kind() != 'n' {
				s.traits |= CacheMark
			}
		}
	}
}

// minorFieldTokens is the most that an unknown field weighs without being a piece.
const minorFieldTokens = 100

// rest reads what a known object has beside its known fields. The model may
// read an unknown field, so it is priced, and a large one can be clipped.
func (s *shape) rest(v value) {
	s.marks(v)
	if v.kind() != '{' {
		return
	}
	for member := range v.children() {
		if member[0].mark || member.empty() || isKnownField(member[0].name) {
			continue
		}
		if weight := weighStrings(member); weight <= minorFieldTokens {
			s.minor += weight
		} else {
			s.add(part{kind: OtherPiece, form: inUnknownField, body: member, unseen: unseenTokens(member)})
		}
	}
}

// clientMetadata is the field in which Codex labels each item for its own ends.
const clientMetadata = "internal_chat_message_metadata_passthrough"

// isKnownField reports whether a field is read elsewhere, or hidden from the model.
func isKnownField(name []byte) bool {
	switch string(name) {
	case "role", "content", "text", "name", "refusal", "input", "arguments", "output", "is_error", "reason", "approve",
		"tool_calls", "function_call", "function", "custom", "action", "actions", "operation", "code", "result", "tools",
		"reasoning", "reasoning_content", "reasoning_details", "thinking_blocks",
		"citations", "annotations", "logprobs", "index", "phase", "async", "caller", "model", "usage", "stop_reason",
		"extra_content", "provider_specific_fields", clientMetadata:
		return true
	}
	return isBookkeeping(name)
}

// isBookkeeping reports whether a field labels an object and is no part of its text.
func isBookkeeping(name []byte) bool {
	switch string(name) {
	case "type", "id", "status", "call_id", "tool_call_id", "tool_use_id", "approval_request_id":
		return true
	}
	return false
}
