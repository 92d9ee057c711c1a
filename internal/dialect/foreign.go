package dialect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// A foreignShape is a framework's or another API's own way to write a message.
// Many have a role, and would pass for a message whose words and calls are unknown fields.
type foreignShape struct {
	name string
	// is takes the message's JSON, and the format that a dialect found in it.
	is func(m jsontree.Value, format message.Format) bool
}

var foreignShapes = []foreignShape{
	{"a Pydantic AI message", func(m jsontree.Value, _ message.Format) bool {
		return anyIn(m.Get("parts"), having("part_kind"))
	}},
	{"a UI message of Vercel's AI SDK", func(m jsontree.Value, _ message.Format) bool {
		// Older ones repeat their text as content, and are whole while they have no calls.
		parts := m.Get("parts")
		calls := !m.Get("toolInvocations").Empty() || anyIn(parts, typed("tool-"))
		return m.Get("role") != nil && (calls || m.Get("content").Empty() && anyIn(parts, having("type")))
	}},
	{"a model message of Vercel's AI SDK", func(m jsontree.Value, _ message.Format) bool {
		return anyIn(m.Get("content"), func(b jsontree.Value) bool {
			kind := b.Get("type").Str()
			return typed("tool-")(b) || kind == "image" && b.Get("image") != nil || kind == "file" && b.Get("mediaType") != nil
		})
	}},
	{"a LangChain message", func(m jsontree.Value, _ message.Format) bool {
		kind := m.First("role", "type").Str()
		dumped := m.Get("role") == nil && (kind == "system" || kind == "tool") && m.First("data", "content") != nil
		return dumped || kind == "human" || kind == "ai" || having("lc")(m) && having("kwargs")(m) || anyIn(m.Get("tool_calls"), having("args"))
	}},
	{"a message of Bedrock's Converse API", func(m jsontree.Value, _ message.Format) bool {
		return anyIn(m.Get("content"), func(b jsontree.Value) bool {
			return b.Get("type") == nil && b.First("text", "toolUse", "toolResult") != nil
		})
	}},
	{"one of pi's own messages, without the log around it", func(m jsontree.Value, _ message.Format) bool {
		return m.Get("role").Str() == "toolResult" || anyIn(m.Get("content"), typed("toolCall"))
	}},
	{"an item of OpenAI's Agents SDK for JavaScript", func(m jsontree.Value, _ message.Format) bool {
		return having("callId")(m) && !having("call_id")(m)
	}},
	{"an AutoGen message", func(m jsontree.Value, _ message.Format) bool {
		return m.Get("role") == nil && having("source")(m) && having("content")(m)
	}},
	{"a ShareGPT turn", func(m jsontree.Value, _ message.Format) bool {
		return m.Get("role") == nil && having("from")(m) && having("value")(m)
	}},
	{"a LlamaIndex message", wordsIn("blocks")},
	{"a Semantic Kernel message", wordsIn("items")},
	{`a message whose words are not in "content"`, wordsIn("text", "message", "parts")},
}

// wordsIn matches a message that no dialect claims, and that has one of the fields in place of content.
func wordsIn(fields ...string) func(jsontree.Value, message.Format) bool {
	return func(m jsontree.Value, format message.Format) bool {
		return format == message.Unknown && m.Get("role") != nil && m.Get("content").Empty() && !m.First(fields...).Empty()
	}
}

func having(field string) func(jsontree.Value) bool {
	return func(v jsontree.Value) bool { return v.Get(field) != nil }
}

func typed(prefix string) func(jsontree.Value) bool {
	return func(v jsontree.Value) bool { return strings.HasPrefix(v.Get("type").Str(), prefix) }
}

func anyIn(list jsontree.Value, match func(jsontree.Value) bool) bool {
	for item := range list.Children() {
		if list.Kind() == '[' && match(item) {
			return true
		}
	}
	return false
}

// refuseForeign names the shape of an entry that pleat would misread. The message
// is nil if the entry did not parse. A provider's requests are its own to judge.
func refuseForeign(raw []byte, m *message.Message) error {
	tree, err := jsontree.Scan(raw, jsontree.Outside)
	if err != nil {
		return nil // parsing it gives the better error
	}
	defer tree.Release()
	format := message.Unknown
	if m != nil {
		format = m.Format
	}
	i := slices.IndexFunc(foreignShapes, func(shape foreignShape) bool { return shape.is(tree.Root, format) })
	if i < 0 {
		return nil
	}
	return fmt.Errorf("this is %s, which pleat does not fold: give the messages as they go to the provider, or put pleat's proxy in between", foreignShapes[i].name)
}
