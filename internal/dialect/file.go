package dialect

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// MaxDocumentBytes bounds a file or a request body.
const MaxDocumentBytes = 1 << 30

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
func ReadDocument(data []byte) (*api.Document, error) {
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
	d := &api.Document{Object: jsontree.Object{Data: data}}
	err := read(d)
	if syntax, ok := errors.AsType[*jsontree.InputError](err); ok {
		// What is missing at the end is missing from the last line that has text.
		end := min(syntax.Offset, len(bytes.TrimRight(data, " \t\r\n")))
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

func read(d *api.Document) error {
	c := &jsontree.Cursor{Data: d.Data}
	switch {
	case c.Done():
		return nil
	case c.Peek() == '[':
		d.List.Start = c.At
		if err := parseAll(d, c, items); err != nil {
			return err
		}
		d.List.End = c.At
		return c.Finish()
	case c.Peek() != '{':
		return c.Unexpected("one JSON message a line, a JSON array of them, or a request body")
	}

	start := c.At
	var err error
	if d.Members, err = c.Members(c.Skip); err != nil {
		return err
	}
	if isBody(d) {
		if !c.Done() {
			return &jsontree.InputError{Offset: c.At, Cause: "more follows a request body: give one conversation at a time"}
		}
		return readBody(d)
	}
	d.Members, d.Lines = nil, true
	line, _, _ := bytes.Cut(d.Data[start:], []byte("\n"))
	fillsLine := start+len(bytes.TrimRight(line, " \t\r")) == c.At
	c.At = start
	if fillsLine {
		return parseAll(d, c, lines)
	}
	return parseAll(d, c, sequence)
}

func readBody(d *api.Document) (err error) {
	fields := listFields(d)
	d.List = d.Member(fields.List)
	switch c := (&jsontree.Cursor{Data: d.Data, At: d.List.Start}); {
	case c.Peek() == '[':
		err = parseAll(d, c, items)
	case c.Peek() == '"' && fields.ListOptional:
		d.Messages, err = parseInputString(d.Field(fields.List))
	default:
		err = &jsontree.InputError{Offset: c.At, Cause: fmt.Sprintf("%q must be a list of messages", d.List.Name)}
	}
	if err != nil {
		return err
	}
	d.Format = bodyFormat(d)
	return describe(d, func(f jsontree.Member) (*message.Message, error) { return parsePreamble(f.Name, d.Data[f.Start:f.End]) })
}

// A span is where one message lies in a document.
type span struct{ start, end int }

// next steps over one value and passes it to found.
func next(c *jsontree.Cursor, found func(span) error) error {
	start := c.At
	if _, err := c.Value(); err != nil {
		return err
	}
	return found(span{start, c.At})
}

// items finds the messages of an array.
func items(c *jsontree.Cursor, found func(span) error) error {
	return c.List('[', ']', func() error { return next(c, found) })
}

// sequence finds messages that follow one another in any layout.
func sequence(c *jsontree.Cursor, found func(span) error) error {
	for !c.Done() {
		if err := next(c, found); err != nil {
			return err
		}
	}
	return nil
}

// lines finds a message on each line that is not blank, without scanning it.
func lines(c *jsontree.Cursor, found func(span) error) error {
	for !c.Done() {
		line, _, _ := bytes.Cut(c.Data[c.At:], []byte("\n"))
		if err := found(span{c.At, c.At + len(bytes.TrimRight(line, " \t\r"))}); err != nil {
			return err
		}
		c.At += len(line)
	}
	return nil
}

// batchMessages is enough work to be worth a goroutine.
const batchMessages = 256

type batch struct {
	spans    []span
	messages []*message.Message // up to the first that is in error
	err      error
}

func (b *batch) parse(data []byte) {
	b.messages = make([]*message.Message, 0, len(b.spans))
	for _, s := range b.spans {
		raw := data[s.start:s.end:s.end]
		m, err := parseListed(raw)
		if err = cmp.Or(refuseForeign(raw, m), err); err != nil {
			located := &jsontree.InputError{Offset: s.start, Cause: err.Error()}
			if syntax, ok := errors.AsType[*jsontree.InputError](err); ok {
				located.Offset += syntax.Offset
			}
			b.err = located
			return
		}
		b.messages = append(b.messages, m)
	}
}

// parseAll parses, on all cores, the messages that split finds. It reports the
// first flaw in the order of the document.
func parseAll(d *api.Document, c *jsontree.Cursor, split func(*jsontree.Cursor, func(span) error) error) error {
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
			if b.parse(d.Data); b.err != nil {
				failed.Store(true)
			}
			return nil
		})
	}
	splitErr := split(c, func(s span) error {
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

	d.Messages = make([]*message.Message, 0, (len(batches)-1)*batchMessages+len(batches[len(batches)-1].spans))
	for _, b := range batches {
		for i, m := range b.messages {
			if err := admit(d, m); err != nil {
				return &jsontree.InputError{Offset: b.spans[i].start, Cause: err.Error()}
			}
		}
		if b.err != nil {
			return b.err
		}
		d.Messages = append(d.Messages, b.messages...)
	}
	if splitErr == nil && len(d.Messages) > 0 && !slices.ContainsFunc(d.Messages, recognized) {
		return &jsontree.InputError{Offset: batches[0].spans[0].start, Cause: `no entry has a "role" or a known "type": ` +
			`if this is the log of an agent that pleat does not know, take the messages out of it first`}
	}
	return splitErr
}

// isBody tells a request from a message. A call has a type and an input too, but no model.
func isBody(d *api.Document) bool {
	has := func(name string) bool { return d.Field(name) != nil }
	return !has("role") && (!has("type") || has("model")) && listFields(d).List != ""
}

func recognized(m *message.Message) bool { return !m.Has(message.Unrecognized) }

// admit holds a document's messages to one format.
func admit(d *api.Document, m *message.Message) error {
	switch {
	case d.Format == message.Unknown:
		d.Format = m.Format
	case m.Format == message.Unknown || m.Format == d.Format:
	case m.Has(message.Unrecognized):
		return errNoMessage
	default:
		return fmt.Errorf("this message is in the %s format, but earlier ones are in the %s format: keep to one", m.Format, d.Format)
	}
	return nil
}
