package message

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A LineError is a flaw in a document, and the line on which it lies.
type LineError struct {
	Line int // from 1
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

// ErrNoMessages is the error for a file that is empty, or whose list is.
var ErrNoMessages = errors.New("no messages: want one JSON message a line, a JSON array of them, or a request body")

// ReadDocument reads a conversation from JSONL, a JSON array or a request body.
// The document and its messages keep data. Most errors are a *LineError.
func ReadDocument(data []byte) (*Document, error) {
	if len(data) > MaxDocumentBytes {
		return nil, fmt.Errorf("the input is over the limit of %d MiB: split it", MaxDocumentBytes>>20)
	}
	// Decoding copies, so it is kept for input that can begin with a byte order mark.
	if len(data) > 0 && data[0] >= 0xEF {
		var err error
		if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
			return nil, fmt.Errorf("decoding the input: %w: save it as UTF-8", err)
		}
	}
	d := &Document{data: data}
	err := d.read()
	if syntax, ok := errors.AsType[*inputError](err); ok {
		// What is missing at the end is missing from the last line that has text.
		end := min(syntax.offset, len(bytes.TrimRight(data, " \t\r\n")))
		err = &LineError{1 + bytes.Count(data[:end], []byte("\n")), syntax}
	}
	if err == nil && len(d.Messages) == 0 {
		err = ErrNoMessages
	}
	if err != nil {
		return nil, err
	}
	return d, nil
}

func (d *Document) read() error {
	c := &cursor{data: d.data}
	switch {
	case c.done():
		return nil
	case c.peek() == '[':
		d.list.start = c.at
		if err := d.parseAll(c.items); err != nil {
			return err
		}
		d.list.end = c.at
		return c.finish()
	case c.peek() != '{':
		return c.unexpected("one JSON message a line, a JSON array of them, or a request body")
	}

	start := c.at
	var err error
	if d.fields, err = c.fields(func(string) error { _, err := c.value(); return err }); err != nil {
		return err
	}
	if d.isBody() {
		if !c.done() {
			return &inputError{c.at, "more follows a request body: give one conversation at a time"}
		}
		return d.readBody()
	}
	d.fields, d.lines = nil, true
	line, _, _ := bytes.Cut(d.data[start:], []byte("\n"))
	fillsLine := start+len(bytes.TrimRight(line, " \t\r")) == c.at
	if c.at = start; fillsLine {
		return d.parseAll(c.lines)
	}
	return d.parseAll(c.sequence)
}

func (d *Document) readBody() (err error) {
	if d.list = d.field("messages"); d.list.end == 0 {
		d.list = d.field("input")
	}
	switch c := (&cursor{data: d.data, at: d.list.start}); {
	case c.peek() == '[':
		err = d.parseAll(c.items)
	case c.peek() == '"' && d.list.name == "input":
		d.Messages, err = parseInputString(d.Field("input"))
	default:
		err = &inputError{c.at, fmt.Sprintf("%q must be a list of messages", d.list.name)}
	}
	if err != nil {
		return err
	}
	d.Format = d.bodyFormat()
	return d.describe(func(f field) (*Message, error) { return parsePreamble(f.name, d.data[f.start:f.end]) })
}

// A span is where one message lies in a document.
type span struct{ start, end int }

// next steps over one value and passes it to found.
func (c *cursor) next(found func(span) error) error {
	start := c.at
	if _, err := c.value(); err != nil {
		return err
	}
	return found(span{start, c.at})
}

// items finds the messages of an array.
func (c *cursor) items(found func(span) error) error {
	return c.list('[', ']', func() error { return c.next(found) })
}

// sequence finds messages that follow one another in any layout.
func (c *cursor) sequence(found func(span) error) error {
	for !c.done() {
		if err := c.next(found); err != nil {
			return err
		}
	}
	return nil
}

// lines finds a message on each line that is not blank, without scanning it.
func (c *cursor) lines(found func(span) error) error {
	for !c.done() {
		line, _, _ := bytes.Cut(c.data[c.at:], []byte("\n"))
		if err := found(span{c.at, c.at + len(bytes.TrimRight(line, " \t\r"))}); err != nil {
			return err
		}
		c.at += len(line)
	}
	return nil
}

// batchMessages is enough work to be worth a goroutine.
const batchMessages = 256

type batch struct {
	spans    []span
	messages []*Message // up to the first that is in error
	err      error
}

func (b *batch) parse(data []byte) {
	b.messages = make([]*Message, 0, len(b.spans))
	for _, s := range b.spans {
		m, err := parseListed(data[s.start:s.end:s.end])
		if err != nil {
			located := &inputError{s.start, err.Error()}
			if syntax, ok := errors.AsType[*inputError](err); ok {
				located.offset += syntax.offset
			}
			b.err = located
			return
		}
		b.messages = append(b.messages, m)
	}
}

// parseAll parses, on all cores, the messages that split finds. It reports the
// first flaw in the order of the document.
func (d *Document) parseAll(split func(found func(span) error) error) error {
	var (
		workers errgroup.Group
		failed  atomic.Bool
		batches []*batch
		spans   []span
	)
	workers.SetLimit(runtime.GOMAXPROCS(0) + 1) // one more, so that no core waits for the splitting
	flush := func() {
		b := &batch{spans: spans}
		batches, spans = append(batches, b), make([]span, 0, batchMessages)
		workers.Go(func() error {
			if b.parse(d.data); b.err != nil {
				failed.Store(true)
			}
			return nil
		})
	}
	splitErr := split(func(s span) error {
		if failed.Load() {
			return errNoMessage // stops the search; a batch has the real cause
		}
		if spans = append(spans, s); len(spans) == batchMessages {
			flush()
		}
		return nil
	})
	flush()
	_ = workers.Wait() // the batches hold the errors

	d.Messages = make([]*Message, 0, (len(batches)-1)*batchMessages+len(batches[len(batches)-1].spans))
	for _, b := range batches {
		for i, m := range b.messages {
			if err := d.admit(m); err != nil {
				return &inputError{b.spans[i].start, err.Error()}
			}
		}
		if b.err != nil {
			return b.err
		}
		d.Messages = append(d.Messages, b.messages...)
	}
	if splitErr == nil && len(d.Messages) > 0 && !slices.ContainsFunc(d.Messages, recognized) {
		return &inputError{batches[0].spans[0].start, `no entry has a "role" or a known "type": ` +
			`if this is an agent's own log, take the messages out of it first`}
	}
	return splitErr
}

// isBody tells a request from a message. A call has a type and an input too, but no model.
func (d *Document) isBody() bool {
	has := func(name string) bool { return d.Field(name) != nil }
	return !has("role") && (!has("type") || has("model")) && (has("messages") || has("input"))
}

func recognized(m *Message) bool { return !m.Has(unrecognized) }

// admit holds a document's messages to one format.
func (d *Document) admit(m *Message) error {
	switch {
	case d.Format == Unknown:
		d.Format = m.Format
	case m.Format == Unknown || m.Format == d.Format:
	case m.Has(unrecognized):
		return errNoMessage
	default:
		return fmt.Errorf("this message is in the %s format, but earlier ones are in the %s format: keep to one", m.Format, d.Format)
	}
	return nil
}
