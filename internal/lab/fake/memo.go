package fake

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// memoBytes bounds the JSON that a memo holds. Past it the memo starts again.
const memoBytes = 64 << 20

// A memo remembers what JSON values decoded to, and which followed which. Each
// request repeats most of an earlier one, so most values are recognized by one
// comparison and never scanned.
type memo[T any] struct {
	byJSON map[string]*memoized[T]
	bytes  int
	root   memoized[T]  // precedes the first value of a list
	at     *memoized[T] // the value last read
}

type memoized[T any] struct {
	json  string
	value T
	next  *memoized[T] // what followed it last time
}

func (m *memo[T]) rewind() {
	if m.byJSON == nil || m.bytes > memoBytes {
		*m = memo[T]{byJSON: map[string]*memoized[T]{}}
	}
	m.at = &m.root
}

// first reads a value that stands alone.
func (m *memo[T]) first(c *cursor, api API, decode func(API, jsontext.Value) (T, error)) (T, error) {
	m.rewind()
	return m.next(c, api, decode)
}

// next reads the next value of a list.
func (m *memo[T]) next(c *cursor, api API, decode func(API, jsontext.Value) (T, error)) (value T, err error) {
	if m.at.next == nil || !c.skipText(m.at.next.json) {
		raw, err := c.value()
		if err != nil {
			return value, err
		}
		found := m.byJSON[string(raw)]
		if found == nil {
			if value, err = decode(api, raw); err != nil {
				return value, err
			}
			found = &memoized[T]{json: string(raw), value: value}
			m.byJSON[found.json] = found
			m.bytes += len(raw)
		}
		m.at.next = found
	}
	m.at = m.at.next
	return m.at.value, nil
}

// A cursor walks the outer levels of a JSON text. Unlike a jsontext.Decoder,
// it can step over a known value without scanning it.
type cursor struct {
	data    []byte
	buffer  bytes.Buffer
	decoder jsontext.Decoder
}

// peek returns the next byte that is not space, or 0 at the end.
func (c *cursor) peek() byte {
	for ; len(c.data) > 0; c.data = c.data[1:] {
		if b := c.data[0]; b != ' ' && b != '\n' && b != '\r' && b != '\t' {
			return b
		}
	}
	return 0
}

func (c *cursor) skip(b byte) bool {
	if c.peek() != b {
		return false
	}
	c.data = c.data[1:]
	return true
}

func (c *cursor) skipText(text string) bool {
	if c.peek(); len(c.data) < len(text) || string(c.data[:len(text)]) != text {
		return false
	}
	c.data = c.data[len(text):]
	return true
}

func (c *cursor) value() (jsontext.Value, error) {
	c.peek()
	c.buffer = *bytes.NewBuffer(c.data)
	c.decoder.Reset(&c.buffer, lenient)
	raw, err := c.decoder.ReadValue()
	raw, c.data = c.data[:len(raw)], c.data[len(raw):]
	return raw, err
}

// each calls read for each member of an object or array.
func (c *cursor) each(open, end byte, read func() error) error {
	if !c.skip(open) {
		return fmt.Errorf("want %q", open)
	}
	for first := true; !c.skip(end); first = false {
		if !first && !c.skip(',') {
			return fmt.Errorf("want ',' or %q", end)
		}
		if err := read(); err != nil {
			return err
		}
	}
	return nil
}
