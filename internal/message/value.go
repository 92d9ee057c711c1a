package message

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// A node is one JSON value within a message.
type node struct {
	name  []byte // unescaped, if the node is a member of an object
	text  []byte // a string unescaped, or a number, true, false or null as written
	raw   []byte
	start int32 // of raw, within the message
	size  int32 // in nodes, itself included

	mark    bool // it is a cache mark
	content bool // it is a list of blocks where a string could stand
	lossy   bool // unescaping it replaced something that is not Unicode
}

// A value is a node followed by all that it holds, depth first. The nil value is
// one that is absent, and every method accepts it.
type value []node

// A tree owns the memory of a scanned value.
type tree struct {
	from    source
	root    value
	texts   []byte // backs the strings that had escapes
	scratch []byte
	input   bytes.Buffer
	decoder jsontext.Decoder
}

// maxPooledBytes keeps one giant message from pinning its buffers.
const maxPooledBytes = 1 << 20

var (
	trees = sync.Pool{New: func() any { return new(tree) }}

	// Whether such JSON is acceptable is for the provider to say.
	lenient = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}
)

// open returns a tree whose decoder reads data in place.
func open(data []byte) *tree {
	t := trees.Get().(*tree)
	t.input = *bytes.NewBuffer(data)
	t.decoder.Reset(&t.input, lenient...)
	return t
}

// release ends the life of the tree's values.
func (t *tree) release() {
	if cap(t.texts) > maxPooledBytes || cap(t.scratch) > maxPooledBytes || cap(t.root) > maxPooledBytes/64 {
		return
	}
	clear(t.root)
	t.root, t.texts, t.input = t.root[:0], t.texts[:0], bytes.Buffer{}
	t.decoder.Reset(&t.input)
	trees.Put(t)
}

// A source says where JSON came from. Only what comes from outside is held to
// the limits, since an edit may carry a message just past them.
type source bool

const (
	outside source = true
	checked source = false
)

// scan indexes the one JSON value in raw.
func scan(raw []byte, from source) (*tree, error) {
	t := open(raw)
	t.from = from
	err := t.scanValue(raw, nil)
	if err == nil {
		rest := cursor{data: raw, at: int(t.decoder.InputOffset())}
		err = rest.finish()
	}
	if err != nil {
		t.release()
		return nil, explain(err, 0, len(raw))
	}
	return t, nil
}

func (t *tree) scanValue(raw, name []byte) error {
	d := &t.decoder
	if t.from == outside && len(t.root) == MaxValues {
		return fmt.Errorf("a message holds more than %d JSON values: split it", MaxValues)
	}
	kind := d.PeekKind()
	if kind != '{' && kind != '[' {
		literal, err := d.ReadValue()
		if err != nil {
			return err
		}
		n := node{name: name, raw: literal, text: literal, start: int32(int(d.InputOffset()) - len(literal)), size: 1}
		if kind == '"' {
			n.text, n.lossy = t.unquote(literal)
		}
		t.root = append(t.root, n)
		return nil
	}

	if _, err := d.ReadToken(); err != nil {
		return err
	}
	if t.from == outside && d.StackDepth() > MaxDepth {
		return fmt.Errorf("a message is nested more than %d levels deep: flatten it", MaxDepth)
	}
	index, start := len(t.root), d.InputOffset()-1
	t.root = append(t.root, node{name: name, start: int32(start)})
	for next := d.PeekKind(); next != '}' && next != ']'; next = d.PeekKind() {
		var member []byte
		if kind == '{' {
			literal, err := d.ReadValue()
			if err != nil {
				return err
			}
			member, _ = t.unquote(literal)
		}
		if err := t.scanValue(raw, member); err != nil {
			return err
		}
	}
	if _, err := d.ReadToken(); err != nil {
		return err
	}
	t.root[index].raw, t.root[index].size = raw[start:d.InputOffset()], int32(len(t.root)-index)
	return nil
}

func (t *tree) unquote(literal []byte) (text []byte, lossy bool) {
	if bytes.IndexByte(literal, '\\') < 0 {
		return literal[1 : len(literal)-1], false
	}
	if cap(t.texts)-len(t.texts) < len(literal) {
		// Earlier strings keep the old buffer, so nothing is copied.
		t.texts = make([]byte, 0, max(len(literal), min(2*cap(t.texts), maxPooledBytes)))
	}
	start := len(t.texts)
	var err error
	t.texts, err = jsontext.AppendUnquote(t.texts, literal)
	return t.texts[start:], err != nil
}

// kind is the value's first byte, or 0 if it is absent.
func (v value) kind() byte {
	if v == nil {
		return 0
	}
	return v[0].raw[0]
}

// children yields an object's members or an array's items.
func (v value) children() iter.Seq[value] {
	return func(yield func(value) bool) {
		for i := 1; i < len(v); i += int(v[i].size) {
			if !yield(v[i : i+int(v[i].size)]) {
				return
			}
		}
	}
}

// get returns the last member of that name, as JSON parsers do. Null is absent.
func (v value) get(name string) (found value) {
	for member := range v.children() {
		if string(member[0].name) == name {
			found = member
		}
	}
	if found.kind() == 'n' {
		return nil
	}
	return found
}

// first returns the first of the named members that is present.
func (v value) first(names ...string) value {
	for _, name := range names {
		if member := v.get(name); member != nil {
			return member
		}
	}
	return nil
}

// bytes returns a string's text, and nothing for any other value.
func (v value) bytes() []byte {
	if v.kind() != '"' {
		return nil
	}
	return v[0].text
}

func (v value) str() string { return string(v.bytes()) }

// empty reports whether v is absent, null, "", [] or {}.
func (v value) empty() bool {
	return v == nil || v.kind() == 'n' || len(v) == 1 && len(v[0].text) == 0
}

// compact returns v without layout, needless escapes or cache marks.
func (v value) compact() string {
	if v == nil {
		return ""
	}
	compact, _ := jsontext.AppendFormat(nil, unmark(v).render(nil, v), lenient...) // it has been scanned
	return string(compact)
}

// appendString appends text as a JSON string, with U+FFFD for what is not UTF-8.
func appendString(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}

// An inputError is a flaw in the input, and the byte at which it lies.
type inputError struct {
	offset int
	cause  string
}

func (e *inputError) Error() string { return e.cause }

const cutShort = "the JSON ends too soon: is it cut off?"

// explain rewords the error of a decoder that began at start, in data that stops at end.
func explain(err error, start, end int) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return &inputError{end, cutShort}
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return &inputError{start + int(syntax.ByteOffset), fmt.Sprint("not valid JSON: ", syntax.Err)}
	}
	return err
}
