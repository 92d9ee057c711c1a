// Package jsontree reads JSON in place, and edits it without touching the bytes that an edit leaves.
package jsontree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Node is one JSON value within a message.
type Node struct {
	Name  []byte // unescaped, if the node is a member of an object
	Text  []byte // a string unescaped, or a number, true, false or null as written
	Raw   []byte
	Start int32 // of raw, within the message
	Size  int32 // in nodes, itself included

	Lossy bool  // unescaping it replaced something that is not Unicode
	Flags Flags // what its reader has found out about it
}

// Flags are for the user of a tree to define.
type Flags uint8

// Limits on what comes from outside, far above what a provider accepts or an agent writes.
const (
	MaxDepth  = 500     // levels of nesting within a message
	MaxValues = 1 << 20 // JSON values within a message
)

// A Value is a node followed by all that it holds, depth first. The nil value is
// one that is absent, and every method accepts it.
type Value []Node

// A Tree owns the memory of a scanned value.
type Tree struct {
	from    Source
	Root    Value
	texts   []byte // backs the strings that had escapes
	Scratch []byte // for the user, and kept with the tree
	input   bytes.Buffer
	decoder jsontext.Decoder
}

// maxPooledBytes keeps one giant message from pinning its buffers.
const maxPooledBytes = 1 << 20

var (
	trees = sync.Pool{New: func() any { return new(Tree) }}

	// Lenient takes invalid UTF-8 and repeated names. Whether they are acceptable is for the provider to say.
	Lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
)

// open returns a tree whose decoder reads data in place.
func open(data []byte) *Tree {
	t := trees.Get().(*Tree)
	t.input = *bytes.NewBuffer(data)
	t.decoder.Reset(&t.input, Lenient)
	return t
}

// Release ends the life of the tree's values.
func (t *Tree) Release() {
	if cap(t.texts) > maxPooledBytes || cap(t.Scratch) > maxPooledBytes || cap(t.Root) > maxPooledBytes/64 {
		return
	}
	clear(t.Root)
	t.Root, t.texts, t.input = t.Root[:0], t.texts[:0], bytes.Buffer{}
	t.decoder.Reset(&t.input)
	trees.Put(t)
}

// A Source says where JSON came from. Only what comes from outside is held to
// the limits, since an edit may carry a message just past them.
type Source bool

// The sources.
const (
	Outside Source = true
	Checked Source = false
)

// Scan indexes the one JSON value in raw.
func Scan(raw []byte, from Source) (*Tree, error) {
	t := open(raw)
	t.from = from
	err := t.scanValue(raw, nil)
	if err == nil {
		rest := Cursor{Data: raw, At: int(t.decoder.InputOffset())}
		err = rest.Finish()
	}
	if err != nil {
		t.Release()
		return nil, explain(err, 0, len(raw))
	}
	return t, nil
}

func (t *Tree) scanValue(raw, name []byte) error {
	d := &t.decoder
	if t.from == Outside && len(t.Root) == MaxValues {
		return OverLimit("a message holds more than %d JSON values: split it", MaxValues)
	}
	kind := d.PeekKind()
	if kind != '{' && kind != '[' {
		literal, err := d.ReadValue()
		if err != nil {
			return err
		}
		n := Node{Name: name, Raw: literal, Text: literal, Start: int32(int(d.InputOffset()) - len(literal)), Size: 1}
		if kind == '"' {
			n.Text, n.Lossy = t.unquote(literal)
		}
		t.Root = append(t.Root, n)
		return nil
	}

	if _, err := d.ReadToken(); err != nil {
		return err
	}
	if t.from == Outside && d.StackDepth() > MaxDepth {
		return errTooDeep
	}
	index, start := len(t.Root), d.InputOffset()-1
	t.Root = append(t.Root, Node{Name: name, Start: int32(start)})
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
	t.Root[index].Raw, t.Root[index].Size = raw[start:d.InputOffset()], int32(len(t.Root)-index)
	return nil
}

func (t *Tree) unquote(literal []byte) (text []byte, lossy bool) {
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

// AppendString appends text as a JSON string, with U+FFFD for what is not UTF-8.
func AppendString(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}

// An InputError is a flaw in the input, and the byte at which it lies.
type InputError struct {
	Offset int
	Cause  string
}

func (e *InputError) Error() string { return e.Cause }

// ErrLimit marks input that may be valid, but is past one of pleat's limits.
var ErrLimit = errors.New("over a limit")

type limitError struct{ error }

func (e limitError) Unwrap() error { return e.error }

func (limitError) Is(target error) bool { return target == ErrLimit }

// OverLimit returns an [ErrLimit] whose words name the limit.
func OverLimit(format string, args ...any) error { return limitError{fmt.Errorf(format, args...)} }

// At places an error in the input.
func At(offset int, err error) error {
	located := &InputError{offset, err.Error()}
	if errors.Is(err, ErrLimit) {
		return limitError{located}
	}
	return located
}

var errTooDeep = OverLimit("a message is nested more than %d levels deep: flatten it", MaxDepth)

const cutShort = "the JSON ends too soon: is it cut off?"

// explain rewords the error of a decoder that began at start, in data that stops at end.
func explain(err error, start, end int) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return &InputError{end, cutShort}
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		// The decoder has a limit of its own, far beyond ours, and no value for that error.
		if strings.Count(string(syntax.JSONPointer), "/") > 2*MaxDepth {
			return At(start+int(syntax.ByteOffset), errTooDeep)
		}
		return &InputError{start + int(syntax.ByteOffset), fmt.Sprint("not valid JSON: ", syntax.Err)}
	}
	return err
}
