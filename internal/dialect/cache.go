package dialect

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// maxBreakpoints is how many cache breakpoints a request may have at Anthropic,
// and how many are written at OpenAI. An automatic one counts.
const maxBreakpoints = 4

// A breakpoint is a cache mark in a request.
type breakpoint struct {
	// message is -1 ahead of the messages, and their number for an automatic one.
	message, block int
	openAI, hour   bool
}

// markable is anything that may bear a cache mark or hold something that does.
type markable struct {
	Control *struct {
		TTL string `json:"ttl"`
	} `json:"cache_control"`
	Breakpoint jsontext.Value `json:"prompt_cache_breakpoint"`
	Content    jsontext.Value `json:"content"`
	Output     jsontext.Value `json:"output"`
	Source     jsontext.Value `json:"source"`
}

// maxMarkDepth reaches a text block, in a document, in a tool result, in a message.
const maxMarkDepth = 8

// appendMarks adds the marks in value. All of them take the place of the
// message's block that holds them.
func appendMarks(marks []breakpoint, value jsontext.Value, at breakpoint, depth int) []breakpoint {
	if depth > maxMarkDepth || !bytes.Contains(value, []byte("cache_")) {
		return marks
	}
	if value.Kind() == '[' {
		for i, element := range jsontree.Decode[[]jsontext.Value](value) {
			if depth == 1 {
				at.block = i
			}
			marks = appendMarks(marks, element, at, depth+1)
		}
		return marks
	}
	m := jsontree.Decode[markable](value)
	for _, inner := range []jsontext.Value{m.Content, m.Output, m.Source} {
		marks = appendMarks(marks, inner, at, depth+1)
	}
	if m.Control != nil || jsontree.Present(m.Breakpoint) {
		at.openAI, at.hour = m.Control == nil, m.Control != nil && m.Control.TTL == "1h"
		marks = append(marks, at)
	}
	return marks
}

// breakpoints lists those of a request with these messages, in the order of its prefix.
func breakpoints(d *api.Document, messages []*message.Message) []breakpoint {
	var marks []breakpoint
	for _, field := range []string{"tools", "system"} {
		marks = appendMarks(marks, d.Field(field), breakpoint{message: -1}, 1)
	}
	for i, m := range messages {
		if m.Has(message.CacheMark) {
			marks = appendMarks(marks, m.Raw, breakpoint{message: i}, 0)
		}
	}
	automatic := breakpoint{message: len(messages)}
	if control := d.Field("cache_control"); jsontree.Present(control) {
		automatic.hour = jsontree.Decode[struct {
			TTL string `json:"ttl"`
		}](control).TTL == "1h"
		return append(marks, automatic)
	}
	// Older OpenAI models refuse a mark, so it takes a sign that this one does not.
	options := d.Field("prompt_cache_options")
	mode := jsontree.Decode[struct {
		Mode string `json:"mode"`
	}](options).Mode
	if mode != "explicit" && (jsontree.Present(options) || len(marks) > 0 && marks[0].openAI) {
		automatic.openAI = true
		return append(marks, automatic)
	}
	return marks
}

// MarkStable returns the view of a request with a cache breakpoint on the given
// block, so that what precedes it is still cached after the next refold. The
// view comes back as it is unless the client caches and has left a slot free.
func MarkStable(d *api.Document, view []*message.Message, index, block int) []*message.Message {
	if index < 0 || index >= len(view) {
		return view
	}
	marks := breakpoints(d, view)
	style := marks
	if len(style) == 0 {
		style = breakpoints(d, d.Messages) // its marks may all have been folded away
	}
	if len(style) == 0 || len(marks) >= maxBreakpoints {
		return view
	}
	// A longer life may not follow a shorter one.
	hour := slices.ContainsFunc(marks, func(m breakpoint) bool {
		return m.hour && (m.message > index || m.message == index && m.block > block)
	})
	raw := markBlock(d.Format, view[index], block, breakpoint{openAI: style[0].openAI, hour: hour}.member())
	if raw == nil {
		return view
	}
	marked, err := Parse(raw)
	if err != nil {
		return view
	}
	view = slices.Clone(view)
	view[index] = marked
	return view
}

// markBlock returns the bytes of m with a member added to one block of its
// content, or nil if that block cannot take a mark or already has one.
func markBlock(format message.Format, m *message.Message, block int, member string) []byte {
	if m.Blocks() == 0 || m.Role != message.User && format != Anthropic {
		return nil
	}
	object, _ := jsontree.ReadObject(m.Raw) // it has been parsed
	start := object.Member("content").Start
	whole := !m.InBlocks()
	decoder := jsontext.NewDecoder(bytes.NewBuffer(m.Raw[start:]), jsontree.Lenient)
	if !whole {
		_, _ = decoder.ReadToken() // a fault shows in the next read
		for range block {
			_ = decoder.SkipValue()
		}
	}
	value, err := decoder.ReadValue()
	if err != nil {
		return nil
	}
	end := start + int(decoder.InputOffset())
	if whole {
		text := format.OpenTextBlock([]byte("["), m.Role, value)
		return slices.Concat(m.Raw[:end-len(value)], text, []byte(","+member+"}]"), m.Raw[end:])
	}
	target := jsontree.Decode[struct {
		Type       string         `json:"type"`
		Text       *string        `json:"text"`
		Control    jsontext.Value `json:"cache_control"`
		Breakpoint jsontext.Value `json:"prompt_cache_breakpoint"`
	}](value)
	if target.Type == "" || target.Type == "thinking" || target.Type == "redacted_thinking" ||
		target.Text != nil && *target.Text == "" || target.Control != nil || target.Breakpoint != nil {
		return nil
	}
	return slices.Concat(m.Raw[:end-1], []byte(","+member), m.Raw[end-1:])
}

// Continue returns the messages of a request with more at their end. A cache mark
// on the request's newest turn moves to the new end, if that can take it.
func Continue(d *api.Document, view, more []*message.Message) []*message.Message {
	all := slices.Concat(view, more)
	marks := slices.DeleteFunc(breakpoints(d, view), func(b breakpoint) bool { return b.message < 0 || b.message == len(view) })
	if len(marks) == 0 {
		return all
	}
	last, end := marks[len(marks)-1], all[len(all)-1]
	if slices.ContainsFunc(view[last.message+1:], message.IsReply) {
		return all
	}
	marked, err := Parse(markBlock(d.Format, end, end.Blocks()-1, last.member()))
	if err == nil {
		all[last.message], all[len(all)-1] = view[last.message].Unmarked(), marked
	}
	return all
}

// member returns the JSON that makes such a mark.
func (b breakpoint) member() string {
	switch {
	case b.openAI:
		return `"prompt_cache_breakpoint":{"mode":"explicit"}`
	case b.hour:
		return `"cache_control":{"type":"ephemeral","ttl":"1h"}`
	}
	return `"cache_control":{"type":"ephemeral"}`
}
