package message

import (
	"fmt"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// A cursor steps through the outer levels of a document. Unlike a decoder, it
// lets its user jump over a value whose bytes are already known.
type cursor struct {
	data []byte
	at   int
}

// peek skips white space and returns the next byte, or 0 at the end.
func (c *cursor) peek() byte {
	for ; c.at < len(c.data); c.at++ {
		if b := c.data[c.at]; b != ' ' && b != '\n' && b != '\r' && b != '\t' {
			return b
		}
	}
	return 0
}

// done reports whether only white space is left.
func (c *cursor) done() bool { return c.peek() == 0 && c.at == len(c.data) }

func (c *cursor) unexpected(want string) error {
	if c.done() {
		return &inputError{c.at, cutShort}
	}
	r, _ := utf8.DecodeRune(c.data[c.at:])
	return &inputError{c.at, fmt.Sprintf("not valid JSON: found %q, want %s", r, want)}
}

func (c *cursor) take(b byte) bool {
	if c.peek() != b {
		return false
	}
	c.at++
	return true
}

func (c *cursor) finish() error {
	if !c.done() {
		return c.unexpected("nothing more after a complete value")
	}
	return nil
}

// value checks the next value and returns its bytes.
func (c *cursor) value() ([]byte, error) {
	t := open(c.data[c.at:])
	defer t.release()
	raw, err := t.decoder.ReadValue()
	if err != nil {
		return nil, explain(err, c.at, len(c.data))
	}
	c.at += int(t.decoder.InputOffset())
	return raw[:len(raw):len(raw)], nil
}

// list calls item at the start of each item between two brackets. It must step over that item.
func (c *cursor) list(opening, closing byte, item func() error) error {
	if !c.take(opening) {
		return c.unexpected(fmt.Sprintf("%q", opening))
	}
	if c.take(closing) {
		return nil
	}
	for {
		c.peek()
		if err := item(); err != nil {
			return err
		}
		if c.take(closing) {
			return nil
		}
		if !c.take(',') {
			return c.unexpected(fmt.Sprintf("',' or %q", closing))
		}
		if comma := c.at - 1; c.peek() == closing {
			return &inputError{comma, fmt.Sprintf("not valid JSON: remove the comma before %q", closing)}
		}
	}
}

// A field is a top-level member of a request body, and where its value lies.
type field struct {
	name       string
	start, end int
}

// fields lists the members of an object. read must step over the named one's value.
func (c *cursor) fields(read func(name string) error) (fields []field, err error) {
	err = c.list('{', '}', func() error {
		if c.peek() != '"' {
			return c.unexpected("a field's name in double quotes")
		}
		if len(fields) == MaxValues {
			return &inputError{c.at, fmt.Sprintf("an object has more than %d fields: split it", MaxValues)}
		}
		literal, err := c.value()
		if err != nil {
			return err
		}
		if !c.take(':') {
			return c.unexpected("':'")
		}
		c.peek()
		name, _ := jsontext.AppendUnquote(nil, literal) // it has been checked
		f := field{name: string(name), start: c.at}
		err = read(f.name)
		f.end = c.at
		fields = append(fields, f)
		return err
	})
	return fields, err
}
