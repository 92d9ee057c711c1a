package message

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// A Document is a conversation as it came in: a file or a request body.
type Document struct {
	Format Format
	Model  string
	// Preamble has a system message, such as {"tools":[...]}, for each field of a
	// request body that the model reads ahead of the messages.
	Preamble []*Message
	Messages []*Message

	data   []byte
	fields []field // of a request body
	list   field   // where the messages lie in data
	lines  bool    // the messages are not in an array
}

// preambleFields are in the order in which a model reads them.
var preambleFields = []string{"tools", "functions", "system", "instructions", "response_format", "output_format", "output_config", "text"}

func isPreamble(name string) bool { return slices.Contains(preambleFields, name) }

// Render returns the document with other messages, in the form it came in.
func (d *Document) Render(messages []*Message) []byte { return d.Append(nil, messages) }

// Append appends what Render returns.
func (d *Document) Append(dst []byte, messages []*Message) []byte {
	if d.lines {
		dst = grow(dst, messages, 0)
		for _, m := range messages {
			dst = append(m.AppendLine(dst), '\n')
		}
		return dst
	}
	before, after := d.data[:d.list.start], d.data[d.list.end:]
	if d.list.end == 0 || d.data[d.list.start] != '[' && slices.Equal(messages, d.Messages) {
		return append(dst, d.data...) // a Responses input that is absent, or still one string
	}
	dst = append(grow(dst, messages, len(before)+len(after)), before...)
	return append(AppendArray(dst, messages), after...)
}

// AppendLine appends the message without line breaks, and without one at its end.
func (m *Message) AppendLine(dst []byte) []byte {
	if bytes.IndexByte(m.Raw, '\n') < 0 {
		return append(dst, m.Raw...)
	}
	for line := range bytes.Lines(m.Raw) { // no string holds a raw line break
		dst = append(dst, bytes.Trim(line, " \t\r\n")...)
	}
	return dst
}

// Field returns a top-level field of a request body, or nil.
func (d *Document) Field(name string) jsontext.Value {
	if f := d.field(name); f.end > 0 {
		return d.data[f.start:f.end:f.end]
	}
	return nil
}

func (d *Document) field(name string) field {
	for _, f := range slices.Backward(d.fields) {
		if f.name == name {
			return f
		}
	}
	return field{}
}

// describe fills in the model, and the preamble from what read makes of each field.
func (d *Document) describe(read func(f field) (*Message, error)) error {
	if model := d.Field("model"); model.Kind() == '"' {
		name, _ := jsontext.AppendUnquote(nil, model) // it has been checked
		d.Model = string(name)
	}
	for _, name := range preambleFields {
		f := d.field(name)
		if f.end == 0 {
			continue
		}
		m, err := read(f)
		if err != nil {
			return &inputError{f.start, name + ": " + err.Error()}
		}
		if m != nil {
			d.Preamble = append(d.Preamble, m)
		}
	}
	return nil
}

// isDelimited reports whether a value that begins with this byte marks its own end.
func isDelimited(first byte) bool { return first == '"' || first == '[' || first == '{' }

// parsePreamble copies a field into a message. It returns nil if the model reads nothing of it.
func parsePreamble(name string, raw []byte) (*Message, error) {
	if !isDelimited(raw[0]) {
		return nil, nil
	}
	m, err := Parse(slices.Concat([]byte(`{"`+name+`":`), raw, []byte("}")))
	if err != nil {
		return nil, err
	}
	s := m.shape()
	defer s.release()
	v := s.root[1:]
	if v.empty() || (name == "text" || name == "output_config") && v.get("format") == nil {
		return nil, nil
	}
	// A preamble gets stored, and a remote tool's entry may hold its credentials.
	secrets := edits{}
	if name == "tools" {
		for tool := range v.children() {
			secrets.set(tool, "authorization", nil)
			secrets.set(tool, "headers", nil)
		}
	}
	if len(secrets) > 0 {
		return secrets.apply(s.root), nil
	}
	return m, nil
}

// parseListed parses an entry of a conversation, where a preamble has no place.
func parseListed(raw []byte) (*Message, error) {
	m, err := Parse(raw)
	if err == nil && m.Has(preamble) {
		return nil, errNoMessage
	}
	return m, err
}

// parseInputString copies a Responses input that is one string into a user message.
func parseInputString(quoted []byte) ([]*Message, error) {
	m, err := Parse(slices.Concat([]byte(`{"role":"user","content":`), quoted, []byte("}")))
	return []*Message{m}, err
}

// bodyFormat returns the format that a request body's fields or messages prove.
func (d *Document) bodyFormat() Format {
	if d.list.name == "input" {
		return Responses
	}
	var proved Format
	switch tools := d.Field("tools"); {
	case d.Field("system") != nil, d.Field("anthropic_version") != nil:
		proved = Anthropic
	case d.Field("functions") != nil, d.Field("response_format") != nil, d.Field("max_completion_tokens") != nil:
		proved = Chat
	case tools != nil:
		proved = toolsFormat(tools)
	}
	return cmp.Or(Detect(d.Messages), proved)
}

func toolsFormat(tools []byte) Format {
	t, err := scan(tools, outside)
	if err != nil {
		return Unknown
	}
	defer t.release()
	for tool := range t.root.children() {
		if tool.get("input_schema") != nil {
			return Anthropic
		}
		if tool.get("function") != nil {
			return Chat
		}
	}
	return Unknown
}
