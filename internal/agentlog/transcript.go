package agentlog

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// abortedResult answers a call that never was, as each agent does when it resumes.
const abortedResult = "aborted"

// A transcript gathers a conversation, in whatever pieces a log has it, into
// exchanges that a provider would accept.
type transcript struct {
	exchanges []*exchange
}

// An exchange is a reply of the model's, and all that it is told next. The first has no reply.
type exchange struct {
	reply []block
	calls []block // those of the reply
	// results has the answers to the reply's calls, by their IDs.
	results      map[string]block
	user, system []block
}

// A block is a part of a message.
type block struct {
	kind blockKind
	// text is that of prose or thinking, or the base64 of media.
	text      string
	signature string
	// id pairs a call with its result.
	id, name  string
	arguments jsontext.Value
	content   []block
	failed    bool
	mediaType string
	// raw is the block as Anthropic takes it, if the log has that.
	raw jsontext.Value
}

type blockKind int

const (
	textBlock blockKind = iota
	thinkingBlock
	mediaBlock
	callBlock
	resultBlock
)

func text(s string) block { return block{text: s} }

func call(id, name string, arguments jsontext.Value) block {
	if arguments.Kind() != '{' { // it was cut off while it streamed
		arguments = jsontext.Value("{}")
	}
	return block{kind: callBlock, id: id, name: name, arguments: arguments}
}

func result(id string, failed bool, content ...block) block {
	return block{kind: resultBlock, id: id, failed: failed, content: slices.DeleteFunc(content, block.empty)}
}

func media(mediaType, base64 string) block {
	return block{kind: mediaBlock, mediaType: mediaType, text: base64}
}

func (b block) empty() bool {
	return b.raw == nil && b.text == "" && b.signature == "" && b.kind != callBlock && b.kind != resultBlock
}

func (t *transcript) last() *exchange {
	if len(t.exchanges) == 0 {
		t.exchanges = append(t.exchanges, &exchange{})
	}
	return t.exchanges[len(t.exchanges)-1]
}

func (t *transcript) replied() bool { return len(t.exchanges) > 1 }

// reply adds a reply, unless it broke off before it said or called anything.
func (t *transcript) reply(blocks ...block) {
	blocks = slices.DeleteFunc(blocks, block.empty)
	if !slices.ContainsFunc(blocks, func(b block) bool { return b.kind != thinkingBlock }) {
		return
	}
	if last := t.last(); !t.replied() || len(last.user) > 0 || len(last.calls) > 0 {
		t.exchanges = append(t.exchanges, &exchange{})
	}
	last := t.last()
	last.reply = append(last.reply, blocks...)
	last.calls = ofKind(blocks, callBlock)
}

// user adds what the user said and what tools returned. Of two results of one call, the first counts.
func (t *transcript) user(blocks ...block) {
	last := t.last()
	for _, b := range slices.DeleteFunc(blocks, block.empty) {
		if b.kind != resultBlock {
			last.user = append(last.user, b)
			continue
		}
		if last.results == nil {
			last.results = map[string]block{}
		}
		if _, answered := last.results[b.id]; !answered {
			last.results[b.id] = b
		}
	}
}

func (t *transcript) system(blocks ...block) {
	last := t.last()
	last.system = append(last.system, slices.DeleteFunc(blocks, block.empty)...)
}

// answers returns one result for each call, in the calls' order.
func (e *exchange) answers() []block {
	var answers []block
	for _, c := range e.calls {
		answer, ok := e.results[c.id]
		if !ok {
			answer = result(c.id, true, text(abortedResult))
		}
		answers = append(answers, answer)
	}
	return answers
}

func ofKind(blocks []block, kind blockKind) []block {
	return slices.DeleteFunc(slices.Clone(blocks), func(b block) bool { return b.kind != kind })
}
