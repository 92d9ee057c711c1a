package api

import (
	"slices"

	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// A Document is a conversation as it came in: a file or a request body.
type Document struct {
	Format message.Format
	Model  string
	// Preamble has a system message, such as {"tools":[...]}, for each field of a
	// request body that the model reads ahead of the messages.
	Preamble []*message.Message
	Messages []*message.Message

	// Object has all the bytes, and the members of a request body.
	jsontree.Object
	// List is where the messages lie, unless they are Lines and in no array.
	List  jsontree.Member
	Lines bool
}

// Fields names the members of a request body that the model reads.
type Fields struct {
	// List holds the messages. If ListOptional, it may be one string or absent.
	List         string
	ListOptional bool
	// These come ahead of the messages, in this order.
	Tools, Prompt, Output []string
	// Schemas, unless nil, are all that the model reads of an Output.
	Schemas []string
	// Remote are the members of a tool that say how the provider reaches another service, and may hold credentials.
	Remote []string
	// Wrappers hold a whole request, whose members then stand for the body's.
	Wrappers []string
}

// Render returns the document with other messages, in the form it came in.
func (d *Document) Render(messages []*message.Message) []byte { return d.Append(nil, messages) }

// Append appends what Render returns.
func (d *Document) Append(dst []byte, messages []*message.Message) []byte {
	if d.Lines {
		dst = message.Grow(dst, messages, 0)
		for _, m := range messages {
			dst = append(m.AppendLine(dst), '\n')
		}
		return dst
	}
	before, after := d.Data[:d.List.Start], d.Data[d.List.End:]
	if d.List.End == 0 || d.Data[d.List.Start] != '[' && slices.Equal(messages, d.Messages) {
		return append(dst, d.Data...) // a Responses input that is absent, or still one string
	}
	dst = append(message.Grow(dst, messages, len(before)+len(after)), before...)
	return append(message.AppendArray(dst, messages), after...)
}

// RenderInserting is Render for a request body, with bytes added at an offset outside its messages.
func (d *Document) RenderInserting(messages []*message.Message, at int, text []byte) []byte {
	body := d.Append(message.Grow(nil, messages, len(d.Data)-(d.List.End-d.List.Start)+len(text)), messages)
	if at >= d.List.End {
		at += len(body) - len(d.Data)
	}
	return slices.Insert(body, at, text...)
}
