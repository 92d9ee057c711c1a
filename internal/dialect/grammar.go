package dialect

import (
	"errors"
	"slices"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// Parse reads one message of any format. The message keeps raw.
func Parse(raw []byte) (*message.Message, error) { return message.Parse(grammar{}, raw) }

// grammar hands each message to the dialect that claims it.
type grammar struct{}

var errNoMessage = errors.New(`not a message: want an object with a "role", or a Responses item with a "type"`)

func (grammar) Read(s *message.Shape) error {
	m, r := s.Root, api.Reading{Shape: s, Dialects: all}
	if m.Kind() != '{' {
		return errNoMessage
	}
	s.Content = m.Get("content")
	for _, d := range all {
		if d.Claims(m) {
			s.Format = d.Format()
			return d.Read(r, m)
		}
	}
	switch {
	case m.Get("role") != nil:
		return r.Plain(m)
	case len(m) > 1 && int(m[1].Size) == len(m)-1 && isPreamble(string(m[1].Name)):
		readPreamble(r, m[1:])
		return nil
	}
	return errNoMessage
}

// readPreamble reads a request's field that the model sees ahead of the messages.
func readPreamble(r api.Reading, v jsontree.Value) {
	r.Role, r.Traits = message.System, message.Preamble
	if slices.Contains(promptFields, string(v[0].Name)) {
		parts := api.Parts(v)
		for _, part := range parts {
			r.Text(part.Get("text"), nil, message.Part{})
		}
		if parts == nil {
			r.Texts(v, message.Part{})
		}
		return
	}
	if v.Kind() == '[' {
		for tool := range v.Children() {
			r.Marks(tool)
		}
	}
	r.Verbatim(message.Part{Form: message.InDefinitions, Body: v})
}

func (grammar) Uncite(e jsontree.Edits, block jsontree.Value) {
	e.Set(block, "citations", nil)
	e.Set(block, "annotations", []byte("[]"))
	e.Set(block, "logprobs", []byte("[]"))
}
