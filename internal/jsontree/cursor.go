package jsontree

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// A Cursor steps through the outer levels of a document. Unlike a decoder, it
// lets its user jump over a value whose bytes are already known.
type Cursor struct {
	Data []byte
	At   int
}

// Peek skips white space and returns the next byte, or 0 at the end.
func (c *Cursor) Peek() byte {
	for ; c.At < len(c.Data); c.At++ {
		if b := c.Data[c.At]; b != ' ' && b != '\n' && b != '\r' && b != '\t' {
			return b
		}
	}
	return 0
}

// Done reports whether only white space is left.
func (c *Cursor) Done() bool { return c.Peek() == 0 && c.At == len(c.Data) }

// Unexpected returns the error for what stands at the cursor.
func (c *Cursor) Unexpected(want string) error {
	if c.Done() {
		return &InputError{c.At, cutShort}
	}
	r, _ := utf8.DecodeRune(c.Data[c.At:])
	return &InputError{c.At, fmt.Sprintf("not valid JSON: found %q, want %s", r, want)}
}

// Take steps over white space, and over the next byte if it is b.
func (c *Cursor) Take(b byte) bool {
	if c.Peek() != b {
		return false
	}
	c.At++
	return true
}

// Finish fails unless only white space is left.
func (c *Cursor) Finish() error {
	if !c.Done() {
		return c.Unexpected("nothing more after a complete value")
	}
	return nil
}

// Value checks the next value and returns its bytes.
func (c *Cursor) Value() ([]byte, error) {
	t := open(c.Data[c.At:])
	defer t.Release()
	raw, err := t.decoder.ReadValue()
	if err != nil {
		return nil, explain(err, c.At, len(c.Data))
	}
	c.At += int(t.decoder.InputOffset())
	return raw[:len(raw):len(raw)], nil
}

// Skip steps over a member's value, for [Cursor.Members].
func (c *Cursor) Skip(string) error {
	_, err := c.Value()
	return err
}

// List calls item at the start of each item between two brackets. It must step over that item.
func (c *Cursor) List(opening, closing byte, item func() error) error {
	if !c.Take(opening) {
		return c.Unexpected(fmt.Sprintf("%q", opening))
	}
	if c.Take(closing) {
		return nil
	}
	for {
		c.Peek()
		if err := item(); err != nil {
			return err
		}
		if c.Take(closing) {
			return nil
		}
		if !c.Take(',') {
			return c.Unexpected(fmt.Sprintf("',' or %q", closing))
		}
		if comma := c.At - 1; c.Peek() == closing {
			return &InputError{comma, fmt.Sprintf("not valid JSON: remove the comma before %q", closing)}
		}
	}
}

// A Member is one of an Object's, and where its value lies.
type Member struct {
	Name       string
	Start, End int
}

// Members lists the members of an object. read must step over the named one's value.
func (c *Cursor) Members(read func(name string) error) (fields []Member, err error) {
	err = c.List('{', '}', func() error {
		if c.Peek() != '"' {
			return c.Unexpected("a field's name in double quotes")
		}
		if len(fields) == MaxValues {
			return At(c.At, OverLimit("an object has more than %d fields: split it", MaxValues))
		}
		literal, err := c.Value()
		if err != nil {
			return err
		}
		if !c.Take(':') {
			return c.Unexpected("':'")
		}
		c.Peek()
		name, _ := jsontext.AppendUnquote(nil, literal) // it has been checked
		f := Member{Name: string(name), Start: c.At}
		err = read(f.Name)
		f.End = c.At
		fields = append(fields, f)
		return err
	})
	return fields, err
}

// An Object is a large one, such as a request body, of which only the top level is indexed.
type Object struct {
	Data    []byte
	Members []Member
}

// ReadObject indexes the object that data begins with.
func ReadObject(data []byte) (Object, error) {
	c := &Cursor{Data: data}
	members, err := c.Members(c.Skip)
	return Object{data, members}, err
}

// Member returns the last member of that name, as JSON parsers do, or the zero Member.
func (o Object) Member(name string) Member {
	for _, m := range slices.Backward(o.Members) {
		if m.Name == name {
			return m
		}
	}
	return Member{}
}

// Field returns a member's value, or nil.
func (o Object) Field(name string) jsontext.Value {
	if m := o.Member(name); m.End > 0 {
		return o.Data[m.Start:m.End:m.End]
	}
	return nil
}
